//! What goes into a scratch copy.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::directory::is_scratch;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform::process::Interrupts;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Directory,
    Source,
    Ignored,
}

/// Everything in the working tree but other worktrees, and the `.git` entries that lead back to a real repository.
/// Parents come first.
pub fn survey(repo: &Repo, interrupts: &Interrupts) -> Result<Vec<(RepoPath, Kind)>> {
    let sources = repo.project_files()?;
    let mut shared: Vec<_> = repo.worktrees()?.into_iter().map(|worktree| worktree.root).collect();
    shared.extend([repo.common_dir().to_owned(), repo.root().join(".git")]);
    let (mut entries, mut borrowed) = (Vec::new(), vec![repo.root().to_owned()]);
    let mut starts = vec![repo.root().to_owned()];
    while let Some(start) = starts.pop() {
        for entry in walk(&start, shared.clone()) {
            interrupts.check()?;
            let path = RepoPath::new(entry.path().strip_prefix(repo.root())?.as_os_str().as_bytes());
            let target = entry.path_is_symlink().then(|| entry.path().canonicalize().ok()).flatten();
            let is_new = |target: &PathBuf| !borrowed.iter().any(|it| target.starts_with(it) || it.starts_with(target));
            let kind = if let Some(target) = target.filter(|target| is_new(target) && is_written_to(target, &shared)) {
                borrowed.push(target);
                starts.push(entry.into_path());
                Kind::Directory
            } else {
                match entry.file_type() {
                    Some(found) if found.is_dir() => Kind::Directory,
                    Some(found) if !found.is_file() && !found.is_symlink() => continue,
                    _ if sources.binary_search(&path).is_ok() => Kind::Source,
                    _ => Kind::Ignored,
                }
            };
            entries.push((path, kind));
        }
    }
    Ok(entries)
}

/// Whether a directory outside the working tree is one that builds share, and so is copied in place of a link to it.
fn is_written_to(target: &Path, worktrees: &[PathBuf]) -> bool {
    let is_in_worktree = worktrees.iter().any(|root| target.starts_with(root));
    target.is_dir() && (is_in_worktree || target.ends_with("node_modules") || target.join("CACHEDIR.TAG").exists())
}

fn walk(start: &Path, skipped: Vec<PathBuf>) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let mut walk = ignore::WalkBuilder::new(start);
    walk.standard_filters(false).filter_entry(move |entry| {
        let is_pointer = entry.file_name() == ".git" && !entry.file_type().is_some_and(|kind| kind.is_dir());
        !is_pointer && !is_scratch(entry.file_name()) && !skipped.iter().any(|path| path == entry.path())
    });
    walk.build().skip(1).flatten()
}
