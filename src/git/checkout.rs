//! What git does for a private checkout. The repository's settings and filters apply there, but the checkout has an
//! index and objects of its own, so trying something writes nothing to the repository.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::command::Running;
use super::diff::{parse_paths, tree_changes};
use super::scratch::{IndexEntry, nul_terminated};
use super::{Git, Repo, ScratchIndex};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath, text};

/// Git must notice every change to the checkout, and hooks may read its index with any library.
const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "index.skipHash=false",
    "checkout.workers=0",
];

/// A tree that git may not have yet: a commit or a tree, with some files changed.
#[derive(Clone, Default)]
pub struct Tree {
    pub base: Option<ObjectId>,
    pub files: BTreeMap<RepoPath, Source>,
}

impl Tree {
    pub fn of(base: Option<ObjectId>) -> Self {
        Self { base, files: BTreeMap::new() }
    }
}

#[derive(Clone)]
pub enum Source {
    /// The real file, or its absence.
    Disk,
    Stored(Option<Entry>),
    /// As git would store it.
    Text(Mode, Vec<u8>),
}

/// A second working tree of a repository, which git does not know of.
pub struct SecondTree<'a> {
    pub repo: &'a Repo,
    pub root: PathBuf,
    pub index: PathBuf,
    /// Where new objects go. A submodule's checkout makes none.
    pub objects: Option<PathBuf>,
}

impl SecondTree<'_> {
    /// Makes an empty directory into one that holds objects beside the repository's.
    pub fn borrow_objects(repo: &Repo, directory: &Path) -> Result<()> {
        fs::create_dir_all(directory.join("info"))?;
        let objects = repo.common_dir().join("objects");
        Ok(fs::write(directory.join("info/alternates"), objects.as_os_str().as_bytes())?)
    }

    fn with_objects(&self, git: Git) -> Git {
        match &self.objects {
            Some(objects) => git.env("GIT_OBJECT_DIRECTORY", objects),
            None => git,
        }
    }

    fn git<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Git {
        let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
        let git = ScratchIndex::empty(self.repo, self.index.clone()).git(settings);
        self.with_objects(git.arg("-C").arg(&self.root).args(args).env("GIT_WORK_TREE", &self.root))
    }

    /// Reads the real files that the tree needs, and gives it an id. `workspace` is an empty directory.
    pub fn store(&self, tree: &Tree, workspace: &Path) -> Result<ObjectId> {
        let base = tree.base.clone().map_or_else(|| self.repo.empty_tree(), Ok)?;
        if tree.files.is_empty() {
            return Ok(base);
        }
        let index = ScratchIndex::empty(self.repo, workspace.join("index"));
        let git = |args: &[&str]| self.with_objects(index.git(args));
        let (mut from_disk, mut entries, mut texts, mut drafts) = (Vec::new(), Vec::new(), Vec::new(), String::new());
        for (path, source) in &tree.files {
            match source {
                Source::Disk => from_disk.push(path),
                Source::Stored(entry) => entries.push((path, entry.clone())),
                Source::Text(mode, content) => {
                    let draft = workspace.join(texts.len().to_string());
                    fs::write(&draft, content)?;
                    drafts += &(text::git_quoted(draft.as_os_str().as_bytes()) + "\n");
                    texts.push((path, *mode));
                }
            }
        }
        if !texts.is_empty() {
            let ids = git(&["hash-object", "-w", "--no-filters", "--stdin-paths"]).input(drafts).output()?;
            ensure!(ids.lines().count() == texts.len(), "git stored only some of the files");
            for ((path, mode), id) in texts.into_iter().zip(ids.lines()) {
                entries.push((path, Some(Entry { mode, id: ObjectId::parse(id)? })));
            }
        }
        // Git refuses to look for a file behind a symlink, or where a directory has taken its place.
        let is_there =
            |path: &&RepoPath| self.repo.is_file_on_disk(path) || self.repo.on_disk(path).join(".git").exists();
        let (present, missing): (Vec<_>, Vec<_>) = from_disk.into_iter().partition(is_there);
        entries.extend(missing.into_iter().map(|path| (path, None)));

        git(&["read-tree", base.as_str()]).output()?;
        if !entries.is_empty() {
            let lines = self.repo.index_info(entries.iter().map(|(path, entry)| (*path, entry.as_ref())))?;
            git(&["update-index", "-z", "--index-info"]).input(lines).output()?;
        }
        if !present.is_empty() {
            let add = git(&["update-index", "-z", "--add", "--remove", "--replace", "--stdin"]);
            add.input(nul_terminated(present)).output()?;
        }
        ObjectId::parse(git(&["write-tree", "--missing-ok"]).line()?)
    }

    /// Starts to write each file that differs from the tree, whether by the index or on disk.
    pub fn start_reset(&self, tree: &ObjectId) -> Result<Running> {
        self.git(["read-tree", "--reset", "-u", "--no-recurse-submodules", tree.as_str()]).start()
    }

    /// The files and submodules that git has put there. In a sparse checkout that is not all.
    pub fn files(&self) -> Result<Vec<(RepoPath, Entry)>> {
        let listing = self.git(["ls-files", "-z", "-v", "--stage"]).output()?;
        let entries = IndexEntry::parse_all(&listing, |record| record.starts_with(b"H"))?;
        Ok(entries.into_iter().map(|line| (line.path, line.entry)).collect())
    }

    /// The tracked files there that may have changed, and the untracked ones that are not ignored.
    pub fn changed_and_new(&self) -> Result<[Vec<RepoPath>; 2]> {
        let changed = self.git(["ls-files", "-z", "--modified"]).start()?;
        let mut new = parse_paths(&self.git(["ls-files", "-z", "--others", "--exclude-standard"]).output()?);
        new.retain(|path| !path.as_bytes().ends_with(b"/"));
        Ok([parse_paths(&changed.output()?), new])
    }

    /// Stages these files there. Returns the new tree, and how it differs from `earlier`.
    pub fn stage(&self, paths: &[RepoPath], earlier: &ObjectId) -> Result<(ObjectId, Vec<Change>)> {
        let add = self.git(["update-index", "-z", "--add", "--remove", "--replace", "--stdin"]);
        add.input(nul_terminated(paths)).output()?;
        let now = ObjectId::parse(self.git(["write-tree", "--missing-ok"]).line()?)?;
        let changes = tree_changes(self.git(["diff-tree"]), earlier, &now)?;
        Ok((now, changes))
    }

    /// A blob as a checkout would write it at this path.
    pub fn content(&self, path: &RepoPath, entry: &Entry) -> Result<Vec<u8>> {
        let git = self.git(["cat-file"]);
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
        if let Some(head) = head {
            git(&["update-ref", "HEAD", head.as_str()]).output()?;
        }
        ScratchIndex::copy(&self.repo.with_index(self.index.clone())?, git_dir.join("index"))?;
        Ok(fs::rename(git_dir, self.root.join(".git"))?)
    }
}
