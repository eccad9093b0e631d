//! Which paths a scan has to look at. Git says so in one pass, so that a file that is as in HEAD costs guard nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use jiff::Timestamp;

use super::Scanner;
use crate::git::{self, Conversion, Status, Uncommitted};
use crate::history::coverage::{self, Kept};
use crate::history::database;
use crate::history::on_disk::OnDisk;
use crate::history::placing::{self, is_reserved};
use crate::history::records::{LastScan, Planned, Recorded, Unsaved, Version, View, Write};
use crate::history::stamp::Stamp;
use crate::model::{Entry, ObjectId, RepoPath, digest};

/// Above this many files, an untracked directory with a cache's name is one that someone forgot to ignore.
const CROWDED_CACHE: usize = 2000;
/// Every scan pays for each untracked file.
const MOST_UNTRACKED: usize = 50_000;

#[derive(Clone, Default)]
pub struct Listed {
    pub head: Option<Version>,
    /// `None` for a file that is not ignored.
    pub kept: Option<Kept>,
    /// Whether git calls it unchanged, and it is listed because git converts it and it is about to change.
    pub is_clean: bool,
    pub is_at_stake: bool,
}

/// The files and directories that open calls are about to change.
#[derive(Default)]
pub struct AtStake {
    /// Their files are saved even if git ignores them.
    destroyed: BTreeSet<RepoPath>,
    /// The same, for those that are files.
    edited: BTreeSet<RepoPath>,
    /// Their files are saved even if git calls them unchanged, where it converts them.
    written: BTreeSet<RepoPath>,
    /// These files are watched even in a crowded ignored directory.
    named: BTreeSet<RepoPath>,
}

impl AtStake {
    pub fn of<'a>(plans: impl IntoIterator<Item = &'a Planned>) -> Self {
        let mut at_stake = Self::default();
        for plan in plans {
            let mut destroyed = plan.destroys.clone();
            at_stake.named.extend(plan.arguments.iter().chain(&plan.scripted).cloned());
            at_stake.written.extend(plan.writes.keys().cloned());
            let fills = |write: &Write| matches!(write, Write::Content | Write::Overwrite);
            for (path, writes) in plan.writes.iter().filter(|(_, writes)| writes.iter().any(fills)) {
                // A redirection into a log is routine, and its deletion or a file tool's edit is not.
                if coverage::is_log(path) && writes.iter().all(fills) {
                    destroyed.remove(path);
                } else {
                    at_stake.edited.insert(path.clone());
                }
            }
            at_stake.destroyed.append(&mut destroyed);
        }
        at_stake
    }

    pub fn add(&mut self, other: Self, files: &[RepoPath]) {
        self.destroyed.extend(other.destroyed.into_iter().chain(files.iter().cloned()));
        self.written.extend(other.written.into_iter().chain(files.iter().cloned()));
        self.edited.extend(other.edited);
        self.named.extend(other.named);
    }

    fn covers(&self, path: &RepoPath) -> bool {
        path.containers().any(|container| self.destroyed.contains(container) || self.written.contains(container))
    }
}

#[derive(Default)]
pub struct Listing {
    pub head: Option<ObjectId>,
    /// Every other path is as in HEAD, or out of view.
    pub paths: BTreeMap<RepoPath, Listed>,
    /// What earlier scans found, of all that was asked about.
    pub recorded: BTreeMap<RepoPath, Recorded>,
    /// Those of them that were seen to be untouched while git was listing, so that the scan need not look again.
    pub untouched: HashMap<RepoPath, OnDisk>,
    /// `None` where only some paths were asked about, and they may be as in HEAD.
    pub whole: Option<(LastScan, View)>,
    /// Directories that should be recorded, and are not.
    pub unfinished: Vec<(RepoPath, Unsaved)>,
    /// What is uncommitted, and is never recorded.
    pub passed_over: Vec<(RepoPath, Unsaved)>,
    /// What the index holds otherwise than HEAD, each with whether the disk holds something else again.
    pub staged: BTreeMap<RepoPath, (Option<Entry>, bool)>,
}

