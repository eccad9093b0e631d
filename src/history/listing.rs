//! Which paths a scan has to look at. Git says so in one pass, so that a file that is as in HEAD costs guard nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::coverage::{self, Kept};
use super::files::Recorded;
use super::opening::History;
use super::placing::is_reserved;
use super::stamp::Stamp;
use super::store::Json;
use super::version::{Unsaved, Version};
use crate::git::Status;
use crate::model::{ObjectId, RepoPath};

/// Above this many files, an untracked directory with a cache's name is one that someone forgot to ignore.
const CROWDED_CACHE: usize = 2000;
/// Every scan pays for each untracked file.
const MOST_UNTRACKED: usize = 50_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LastScan {
    pub head: Option<ObjectId>,
    pub started: Timestamp,
    /// When git last listed the ignored files.
    listed_ignored: Timestamp,
}

/// What a scan left alone, and so cannot say was added if it comes into view later.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    unseen: BTreeSet<RepoPath>,
    /// Only where git's untracked cache is on, which git does not use while it lists ignored files. So that list is
    /// kept, and stands for as long as none of `directories` changes. The flag marks a directory.
    ignored: Vec<(RepoPath, bool)>,
    directories: BTreeSet<RepoPath>,
}

impl View {
    pub fn hides(&self, path: &RepoPath) -> bool {
        path.containers().any(|container| self.unseen.contains(container))
    }
}

pub struct Listed {
    pub head: Option<Version>,
    /// `None` for a file that is not ignored.
    pub kept: Option<Kept>,
}

pub struct Listing {
    pub head: Option<ObjectId>,
    /// Every other path is as in HEAD, or out of view.
    pub paths: BTreeMap<RepoPath, Listed>,
    /// What earlier scans found, of all that was asked about.
    pub recorded: BTreeMap<RepoPath, Recorded>,
    /// Those of them that were seen to be untouched while git was listing, so that the scan need not look again.
    pub untouched: HashMap<RepoPath, Metadata>,
    /// `None` where only some paths were asked about, and they may be as in HEAD.
    pub whole: Option<(LastScan, View)>,
    /// Directories that should be recorded, and are not.
    pub unfinished: Vec<(RepoPath, Unsaved)>,
}

