//! Whether a `[[protect]]` entry forbids a change.

use std::collections::HashSet;

use anyhow::Result;

use super::Patterns;
use crate::git::Repo;
use crate::model::{Change, ChangeKind, Mode, RepoPath};

type Touch<'a> = (&'a RepoPath, ChangeKind);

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

    /// The changes to files that this entry forbids.
    pub fn forbidden<'a>(&self, repo: &Repo, changes: impl IntoIterator<Item = Touch<'a>>) -> Result<Vec<Touch<'a>>> {
        self.not_allowed(repo, changes.into_iter().filter(|(path, _)| self.paths.matches(path)))
    }

    /// Like [`forbidden`](Self::forbidden), where a submodule matches as the directory that it is on disk.
    pub fn forbidden_changes<'a>(
        &self,
        repo: &Repo,
        changes: impl Iterator<Item = &'a Change>,
    ) -> Result<Vec<Touch<'a>>> {
        let is_submodule =
            |change: &Change| change.old.iter().chain(&change.new).any(|entry| entry.mode == Mode::Gitlink);
        let matched = changes.filter(|change| self.paths.matches_as(&change.path, is_submodule(change)));
        self.not_allowed(repo, matched.map(|change| (&change.path, change.kind())))
    }

    /// Where adding is allowed, so is mending a file that `origin/HEAD` lacks.
    fn not_allowed<'a>(&self, repo: &Repo, matched: impl Iterator<Item = Touch<'a>>) -> Result<Vec<Touch<'a>>> {
        let mut forbidden: Vec<_> = matched.filter(|&(_, kind)| !self.allows(kind)).collect();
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
