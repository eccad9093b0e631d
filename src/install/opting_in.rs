//! Finding repositories for the user's own hook, which must not be felt in one that did not ask for guard.

use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::Repo;
use crate::policy::FILE_NAME;

/// Like [`Repo::containing`], but one that git will not open, such as another user's, is an error only if it opted in.
pub fn find_for_user(directory: &Path) -> Result<Option<Repo>> {
    Repo::containing(directory).or_else(|error| if looks_opted_in(directory) { Err(error) } else { Ok(None) })
}

/// Goes by the files alone, so that none of a stranger's settings is read.
fn looks_opted_in(directory: &Path) -> bool {
    let Some(root) = directory.ancestors().find(|place| place.join(".git").exists()) else { return false };
    // In a linked worktree or a submodule, `.git` is a file that names the git directory.
    let link = fs::read(root.join(".git")).ok();
    let named = link.as_ref().and_then(|link| link.strip_prefix(b"gitdir: ")?.trim_end().to_path().ok());
    let own = root.join(named.unwrap_or(Path::new(".git")));
    let common = own.parent().filter(|parent| parent.ends_with("worktrees")).and_then(Path::parent).unwrap_or(&own);
    let main_policy = common.ends_with(".git").then(|| common.with_file_name(FILE_NAME));
    [root.join(FILE_NAME), common.join("guard/install.json")].into_iter().chain(main_policy).any(|sign| sign.exists())
}
