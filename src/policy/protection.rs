//! Whether a `[[protect]]` entry forbids a change.

use std::collections::HashSet;

use anyhow::Result;

use super::Patterns;
use crate::git::Repo;
use crate::model::{ChangeKind, RepoPath};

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
        changes: impl IntoIterator<Item = (&'a RepoPath, ChangeKind)>,
    ) -> Result<Vec<(&'a RepoPath, ChangeKind)>> {
        let is_forbidden = |&(path, kind): &(&RepoPath, ChangeKind)| !self.allows(kind) && self.paths.matches(path);
        let mut forbidden: Vec<_> = changes.into_iter().filter(is_forbidden).collect();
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
