//! The sides of a conflict, as git lists them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::{FileFavor, MergeFileInput, MergeFileOptions};

use super::Repo;
use crate::model::{Entry, RepoPath};

#[derive(Debug, Default)]
pub struct Sides {
    pub base: Option<Entry>,
    pub ours: Option<Entry>,
    pub theirs: Option<Entry>,
}

/// Reads records such as `100644 ID 2\tPATH`.
pub(super) fn parse_sides<'a>(records: impl Iterator<Item = &'a [u8]>) -> Result<BTreeMap<RepoPath, Sides>> {
    let mut conflicts = BTreeMap::<_, Sides>::new();
    for record in records.filter(|record| !record.is_empty()) {
        let split = || {
            let (header, path) = record.split_once_str("\t")?;
            Some((<[_; 3]>::try_from(header.split_str(" ").collect::<Vec<_>>()).ok()?, path))
        };
        let ([mode, id, stage], path) = split().context("git listed an unknown kind of conflict")?;
        let sides = conflicts.entry(RepoPath::new(path)).or_default();
        *match stage {
            b"1" => &mut sides.base,
            b"2" => &mut sides.ours,
            _ => &mut sides.theirs,
        } = Entry::parse(mode, id)?;
    }
    Ok(conflicts)
}

/// Whether `other` changed anything in `base` that does not conflict with `kept`, and that `kept` lacks.
pub(super) fn has_clean_hunks(base: &[u8], kept: &[u8], other: &[u8]) -> Result<bool> {
    if [base, kept, other].iter().any(|text| text.contains(&0)) {
        return Ok(false);
    }
    let [ancestor, ours, theirs] = [base, kept, other].map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text);
        input
    });
    Ok(git2::merge_file(&ancestor, &ours, &theirs, Some(MergeFileOptions::new().favor(FileFavor::Ours)))?.content()
        != kept)
}

impl Repo {
    /// The conflicts in the index, and those that it remembers were resolved, perhaps before the last commit.
    pub fn recent_conflicts(&self) -> Result<BTreeMap<RepoPath, Sides>> {
        // A commit's own index may have been made anew from HEAD.
        let git = self.git(["ls-files", "-z", "--resolve-undo", "--unmerged"]);
        parse_sides(git.env("GIT_INDEX_FILE", self.git_dir().join("index")).output()?.split_str("\0"))
    }
}
