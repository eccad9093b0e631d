//! What an undo does to the index. A turn's staging goes with it, or the next commit would bring its changes back.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::Undoer;
use super::choice::{Chosen, How};
use super::plan::{Plan, Taken};
use crate::edits::{is_on_the_way, merge};
use crate::history::records::{Restaged, StepChange, Version, Versions, are_same};
use crate::history::write::Wanted;
use crate::model::{Entry, Mode, RepoPath};

#[derive(Default)]
pub struct Unstaged {
    pub replaced: BTreeMap<RepoPath, Restaged>,
    /// Whether the index still holds an undone change, as it does after an undo of single steps.
    pub is_partial: bool,
}

/// A file whose changes go, and which differs between HEAD and the index.
struct StagedFile<'a> {
    plan: &'a Plan<'a>,
    path: &'a RepoPath,
    head: Option<&'a Entry>,
    staged: Option<&'a Entry>,
}

/// What becomes of an entry of the index.
enum Rest {
    /// It holds none of the changes.
    Same,
    Entry(Option<Entry>),
    /// It holds some, which are not taken out.
    Left,
}

impl Undoer<'_> {
    /// Before the files are written. No line leaves the index that neither the history nor the disk holds.
    ///
    /// `rewound` are the paths, sorted, that moving the branch back has changed in HEAD.
    pub fn unstage(&self, plan: &Plan, rewound: &[RepoPath]) -> Result<Unstaged> {
        let (repo, mut done) = (self.history.repo, Unstaged::default());
        let taken: BTreeMap<_, _> = plan.taken.iter().chain(&plan.only_in_history).collect();
        let Some(head) = repo.head()?.filter(|_| !taken.is_empty()) else { return Ok(done) };
        let (index, mut in_head) =
            (repo.staged_and_unmerged(Some(&head))?, repo.entries_at(&head, taken.keys().copied())?);
        in_head.retain(|_, entry| entry.mode != Mode::Directory);
        let staged: HashMap<_, _> = index.changes.iter().map(|change| (&change.path, change.new.as_ref())).collect();
        // Git may have converted what it staged.
        let on_disk =
            repo.hash_on_disk(taken.keys().copied().filter(|it| staged.contains_key(it) && repo.is_file_on_disk(it)))?;
        for (path, changes) in taken.into_iter().filter(|(path, _)| !index.unmerged.contains(path)) {
            let entry = staged.get(path).copied().unwrap_or(in_head.get(path));
            let is_staged = |version: &Option<Version>| {
                entry.map(|it| (&it.id, it.mode)) == version.as_ref().map(|it| (&it.id, it.mode))
                    || entry.is_some_and(|entry| on_disk.get(path) == Some(&entry.id))
                        && are_same(version.as_ref(), plan.current[path].version.as_ref())
            };
            let was_so_before = changes.last().is_some_and(|(_, oldest)| is_staged(&oldest.record.before));
            // `git mv` stages a new file as the index had it, which may be no version that was ever on disk there.
            let creation =
                changes.last().filter(|(_, oldest)| oldest.record.before.is_none()).map(|_| changes.len() - 1);
            let latest_staged = changes.iter().position(|(_, change)| is_staged(&change.record.after)).or(creation);
            let file = StagedFile { plan, path, head: in_head.get(path), staged: entry };
            let earlier = changes.iter().rev().find_map(|(_, change)| change.record.restaged.as_ref());
            let earlier = earlier.filter(|earlier| earlier.to.as_ref() == entry);
            let is_turns = changes.iter().any(|(chosen, _)| matches!(chosen.how, How::InTurn(_)));
            let is_rewound = rewound.binary_search(path).is_ok();
            let rest = match (earlier, latest_staged) {
                (Some(Restaged { from, .. }), _) => Rest::Entry(from.clone()),
                _ if was_so_before || !staged.contains_key(path) => Rest::Same,
                (_, Some(at)) if is_turns => self.staged_before(&file, &changes[at..])?,
                (_, Some(_)) if !is_rewound => Rest::Left,
                _ => self.staged_without(&file)?,
            };
            let is_meant = earlier.is_some() || is_turns || is_rewound;
            match rest {
                Rest::Same => {}
                // Git prunes what was only ever staged.
                Rest::Entry(Some(to)) if is_meant && !repo.has_object(&to.id)? => {}
                Rest::Entry(to) if is_meant => {
                    done.replaced.insert(path.clone(), Restaged { from: entry.cloned(), to });
                }
                Rest::Entry(_) | Rest::Left => done.is_partial = true,
            }
        }
        if !done.replaced.is_empty() {
            repo.set_index_entries(done.replaced.iter().map(|(path, restaged)| (path, restaged.to.as_ref())))?;
        }
        Ok(done)
    }

    /// For an index that holds what these changes left. It goes back to HEAD, unless that would lose a line which only
    /// it has, or half of someone's rename.
    fn staged_before(&self, file: &StagedFile, changes: &[(&Chosen, StepChange)]) -> Result<Rest> {
        let changes: Vec<_> = changes.iter().map(|(_, change)| change).collect();
        let is_renamed = file.head.is_none() && changes.iter().any(|change| change.path != *file.path);
        let without = self.without(file.path, changes[0].record.after.as_ref(), &changes).ok();
        let rest =
            without.filter(|it| !it.has_conflict).map(|it| self.texts_of(file, &it.wanted)).transpose()?.flatten();
        Ok(match (rest, self.texts_of(file, &file.afterwards())?) {
            (Some([head, rest]), Some([_, on_disk])) if is_renamed || !is_on_the_way(&rest, [&head, &on_disk])? => {
                self.entry_with(file, rest)?
            }
            _ if is_renamed => Rest::Left,
            _ => Rest::Entry(file.head.cloned()),
        })
    }

    /// For an index that holds some other version, as when a person has staged the file with lines of their own.
    fn staged_without(&self, file: &StagedFile) -> Result<Rest> {
        let text = |wanted: Wanted| anyhow::Ok(self.texts_of(file, &wanted)?.map(|[_, text]| text));
        let staged = text(Wanted::of(file.staged.and_then(Version::committed)))?;
        let now = text(Wanted::of(file.plan.current[file.path].version.clone()))?;
        let (Some(staged), Some(now), Some(afterwards)) = (staged, now, text(file.afterwards())?) else {
            return Ok(Rest::Same);
        };
        match merge(&now, &afterwards, &staged)? {
            Some(rest) if rest == staged => Ok(Rest::Same),
            Some(rest) => self.entry_with(file, rest),
            None => Ok(Rest::Left),
        }
    }

    fn texts_of(&self, file: &StagedFile, wanted: &Wanted) -> Result<Option<[Vec<u8>; 2]>> {
        let head = file.head.and_then(Version::committed);
        self.wanted_texts(Versions { path: file.path, now: None, head: head.as_ref() }, wanted)
    }

    fn entry_with(&self, file: &StagedFile, text: Vec<u8>) -> Result<Rest> {
        let mode = file.staged.map_or(Mode::File, |entry| entry.mode);
        Ok(Rest::Entry(Some(Entry { mode, id: self.history.repo.store_blob(text)? })))
    }

    /// After the files are written: `git add -N` of a file that a turn made goes with that file.
    pub(super) fn drop_intents_to_add(&self, taken: &Taken) -> Result<()> {
        let repo = self.history.repo;
        let is_turns = |(chosen, change): &(&Chosen, StepChange)| {
            matches!(chosen.how, How::InTurn(_)) && change.record.before.is_none()
        };
        let is_gone = |path: &RepoPath| {
            taken.get(path).is_some_and(|changes| changes.last().is_some_and(is_turns)) && !repo.is_file_on_disk(path)
        };
        if !taken.keys().any(is_gone) {
            return Ok(());
        }
        let mut intents = repo.intents_to_add()?;
        intents.retain(is_gone);
        repo.set_index_entries(intents.iter().map(|path| (path, None)))
    }
}

impl StagedFile<'_> {
    /// What will be on disk.
    fn afterwards(&self) -> Wanted {
        let unchanged = || Wanted::of(self.plan.current[self.path].version.clone());
        self.plan.wanted.get(self.path).cloned().unwrap_or_else(unchanged)
    }
}
