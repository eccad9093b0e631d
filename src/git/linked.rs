//! A linked worktree by the name under which git keeps it, which stays the same when the worktree is moved.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Repo;
use super::operation::read_note;
use crate::model::RepoPath;

impl Repo {
    /// `None` in the main worktree.
    pub fn worktree_name(&self) -> Option<RepoPath> {
        let name = self.git_dir().strip_prefix(self.common_dir().join("worktrees")).ok()?;
        Some(RepoPath::new(name.as_os_str().as_encoded_bytes()))
    }

    /// The git directory of a linked worktree, unless it was removed or `git worktree prune` would remove it.
    pub fn git_dir_of(&self, worktree_name: &RepoPath) -> Result<Option<PathBuf>> {
        let directory = self.common_dir().join("worktrees").join(worktree_name.as_path());
        let exists = |path: PathBuf| path.try_exists().with_context(|| format!("cannot look for {}", path.display()));
        let link = read_note(&directory.join("gitdir"))?;
        let link = link.trim_end_with(|end| end == '\n' || end == '\r').to_path()?;
        let is_there = exists(directory.join("locked"))? || link.file_name().is_some() && exists(directory.join(link))?;
        Ok(is_there.then_some(directory))
    }
}
