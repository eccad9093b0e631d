//! What differs between HEAD and the index, or between two commits.

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::{Git, Repo};
use crate::model::{Change, Entry, ObjectId, RepoPath};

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

impl Repo {
    /// The index against HEAD.
    pub fn staged(&self) -> Result<Staged> {
        self.staged_against(self.head()?.as_ref())
    }

    /// The index against a commit, or against nothing.
    pub fn staged_against(&self, base: Option<&ObjectId>) -> Result<Staged> {
        self.read_index(base, Renames::Paired)
    }

    /// Against HEAD, without renames.
    pub fn staged_changes(&self) -> Result<Vec<Change>> {
        self.staged_without_renames(self.head()?.as_ref())
    }

    pub fn staged_without_renames(&self, base: Option<&ObjectId>) -> Result<Vec<Change>> {
        Ok(self.staged_and_unmerged(base)?.changes)
    }

    /// Without renames.
    pub fn staged_and_unmerged(&self, base: Option<&ObjectId>) -> Result<Staged> {
        self.read_index(base, Renames::Ignored)
    }

    fn read_index(&self, base: Option<&ObjectId>, renames: Renames) -> Result<Staged> {
        self.require_working_tree()?;
        // Only git itself pairs renames as git does.
        let may_rename = |changes: &[Change]| {
            renames == Renames::Paired
                && changes.iter().any(Change::removes_path)
                && changes.iter().any(|change| change.old.is_none())
        };
        if let Some(changes) = self.staged_by_library(base)?.filter(|changes| !may_rename(changes)) {
            return Ok(Staged { changes, unmerged: Vec::new() });
        }
        let base = base.cloned().map_or_else(|| self.empty_tree(), Ok)?;
        let git = self.git(["diff-index", "--cached", "--ita-invisible-in-index"]).args(RAW);
        let git = git.args((renames == Renames::Paired).then_some("-M")).args([base.as_str(), "--"]);
        parse_raw(&git.output().with_context(|| format!("cannot read the index {}", self.index_file().display()))?)
    }

    pub fn empty_tree(&self) -> Result<ObjectId> {
        ObjectId::parse(self.git(["hash-object", "-t", "tree", "--stdin"]).line()?)
    }

    /// What changed from one commit or tree to another, renames included. Sorted by path.
    pub fn changes_between(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Change>> {
        tree_changes(self.git(["diff-tree", "-M"]), old, new)
    }

    pub fn changes_without_renames(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Change>> {
        tree_changes(self.git(["diff-tree"]), old, new)
    }

    /// Every path in the index.
    pub fn tracked_paths(&self) -> Result<Vec<RepoPath>> {
        Ok(parse_paths(&self.git(["ls-files", "-z", "--deduplicate"]).output()?))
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
        let (old, new) = (Entry::parse(old_mode, old_id)?, Entry::parse(new_mode, new_id)?);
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
