//! What git does for a private checkout. The repository's settings and filters apply there, but the checkout has an
//! index and objects of its own, so trying something writes nothing to the repository.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::Running;
use super::diff::{parse_paths, tree_changes};
use super::scratch::{IndexEntry, nul_terminated};
use super::{Git, Repo, ScratchIndex};
use crate::model::{Change, Entry, ObjectId, RepoPath};

/// A second working tree of a repository, which git does not know of.
pub struct SecondTree<'a> {
    pub repo: &'a Repo,
    pub root: PathBuf,
    pub index: PathBuf,
    /// Where new objects go. A submodule's checkout makes none.
    pub objects: Option<PathBuf>,
}

impl SecondTree<'_> {
    fn index(&self) -> ScratchIndex<'_> {
        ScratchIndex::empty(self.repo, self.index.clone()).storing_in(self.objects.as_deref()).of_files_in(&self.root)
    }

    /// Starts to write each file that differs from the tree, whether by the index or on disk.
    pub fn start_reset(&self, tree: &ObjectId) -> Result<Running> {
        self.index().git(["read-tree", "--reset", "-u", "--no-recurse-submodules", tree.as_str()]).start()
    }

    /// Writes these files of the index anew, so that their time is the present.
    pub fn write_again<'p>(&self, paths: impl Iterator<Item = &'p RepoPath> + Clone) -> Result<()> {
        for path in paths.clone() {
            fs::remove_file(self.root.join(path.as_path()))?;
        }
        self.index().git(["checkout-index", "--index", "-z", "--stdin"]).input(nul_terminated(paths)).output().map(drop)
    }

    /// The files and submodules that git has put there. In a sparse checkout that is not all.
    pub fn files(&self) -> Result<Vec<(RepoPath, Entry)>> {
        let listing = self.index().git(["ls-files", "-z", "-v", "--stage"]).output()?;
        let entries = IndexEntry::parse_all(&listing, |record| record.starts_with(b"H"))?;
        Ok(entries.into_iter().map(|line| (line.path, line.entry)).collect())
    }

    /// The tracked files there that may have changed, and the untracked ones that are not ignored.
    pub fn changed_and_new(&self) -> Result<[Vec<RepoPath>; 2]> {
        let changed = self.index().git(["ls-files", "-z", "--modified"]).start()?;
        let mut new = parse_paths(&self.index().git(["ls-files", "-z", "--others", "--exclude-standard"]).output()?);
        new.retain(|path| !path.as_bytes().ends_with(b"/"));
        Ok([parse_paths(&changed.output()?), new])
    }

    /// Stages these files there. Returns the new tree, and how it differs from `earlier`.
    pub fn stage(&self, paths: &[RepoPath], earlier: &ObjectId) -> Result<(ObjectId, Vec<Change>)> {
        self.index().add(paths)?;
        let now = self.index().tree()?;
        let changes = tree_changes(self.index().git(["diff-tree"]), earlier, &now)?;
        Ok((now, changes))
    }

    /// A blob as a checkout would write it at this path.
    pub fn content(&self, path: &RepoPath, entry: &Entry) -> Result<Vec<u8>> {
        let git = self.index().git(["cat-file"]);
        let git =
            if entry.mode.is_file() { git.args(["--filters", "--path"]).arg(path.as_path()) } else { git.arg("blob") };
        git.arg(entry.id.as_str()).output()
    }

    /// Gives it a separate repository with the real one's history, in which its files are staged. That borrows
    /// objects, and has no remote, hook or other way to write to the real one. `workspace` is an empty directory.
    pub fn lend_history(&self, head: Option<&ObjectId>, workspace: &Path) -> Result<()> {
        let git = |args: &[&str]| {
            Git::at(workspace, ["-c", "core.hooksPath=/dev/null"]).args(args).without_inherited_repository()
        };
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin", "--"];
        git(&clone).arg(self.repo.root()).arg(".").output()?;
        git(&["config", "--remove-section", "remote.origin"]).output()?;
        let git_dir = workspace.join(".git");
        if let Some(objects) = &self.objects {
            fs::write(git_dir.join("objects/info/alternates"), objects.as_os_str().as_bytes())?;
        }
        let exclude = self.repo.common_dir().join("info/exclude");
        if exclude.exists() {
            fs::create_dir_all(git_dir.join("info")).and_then(|()| fs::copy(exclude, git_dir.join("info/exclude")))?;
        }
        if let Some(head) = head {
            git(&["update-ref", "HEAD", head.as_str()]).output()?;
        }
        ScratchIndex::copy(&self.repo.with_index(self.index.clone())?, git_dir.join("index"))?;
        Ok(fs::rename(git_dir, self.root.join(".git"))?)
    }
}
