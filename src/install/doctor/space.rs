//! How much guard stores.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use crate::git::Repo;
use crate::install::files;

/// The state of every worktree, even one that is gone.
pub fn stored_bytes(repo: &Repo) -> Result<u64> {
    let linked = files::entries(&repo.common_dir().join("worktrees"))?.into_iter().map(|place| place.join("guard"));
    linked.chain([repo.shared_state_dir()]).map(|directory| size_of(&directory)).sum()
}

/// Other guards are at work meanwhile, so a file may go between being listed and being measured.
fn size_of(path: &Path) -> Result<u64> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => files::entries(path)?.iter().map(|entry| size_of(entry)).sum(),
        Ok(found) => Ok(found.len()),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(0),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}
