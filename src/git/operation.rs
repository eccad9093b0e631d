//! What git's own files say about a merge, pick, revert, rebase or squash that is under way.

use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::Repo;
use crate::model::ObjectId;

const RESETS_FOLLOWED: &str = "--max-count=10";

impl Repo {
    fn note(&self, name: &str) -> Vec<u8> {
        fs::read(self.git_dir().join(name)).unwrap_or_default()
    }

    /// The commits that the next commit will merge.
    pub fn merge_heads(&self) -> Result<Vec<ObjectId>> {
        self.note("MERGE_HEAD").lines().map(ObjectId::parse).collect()
    }

    /// The commit that a cherry-pick or a rebase has stopped at.
    pub fn commit_being_picked(&self) -> Result<Option<ObjectId>> {
        // REBASE_HEAD outlives its rebase.
        let is_rebasing = ["rebase-merge", "rebase-apply"].iter().any(|name| self.git_dir().join(name).is_dir());
        match self.reference("CHERRY_PICK_HEAD")? {
            None if is_rebasing => self.reference("REBASE_HEAD"),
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
        let message = self.note(message);
        let Some(rest) = message.lines().find_map(|line| line.strip_prefix(lead.as_bytes())) else { return Ok(None) };
        let name: String = rest.iter().copied().take_while(u8::is_ascii_hexdigit).map(char::from).collect();
        self.find_commit(&name)
    }

    /// From where to where resets have moved HEAD since anything else did, latest first.
    pub fn latest_resets(&self) -> Result<Vec<(ObjectId, ObjectId)>> {
        if self.reference("ORIG_HEAD")?.is_none() {
            return Ok(Vec::new());
        }
        let git = self.git(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", RESETS_FOLLOWED]);
        let reflog = git.args(["HEAD", "--"]).output()?;
        let entries: Vec<_> = reflog.lines().filter_map(|line| line.split_once_str(" ")).collect();
        let resets = entries.windows(2).take_while(|pair| pair[0].1.starts_with(b"reset: "));
        let moves = resets.filter(|pair| pair[0].0 != pair[1].0);
        moves.map(|pair| Ok((ObjectId::parse(pair[1].0)?, ObjectId::parse(pair[0].0)?))).collect()
    }

    /// Whether a file was last written before the last reset. `None` where that cannot be told, as with reftable.
    pub fn predates_reset(&self, file: &Path) -> Option<bool> {
        let modified = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
        Some(modified(file)? < modified(&self.git_dir().join("ORIG_HEAD"))?)
    }
}
