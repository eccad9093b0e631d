//! The history, as one worktree sees it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::coverage::Coverage;
use super::records::WorktreeId;
use super::store::{self, Store};
use super::viewer::Viewer;
use crate::git::{Conversion, Repo};
use crate::model::{RepoPath, text};
use crate::platform::store::Lock;
use crate::policy::Policy;

/// For a command that a person can interrupt.
const PATIENCE: Duration = Duration::from_mins(10);

/// Stands for the branch where none is checked out.
const DETACHED: &str = "HEAD";

pub enum Repaired {
    Nothing,
    /// So many versions of files were damaged, and the rest of the history stays.
    Dropped(usize),
    SetAside(std::path::PathBuf),
}

pub struct History<'a> {
    pub repo: &'a Repo,
    pub(super) store: Store,
    pub(super) worktree: WorktreeId,
    pub(super) coverage: Coverage<'a>,
    conversions: RefCell<HashMap<RepoPath, Conversion>>,
    /// When to stop waiting for others, and reading files.
    pub(super) deadline: Instant,
    /// Is told how many of how many files are done.
    pub(super) progress: Box<dyn Fn(usize, usize)>,
    /// Steps and turns are read without what it may not see.
    pub(super) viewer: Viewer,
}

impl<'a> History<'a> {
    /// Begins one if there is none. `None` where it is switched off.
    pub fn begin(repo: &'a Repo, deadline: Option<Instant>) -> Result<Option<Self>> {
        let coverage = Coverage::of(repo);
        (coverage.is_enabled() && !repo.is_bare()).then(|| Self::new(repo, coverage, deadline)).transpose()
    }

    /// `None` where there is none yet, or it is switched off.
    pub fn current(repo: &'a Repo, deadline: Option<Instant>) -> Result<Option<Self>> {
        let recorded = store::exists(repo)?.then(|| Self::begin(repo, deadline)).transpose()?;
        recorded.flatten().map_or(Ok(None), Self::if_begun)
    }

    /// Whatever there is, since switching it off takes nothing away.
    pub fn recorded(repo: &'a Repo, deadline: Option<Instant>) -> Result<Option<Self>> {
        Self::stored(repo, deadline)?.map_or(Ok(None), Self::if_begun)
    }

    /// Like [`recorded`](Self::recorded), even if it holds nothing but snapshots.
    pub(super) fn stored(repo: &'a Repo, deadline: Option<Instant>) -> Result<Option<Self>> {
        store::exists(repo)?.then(|| Self::for_snapshots(repo, deadline)).transpose()
    }

    /// Makes the store if there is none, even where the history is switched off. That does not begin the history.
    pub(super) fn for_snapshots(repo: &'a Repo, deadline: Option<Instant>) -> Result<Self> {
        Self::new(repo, Coverage::of(repo), deadline)
    }

    fn if_begun(self) -> Result<Option<Self>> {
        Ok(self.store.has_begun()?.then_some(self))
    }

    fn new(repo: &'a Repo, coverage: Coverage<'a>, deadline: Option<Instant>) -> Result<Self> {
        let deadline = deadline.unwrap_or_else(|| Instant::now() + PATIENCE);
        let store = Store::open(repo, deadline)?;
        let worktree = store.worktree_id(repo)?;
        Ok(Self {
            repo,
            store,
            worktree,
            coverage,
            conversions: RefCell::default(),
            deadline,
            progress: Box::new(|_, _| ()),
            viewer: Viewer::default(),
        })
    }

    pub fn with_progress(self, progress: Box<dyn Fn(usize, usize)>) -> Self {
        Self { progress, ..self }
    }

    pub fn shown_to(self, viewer: Viewer) -> Self {
        Self { viewer, ..self }
    }

    /// Those that can be read. An error if none can.
    pub fn policies(&self) -> Result<&[Policy]> {
        self.coverage.policies()
    }

    pub(super) fn conversion(&self, path: &RepoPath) -> Result<Conversion> {
        self.learn_conversions([path])?;
        self.conversions.borrow().get(path).cloned().context("git did not say how it converts a file")
    }

    /// Asks git about many files at once.
    pub fn learn_conversions<'p>(&self, paths: impl IntoIterator<Item = &'p RepoPath>) -> Result<()> {
        let mut known = self.conversions.borrow_mut();
        let unknown: Vec<_> = paths.into_iter().filter(|path| !known.contains_key(*path)).collect();
        known.extend(unknown.iter().copied().cloned().zip(self.repo.conversions(&unknown)?));
        Ok(())
    }

    /// One scan at a time in a worktree, so that an older view never overwrites a newer one.
    pub(super) fn lock(&self) -> Result<Lock> {
        let patience = self.deadline.saturating_duration_since(Instant::now());
        Lock::acquire(&self.repo.worktree_state_dir().join("history.flock"), patience)?
            .context("another guard process is still scanning this worktree; try again in a moment")
    }

    /// A rebase that has stopped is still on its branch.
    pub(super) fn branch(&self) -> Result<String> {
        let name = self.repo.branch()?.map_or_else(|| self.repo.branch_being_rebased(), |name| Ok(Some(name)))?;
        Ok(name.unwrap_or_else(|| DETACHED.to_owned()))
    }

    /// The directories of the history, and of those that were set aside as damaged.
    pub fn directories(repo: &Repo) -> Result<Vec<PathBuf>> {
        let (own, state) = (store::directory(repo), repo.shared_state_dir());
        let entries = state.try_exists()?.then(|| fs::read_dir(state)).transpose()?.into_iter().flatten();
        let all = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|path| path.is_dir() && path.with_extension("") == own).collect())
    }

    /// Fails if the history is damaged or cannot be written.
    pub fn check(repo: &Repo) -> Result<()> {
        let Some(history) = History::stored(repo, None)? else { return Ok(()) };
        let damaged = history.store.check()?.len();
        ensure!(damaged == 0, "{} of files cannot be read back", text::count(damaged, "saved version"));
        Ok(())
    }

    /// One that is from a newer guard, or that cannot be read for some other reason than damage, stays.
    pub fn repair(repo: &Repo) -> Result<Repaired> {
        let mend = |history: History| {
            let damaged = history.store.check()?;
            history.store.write(|| history.store.drop_damaged(&damaged))?;
            Ok(if damaged.is_empty() { Repaired::Nothing } else { Repaired::Dropped(damaged.len()) })
        };
        store::exists(repo)?;
        let error = match History::stored(repo, None).and_then(|found| found.map_or(Ok(Repaired::Nothing), mend)) {
            Err(error) => error,
            mended => return mended,
        };
        if !store::is_damage(&error) {
            return Err(error);
        }
        let directory = store::directory(repo);
        let aside = directory.with_extension(format!("damaged-{}", jiff::Timestamp::now().as_second()));
        fs::rename(&directory, &aside).with_context(|| format!("cannot move {}", directory.display()))?;
        Ok(Repaired::SetAside(aside))
    }
}
