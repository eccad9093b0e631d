//! Finds how the disk differs from what was last recorded, and saves what is new.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::Scanner;
use super::comparison::{Arrival, Before, Known, compare};
use super::listing::{Listed, Listing};
use crate::git::{Conversion, HeadMove};
use crate::history::coverage::{Kept, is_database};
use crate::history::opening::History;
use crate::history::placing::{self, Directories};
use crate::history::records::{CallKind, LastScan, OpenCall, Place, Recorded, Unsaved, Version, View};
use crate::history::stamp::{self, Stamp};
use crate::history::store::Saver;
use crate::model::{Mode, ObjectId, RepoPath};

/// Ignored files may push out only steps that are older than this.
const PROTECTED_FROM_IGNORED: SignedDuration = SignedDuration::from_hours(24);
/// Unless they take less than this part of the budget.
const NEGLIGIBLE_PART: u64 = 100;
/// For one file's rows.
const TIME_TO_RECORD: Duration = Duration::from_micros(100);
/// A file tool empties a file and then fills it, well within this time.
const TIME_TO_WRITE: SignedDuration = SignedDuration::from_secs(10);
/// A database of this size that changes between calls has a server behind it, and is read only so often.
const LARGE_DATABASE: u64 = 8 << 20;
const SERVER_PAUSE: SignedDuration = SignedDuration::from_mins(1);

/// A file that has changed, or for which HEAD has.
pub struct Difference {
    pub path: RepoPath,
    pub before: Before,
    /// Its authors are yet to be worked out.
    pub now: Recorded,
    /// Whether the file still needs a record.
    pub is_followed: bool,
    /// What HEAD held, before any commit of this very change.
    pub head: Option<Version>,
    /// Whether the file is older than the last scan, though its name may be new.
    pub is_older_file: bool,
}

#[derive(Default)]
pub struct Found {
    pub differences: Vec<Difference>,
    pub unsaved: BTreeMap<RepoPath, Unsaved>,
    /// How HEAD has moved since the last scan, the latest first.
    pub reflog: Vec<HeadMove>,
    /// The commits among those that no open call made.
    pub outside: Vec<ObjectId>,
    /// The files for which HEAD has changed, and that git did not simply check out anew.
    pub left_by_head: Vec<RepoPath>,
}

impl Found {
    /// Whether HEAD has moved, and by no open call's doing.
    pub fn is_all_outside(&self) -> bool {
        !self.outside.is_empty() && self.outside.len() == self.reflog.len()
    }
}

/// How HEAD has moved since the last scan, where that bears on a path.
#[derive(Default)]
struct Moved {
    /// What the last scan's HEAD held.
    earlier: Option<HashMap<RepoPath, Version>>,
    /// What paths held before the commits that were made from this worktree.
    before_commit: BTreeMap<RepoPath, Option<Version>>,
    was_reset: bool,
}

struct Scan<'a> {
    history: &'a History<'a>,
    last: Option<&'a LastScan>,
    view: &'a View,
    open: &'a [OpenCall],
    moved: Moved,
    saver: Saver<'a>,
    directories: Directories<'a>,
    largest: u64,
    /// How many more bytes files may hold. Working that out is left until something is to be saved.
    room: Option<u64>,
    is_whole: bool,
    found: Found,
}

/// One path, as it is and as it was recorded.
struct Entry {
    path: RepoPath,
    recorded: Option<Recorded>,
    /// `None` for a path that is as in HEAD, or has gone out of view.
    listed: Option<Listed>,
    head: Option<Version>,
    on_disk: Option<Metadata>,
}

impl Entry {
    fn stamp(&self) -> Option<Stamp> {
        self.on_disk.as_ref().map(Stamp::from)
    }

    fn size(&self) -> u64 {
        self.on_disk.as_ref().map_or(0, Metadata::len)
    }

    fn is_untouched(&self) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| recorded.stamp == self.stamp())
    }

    /// Whether git ignores it, and it is recorded only for the sake of a call.
    fn is_passing(&self) -> bool {
        match &self.listed {
            Some(listed) => listed.kept == Some(Kept::ForCall),
            None => self.recorded.as_ref().is_some_and(|recorded| recorded.is_passing),
        }
    }
}

