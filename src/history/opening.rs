//! The history, as one worktree sees it.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::coverage::Coverage;
use super::store::{self, Newer, Store};
use super::worktrees::WorktreeId;
use crate::git::Repo;
use crate::platform::store::Lock;

/// For a command that a person can interrupt.
const PATIENCE: Duration = Duration::from_mins(10);

pub struct History<'a> {
    pub repo: &'a Repo,
    pub(super) store: Store,
    pub(super) worktree: WorktreeId,
    pub(super) coverage: Coverage,
    /// When to stop waiting for others, and reading files.
    pub(super) deadline: Instant,
    /// Is told how many of how many files are done.
    pub(super) progress: Box<dyn Fn(usize, usize)>,
}

impl<'a> History<'a> {
    /// Begins one if there is none. `None` where it is switched off.
    pub fn begin(repo: &'a Repo, deadline: Option<Instant>) -> Result<Option<Self>> {
        let coverage = Coverage::of(repo);
        (coverage.is_enabled() && !repo.is_bare()).then(|| Self::new(repo, coverage, deadline)).transpose()
    }

    /// `None` where there is none yet, or it is switched off.
    pub fn current(repo: &'a Repo, deadline: Option<Instant>) -> Result<Option<Self>> {
        if store::exists(repo) { Self::begin(repo, deadline) } else { Ok(None) }
    }

    /// Whatever there is, since switching it off takes nothing away.
    pub fn recorded(repo: &'a Repo) -> Result<Option<Self>> {
        store::exists(repo).then(|| Self::new(repo, Coverage::of(repo), None)).transpose()
    }

    fn new(repo: &'a Repo, coverage: Coverage, deadline: Option<Instant>) -> Result<Self> {
        let deadline = deadline.unwrap_or_else(|| Instant::now() + PATIENCE);
        let store = Store::open(repo, deadline)?;
        let worktree = store.worktree_id(repo)?;
        Ok(Self { repo, store, worktree, coverage, deadline, progress: Box::new(|_, _| ()) })
    }

    pub fn with_progress(self, progress: Box<dyn Fn(usize, usize)>) -> Self {
        Self { progress, ..self }
    }

    /// One scan at a time in a worktree, so that an older view never overwrites a newer one.
    pub(super) fn take_turn(&self) -> Result<Lock> {
        let patience = self.deadline.saturating_duration_since(Instant::now());
        Lock::acquire(&self.repo.worktree_state_dir().join("history.flock"), patience)?
            .context("another guard process is still scanning this worktree; try again in a moment")
    }

    /// Fails if the history is damaged or cannot be written.
    pub fn check(repo: &Repo) -> Result<()> {
        History::current(repo, None)?.map_or(Ok(()), |history| history.store.check())
    }

    /// Sets a damaged history aside, and says where. One that is sound, or from a newer guard, stays.
    pub fn repair(repo: &Repo) -> Result<Option<std::path::PathBuf>> {
        let Err(error) = History::recorded(repo).and_then(|found| found.map(|it| it.store.check()).transpose()) else {
            return Ok(None);
        };
        let code = error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
        let is_damage = |code| matches!(code, rusqlite::ErrorCode::NotADatabase | rusqlite::ErrorCode::DatabaseCorrupt);
        if error.is::<Newer>() || !code.is_none_or(is_damage) {
            return Err(error);
        }
        let directory = store::directory(repo);
        let aside = directory.with_extension(format!("damaged-{}", jiff::Timestamp::now().as_second()));
        fs::rename(&directory, &aside).with_context(|| format!("cannot move {}", directory.display()))?;
        Ok(Some(aside))
    }
}
