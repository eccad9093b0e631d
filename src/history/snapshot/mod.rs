//! Records of all uncommitted work, as commits under `refs/guard/snapshots/`.
//!
//! A snapshot's tree is the working tree as `git add` would store it. Its first parent is HEAD and its second holds
//! the index. A third holds the [`extras`] where there are any.

mod capture;
mod catalogue;
mod extras;
mod files;
mod memory;
mod restore;

use anyhow::{Context, Result};

pub use catalogue::{Description, Kind, Snapshot, damaged, erase, holding, list};
pub use extras::LeftOut;
pub use restore::restore;

use crate::git::Repo;
use crate::log;
use crate::model::{ObjectId, RepoPath};
use extras::Extras;
use memory::Memory;

pub struct Taken {
    pub id: ObjectId,
    /// False where an earlier snapshot held the same state, and stands for this one too.
    pub is_new: bool,
    pub left_out: Vec<LeftOut>,
}

impl Taken {
    /// What was left out at, below or around any of `paths`.
    pub fn unsaved(&self, paths: &[RepoPath]) -> Vec<&LeftOut> {
        let overlaps = |left: &&LeftOut| paths.iter().any(|path| path.contains(&left.path) || left.path.contains(path));
        self.left_out.iter().filter(overlaps).collect()
    }
}

/// Records the index and every file that is not ignored. A new snapshot is added to `guard log`.
pub fn take(repo: &Repo, description: &Description) -> Result<Taken> {
    take_as(Kind::Asked, repo, description, &[], &|_| false)
}

/// Like [`take`], for when `paths` are about to be destroyed: files at or below them may be far larger, and a file
/// that is named is saved even if ignored. [`Taken::unsaved`] tells what could not be saved all the same.
pub fn take_including(repo: &Repo, description: &Description, paths: &[RepoPath]) -> Result<Taken> {
    take_as(Kind::BeforeLoss, repo, description, paths, &|_| false)
}

/// Large files of which `is_in_history` is true are left out.
pub fn take_as(
    kind: Kind,
    repo: &Repo,
    description: &Description,
    paths: &[RepoPath],
    is_in_history: &dyn Fn(&RepoPath) -> bool,
) -> Result<Taken> {
    let store = || {
        let (memory, started) = (Memory::load(repo)?, Some(jiff::Timestamp::now()));
        let state = capture::capture(repo, paths, &memory, is_in_history)?;
        let (id, is_new) = catalogue::add(repo, &state, description, kind, memory.holding_a_deleted_file(repo))?;
        let left_out = state.extras.details.left_out.iter().map(|left| left.path.clone()).collect();
        Memory { snapshot: Some(id.clone()), started, left_out, files: state.read }.save(repo)?;
        anyhow::Ok(Taken { id, is_new, left_out: state.extras.details.left_out })
    };
    let taken = store().context("cannot take a snapshot")?;
    if taken.is_new {
        let summary = format!("{}: {}", taken.id.short(), description.reason);
        let event = log::Event {
            time: description.time,
            kind: log::Kind::Snapshot,
            agent: description.agent.clone(),
            summary,
            run: None,
        };
        // The work is safe, and the caller must hear so even if the log cannot.
        let _ = log::append(repo, event);
    }
    Ok(taken)
}

/// The commit that `SNAPSHOT|REV` names.
pub struct Source {
    pub commit: ObjectId,
    /// Of the last time that this state was recorded. `None` for a commit that is no snapshot.
    pub last_taken: Option<Description>,
    extras: Extras,
}

impl Source {
    /// Paths that were on disk when the snapshot was taken, though its tree does not show them as they were.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.extras.details.left_out
    }
}

pub fn resolve(repo: &Repo, revision: &str) -> Result<Source> {
    let commit = repo.resolve_commit(revision)?;
    let last_taken = catalogue::find(repo, &commit)?.map(|snapshot| snapshot.last.description);
    let third_parent = repo.commit(&commit)?.parents.into_iter().nth(2).filter(|_| last_taken.is_some());
    let extras = third_parent.map(|parent| Extras::read(repo, &parent)).transpose()?.unwrap_or_default();
    Ok(Source { commit, last_taken, extras })
}
