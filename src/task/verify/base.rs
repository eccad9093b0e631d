//! The state from which a task started.

use anyhow::Result;
use jiff::Timestamp;

use crate::git::{Objects, Repo};
use crate::history::snapshot::Source;
use crate::model::{Change, Mode, ObjectId, RepoPath};

pub struct Base {
    /// The snapshot's or the commit's. `None` before the first commit.
    pub id: Option<ObjectId>,
    /// For a snapshot, one that only this process can read.
    pub commit: Option<ObjectId>,
    /// The newest commit that the task did not make.
    pub(super) head: Option<ObjectId>,
    /// Whether it is HEAD for want of anything better, and so may already hold the task's commits.
    pub(super) is_assumed: bool,
    pub(super) taken: Timestamp,
    /// Whether this process took it, and then ran the whole task under the name that it judges.
    pub(super) is_of_this_run: bool,
    /// What was on disk then, though the commit does not show it.
    left_out: Vec<RepoPath>,
}

impl Base {
    /// A revision or snapshot, by default HEAD.
    pub fn resolve(repo: &Repo, revision: Option<&str>) -> Result<Self> {
        let Some(revision) = revision else {
            return Ok(Self { is_assumed: true, ..Self::of_commit(repo, repo.head()?)? });
        };
        Self::of(repo, &Source::named(repo, revision)?)
    }

    pub fn of(repo: &Repo, source: &Source) -> Result<Self> {
        let Some(snapshot) = &source.snapshot else { return Self::of_commit(repo, Some(source.id.clone())) };
        Ok(Self {
            id: Some(source.id.clone()),
            commit: Some(source.commit(repo, Objects::Private)?),
            head: source.head().cloned(),
            is_assumed: false,
            is_of_this_run: false,
            taken: snapshot.description.time,
            left_out: source.left_out().into_keys().collect(),
        })
    }

    /// The snapshot that `guard run` took as it began.
    pub fn of_this_run(repo: &Repo, source: &Source) -> Result<Self> {
        Ok(Self { is_of_this_run: true, ..Self::of(repo, source)? })
    }

    fn of_commit(repo: &Repo, commit: Option<ObjectId>) -> Result<Self> {
        let taken = commit.as_ref().map(|commit| repo.commit_time(commit)).transpose()?.unwrap_or(Timestamp::MIN);
        Ok(Self {
            id: commit.clone(),
            head: commit.clone(),
            commit,
            is_assumed: false,
            is_of_this_run: false,
            taken,
            left_out: Vec::new(),
        })
    }

    /// What differs on disk. Files that the base does not hold are judged by their times: those that a snapshot
    /// left out, and those of `watched` that git ignores.
    pub(super) fn changes<'a>(&self, repo: &Repo, watched: impl Iterator<Item = &'a RepoPath>) -> Result<Vec<Change>> {
        let mut changes = repo.working_tree_changes(self.commit.as_ref())?;
        let mut unheld = Vec::new();
        for path in &self.left_out {
            let is_as_it_was = |path: &RepoPath| repo.exists_on_disk(path) && !self.was_written_since(repo, path);
            changes.retain(|change| !path.contains(&change.path) || !is_as_it_was(&change.path));
            unheld.extend((!is_as_it_was(path)).then_some(path));
        }
        for path in watched.filter(|path| self.was_written_since(repo, path)) {
            if !self.accounts_for(repo, path, &changes)? {
                unheld.push(path);
            }
        }
        for path in unheld {
            if let Err(position) = changes.binary_search_by(|change| change.path.cmp(path)) {
                changes.insert(position, Change::new(path.clone(), None, None));
            }
        }
        Ok(changes)
    }

    /// Whether git has already compared the file: the base holds it, or an unchanged submodule or symlink above it.
    fn accounts_for(&self, repo: &Repo, file: &RepoPath, changes: &[Change]) -> Result<bool> {
        let Some(commit) = &self.commit else { return Ok(false) };
        let containers: Vec<_> = file.containers().skip(1).map(RepoPath::new).collect();
        let held = repo.entries_at(commit, &containers)?;
        let is_unchanged = |path: &RepoPath| Change::find(changes, path).is_none();
        Ok(held.into_iter().any(|(path, entry)| entry.mode != Mode::Directory && is_unchanged(path)))
    }

    /// For a nested repository, whether anything in it was.
    fn was_written_since(&self, repo: &Repo, path: &RepoPath) -> bool {
        let mut walk = ignore::WalkBuilder::new(repo.on_disk(path));
        walk.hidden(false).parents(false).filter_entry(|entry| entry.file_name() != ".git");
        let mut times = walk.build().filter_map(|entry| {
            // A repository's own directory changes whenever a tool puts an ignored file there.
            let found = entry.ok()?.metadata().ok().filter(|found| !found.is_dir())?;
            Timestamp::try_from(found.modified().ok()?).ok()
        });
        times.any(|time| time > self.taken)
    }
}
