//! Keeps the hosts' local settings out of commits.

use anyhow::Result;
use bstr::ByteSlice;

use super::files;
use crate::git::Repo;

/// Stands on the line above each of guard's patterns.
const MARK: &str = "# guard's hook:\n";

/// Makes these files guard's only entries in `info/exclude`.
pub fn set(repo: &Repo, names: &[&str]) -> Result<()> {
    let file = repo.common_dir().join("info/exclude");
    let before = files::read(&file)?.unwrap_or_default();
    let mut lines = before.lines_with_terminator();
    let mut after = Vec::new();
    while let Some(line) = lines.next() {
        if line == MARK.as_bytes() {
            lines.next();
        } else {
            after.extend(line);
        }
    }
    for name in names {
        if after.last().is_some_and(|&last| last != b'\n') {
            after.push(b'\n');
        }
        after.extend(format!("{MARK}/{name}\n").into_bytes());
    }
    if after == before { Ok(()) } else { files::save(&file, &after) }
}
