//! What holding a finished task against the repository needs to know.

use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::diff::parse_paths;
use super::{Git, Repo};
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

    /// Makes a repository with this one's history and staging, and no files. It borrows objects, and has no remote,
    /// hook or other way to write here.
    pub fn lend_history(&self, directory: &Path) -> Result<()> {
        let git = |args: &[&str]| {
            Git::at(directory, ["-c", "core.hooksPath=/dev/null"]).args(args).without_inherited_repository()
        };
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin", "--"];
        git(&clone).arg(self.root()).arg(".").output()?;
        git(&["config", "--remove-section", "remote.origin"]).output()?;
        let staging = self.git(["ls-files", "-z", "--stage"]).output()?;
        git(&["update-index", "-z", "--index-info"]).input(staging).output().map(drop)
    }
}
