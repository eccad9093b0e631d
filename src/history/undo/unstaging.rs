//! What an undo does to the index. A turn's staging goes with it, or the next commit would bring its changes back.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::Undoer;
use super::choice::{Chosen, How};
use super::plan::Taken;
use crate::history::combining::with_change;
use crate::history::records::{Restaged, StepChange, Version, are_same};
use crate::history::write::Current;
use crate::model::{Change, Mode, RepoPath};

#[derive(Default)]
pub struct Unstaged {
    pub replaced: BTreeMap<RepoPath, Restaged>,
    /// Whether the index still holds an undone version, as it does after an undo of single steps.
    pub is_partial: bool,
}

impl Undoer<'_> {
    /// Before the files are written. Only a version that the history holds leaves the index.
    ///
    /// `rewound` is what moving the branch back has changed in files with other staged lines.
    pub fn unstage(
        &self,
        taken: &Taken,
        current: &BTreeMap<RepoPath, Current>,
        rewound: &[Change],
    ) -> Result<Unstaged> {
        let (repo, mut done) = (self.history.repo, Unstaged::default());
        let Some(head) = repo.head()?.filter(|_| !taken.is_empty()) else { return Ok(done) };
        let (index, mut in_head) = (repo.staged_and_unmerged(Some(&head))?, repo.entries_at(&head, taken.keys())?);
        in_head.retain(|_, entry| entry.mode != Mode::Directory);
        let staged: HashMap<_, _> = index.changes.iter().map(|change| (&change.path, change.new.as_ref())).collect();
        // Git may have converted what it staged.
        let on_disk =
            repo.hash_on_disk(taken.keys().filter(|it| staged.contains_key(it) && repo.is_file_on_disk(it)))?;
        for (path, changes) in taken.iter().filter(|(path, _)| !index.unmerged.contains(path)) {
            let entry = staged.get(path).copied().unwrap_or(in_head.get(path));
            let is_staged = |version: &Option<Version>| {
                entry.map(|it| (&it.id, it.mode)) == version.as_ref().map(|it| (&it.id, it.mode))
                    || entry.is_some_and(|entry| on_disk.get(path) == Some(&entry.id))
                        && are_same(version.as_ref(), current[path].version.as_ref())
            };
            let was_so_before = changes.last().is_some_and(|(_, oldest)| is_staged(&oldest.record.before));
            // `git mv` stages a new file as the index had it, which may be no version that was ever on disk there.
            let creation = changes.last().filter(|(_, oldest)| oldest.record.before.is_none());
            let undone = changes.iter().find(|(_, change)| is_staged(&change.record.after)).or(creation);
            let earlier = changes.iter().rev().find_map(|(_, change)| change.record.restaged.as_ref());
            let to = match (earlier, undone.filter(|_| staged.contains_key(path) && !was_so_before)) {
                (Some(Restaged { from, to }), _) if to.as_ref() == entry => from.clone(),
                (_, Some((Chosen { how: How::InTurn(_), .. }, _))) => in_head.get(path).cloned(),
                (_, undone) => {
                    let without = Change::find(rewound, path).map(|back| with_change(repo, back, entry)).transpose()?;
                    let Some(without) = without.flatten().filter(|without| without.as_ref() != entry) else {
                        done.is_partial |= undone.is_some();
                        continue;
                    };
                    without
                }
            };
            // Git prunes what was only ever staged.
            if to.as_ref().map_or(Ok(true), |entry| repo.has_object(&entry.id))? {
                done.replaced.insert(path.clone(), Restaged { from: entry.cloned(), to });
            }
        }
        if !done.replaced.is_empty() {
            repo.set_index_entries(done.replaced.iter().map(|(path, restaged)| (path, restaged.to.as_ref())))?;
        }
        Ok(done)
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
