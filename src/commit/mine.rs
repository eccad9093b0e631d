//! What `guard commit --mine` takes of each uncommitted file.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Request;
use crate::checkout::share::{mode_of, uncommitted};
use crate::git::{Repo, Sides};
use crate::history::{Authors, Version, Versions};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};
use crate::ownership::{self, Authorship, Journal, Share, Taker};

#[derive(Clone, Default)]
pub struct Mine {
    pub request: Request,
    /// The files that the agent has a part in and cannot commit, each with whose lines must go first. That is empty
    /// where it is only unsure whether the change is the agent's.
    pub left: BTreeMap<RepoPath, Authors>,
    /// The files of which it takes lines that are no longer on disk, with who rewrote those.
    pub rewritten: BTreeMap<RepoPath, Authors>,
    /// Others' imports that its lines seem to need, each with its number on disk.
    pub missing_imports: Vec<(RepoPath, usize, Vec<u8>)>,
}

impl Mine {
    /// `is_given` says that the command names a path, which is then taken as it is on disk.
    pub fn find(authorship: &Authorship, taker: &Taker, is_given: impl Fn(&RepoPath) -> bool) -> Result<Self> {
        let repo = authorship.history.repo;
        let uncommitted = uncommitted(repo, &[])?;
        let staged = repo.staged_changes()?;
        let shares = authorship.shares(taker, uncommitted.keys().filter(|it| !is_given(it)).cloned())?;
        let journal = Journal::load(repo, &staged, Timestamp::now())?;
        let is_callers =
            |change: &Change| journal.agent_that_staged(change).is_some_and(|agent| taker.agent.includes(agent));
        let (own, others): (Vec<_>, Vec<_>) = staged.into_iter().partition(is_callers);
        let mut mine = Self { left: Self::left_of(&shares), ..Self::default() };
        for change in own.iter().filter(|change| !is_given(&change.path) && !mine.left.contains_key(&change.path)) {
            let entry = only_staged(repo, &journal, change, shares.contains_key(&change.path))?;
            mine.request.only_staged.extend(entry.map(|it| (it.path, it.new)));
        }
        for (path, share) in shares {
            let head = uncommitted.get(&path).and_then(Option::as_ref);
            if let Some(staged) = Change::find(&others, &path) {
                if is_untracking(repo, &journal, staged)? {
                    mine.left.entry(path).or_default();
                    continue;
                }
                let kept = with_share(authorship, taker, staged, &share)?;
                mine.request.still_staged.extend(kept.map(|it| (it.path, it.new)));
            }
            let only_staged = mine.request.only_staged.get(&path);
            match share {
                _ if only_staged.is_some_and(Option::is_none) => {}
                Share::Whole if repo.is_file_on_disk(&path) => mine.request.files.push(path),
                Share::Whole if head.is_some() => mine.request.deletions.push(path),
                Share::Whole => drop(mine.left.insert(path, Authors::default())),
                Share::Doubtful | Share::Blocked(_) => {}
                Share::Part(part) => {
                    let mode = mode_of(repo, &path, only_staged.map_or(head, Option::as_ref), &part)?;
                    let missing = part.work.lines.iter().flat_map(|lines| lines.missing_imports(&|by| part.takes(by)));
                    mine.missing_imports.extend(missing.map(|(number, text)| (path.clone(), number, text)));
                    mine.rewritten.extend((!part.rewriters.is_empty()).then(|| (path.clone(), part.rewriters.clone())));
                    mine.request.shares.insert(path, Entry { mode, id: repo.store_blob(part.text)? });
                }
            }
        }
        Ok(mine)
    }

    /// Whether any file is left because it needs someone else's lines.
    pub fn is_blocked(&self) -> bool {
        self.left.values().any(|first| !first.is_empty())
    }

    pub fn left_of(shares: &BTreeMap<RepoPath, Share>) -> BTreeMap<RepoPath, Authors> {
        let first = |share: &Share| match share {
            Share::Blocked(by) => Some(by.clone()),
            Share::Doubtful => Some(Authors::default()),
            Share::Whole | Share::Part(_) => None,
        };
        shares.iter().filter_map(|(path, share)| Some((path.clone(), first(share)?))).collect()
    }

