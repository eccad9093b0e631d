//! What holding a finished task against the repository needs to know.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::Repo;
use super::diff::parse_paths;
use crate::model::{ObjectId, RepoPath};

impl Repo {
    /// Every tracked file, those of submodules included, and every untracked one that is not ignored. Sorted.
    pub fn project_files(&self) -> Result<Vec<RepoPath>> {
        let untracked = self.git(["ls-files", "-z", "--others", "--exclude-standard"]).start()?;
        let mut files = parse_paths(&self.git(["ls-files", "-z", "--recurse-submodules"]).output()?);
        files.extend(parse_paths(&untracked.output()?));
        files.sort();
        files.dedup();
        Ok(files)
    }

    /// When a commit was made, to the second.
    pub fn commit_time(&self, id: &ObjectId) -> Result<Timestamp> {
        let object = self.object(id)?;
        let committer = object.lines().find(|line| line.starts_with(b"committer "));
        let seconds = committer.and_then(|line| line.rsplit_str(" ").nth(1)?.to_str().ok()?.parse().ok());
        Ok(Timestamp::from_second(seconds.with_context(|| format!("commit {id} has no date"))?)?)
    }
}