impl Scanner<'_> {
    /// The whole worktree.
    pub fn list_all(
        &self,
        last: Option<&LastScan>,
        earlier: &View,
        at_stake: &AtStake,
        branch: &str,
    ) -> Result<Listing> {
        let started = Timestamp::now();
        let has_cache = self.history.repo.has_untracked_cache();
        let destroys_directory = || at_stake.destroyed.iter().any(|path| self.history.repo.on_disk(path).is_dir());
        let rules = if has_cache { self.outer_rules()? } else { Vec::new() };
        let is_as_listed =
            |last: &LastScan| rules == earlier.rules && self.has_no_new_names(earlier, last.listed_ignored);
        let reused = last.filter(|last| has_cache && !destroys_directory() && is_as_listed(last));
        let (mut recorded, mut untouched) = (Ok(BTreeMap::new()), HashMap::new());
        let read_records = || {
            recorded = self.history.store.files(self.history.worktree);
            untouched.extend(recorded.iter().flatten().filter_map(|(path, file)| {
                let found = OnDisk::at(self.history.repo, path)?;
                (file.is_settled && file.stamp == Some(found.stamp)).then(|| (path.clone(), found))
            }));
        };
        let status = self.history.repo.status_by_copy(
            &self.index_copy()?,
            reused.is_none(),
            self.history.deadline,
            read_records,
        )?;
        let ignored: Vec<_> = if reused.is_some() { earlier.ignored.clone() } else { status.ignored().collect() };
        let Status { head, uncommitted, .. } = status;

        let mut destroyed = at_stake.destroyed.clone();
        destroyed.extend(at_stake.edited.iter().filter(|path| self.history.repo.is_file_on_disk(path)).cloned());
        destroyed.extend(self.hidden_by_uncommitted_rules(&uncommitted, &ignored)?);
        let sorted = self.history.coverage.sort(ignored.iter().cloned(), &destroyed, self.history.deadline);
        let mut view = View { unseen: sorted.unseen, rules, ..View::default() };
        let named = at_stake.named.iter().filter(|path| view.hides(path) && self.history.repo.is_file_on_disk(path));
        view.watched = self.history.coverage.watch(named.chain(&view.unseen));
        let (mut paths, mut passed_over, mut staged) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
        for found in uncommitted {
            if found.index != found.head && !found.conflicted && !found.is_intent_to_add && !found.is_repository {
                staged.insert(found.path.clone(), (found.index.clone(), found.disk != git::OnDisk::AsInIndex));
            }
            if let Some(why) = self.reason_to_pass_over(&found) {
                view.unseen.insert(found.path.clone());
                passed_over.push((found.path, why));
                continue;
            }
            let listed: &mut Listed = paths.entry(found.path).or_default();
            listed.head = listed.head.take().or(found.head.as_ref().and_then(Version::committed));
        }
        let mut unfinished = sorted.unfinished;
        for crowd in take_out_crowds(&mut paths) {
            view.unseen.insert(crowd.clone());
            unfinished.push((crowd, Unsaved::TooMany));
        }
        for (path, kept) in sorted.kept {
            paths.entry(path).or_insert(Listed { kept: Some(kept), ..Listed::default() });
        }
        view.unseen.extend(self.take_out_side_files(&mut paths));
        for (path, head) in self.converted_within(head.as_ref(), &at_stake.written, &paths)? {
            paths.insert(path, Listed { head: Some(head), is_clean: true, ..Listed::default() });
        }
        for (path, listed) in &mut paths {
            listed.is_at_stake = at_stake.covers(path);
        }
        if has_cache {
            view.directories = match &head {
                _ if reused.is_some() => earlier.directories.clone(),
                Some(head) => self
                    .history
                    .repo
                    .directories_in(head)?
                    .into_iter()
                    .chain(self.empty_directories(&ignored)?)
                    .collect(),
                None => self.empty_directories(&ignored)?.into_iter().collect(),
            };
            let others = paths.keys().chain(ignored.iter().map(|(path, _)| path));
            view.directories.extend(others.flat_map(RepoPath::directories).chain([&b""[..]]).map(RepoPath::new));
            view.ignored = ignored;
        }
        let listed_ignored = reused.map_or(started, |last| last.listed_ignored);
        let (branch, rebased_from) = (Some(branch.to_owned()), self.history.repo.tip_being_rebased()?);
        let scan = LastScan { head: head.clone(), branch, rebased_from, started, listed_ignored };
        Ok(Listing {
            head,
            paths,
            recorded: recorded?,
            untouched,
            whole: Some((scan, view)),
            unfinished,
            passed_over,
            staged,
        })
    }

    fn reason_to_pass_over(&self, found: &Uncommitted) -> Option<Unsaved> {
        if found.is_repository {
            Some(Unsaved::Repository)
        } else if is_reserved(&found.path) {
            Some(Unsaved::ReservedName)
        } else {
            self.history.skips(&found.path).then_some(Unsaved::NotRecorded)
        }
    }

    /// Takes out what SQLite keeps beside the databases that are listed, since their copies hold that.
    fn take_out_side_files(&self, paths: &mut BTreeMap<RepoPath, Listed>) -> Vec<RepoPath> {
        let is_copied =
            |owner: RepoPath| paths.contains_key(&owner) && database::is_database(&self.history.repo.on_disk(&owner));
        let untracked = paths.iter().filter(|(_, listed)| listed.head.is_none()).map(|(path, _)| path);
        let side_files: Vec<_> =
            untracked.filter(|path| database::owner_of(path).is_some_and(is_copied)).cloned().collect();
        paths.retain(|path, _| side_files.binary_search(path).is_err());
        side_files
    }

    /// The files that git converts and calls unchanged, at or below some paths. Their bytes are nowhere else.
    fn converted_within(
        &self,
        head: Option<&ObjectId>,
        places: &BTreeSet<RepoPath>,
        listed: &BTreeMap<RepoPath, Listed>,
    ) -> Result<HashMap<RepoPath, Version>> {
        let Some(head) = head else { return Ok(HashMap::new()) };
        let mut files = self.history.versions_at(Some(head), places)?;
        let directories: Vec<_> =
            places.iter().filter(|path| self.history.repo.on_disk(path).is_dir()).cloned().collect();
        if !directories.is_empty() {
            let inside = self.history.repo.files_in(head.as_str(), &directories)?.into_iter();
            let inside = inside.filter(|(path, _)| directories.iter().any(|directory| directory.contains(path)));
            files.extend(inside.filter_map(|(path, entry)| Some((path, Version::committed(&entry)?))));
        }
        files.retain(|path, _| {
            !listed.contains_key(path) && self.history.repo.is_file_on_disk(path) && !self.history.skips(path)
        });
        self.history.learn_conversions(files.keys())?;
        let mut converted = HashMap::new();
        for (path, version) in files {
            let conversion = self.history.conversion(&path)?;
            converted.extend((conversion != Conversion::None && !conversion.is_lfs()).then_some((path, version)));
        }
        Ok(converted)
    }

    /// The ignored paths that only an uncommitted `.gitignore` hides. Once that is reset, `git clean` takes them.
    fn hidden_by_uncommitted_rules(
        &self,
        uncommitted: &[Uncommitted],
        ignored: &[(RepoPath, bool)],
    ) -> Result<Vec<RepoPath>> {
        let mut hidden = Vec::new();
        for file in uncommitted
            .iter()
            .filter(|it| it.path.as_path().ends_with(".gitignore") && self.history.repo.is_file_on_disk(&it.path))
        {
            let directory = file.path.parent();
            let rules = |text: &[u8]| {
                let mut builder = GitignoreBuilder::new(".");
                // Git passes over a line that makes no sense, too.
                for line in text.lines() {
                    // Git, too, passes over a pattern that it cannot read.
                    let _ = builder.add_line(None, &line.to_str_lossy());
                }
                builder.build()
            };
            let committed =
                file.head.as_ref().map(|entry| self.history.repo.blob(&entry.id)).transpose()?.unwrap_or_default();
            // One that cannot be read hides nothing from git either.
            let Ok(text) = fs::read(self.history.repo.on_disk(&file.path)) else { continue };
            let [then, now] = [rules(&committed)?, rules(&text)?];
            for (path, is_directory) in ignored {
                let Ok(inside) = path.as_path().strip_prefix(directory.as_path()) else { continue };
                let hides = |rules: &Gitignore| rules.matched_path_or_any_parents(inside, *is_directory).is_ignore();
                hidden.extend((hides(&now) && !hides(&then)).then(|| path.clone()));
            }
        }
        Ok(hidden)
    }

    /// The untracked directories in which git lists nothing yet.
    fn empty_directories(&self, ignored: &[(RepoPath, bool)]) -> Result<Vec<RepoPath>> {
        let (mut pending, mut found) = (self.history.repo.untracked_directories()?, Vec::new());
        let ignored: BTreeSet<_> = ignored.iter().map(|(path, _)| path).collect();
        while let Some(directory) = pending.pop() {
            if !ignored.contains(&directory) && !self.history.repo.on_disk(&directory).join(".git").exists() {
                let entries = fs::read_dir(self.history.repo.on_disk(&directory)).into_iter().flatten().flatten();
                let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                pending.extend(inner.filter_map(|entry| directory.join(entry.file_name().as_encoded_bytes())));
                found.push(directory);
            }
        }
        Ok(found)
    }

    /// Just these files, without `git status`.
    pub fn list_some(&self, head: Option<ObjectId>, files: &[RepoPath]) -> Result<Listing> {
        let committed = self.history.repo.entries_at(head.as_ref(), files)?;
        let mut paths = BTreeMap::new();
        for path in files.iter().filter(|path| {
            !self.history.skips(path)
                && !is_reserved(path)
                && !placing::is_in_nested_repository(self.history.repo, path)
        }) {
            let head = committed.get(path).and_then(Version::committed);
            let is_ignored = head.is_none() && self.history.repo.is_ignored(path)?;
            let is_hidden = is_ignored && !path.parent().is_root() && self.history.repo.is_ignored(&path.parent())?;
            let kept = is_ignored.then(|| self.history.coverage.reason_to_keep(path, is_hidden));
            if kept != Some(Kept::ForCall) || !coverage::is_cache(path) {
                paths.insert(path.clone(), Listed { head, kept, is_clean: false, is_at_stake: true });
            }
        }
        let mut recorded = BTreeMap::new();
        for path in paths.keys() {
            recorded.extend(self.history.store.file(self.history.worktree, path)?.map(|file| (path.clone(), file)));
        }
        Ok(Listing { head, paths, recorded, ..Listing::default() })
    }

    /// Whether one of the listed files has appeared or vanished since the last scan that could see it.
    pub fn has_come_or_gone(&self, listing: &Listing, view: &View) -> bool {
        listing.paths.iter().filter(|(path, listed)| listed.kept.is_none() && !view.hides(path)).any(
            |(path, listed)| {
                let was_there = listing.recorded.get(path).map_or(listed.head.is_some(), |file| file.version.is_some());
                was_there != self.history.repo.is_file_on_disk(path)
            },
        )
    }

    /// Whether no file has been added, removed or renamed since `time`, and no `.gitignore` has changed.
    fn has_no_new_names(&self, view: &View, time: Timestamp) -> bool {
        let is_old = |path: PathBuf| Stamp::of(&path).is_none_or(|stamp| stamp.predates(time));
        let directories = view.directories.iter().map(|directory| self.history.repo.on_disk(directory));
        let mut watched = directories.flat_map(|directory| [directory.join(".gitignore"), directory]);
        !view.directories.is_empty() && watched.all(is_old)
    }

    /// A digest of each file of ignore rules outside the working tree. One that cannot be read holds none for git either.
    fn outer_rules(&self) -> Result<Vec<u64>> {
        let texts = self.history.repo.outer_ignore_files()?.map(|file| fs::read(file).unwrap_or_default());
        Ok(texts.iter().map(digest).collect())
    }

    /// Where the copy of the index belongs, as the index is now. Older copies are cleared away.
    fn index_copy(&self) -> Result<PathBuf> {
        let directory = self.history.repo.worktree_state_dir().join("index-copy");
        let stamp = serde_json::to_vec(&Stamp::of(&self.history.repo.git_dir().join("index")))?;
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