impl Scanner<'_> {
    /// Writes the records of the files that have not changed. Those of the differences are left to the caller.
    pub fn scan(
        &self,
        listing: &mut Listing,
        last: Option<&LastScan>,
        view: &View,
        open: &[OpenCall],
    ) -> Result<Found> {
        let (is_whole, mut recorded) = (listing.whole.is_some(), std::mem::take(&mut listing.recorded));
        let (moved, reflog) = match last {
            Some(last) if last.head != listing.head => self.moved(last.head.as_ref(), listing)?,
            _ => Default::default(),
        };
        let unlisted = recorded.keys().chain(moved.before_commit.keys());
        let unlisted: BTreeSet<_> = unlisted.filter(|path| !listing.paths.contains_key(*path)).cloned().collect();
        let mut committed = self.history.versions_at(listing.head.as_ref(), &unlisted)?;
        let misspelt = placing::misspelt(self.history.repo, listing.paths.keys().chain(&unlisted))?;

        let listed = listing.paths.iter().map(|(path, it)| (path.clone(), it.head.clone(), Some(it.clone())));
        let unlisted = unlisted.into_iter().map(|path| (path.clone(), committed.remove(&path), None));
        let mut directories = Directories::of(self.history.repo);
        let entries = listed.chain(unlisted).map(|(path, head, listed)| {
            let is_reachable = directories.lead_to(&path) && !misspelt.contains(&path);
            let untouched = listing.untouched.get(&path).filter(|_| listed.is_some()).cloned();
            let on_disk = untouched.or_else(|| self.history.repo.on_disk(&path).symlink_metadata().ok());
            let on_disk = on_disk.filter(|found| is_reachable && (found.is_file() || found.is_symlink()));
            Entry { recorded: recorded.remove(&path), path, listed, head, on_disk }
        });
        let mut entries: Vec<_> = entries.collect();
        // Where time or room runs out, it should be for the fewest files, and the least precious.
        entries.sort_by_key(|entry| (entry.is_passing(), entry.size()));

        let like = listing.head.clone().map_or_else(|| self.history.repo.empty_tree(), Ok)?;
        let to_record = TIME_TO_RECORD * u32::try_from(entries.iter().filter(|it| !it.is_untouched()).count())?;
        let mut scan = Scan {
            history: self.history,
            last,
            view,
            open,
            moved,
            saver: self
                .history
                .store
                .saver(like, self.history.deadline.checked_sub(to_record).unwrap_or(self.history.deadline))?,
            directories,
            largest: self.history.coverage.budget().map_or(u64::MAX, |(size, _)| size / 2),
            room: None,
            is_whole,
            found: Found { outside: self.outside_commits(&reflog, open)?, reflog, ..Found::default() },
        };
        scan.found.unsaved.extend(listing.unfinished.iter().cloned());
        scan.leave_out_what_has_no_room(&mut entries)?;
        let unasked = entries.iter().filter(|it| it.head.is_some() && !it.is_untouched() && it.on_disk.is_some());
        self.history.learn_conversions(
            unasked.filter(|it| it.listed.as_ref().is_some_and(|it| !is_whole || it.is_clean)).map(|it| &it.path),
        )?;
        let total = entries.len();
        for (done, entry) in entries.into_iter().enumerate() {
            (self.history.progress)(done, total);
            scan.look_at(entry)?;
        }
        Ok(scan.found)
    }

    fn moved(&self, from: Option<&ObjectId>, listing: &Listing) -> Result<(Moved, Vec<HeadMove>)> {
        if from.map(|from| self.history.repo.has_object(from)).transpose()? == Some(false) {
            // The commit has been pruned since, so what differs from the new one is nobody's.
            return Ok((Moved { earlier: Some(HashMap::new()), was_reset: true, ..Moved::default() }, Vec::new()));
        }
        let mut moved =
            Moved { earlier: Some(self.history.versions_at(from, listing.paths.keys())?), ..Moved::default() };
        let reflog =
            listing.head.as_ref().map(|_| self.history.repo.head_moves_since(from)).transpose()?.unwrap_or_default();
        moved.was_reset = reflog.is_empty() || reflog.iter().any(HeadMove::is_reset);
        let mut after_commit = BTreeMap::new();
        for commit in reflog.iter().filter(|step| step.is_commit()) {
            for change in self.history.repo.changes_without_renames(&commit.from, &commit.to)? {
                after_commit.entry(change.path.clone()).or_insert(change.new.as_ref().and_then(Version::committed));
                moved.before_commit.insert(change.path, change.old.as_ref().and_then(Version::committed));
            }
        }
        // A commit that HEAD has left again is no change to the files here.
        let in_head = self.history.versions_at(listing.head.as_ref(), after_commit.keys())?;
        moved.before_commit.retain(|path, _| after_commit[path].as_ref() == in_head.get(path));
        // A reset may have left the files as they were, so a commit after it says nothing of what they held.
        if reflog.iter().any(|step| step.is_reset() && step.from != step.to) {
            let mut earlier = self.history.versions_at(from, moved.before_commit.keys())?;
            moved.before_commit.iter_mut().for_each(|(path, version)| *version = earlier.remove(path));
        }
        Ok((moved, reflog))
    }
}