impl History<'_> {
    pub(super) fn last_scan(&self) -> Result<Option<LastScan>> {
        let row = self.store.row("SELECT record FROM scans WHERE worktree = ?", [self.worktree])?;
        Ok(row.map(|(Json(last),)| last))
    }

    pub(super) fn last_view(&self) -> Result<View> {
        let row = self.store.row("SELECT record FROM views WHERE worktree = ?", [self.worktree])?;
        Ok(row.map(|(Json(view),)| view).unwrap_or_default())
    }

    pub(super) fn save_scan(&self, (scan, view): &(LastScan, View), earlier: &View) -> Result<()> {
        self.store.execute("INSERT OR REPLACE INTO scans VALUES (?, ?)", params![self.worktree, Json(scan)])?;
        if view != earlier {
            self.store.execute("INSERT OR REPLACE INTO views VALUES (?, ?)", params![self.worktree, Json(view)])?;
        }
        Ok(())
    }

    /// The whole worktree, with any of `endangered` that is ignored.
    pub(super) fn list_all(
        &self,
        last: Option<&LastScan>,
        earlier: &View,
        endangered: &BTreeSet<RepoPath>,
    ) -> Result<Listing> {
        let started = Timestamp::now();
        let has_cache = self.repo.has_untracked_cache();
        let reused = last.filter(|last| has_cache && self.has_no_new_names(earlier, last.listed_ignored));
        let (mut recorded, mut untouched) = (Ok(BTreeMap::new()), HashMap::new());
        let read_records = || {
            recorded = self.store.files(self.worktree);
            untouched.extend(recorded.iter().flatten().filter_map(|(path, file)| {
                let found = self.repo.on_disk(path).symlink_metadata().ok()?;
                (file.is_settled && file.stamp == Some(Stamp::from(&found))).then(|| (path.clone(), found))
            }));
        };
        let status = self.repo.status_by_copy(&self.index_copy()?, reused.is_none(), self.deadline, read_records)?;
        let Status { head, uncommitted, ignored_files, ignored_directories } = status;
        let ignored = ignored_files.into_iter().map(|path| (path, false));
        let ignored = ignored.chain(ignored_directories.into_iter().map(|path| (path, true)));
        let ignored: Vec<_> = if reused.is_some() { earlier.ignored.clone() } else { ignored.collect() };

        let sorted = self.coverage.sort(self.repo, ignored.iter().cloned(), endangered, self.deadline);
        let mut view = View { unseen: sorted.unseen, ..View::default() };
        let mut paths = BTreeMap::new();
        for found in uncommitted {
            if found.is_repository || self.coverage.skips(&found.path, false) || is_reserved(&found.path) {
                view.unseen.insert(found.path);
            } else {
                let listed = paths.entry(found.path).or_insert(Listed { head: None, kept: None });
                listed.head = listed.head.take().or(found.head.as_ref().and_then(Version::committed));
            }
        }
        let mut unfinished: Vec<_> = sorted.unfinished.into_iter().map(|path| (path, Unsaved::NoTime)).collect();
        for crowd in take_out_crowds(&mut paths) {
            view.unseen.insert(crowd.clone());
            unfinished.push((crowd, Unsaved::TooMany));
        }
        for (path, kept) in sorted.kept {
            paths.entry(path).or_insert(Listed { head: None, kept: Some(kept) });
        }
        if has_cache {
            view.directories = match &head {
                Some(head) if reused.is_none() => self.repo.directories_in(head)?.into_iter().collect(),
                _ => earlier.directories.clone(),
            };
            let others = paths.keys().chain(ignored.iter().map(|(path, _)| path));
            view.directories.extend(others.flat_map(RepoPath::directories).chain([&b""[..]]).map(RepoPath::new));
            view.ignored = ignored;
        }
        let listed_ignored = reused.map_or(started, |last| last.listed_ignored);
        let scan = LastScan { head: head.clone(), started, listed_ignored };
        Ok(Listing { head, paths, recorded: recorded?, untouched, whole: Some((scan, view)), unfinished })
    }

    /// Just these files. Git is not started.
    pub(super) fn list_some(&self, head: Option<ObjectId>, files: &[RepoPath]) -> Result<Listing> {
        let committed = head.as_ref().map(|head| self.repo.entries_at(head, files)).transpose()?.unwrap_or_default();
        let mut paths = BTreeMap::new();
        for path in files.iter().filter(|path| !self.coverage.skips(path, false) && !is_reserved(path)) {
            let head = committed.get(path).and_then(Version::committed);
            let is_ignored = head.is_none() && self.repo.is_ignored(path)?;
            let is_hidden = is_ignored && !path.parent().is_root() && self.repo.is_ignored(&path.parent())?;
            let kept = is_ignored.then(|| self.coverage.reason_to_keep(path, is_hidden));
            if kept != Some(Kept::Named) || !coverage::is_cache(path) {
                paths.insert(path.clone(), Listed { head, kept });
            }
        }
        let mut recorded = BTreeMap::new();
        for path in paths.keys() {
            recorded.extend(self.store.file(self.worktree, path)?.map(|file| (path.clone(), file)));
        }
        Ok(Listing { head, paths, recorded, untouched: HashMap::new(), whole: None, unfinished: Vec::new() })
    }

    /// Whether no file has been added, removed or renamed since `time`, and no rule for ignoring one has changed.
    fn has_no_new_names(&self, view: &View, time: Timestamp) -> bool {
        let is_old = |path: PathBuf| Stamp::of(&path).is_none_or(|stamp| stamp.predates(time));
        let directories = view.directories.iter().map(|directory| self.repo.on_disk(directory));
        let mut watched = directories.flat_map(|directory| [directory.join(".gitignore"), directory]);
        !view.directories.is_empty() && watched.all(is_old) && is_old(self.repo.common_dir().join("info/exclude"))
    }

    /// Where the copy of the index belongs, as the index is now. Older copies are cleared away.
    fn index_copy(&self) -> Result<PathBuf> {
        let directory = self.repo.worktree_state_dir().join("index-copy");
        let stamp = serde_json::to_vec(&Stamp::of(&self.repo.git_dir().join("index")))?;
        let copy = directory.join(&blake3::hash(&stamp).to_hex()[..16]);
        fs::create_dir_all(&directory)?;
        for entry in fs::read_dir(&directory)?.flatten().filter(|entry| entry.path() != copy) {
            // A git that outlived its guard may have just done so itself.
            let _ = fs::remove_file(entry.path());
        }
        Ok(copy)
    }
}

/// Takes out the untracked files of the directories that have too many, and returns those directories.
fn take_out_crowds(paths: &mut BTreeMap<RepoPath, Listed>) -> Vec<RepoPath> {
    if paths.len() <= CROWDED_CACHE {
        return Vec::new();
    }
    let directory_of = |path: &RepoPath| {
        let cache = path.directories().map(RepoPath::new).find(coverage::is_cache);
        cache.or_else(|| path.directories().next().map(RepoPath::new))
    };
    let mut sizes = BTreeMap::<_, usize>::new();
    for directory in paths.iter().filter(|(_, listed)| listed.head.is_none()).filter_map(|(path, _)| directory_of(path))
    {
        *sizes.entry(directory).or_default() += 1;
    }
    let mut total: usize = sizes.values().sum();
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|(directory, size)| std::cmp::Reverse((coverage::is_cache(directory), *size)));
    sizes.retain(|(directory, size)| {
        let is_crowd = *size > CROWDED_CACHE && (coverage::is_cache(directory) || total > MOST_UNTRACKED);
        total -= if is_crowd { *size } else { 0 };
        is_crowd
    });
    let crowds: Vec<_> = sizes.into_iter().map(|(directory, _)| directory).collect();
    paths.retain(|path, listed| listed.head.is_some() || !crowds.iter().any(|crowd| crowd.contains(path)));
    crowds
}