    /// After the commit: what a colleague had staged of a shared file is still that colleague's staging.
    pub fn keep_stagers(&self, repo: &Repo, commit: &ObjectId) -> Result<()> {
        if self.request.still_staged.is_empty() {
            return Ok(());
        }
        let mut staged = repo.staged_without_renames(Some(commit))?;
        staged.retain(|change| self.request.still_staged.contains_key(&change.path));
        ownership::restaged(repo, &staged)
    }
}

/// Each file as HEAD has it, and as a commit of these shares would.
pub fn sides(
    authorship: &Authorship,
    shares: BTreeMap<RepoPath, Share>,
    committed: &BTreeMap<RepoPath, Option<Entry>>,
) -> Result<BTreeMap<RepoPath, Sides>> {
    let (repo, mut files) = (authorship.history.repo, BTreeMap::new());
    for (path, share) in shares {
        let head = committed.get(&path).and_then(Option::as_ref);
        let after = match share {
            Share::Whole => authorship.history.as_git_would_store(&path, head)?,
            Share::Part(part) => Some((mode_of(repo, &path, head, &part)?, part.text)),
            Share::Blocked(_) | Share::Doubtful => continue,
        };
        files.insert(path, [head.map(|head| anyhow::Ok((head.mode, repo.blob(&head.id)?))).transpose()?, after]);
    }
    Ok(files)
}

/// Whether a file is to stay out of git, and was not removed and then written anew.
fn is_untracking(repo: &Repo, journal: &Journal, change: &Change) -> Result<bool> {
    let is_said = journal.staging_of(change).is_some_and(|record| record.command.contains(" --cached"));
    Ok(change.removes_path() && repo.is_file_on_disk(&change.path) && (is_said || repo.is_ignored(&change.path)?))
}

/// The part of the caller's staging that the disk does not show, as after `git rm --cached` or `--chmod`.
fn only_staged(repo: &Repo, journal: &Journal, change: &Change, has_share: bool) -> Result<Option<Change>> {
    let Change { path, old, new, .. } = change;
    let with = |new| Change::new(path.clone(), old.clone(), new);
    Ok(match (old, new) {
        _ if !repo.is_file_on_disk(path) => None,
        (Some(_), None) if !has_share || is_untracking(repo, journal, change)? => Some(with(None)),
        (Some(old), Some(new)) if old.mode != new.mode && old.mode.is_file() && new.mode.is_file() => {
            Some(with(Some(Entry { mode: new.mode, id: old.id.clone() })))
        }
        (None, Some(new)) if has_share && new.mode == Mode::Executable => Some(change.clone()),
        _ => None,
    })
}

/// What someone else has staged gains the committed lines, or their commit would revert them. `None` where nothing is
/// to stay staged.
fn with_share(authorship: &Authorship, taker: &Taker, staged: &Change, share: &Share) -> Result<Option<Change>> {
    let (history, version) = (&authorship.history, staged.new.as_ref().and_then(Version::committed));
    let has_new_mode = staged.old.as_ref().zip(staged.new.as_ref()).is_some_and(|(old, new)| old.mode != new.mode);
    let (work, part) = match share {
        Share::Part(part) => (Some(part.work.clone()), Some(part)),
        Share::Whole => {
            let (attributor, calls) = (history.attributor(), authorship.calls()?);
            let authors = attributor.authors_of(&staged.path, staged.new.as_ref().map(|it| &it.id), &calls)?;
            // An earlier version of the agent's own work has been superseded.
            if authorship.at_work.is_own(Some(taker.agent), &authors) && !has_new_mode {
                return Ok(None);
            }
            (attributor.work_in(&staged.path, &calls)?, None)
        }
        Share::Doubtful | Share::Blocked(_) => return Ok(None),
    };
    let texts = history.texts(Versions { path: &staged.path, now: version.as_ref(), head: None })?;
    let (Some(entry), Some([_, text]), Some(lines)) = (&staged.new, texts, work.and_then(|work| work.lines)) else {
        return Ok(part.map(|_| staged.clone()));
    };
    let is_taken = |authors: &Authors| part.is_none_or(|part| part.takes(authors));
    let text = lines.with_share(&text, &is_taken)?;
    if part.is_none() && !has_new_mode && text == lines.share(&is_taken) {
        return Ok(None);
    }
    let new = Entry { mode: entry.mode, id: history.repo.store_blob(text)? };
    Ok(Some(Change { new: Some(new), ..staged.clone() }))
}
