//! Keeps guard's scripts among a worktree's files out of commits, since they name a path on this machine.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::Repo;
use crate::install::files;

/// Stands on the line above each of guard's patterns.
const MARK: &[u8] = b"# guard's hook:\n";

fn file(repo: &Repo) -> PathBuf {
    repo.common_dir().join("info/exclude")
}

pub fn add(worktrees: &[Repo], script: &Path) -> Result<()> {
    // One worktree can lie inside another.
    let places = worktrees.iter().filter_map(|worktree| Some((worktree, worktree.relative(script)?)));
    let Some((repo, path)) = places.min_by_key(|(_, path)| path.as_bytes().len()) else { return Ok(()) };
    let mut entry = [MARK, b"/"].concat();
    for &byte in path.as_bytes() {
        match byte {
            b'\n' | b'\r' => entry.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' => entry.extend([b'\\', byte]),
            _ => entry.push(byte),
        }
    }
    entry.push(b'\n');
    let text = files::read(&file(repo))?.unwrap_or_default();
    if text.contains_str(&entry) {
        return Ok(());
    }
    let line_break: &[u8] = if text.last().is_none_or(|&last| last == b'\n') { b"" } else { b"\n" };
    files::save(&file(repo), &[&text, line_break, &entry].concat())
}

pub fn remove_all(repo: &Repo) -> Result<()> {
    let before = files::read(&file(repo))?.unwrap_or_default();
    let mut lines = before.lines_with_terminator();
    let mut after = Vec::new();
    while let Some(line) = lines.next() {
        if line == MARK {
            lines.next();
        } else {
            after.extend(line);
        }
    }
    if after == before { Ok(()) } else { files::save(&file(repo), &after) }
}
