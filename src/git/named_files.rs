//! What committing some files as they are on disk would put in place of what.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::diff::{RAW, parse_paths, parse_raw};
use super::scratch::IndexEntry;
use super::{Repo, ScratchIndex};
use crate::model::{Change, RepoPath};

impl Repo {
    /// HEAD's entry and the disk's for every file at or below `paths`, changed or not, sorted by path. An ignored
    /// file counts only where it is named. Nothing is stored.
    pub fn files_against_head(&self, paths: &[RepoPath]) -> Result<Vec<Change>> {
        self.require_working_tree()?;
        let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
        let index = ScratchIndex::copy(self, directory.path().join("index"))?;
        let pathspecs: Vec<_> = paths.iter().map(|path| self.on_disk(path)).collect();
        let list = |options: &[&str]| index.git(["ls-files", "-z"]).args(options).arg("--").args(&pathspecs).output();
        let entries = || IndexEntry::parse_all(&list(&["-v", "--stage"])?, |_| true);

        let mut files = BTreeMap::new();
        if let Some(head) = self.head()? {
            let removal = self.git(["diff-tree"]).args(RAW).args([head.as_str(), self.empty_tree()?.as_str(), "--"]);
            let in_head = parse_raw(&removal.args(&pathspecs).output()?)?.changes;
            files.extend(in_head.into_iter().map(|file| (file.path.clone(), file)));
        }
        let mut tracked = entries()?;
        // A file that cannot be looked at must not be reviewed as deleted.
        tracked.iter().try_for_each(|line| self.look_at(&line.path).map(drop))?;
        tracked.retain(|line| !line.skip_worktree || self.exists_on_disk(&line.path));
        let is_there = |line: &&IndexEntry| self.holds_on_disk(line);
        // Entering them anew drops every reason that git might have not to read them.
        index.set(tracked.iter().map(|line| (&line.path, Some(line).filter(is_there).map(|line| &line.entry))))?;
        let untracked = parse_paths(&list(&["--others", "--exclude-standard"])?);
        let others = untracked.iter().chain(paths).chain(files.keys()).filter(|path| self.is_file_on_disk(path));
        let present = tracked.iter().filter(is_there).map(|line| &line.path).chain(others);
        index.hash(present)?;

        for IndexEntry { path, entry, .. } in entries()? {
            files.entry(path.clone()).or_insert_with(|| Change::new(path, None, None)).new = Some(entry);
        }
        Ok(files.into_values().collect())
    }
}