impl Scan<'_> {
    /// The ignored files that a call destroys are saved all or not at all, and never at the cost of recent steps.
    fn leave_out_what_has_no_room(&mut self, entries: &mut Vec<Entry>) -> Result<()> {
        let largest = self.largest;
        let is_new = |entry: &Entry| entry.is_passing() && entry.recorded.is_none() && entry.size() <= largest;
        let size: u64 = entries.iter().filter(|entry| is_new(entry)).map(Entry::size).sum();
        let budget = self.history.coverage.budget().map(|(budget, _)| budget);
        let Some(budget) = budget.filter(|budget| size > budget / NEGLIGIBLE_PART) else { return Ok(()) };
        let store = &self.history.store;
        if size < budget {
            store.shrink(budget - size, store.last_step_before(Timestamp::now() - PROTECTED_FROM_IGNORED)?)?;
        }
        if store.size()? + size > budget {
            let left_out = entries.extract_if(.., |entry| is_new(entry));
            self.found.unsaved.extend(left_out.map(|entry| (entry.path, Unsaved::NoRoom)));
        }
        Ok(())
    }

    /// Whether the file is in the middle of being written, so that a later scan will tell more for less.
    fn can_wait(&self, entry: &Entry) -> bool {
        let Some(stamp) = entry.stamp().filter(|_| !entry.is_untouched()) else { return false };
        let now = Timestamp::now();
        let mut writers = self.open.iter().filter(|open| open.call.plan.writes.contains_key(&entry.path));
        if entry.size() == 0 && self.is_whole && !stamp.predates(now - TIME_TO_WRITE) {
            return writers.any(|open| open.call.kind == CallKind::Files && open.state.may_have_run());
        }
        let since = entry.recorded.as_ref().and_then(|recorded| recorded.served_since);
        let is_concerned = |open: &OpenCall| open.call.plan.names(&entry.path);
        since.is_some_and(|since| (SignedDuration::ZERO..SERVER_PAUSE).contains(&now.duration_since(since)))
            && entry.listed.as_ref().is_some_and(|listed| !listed.is_at_stake)
            && !self.open.iter().any(is_concerned)
    }

    fn look_at(&mut self, entry: Entry) -> Result<()> {
        let History { store, worktree, coverage, .. } = self.history;
        if entry.listed.is_none() && coverage.skips(&entry.path, false) {
            return store.set_file(*worktree, &entry.path, None);
        } else if self.moved.earlier.is_none() && self.can_wait(&entry) {
            return Ok(());
        }
        // Git says nothing of a missing file that it was told not to look at.
        let was_edited = |recorded: &Recorded| recorded.version.is_some() && recorded.is_uncommitted();
        let has_vanished = entry.on_disk.is_none() && entry.recorded.as_ref().is_some_and(was_edited);
        let is_clean = entry.listed.is_none() && entry.head.is_some() && !has_vanished;
        let (version, is_settled) = if is_clean { (entry.head.clone(), true) } else { self.read(&entry)? };
        self.found.unsaved.extend(version.as_ref().and_then(Version::unsaved).map(|why| (entry.path.clone(), why)));
        let is_followed = entry.listed.is_some() && version.as_ref().is_none_or(|it| it.place != Place::Git);
        let is_running = |open: &OpenCall| open.call.kind != CallKind::Background && open.state.may_have_run();
        let is_served = entry.size() >= LARGE_DATABASE
            && is_database(&entry.path)
            && entry.recorded.as_ref().is_some_and(|it| it.served_since.is_some() || !self.open.iter().any(is_running));
        let mut now = Recorded {
            version,
            stamp: entry.stamp(),
            is_settled,
            head: entry.head.clone(),
            is_passing: entry.is_passing(),
            served_since: (is_served && !entry.is_untouched()).then(Timestamp::now),
            ..Recorded::default()
        };
        let Entry { path, recorded, head, on_disk, .. } = entry;
        if let Some(unsaved) = recorded.as_ref().filter(|it| it.stamp == now.stamp && it.version != now.version)
            && unsaved.version.as_ref().is_some_and(|version| version.unsaved().is_some())
        {
            store.fill_in_latest_change(&path, unsaved.version.as_ref(), now.version.as_ref())?;
        }
        let before_commit = self.moved.before_commit.get(&path).cloned();
        let known = Known {
            recorded: recorded.clone(),
            is_clean,
            last_scan: self.last.map(|last| last.started),
            was_hidden: recorded.is_none() && self.view.hides(&path),
            earlier_head: self.moved.earlier.as_ref().map_or(head.as_ref(), |earlier| earlier.get(&path)).cloned(),
            before_commit: before_commit.clone(),
            was_reset: self.moved.was_reset,
        };
        let Some(mut before) = compare(known, &now) else {
            now.authors = recorded.as_ref().map(|recorded| recorded.authors.clone()).unwrap_or_default();
            let wanted = is_followed.then_some(&now);
            return if wanted == recorded.as_ref() { Ok(()) } else { store.set_file(*worktree, &path, wanted) };
        };
        if now.is_passing && before.arrival == Arrival::Found {
            before.arrival = Arrival::Unchanged;
        }
        let was_left = recorded.map_or(before.arrival == Arrival::Unchanged, |recorded| recorded.head != head);
        self.found.left_by_head.extend((was_left && self.moved.earlier.is_some()).then(|| path.clone()));
        let is_older_file =
            on_disk.zip(self.last).is_some_and(|(found, last)| stamp::was_born_before(&found, last.started));
        let head = before_commit.filter(|_| is_clean || !now.is_uncommitted()).unwrap_or(head);
        self.found.differences.push(Difference { path, before, now, is_followed, head, is_older_file });
        Ok(())
    }

    /// What is on disk, and whether its stamp can stand for it from now on. An unchanged file is not read.
    fn read(&mut self, entry: &Entry) -> Result<(Option<Version>, bool)> {
        let Some(found) = &entry.on_disk else { return Ok((None, true)) };
        let (path, directories) = (&entry.path, self.directories.private_above(&entry.path));
        let unchanged = entry.recorded.as_ref().filter(|recorded| recorded.is_settled && entry.is_untouched());
        // Bytes that stand for one of HEAD's blobs do not stand for the next.
        if let Some(recorded) = unchanged.filter(|recorded| recorded.head == entry.head || recorded.is_uncommitted()) {
            return Ok((recorded.version.clone().map(|version| version.below(directories)), true));
        }
        let (stamp, started, repo) = (Stamp::from(found), Timestamp::now(), self.history.repo);
        let mode = Mode::from_bits(found.mode()).context("a file has no type")?;
        // Git has not said that this file differs from HEAD's.
        let is_unasked = !self.is_whole || entry.listed.as_ref().is_some_and(|listed| listed.is_clean);
        let is_other_mode = |head: &Version| head.mode != mode && head.mode.is_file() && mode.is_file();
        let has_new_mode =
            !self.is_whole && entry.head.as_ref().is_some_and(is_other_mode) && repo.config_flag("core.filemode")?;
        let committed = entry.head.as_ref().filter(|_| is_unasked && !has_new_mode);
        let is_converted = committed.is_some() && mode.is_file() && self.history.conversion(path)? != Conversion::None;
        let needless = committed.filter(|_| !is_converted && entry.recorded.is_none());
        let replaced = entry.recorded.as_ref().and_then(|recorded| recorded.version.as_ref()?.stored());
        let saved = match self.obstacle(found.len(), replaced.map_or(0, |(_, size)| size))? {
            Some(why) => Err(why),
            None => match placing::open(&repo.on_disk(path), found) {
                Ok(source) => self.saver.save(source, found.len(), needless.map(|version| &version.id))?,
                Err(_) => Err(Unsaved::Unreadable),
            },
        };
        let is_as_in_head = |head: &Version| match &saved {
            _ if self.is_whole => Ok(true),
            Ok(id) if *id == head.id => Ok(needless.is_some() || is_converted),
            Ok(_) if !is_converted => Ok(false),
            Err(Unsaved::Unreadable) => Ok(false),
            _ => anyhow::Ok(repo.hash_on_disk([path])?.get(path) == Some(&head.id)),
        };
        let committed = committed.map(|head| is_as_in_head(head).map(|is| is.then_some(head))).transpose()?.flatten();
        let (size, permissions) = (found.len(), found.mode() & 0o777);
        Ok(match (saved, committed) {
            (Ok(bytes), Some(head)) if is_converted => {
                let place = Place::Store { size, permissions, directories, bytes: Some(bytes) };
                (Some(Version { place, ..head.clone() }), stamp.predates(started))
            }
            (_, Some(head)) => (Some(head.clone()), true),
            (Ok(id), None) => {
                let place = Place::Store { size, permissions, directories, bytes: None };
                (Some(Version { id, mode, place }), stamp.predates(started))
            }
            (Err(why), None) => {
                let id = self.saver.id_of(&serde_json::to_vec(&stamp)?);
                (Some(Version { id, mode, place: Place::Nowhere(why) }), false)
            }
        })
    }

    /// Why a file of this size cannot be saved, in the place of one of the size `replaced`.
    fn obstacle(&mut self, size: u64, replaced: u64) -> Result<Option<Unsaved>> {
        if size > self.largest || self.saver.is_late() {
            return Ok(Some(if size > self.largest { Unsaved::TooLarge } else { Unsaved::NoTime }));
        }
        let unused = || anyhow::Ok(self.largest.saturating_mul(2).saturating_sub(self.history.store.size_in_use()?));
        let room = self.room.map_or_else(unused, Ok)?.saturating_add(replaced);
        self.room = Some(room.checked_sub(size).unwrap_or(room));
        Ok((size > room).then_some(Unsaved::NoRoom))
    }
}
