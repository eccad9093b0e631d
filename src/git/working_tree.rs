//! How the working tree differs from the index, or from any commit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::batch::Batch;
use super::diff::{RAW, parse_raw, tree_changes};
use super::scratch::IndexEntry;
use super::status::{OnDisk, STATUS, Status};
use super::{Repo, ScratchIndex};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};

/// Where the disk may differ from the index. Ignored files are not looked at.
#[derive(Default)]
struct Survey {
    /// Edited and untracked files and symlinks, and submodules that are at another commit.
    present: BTreeSet<RepoPath>,
    missing: BTreeSet<RepoPath>,
    /// Untracked repositories, and submodules with uncommitted work of their own.
    repositories: BTreeSet<RepoPath>,
}

impl ScratchIndex<'_> {
    /// Also makes this index ready to take the differences in: conflicts become our side, and files that git was
    /// told not to look at are looked at.
    fn survey(&self) -> Result<Survey> {
        self.repo.require_working_tree()?;
        let status = self.git(STATUS).start()?;
        let listing = self.git(["ls-files", "-z", "-v", "--stage"]).output();
        let (status, listing) = (status.output()?, listing?);

        let mut survey = Survey::default();
        for found in Status::parse(&status)?.uncommitted.into_iter().filter(|found| !found.conflicted) {
            survey.repositories.extend(found.holds_work.then(|| found.path.clone()));
            match found.disk {
                OnDisk::Missing if found.index.is_some() => survey.missing.insert(found.path),
                OnDisk::Different if found.index.is_some() || !found.is_repository => survey.present.insert(found.path),
                _ => continue,
            };
        }
        let mut plain = BTreeMap::new();
        for line in IndexEntry::parse_all(&listing, |record| !record.starts_with(b"H"))? {
            let is_present = self.repo.holds_on_disk(&line);
            if line.skip_worktree && !is_present {
                continue;
            }
            if is_present { &mut survey.present } else { &mut survey.missing }.insert(line.path.clone());
            let slot = plain.entry(line.path.clone()).or_insert(None);
            if matches!(line.stage, 0 | 2) {
                *slot = Some(line.entry.clone());
            }
        }
        self.set(plain.iter().map(|(path, entry)| (path, entry.as_ref())))?;
        Ok(survey)
    }
}

impl Repo {
    /// What changed from a commit to the working tree, untracked files included and ignored ones not. Sorted by path.
    ///
    /// Content is compared as `git add` would store it, but nothing is stored: read a new side from the disk. A move
    /// is a deletion and an addition. A nested repository is one path, which changes when it holds uncommitted work.
    /// Without a commit, everything is an addition.
    pub fn working_tree_changes(&self, commit: Option<&ObjectId>) -> Result<Vec<Change>> {
        let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
        let index = ScratchIndex::copy(self, directory.path().join("index"))?;
        let survey = index.survey()?;
        let base = commit.cloned().map_or_else(|| self.empty_tree(), Ok)?;
        let compare =
            || parse_raw(&index.git(["diff-index", "--cached"]).args(RAW).args([base.as_str(), "--"]).output()?);

        index.set(survey.missing.iter().map(|path| (path, None)))?;
        index.hash(&survey.present)?;
        let mut changes = compare()?.changes;
        // The commit may hold files that are ignored and untracked now, yet still on disk.
        let gone = changes.iter().filter(|change| change.removes_path()).map(|change| &change.path);
        let ignored: Vec<_> = gone.filter(|path| self.is_file_on_disk(path)).collect();
        if !ignored.is_empty() {
            index.hash(ignored)?;
            changes = compare()?.changes;
        }
        for path in survey.repositories {
            if let Err(position) = changes.binary_search_by(|change| change.path.cmp(&path)) {
                let old = commit.map(|commit| self.entry_at(commit, &path)).transpose()?.flatten();
                let unknown = ObjectId::parse("0".repeat(base.as_str().len()))?;
                changes.insert(position, Change::new(path, old, Some(Entry { mode: Mode::Gitlink, id: unknown })));
            }
        }
        Ok(changes)
    }

