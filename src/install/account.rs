//! What is said of the changes made.

use std::path::Path;

use crate::git::Repo;
use crate::model::RepoPath;

/// What `init` or `uninstall` has to tell.
#[derive(Default)]
pub struct Account {
    /// What was changed.
    pub done: Vec<String>,
    /// What is left for the user to know or do.
    pub notes: Vec<String>,
    /// The project's files that were written and are meant to be committed.
    pub to_commit: Vec<RepoPath>,
}

impl Account {
    pub(super) fn did(&mut self, change: impl Into<String>) {
        add_once(&mut self.done, change.into());
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        add_once(&mut self.notes, note.into());
    }
}

pub fn add_once<T: PartialEq>(lines: &mut Vec<T>, line: T) {
    if !lines.contains(&line) {
        lines.push(line);
    }
}

/// A path for a message: from the worktree's root where it lies inside.
pub fn shown(repo: &Repo, path: &Path) -> String {
    let inside = path.strip_prefix(repo.root()).ok().filter(|inside| !inside.as_os_str().is_empty());
    crate::model::text::printable(inside.unwrap_or(path).as_os_str().as_encoded_bytes())
}
