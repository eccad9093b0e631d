//! Temporary directories under the git directory, from where a file can be renamed into the working tree.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::git::Repo;

const ABANDONED_AFTER: Duration = Duration::from_hours(6);

/// Also clears away the directories of processes that were killed.
pub fn create(repo: &Repo) -> Result<TempDir> {
    let parent = repo.worktree_state_dir().join("scratch");
    for entry in fs::read_dir(&parent).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let created = fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent));
    created.with_context(|| format!("cannot write in {}", parent.display()))
}