    /// The paths at which two commits or trees differ. No content is read.
    pub fn paths_between(&self, one: &ObjectId, other: &ObjectId) -> Result<Vec<RepoPath>> {
        Ok(tree_changes(self.git(["diff-tree"]), one, other)?.into_iter().map(|change| change.path).collect())
    }

    /// The blobs that `git add` would make of those of `paths` that are regular files. Nothing is stored.
    pub fn hash_on_disk<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<HashMap<&'a RepoPath, ObjectId>> {
        let is_regular = |path: &&RepoPath| self.on_disk(path).symlink_metadata().is_ok_and(|file| file.is_file());
        let paths: Vec<_> = paths.into_iter().filter(is_regular).collect();
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let lines: String = paths.iter().map(|path| String::from((*path).clone()) + "\n").collect();
        let ids = self.git(["hash-object", "--stdin-paths"]).input(lines).output()?;
        paths.into_iter().zip(ids.lines()).map(|(path, id)| Ok((path, ObjectId::parse(id)?))).collect()
    }

    /// Whether git's ignore rules cover a path, be it tracked or not. Git2 reads some rules otherwise than git.
    pub fn is_ignored(&self, path: &RepoPath) -> Result<bool> {
        if path.is_root() || self.is_bare() {
            return Ok(false);
        }
        // Git refuses to look beyond a symlink.
        let path = self.obstacle_above(path).filter(|it| self.on_disk(it).is_symlink()).unwrap_or_else(|| path.clone());
        let git = || self.git(["check-ignore", "-z", "--stdin", "--no-index", "--verbose", "--non-matching"]);
        let start = || Batch::start(git().env("GIT_LITERAL_PATHSPECS", "0"));
        let mut batch = self.kept.check_ignore.take().map_or_else(start, Ok)?;
        batch.send(&[b"./", path.as_bytes(), b"\0"].concat())?;
        let [_source, _line, pattern, answered] = std::array::from_fn(|_| batch.field());
        let pattern = answered.and(pattern).with_context(|| format!("cannot tell whether git ignores {path}"))?;
        self.kept.check_ignore.replace(Some(batch));
        Ok(pattern.first().is_some_and(|first| *first != b'!'))
    }

    /// The files outside the working tree from which git takes ignore rules. They need not exist.
    pub fn outer_ignore_files(&self) -> Result<[PathBuf; 2]> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = variable("HOME").unwrap_or_default();
        let global = match self.config_text("core.excludesfile")? {
            Some(set) => match set.strip_prefix(b"~/") {
                Some(inside) => home.join(inside.to_path()?),
                None => self.root().join(set.to_path()?),
            },
            None => variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("git/ignore"),
        };
        Ok([global, self.common_dir().join("info/exclude")])
    }

    /// The outermost directories that hold no tracked file.
    pub fn untracked_directories(&self) -> Result<Vec<RepoPath>> {
        let listing = self.git(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]).output()?;
        Ok(listing.split_str("\0").filter_map(|path| path.strip_suffix(b"/")).map(RepoPath::new).collect())
    }

    /// The first thing on the way to `path` that is there and is no directory. A symlink is none.
    pub fn obstacle_above(&self, path: &RepoPath) -> Option<RepoPath> {
        let mut directories = path.directories().map(RepoPath::new);
        directories.find(|directory| self.on_disk(directory).symlink_metadata().is_ok_and(|found| !found.is_dir()))
    }

    /// Whether a file or symlink is there, and not by way of another symlink.
    pub fn is_file_on_disk(&self, path: &RepoPath) -> bool {
        self.on_disk(path).symlink_metadata().is_ok_and(|found| found.is_file() || found.is_symlink())
            && self.obstacle_above(path).is_none()
    }

    pub(super) fn holds_on_disk(&self, line: &IndexEntry) -> bool {
        self.is_file_on_disk(&line.path) || line.entry.mode == Mode::Gitlink && self.on_disk(&line.path).is_dir()
    }
}
