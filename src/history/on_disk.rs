//! What is at a path of the working tree.

use std::fs::Metadata;
use std::path::PathBuf;

use super::database;
use super::stamp::Stamp;
use crate::git::Repo;
use crate::model::RepoPath;

#[derive(Clone)]
pub struct OnDisk {
    pub found: Metadata,
    /// The file outside the worktree that it is a symlink to.
    pub target: Option<Box<(PathBuf, Metadata)>>,
    /// It also changes with that file, and with a database's log.
    pub stamp: Stamp,
}

impl OnDisk {
    pub fn at(repo: &Repo, path: &RepoPath) -> Option<Self> {
        let file = repo.on_disk(path);
        let found = file.symlink_metadata().ok()?;
        let outside = || {
            let real = file.canonicalize().ok().filter(|real| !real.starts_with(repo.root()))?;
            real.metadata().ok().filter(Metadata::is_file).map(|found| Box::new((real, found)))
        };
        let target = found.is_symlink().then(outside).flatten();
        let (real, real_found) = target.as_deref().map_or((&file, &found), |(real, found)| (real, found));
        let log = database::log_of(real, real_found).as_ref().map(Stamp::by_last_write);
        let others = target.iter().map(|target| Stamp::from(&target.1)).chain(log);
        let stamp = others.fold(Stamp::from(&found), Stamp::and);
        Some(Self { found, target, stamp })
    }

    pub fn stamp_at(repo: &Repo, path: &RepoPath) -> Option<Stamp> {
        Self::at(repo, path).map(|on_disk| on_disk.stamp)
    }
}
