//! What exists only in the working tree or the index.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::working_tree::STATUS;
use super::{Git, Repo};
use crate::model::{Entry, ObjectId, RepoPath};

/// More paths than this are slower to match than the whole tree is to read.
const PATHSPEC_LIMIT: usize = 100;

/// A path that HEAD, the index and the disk do not agree on. Ignored files are none.
pub struct Uncommitted {
    pub path: RepoPath,
    pub head: Option<Entry>,
    pub index: Option<Entry>,
    pub disk: OnDisk,
    pub conflicted: bool,
    /// A submodule with changes inside, or an untracked repository.
    pub is_repository: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnDisk {
    AsInIndex,
    Different,
    Missing,
}

fn within(git: Git, scopes: &[RepoPath]) -> Git {
    let is_everything = scopes.len() > PATHSPEC_LIMIT || scopes.iter().any(RepoPath::is_root);
    git.arg("--").args(scopes.iter().filter(|_| !is_everything).map(RepoPath::as_path))
}

fn parse_record(record: &[u8]) -> Result<Uncommitted> {
    let fields: Vec<_> = match record {
        [b'1', ..] => record.splitn_str(9, " ").collect(),
        [b'u', ..] => record.splitn_str(11, " ").collect(),
        _ => record.splitn_str(2, " ").collect(),
    };
    let (path, head, index, disk, is_repository) = match fields[..] {
        [b"?", path] => (path.strip_suffix(b"/").unwrap_or(path), None, None, OnDisk::Different, path.ends_with(b"/")),
        [b"1", &[_, on_disk], submodule, head_mode, index_mode, _, head, index, path] => {
            let index = Entry::parse(index_mode, index)?;
            let disk = match on_disk {
                b'D' => OnDisk::Missing,
                b'.' if index.is_none() => OnDisk::Missing,
                b'.' => OnDisk::AsInIndex,
                _ => OnDisk::Different,
            };
            // `git add -N` tracks a file without storing it.
            let intended = || (on_disk == b'A').then(|| Entry::parse(b"100644", head)).transpose().map(Option::flatten);
            let index = if index.is_some() { index } else { intended()? };
            (path, Entry::parse(head_mode, head)?, index, disk, submodule.starts_with(b"S"))
        }
        [b"u", _, _, _, ours_mode, _, disk_mode, _, ours, _, path] => {
            let disk = if disk_mode == b"000000" { OnDisk::Missing } else { OnDisk::Different };
            (path, Entry::parse(ours_mode, ours)?, Entry::parse(b"100644", ours)?, disk, false)
        }
        _ => bail!("git printed an unknown kind of status"),
    };
    Ok(Uncommitted {
        path: RepoPath::new(path),
        head,
        index,
        disk,
        conflicted: record.starts_with(b"u"),
        is_repository,
    })
}

impl Repo {
    /// At least what lies at or below `scopes`. A path that is in HEAD and untracked comes twice.
    pub fn uncommitted(&self, scopes: &[RepoPath]) -> Result<Vec<Uncommitted>> {
        let listing = within(self.git(STATUS), scopes).output()?;
        let records = listing.split_str("\0").filter(|record| !matches!(record, [] | [b'#', ..]));
        records.map(parse_record).collect()
    }

    /// The files that a commit or tree holds, at least those at or below `scopes`.
    pub fn files_in(&self, revision: &str, scopes: &[RepoPath]) -> Result<HashMap<RepoPath, Entry>> {
        let listing = within(self.git(["ls-tree", "-r", "-z", "--full-tree", revision]), scopes).output()?;
        let files = listing.split_str("\0").filter_map(|record| record.split_once_str("\t")).map(|(fields, path)| {
            let [mode, _, id] = fields.split_str(" ").collect::<Vec<_>>()[..] else {
                bail!("git printed an unknown kind of tree")
            };
            Ok((RepoPath::new(path), Entry::parse(mode, id)?.context("a tree is corrupt")?))
        });
        files.collect()
    }

    /// The blobs that `git add` would make of those of `paths` that are regular files. Nothing is stored.
    pub fn hash_on_disk<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<HashMap<&'a RepoPath, ObjectId>> {
        let is_regular = |path: &&RepoPath| self.on_disk(path).symlink_metadata().is_ok_and(|file| file.is_file());
        let paths: Vec<_> = paths.into_iter().filter(is_regular).collect();
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let lines: String = paths.iter().map(|path| String::from((*path).clone()) + "\n").collect();
        let ids = self.git(["hash-object", "--stdin-paths"]).input(lines).output()?;
        paths.into_iter().zip(ids.lines()).map(|(path, id)| Ok((path, ObjectId::parse(id)?))).collect()
    }

    /// Whether git's ignore rules cover a path, be it tracked or not.
    pub fn is_ignored(&self, path: &RepoPath) -> Result<bool> {
        if let Some(Ok(ignored)) = self.library.as_ref().map(|library| library.is_path_ignored(path.as_path())) {
            return Ok(ignored);
        }
        let git = self.git(["check-ignore", "--quiet", "--no-index"]).env("GIT_LITERAL_PATHSPECS", "0");
        Ok(git.arg(Path::new(".").join(path.as_path())).answer()?.is_some())
    }

    /// The outermost directories that hold no tracked file.
    pub fn untracked_directories(&self) -> Result<Vec<RepoPath>> {
        let listing = self.git(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]).output()?;
        Ok(listing.split_str("\0").filter_map(|path| path.strip_suffix(b"/")).map(RepoPath::new).collect())
    }
}
