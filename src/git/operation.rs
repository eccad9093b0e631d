//! What git's own files say about a merge, pick, revert, rebase or squash that is under way.

use std::io::ErrorKind;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{HeadMove, Repo};
use crate::model::ObjectId;

const RESETS_FOLLOWED: usize = 10;

/// An operation that git has stopped in the middle of.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unfinished {
    Merge,
    CherryPick,
    Revert,
    Rebase,
    Am,
}

/// The git command that has `--continue` and `--abort` for it.
impl fmt::Display for Unfinished {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, formatter)
    }
}

/// One of git's own files, which is empty where there is none.
pub(super) fn read_note(file: &Path) -> Result<Vec<u8>> {
    match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        other => other.with_context(|| format!("cannot read {}", file.display())),
    }
}

impl Repo {
    /// The merge, pick, revert or rebase that is under way. A rebase can stop inside the others, and comes first.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        use Unfinished::{Am, Rebase};
        for (name, operation) in [("rebase-apply/applying", Am), ("rebase-apply", Rebase), ("rebase-merge", Rebase)] {
            if self.has_note(name)? {
                return Ok(Some(operation));
            }
        }
        self.unfinished_commit()
    }

    /// The merge, pick or revert that the next commit would conclude, in a rebase or outside one.
    pub fn unfinished_commit(&self) -> Result<Option<Unfinished>> {
        use Unfinished::{CherryPick, Merge, Revert};
        if self.has_note("MERGE_HEAD")? {
            return Ok(Some(Merge));
        }
        // Under reftable these two are no files.
        let is_picking = self.reference("CHERRY_PICK_HEAD")?.is_some();
        Ok(if is_picking { Some(CherryPick) } else { self.reference("REVERT_HEAD")?.map(|_| Revert) })
    }

    /// Whether the step that a rebase has reached is an `exec`, which may be running or may have failed.
    pub fn rebase_is_at_exec(&self) -> Result<bool> {
        let done = read_note(&self.git_dir().join("rebase-merge/done"))?;
        Ok(matches!(done.lines().next_back().and_then(|step| step.fields().next()), Some(b"exec" | b"x")))
    }

    fn has_note(&self, name: &str) -> Result<bool> {
        self.git_dir().join(name).try_exists().with_context(|| format!("cannot look for {name}"))
    }

    /// The stash in which a rebase or a merge that has stopped keeps the uncommitted work.
    pub fn autostash(&self) -> Result<Option<ObjectId>> {
        for name in ["rebase-merge/autostash", "rebase-apply/autostash"] {
            if let Some(id) = read_note(&self.git_dir().join(name))?.lines().next() {
                return ObjectId::parse(id).map(Some);
            }
        }
        self.reference("MERGE_AUTOSTASH")
    }

    pub fn is_bisecting(&self) -> bool {
        self.git_dir().join("BISECT_START").exists()
    }

    /// The commits that the next commit will merge.
    pub fn merge_heads(&self) -> Result<Vec<ObjectId>> {
        read_note(&self.git_dir().join("MERGE_HEAD"))?.lines().map(ObjectId::parse).collect()
    }

    /// The commit that a cherry-pick or a rebase has stopped at.
    pub fn commit_being_picked(&self) -> Result<Option<ObjectId>> {
        match self.reference("CHERRY_PICK_HEAD")? {
            // REBASE_HEAD outlives its rebase.
            None if self.unfinished()? == Some(Unfinished::Rebase) => self.reference("REBASE_HEAD"),
            other => Ok(other),
        }
    }

    /// A revert without conflicts leaves only its message.
    pub fn commit_being_reverted(&self) -> Result<Option<ObjectId>> {
        match self.reference("REVERT_HEAD")? {
            None => self.commit_after("MERGE_MSG", "This reverts commit "),
            found => Ok(found),
        }
    }

    /// The tip that `git merge --squash` took.
    pub fn commit_being_squashed(&self) -> Result<Option<ObjectId>> {
        self.commit_after("SQUASH_MSG", "commit ")
    }

    fn commit_after(&self, message: &str, lead: &str) -> Result<Option<ObjectId>> {
        let message = read_note(&self.git_dir().join(message))?;
        let Some(rest) = message.lines().find_map(|line| line.strip_prefix(lead.as_bytes())) else { return Ok(None) };
        let name: String = rest.iter().copied().take_while(u8::is_ascii_hexdigit).map(char::from).collect();
        self.find_commit(&name)
    }

    /// From where to where resets have moved HEAD since anything else did, latest first.
    pub fn latest_resets(&self) -> Result<Vec<(ObjectId, ObjectId)>> {
        if self.reference("ORIG_HEAD")?.is_none() {
            return Ok(Vec::new());
        }
        let resets = self.head_moves_since(None)?.into_iter().take_while(HeadMove::is_git_reset).take(RESETS_FOLLOWED);
        Ok(resets.filter(|reset| reset.from != reset.to).map(|reset| (reset.from, reset.to)).collect())
    }

    /// Whether a file was last written before the last reset. `None` where that cannot be told, as with reftable.
    pub fn predates_reset(&self, file: &Path) -> Option<bool> {
        let modified = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
        Some(modified(file)? < modified(&self.git_dir().join("ORIG_HEAD"))?)
    }
}
