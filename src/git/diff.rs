//! What differs between HEAD and the index, or between two commits.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use git2::IndexEntryExtendedFlag;

use super::command::Running;
use super::{Git, Repo};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};

/// Above this size, about 1,500 files, git compares an index faster than git2 loads it.
const LARGE_INDEX_BYTES: u64 = 128 * 1024;

/// Options that make a diff's output independent of the user's settings.
pub(super) const RAW: [&str; 5] = ["--raw", "-r", "-z", "--no-abbrev", "--ignore-submodules=none"];

/// What the next commit would change.
#[derive(Debug, Default)]
pub struct Staged {
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// Paths with an unresolved conflict, which are not among the changes.
    pub unmerged: Vec<RepoPath>,
}

#[derive(Clone, Copy, PartialEq)]
enum Renames {
    Paired,
    Ignored,
}

/// A reading of the index that may still be under way.
pub enum PendingStaged {
    Read(Staged),
    Running(Running),
}

impl PendingStaged {
    pub fn finish(self) -> Result<Staged> {
        match self {
            Self::Read(staged) => Ok(staged),
            Self::Running(git) => parse_raw(&git.output().context("cannot read the index")?),
        }
    }
}

impl Repo {
    /// The index against HEAD.
    pub fn staged(&self) -> Result<Staged> {
        self.start_staged(self.head()?.as_ref())?.finish()
    }

    /// Starts comparing the index with a commit, or with nothing.
    pub fn start_staged(&self, base: Option<&ObjectId>) -> Result<PendingStaged> {
        self.read_index(base, Renames::Paired)
    }

    pub fn staged_without_renames(&self, base: Option<&ObjectId>) -> Result<Vec<Change>> {
        Ok(self.read_index(base, Renames::Ignored)?.finish()?.changes)
    }

    fn read_index(&self, base: Option<&ObjectId>, renames: Renames) -> Result<PendingStaged> {
        ensure!(!self.is_bare(), "{} is not in a working tree, so it has no index", self.root().display());
        // Git2 scores renames differently from git.
        let may_rename = |changes: &[Change]| {
            renames == Renames::Paired
                && changes.iter().any(Change::removes_path)
                && changes.iter().any(|change| change.old.is_none())
        };
        if let Some(changes) = self.staged_by_library(base)?.filter(|changes| !may_rename(changes)) {
            return Ok(PendingStaged::Read(Staged { changes, unmerged: Vec::new() }));
        }
        let base = base.cloned().map_or_else(|| self.empty_tree(), Ok)?;
        let git = self.git(["diff-index", "--cached", "--ita-invisible-in-index"]).args(RAW);
        let git = git.args((renames == Renames::Paired).then_some("-M"));
        Ok(PendingStaged::Running(git.args([base.as_str(), "--"]).start()?))
    }

    pub fn empty_tree(&self) -> Result<ObjectId> {
        ObjectId::parse(self.git(["hash-object", "-t", "tree", "--stdin"]).line()?)
    }

    /// `None` where git must answer: a large, split or sparse index, or conflicts.
    fn staged_by_library(&self, base: Option<&ObjectId>) -> Result<Option<Vec<Change>>> {
        if self.library.is_none() || self.index_file().metadata().map_or(true, |file| file.len() > LARGE_INDEX_BYTES) {
            return Ok(None);
        }
        let index = match git2::Index::open(self.index_file()) {
            Ok(index) if index.has_conflicts() => return Ok(None),
            Ok(index) => index,
            Err(error) if error.message().contains("extension") => return Ok(None),
            Err(error) => bail!("the index {} is corrupt: {}", self.index_file().display(), error.message()),
        };
        let is_staged = |entry: &git2::IndexEntry| {
            !IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_intent_to_add()
        };
        let entry = |mode: Option<Mode>, id: &[u8]| Some(Entry { mode: mode?, id: ObjectId::from_raw(id) });
        let staged = |old: Option<Entry>, new: git2::IndexEntry| {
            Change::new(RepoPath::new(new.path), old, entry(Mode::from_bits(new.mode), new.id.as_bytes()))
        };
        let mut entries = index.iter().filter(is_staged).peekable();
        let mut changes = Vec::new();
        if let Some(base) = base {
            self.walk_tree(&self.commit(base)?.tree, b"", &mut |path, mode, id| {
                while let Some(added) = entries.next_if(|next| next.path.as_slice() < path) {
                    changes.push(staged(None, added));
                }
                match entries.next_if(|next| next.path == path) {
                    Some(same) if same.id.as_bytes() == id && Mode::from_bits(same.mode) == Some(mode) => {}
                    Some(modified) => changes.push(staged(entry(Some(mode), id), modified)),
                    None => changes.push(Change::new(RepoPath::new(path), entry(Some(mode), id), None)),
                }
            })?;
        }
        changes.extend(entries.map(|added| staged(None, added)));
        Ok(Some(changes))
    }

    /// What changed from one commit or tree to another, renames included. Sorted by path.
    pub fn changes_between(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Change>> {
        tree_changes(self.git(["diff-tree", "-M"]), old, new)
    }

    /// Every path in the index.
    pub fn tracked_paths(&self) -> Result<Vec<RepoPath>> {
        Ok(parse_paths(&self.git(["ls-files", "-z", "--deduplicate"]).output()?))
    }

    /// Tracked paths with nothing on disk, apart from those that a sparse checkout leaves out.
    pub fn missing_paths(&self) -> Result<Vec<RepoPath>> {
        let listing = self.git(["diff-files", "-z", "--name-only", "--diff-filter=D"]).output()?;
        let mut seen = HashSet::new();
        Ok(parse_paths(&listing).into_iter().filter(|path| seen.insert(path.clone())).collect())
    }
}

pub(super) fn tree_changes(diff_tree: Git, old: &ObjectId, new: &ObjectId) -> Result<Vec<Change>> {
    Ok(parse_raw(&diff_tree.args(RAW).args([old.as_str(), new.as_str(), "--"]).output()?)?.changes)
}

/// Reads a list of paths printed with `-z`.
pub(super) fn parse_paths(listing: &[u8]) -> Vec<RepoPath> {
    listing.split_str("\0").filter(|path| !path.is_empty()).map(RepoPath::new).collect()
}

/// Reads a diff printed with [`RAW`].
pub(super) fn parse_raw(output: &[u8]) -> Result<Staged> {
    let mut staged = Staged::default();
    let mut fields = output.split_str("\0");
    while let Some(header) = fields.next().filter(|header| !header.is_empty()) {
        let words: Vec<_> = header.to_str()?.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
            bail!("git printed an unknown kind of diff")
        };
        let entry = |mode, id| {
            let mode = Mode::from_bits(u32::from_str_radix(mode, 8)?);
            mode.map(|mode| anyhow::Ok(Entry { mode, id: ObjectId::parse(id)? })).transpose()
        };
        let (old, new) = (entry(old_mode, old_id)?, entry(new_mode, new_id)?);
        let mut next_path = || fields.next().map(RepoPath::new).context("git's diff was cut short");
        let path = next_path()?;
        if status == "U" {
            staged.unmerged.push(path);
        } else if status.starts_with('R') {
            let target = next_path()?;
            staged.changes.push(Change { path: path.clone(), old, new: None, rename: Some(target.clone()) });
            staged.changes.push(Change { path: target, old: None, new, rename: Some(path) });
        } else {
            staged.changes.push(Change::new(path, old, new));
        }
    }
    staged.changes.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(staged)
}
