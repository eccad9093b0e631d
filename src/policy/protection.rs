//! Whether a `[[protect]]` entry forbids a change.

use std::collections::HashSet;

use anyhow::Result;

use super::Patterns;
use crate::git::Repo;
use crate::model::{Change, ChangeKind, Mode, RepoPath};

/// A change, made or foreseen.
#[derive(Clone, Copy)]
pub struct PathChange<'a> {
    pub path: &'a RepoPath,
    pub kind: ChangeKind,
    /// A submodule matches as the directory that it is on disk.
    pub is_submodule: bool,
}

impl<'a> From<&'a Change> for PathChange<'a> {
    fn from(change: &'a Change) -> Self {
        let is_submodule = change.old.iter().chain(&change.new).any(|entry| entry.mode == Mode::Gitlink);
        Self { path: &change.path, kind: change.kind(), is_submodule }
    }
}

#[derive(Clone, Debug)]
pub struct Protection {
    pub paths: Patterns,
    pub reason: Option<String>,
    pub(super) allowed: Vec<ChangeKind>,
}

impl Protection {
    pub fn allows(&self, kind: ChangeKind) -> bool {
        self.allowed.contains(&kind)
    }

    /// The changes that this entry forbids. Where adding is allowed, so is mending a file that `origin/HEAD` lacks.
    pub fn forbidden<'a>(
        &self,
        repo: &Repo,
        changes: impl Iterator<Item = PathChange<'a>>,
    ) -> Result<Vec<(&'a RepoPath, ChangeKind)>> {
        let matched = changes.filter(|change| self.paths.matches_as(change.path, change.is_submodule));
        let mut forbidden: Vec<_> =
            matched.map(|change| (change.path, change.kind)).filter(|&(_, kind)| !self.allows(kind)).collect();
        if self.allows(ChangeKind::Add)
            && !forbidden.is_empty()
            && let Some(published) = repo.reference("refs/remotes/origin/HEAD")?
        {
            let known: HashSet<_> =
                repo.entries_at(&published, forbidden.iter().map(|(path, _)| *path))?.into_keys().collect();
            forbidden.retain(|(path, _)| known.contains(path));
        }
        Ok(forbidden)
    }
}
