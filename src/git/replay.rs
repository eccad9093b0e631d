//! Works out what a merge, pick or revert gives by itself, without touching the index or the working tree.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use tempfile::TempDir;

use super::conflicts::{Sides, has_clean_hunks, parse_sides};
use super::diff::tree_changes;
use super::{Git, Repo};
use crate::model::{Change, Entry, ObjectId, RepoPath};

/// Takes the objects that a merge makes, so that looking writes nothing to the repository.
pub(super) struct ScratchObjects(TempDir);

impl ScratchObjects {
    pub fn new(repo: &Repo) -> Result<Self> {
        let private = Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("guard-").permissions(private).tempdir();
        Self::within(repo, scratch.context("cannot make a temporary directory")?)
    }

    pub fn within(repo: &Repo, scratch: TempDir) -> Result<Self> {
        repo.lend_objects(scratch.path()).map(|()| Self(scratch))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn serve(&self, git: Git) -> Git {
        git.env("GIT_OBJECT_DIRECTORY", self.0.path())
    }

    /// Whether git has written the object here, which it does only if the repository lacks it.
    pub fn holds(&self, id: &ObjectId) -> bool {
        let (directory, name) = id.as_str().split_at(2);
        self.0.path().join(directory).join(name).exists()
    }

    /// A merge moves a file that is in a directory's way to `path~side`.
    pub fn original_path(path: &[u8], sides: [&ObjectId; 2]) -> RepoPath {
        RepoPath::new(sides.iter().find_map(|side| path.strip_suffix(format!("~{side}").as_bytes())).unwrap_or(path))
    }
}

impl Repo {
    /// Makes an empty directory into one that holds objects beside the repository's.
    pub fn lend_objects(&self, directory: &Path) -> Result<()> {
        fs::create_dir(directory.join("info"))?;
        let objects = self.common_dir().join("objects");
        Ok(fs::write(directory.join("info/alternates"), objects.as_os_str().as_encoded_bytes())?)
    }
}

pub struct Replay<'a> {
    repo: &'a Repo,
    scratch: Option<ScratchObjects>,
    start: ObjectId,
    /// A commit with the result so far. Conflicted files hold markers.
    pub result: ObjectId,
    pub conflicted: BTreeMap<RepoPath, Sides>,
}

impl<'a> Replay<'a> {
    pub fn in_scratch(repo: &'a Repo, onto: &ObjectId) -> Result<Self> {
        Ok(Self { scratch: Some(ScratchObjects::new(repo)?), ..Self::in_repository(repo, onto) })
    }

    /// For callers that go on to stage the result.
    pub fn in_repository(repo: &'a Repo, onto: &ObjectId) -> Self {
        Self { repo, scratch: None, start: onto.clone(), result: onto.clone(), conflicted: BTreeMap::new() }
    }

    pub fn merge(&mut self, other: &ObjectId) -> Result<()> {
        let tree = self.merged_tree(&self.result.clone(), other)?;
        self.result = self.commit(&tree, &[&self.result, other])?;
        Ok(())
    }

    /// Applies the change from one commit or tree to another. Git 2.39 cannot be given a merge base, so this
    /// makes up a history that has the right one.
    pub fn apply(&mut self, from: &ObjectId, to: &ObjectId) -> Result<()> {
        let base = self.commit(from, &[])?;
        let (ours, theirs) = (self.commit(&self.result, &[&base])?, self.commit(to, &[&base])?);
        let tree = self.merged_tree(&ours, &theirs)?;
        self.result = self.commit(&tree, &[])?;
        Ok(())
    }

    /// What the replay changes without conflict.
    pub fn clean_changes(&self) -> Result<Vec<Change>> {
        let mut changes = tree_changes(self.git(["diff-tree"]), &self.start, &self.result)?;
        changes.retain(|change| !self.conflicted.contains_key(&change.path));
        Ok(changes)
    }

    /// Whether `resolved` is one side of a conflict whole, without the other's changes that did not conflict.
    pub fn drops_clean_hunks(&self, sides: &Sides, resolved: Option<&Entry>) -> Result<bool> {
        let Sides { base: Some(base), ours: Some(ours), theirs: Some(theirs) } = sides else { return Ok(false) };
        let both = [[ours, theirs], [theirs, ours]];
        let Some([kept, other]) = both.into_iter().find(|[kept, _]| resolved.is_some_and(|entry| entry.id == kept.id))
        else {
            return Ok(false);
        };
        let read = |entry: &Entry| self.git(["cat-file", "blob", entry.id.as_str()]).output();
        Ok([base, kept, other].iter().all(|entry| entry.mode.is_file())
            && has_clean_hunks(&read(base)?, &read(kept)?, &read(other)?)?)
    }

    fn merged_tree(&mut self, ours: &ObjectId, theirs: &ObjectId) -> Result<ObjectId> {
        let git = self.git(["merge-tree", "--write-tree", "-z", "--no-messages"]);
        let (_, output) =
            git.args(["--allow-unrelated-histories", ours.as_str(), theirs.as_str()]).start()?.verdict()?;
        let mut fields = output.split_str("\0").filter(|field| !field.is_empty());
        let tree = ObjectId::parse(fields.next().unwrap_or_default()).context("cannot replay the merge")?;
        for (path, sides) in parse_sides(fields)? {
            self.conflicted.entry(ScratchObjects::original_path(path.as_bytes(), [ours, theirs])).or_default();
            self.conflicted.insert(path, sides);
        }
        Ok(tree)
    }

    fn commit(&self, content: &ObjectId, parents: &[&ObjectId]) -> Result<ObjectId> {
        let mut git = self.git(["commit-tree", "--no-gpg-sign", "-m", "replay", &format!("{content}^{{tree}}")]);
        for name in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"] {
            git = git.env(name, "guard");
        }
        ObjectId::parse(git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()])).line()?)
    }

    fn git<const N: usize>(&self, args: [&str; N]) -> Git {
        match &self.scratch {
            Some(scratch) => scratch.serve(self.repo.git(args)),
            None => self.repo.git(args),
        }
    }
}
