//! How the working tree differs from the index, or from any commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::diff::{RAW, parse_raw, tree_changes};
use super::scratch::{IndexEntry, parse_index_entry};
use super::{Repo, ScratchIndex};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};

/// Lists every path that is not as in HEAD, whatever the user's settings.
pub(super) const STATUS: [&str; 6] =
    ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];

/// Where the disk may differ from the index. Ignored files are not looked at.
#[derive(Default)]
pub struct Survey {
    /// Edited and untracked files and symlinks, and submodules that are at another commit.
    pub present: BTreeSet<RepoPath>,
    pub missing: BTreeSet<RepoPath>,
    /// Untracked repositories, and submodules with uncommitted work of their own.
    pub repositories: BTreeSet<RepoPath>,
    pub intent_to_add: BTreeSet<RepoPath>,
    pub conflicts: Vec<IndexEntry>,
}

impl ScratchIndex<'_> {
    /// Also makes this index ready to take the differences in: conflicts become our side, and files that git was
    /// told not to look at are looked at.
    pub fn survey(&self) -> Result<Survey> {
        self.survey_during(|| ()).map(|(survey, ())| survey)
    }

    /// Like [`survey`](Self::survey), and does other work while git looks at the disk.
    pub fn survey_during<T>(&self, work: impl FnOnce() -> T) -> Result<(Survey, T)> {
        ensure!(!self.repo.is_bare(), "{} is not in a working tree", self.repo.root().display());
        let status = self.git(STATUS).start()?;
        let listing = self.git(["ls-files", "-z", "-v", "--stage"]).output();
        let done = work();
        let (status, listing) = (status.output()?, listing?);

        let mut survey = Survey::default();
        for record in status.split_str("\0") {
            survey.note_status(record);
        }
        let mut plain = BTreeMap::new();
        for record in listing.split_str("\0").filter(|record| !record.is_empty() && !record.starts_with(b"H")) {
            let line = parse_index_entry(record).context("git listed an unknown kind of index entry")?;
            let is_present = self.repo.holds_on_disk(&line);
            if line.skip_worktree && !is_present {
                continue;
            }
            if is_present { &mut survey.present } else { &mut survey.missing }.insert(line.path.clone());
            let slot = plain.entry(line.path.clone()).or_insert(None);
            if matches!(line.stage, 0 | 2) {
                *slot = Some(line.entry.clone());
            }
            if line.stage > 0 {
                survey.conflicts.push(line);
            }
        }
        self.set(plain.iter().map(|(path, entry)| (path, entry.as_ref())))?;
        Ok((survey, done))
    }
}

impl Survey {
    fn note_status(&mut self, record: &[u8]) {
        if let Some(path) = record.strip_prefix(b"? ") {
            match path.strip_suffix(b"/") {
                Some(repository) => self.repositories.insert(RepoPath::new(repository)),
                None => self.present.insert(RepoPath::new(path)),
            };
        } else if let [b"1", &[_, on_disk], submodule, _, _, _, _, _, path] =
            record.splitn_str(9, " ").collect::<Vec<_>>()[..]
            && on_disk != b'.'
        {
            let path = RepoPath::new(path);
            if on_disk == b'A' {
                self.intent_to_add.insert(path.clone());
            }
            if matches!(submodule, [b'S', _, b'M', _] | [b'S', _, _, b'U']) {
                self.repositories.insert(path.clone());
            }
            if on_disk == b'D' { &mut self.missing } else { &mut self.present }.insert(path);
        }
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
