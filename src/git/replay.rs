//! Works out what a merge, pick or revert gives by itself, without touching the index or the working tree.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use tempfile::TempDir;

use super::diff::tree_changes;
use super::{Git, Repo};
use crate::model::{Change, ObjectId, RepoPath};

pub struct Replay<'a> {
    repo: &'a Repo,
    /// Takes the objects that replaying makes, so that a check writes nothing to the repository.
    scratch: Option<TempDir>,
    start: ObjectId,
    /// A commit with the result so far. Conflicted files hold markers.
    pub result: ObjectId,
    pub conflicted: BTreeSet<RepoPath>,
}

impl<'a> Replay<'a> {
    pub fn in_scratch(repo: &'a Repo, onto: &ObjectId) -> Result<Self> {
        let scratch = TempDir::with_prefix("guard-").context("cannot make a temporary directory")?;
        fs::create_dir(scratch.path().join("info"))?;
        let objects = repo.common_dir().join("objects");
        fs::write(scratch.path().join("info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        Ok(Self { scratch: Some(scratch), ..Self::in_repository(repo, onto) })
    }

    /// For callers that go on to stage the result.
    pub fn in_repository(repo: &'a Repo, onto: &ObjectId) -> Self {
        Self { repo, scratch: None, start: onto.clone(), result: onto.clone(), conflicted: BTreeSet::new() }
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
        changes.retain(|change| !self.conflicted.contains(&change.path));
        Ok(changes)
    }

    fn merged_tree(&mut self, ours: &ObjectId, theirs: &ObjectId) -> Result<ObjectId> {
        let git = self.git(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        let (_, output) =
            git.args(["--allow-unrelated-histories", ours.as_str(), theirs.as_str()]).start()?.verdict()?;
        let mut fields = output.split_str("\0").filter(|field| !field.is_empty());
        let tree = ObjectId::parse(fields.next().unwrap_or_default()).context("cannot replay the merge")?;
        for path in fields {
            // A file that is in a directory's way is moved to `path~side`.
            let original = [ours, theirs].into_iter().find_map(|side| path.strip_suffix(format!("~{side}").as_bytes()));
            self.conflicted.extend(original.into_iter().chain([path]).map(RepoPath::new));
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
            Some(scratch) => self.repo.git(args).env("GIT_OBJECT_DIRECTORY", scratch.path()),
            None => self.repo.git(args),
        }
    }
}
