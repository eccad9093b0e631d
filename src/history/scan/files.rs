//! Finds how the disk differs from what was last recorded, and saves what is new.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Scanner;
use super::comparison::{Arrival, Before, Known, compare};
use super::listing::Listing;
use super::reading::{File, Reader, is_content};
use crate::git::HeadMove;
use crate::history::coverage::{Kept, is_database};
use crate::history::database;
use crate::history::on_disk::OnDisk;
use crate::history::opening::History;
use crate::history::placing::{self, Directories};
use crate::history::records::{CallKind, LastScan, OpenCall, Place, Recorded, Unsaved, Version, View};
use crate::history::stamp;
use crate::model::{ObjectId, RepoPath};

/// Ignored files may push out only steps that are older than this.
const PROTECTED_FROM_IGNORED: SignedDuration = SignedDuration::from_hours(24);
/// Unless they take less than this part of the budget.
const NEGLIGIBLE_PART: u64 = 100;
/// A file tool empties a file and then fills it, well within this time.
const TIME_TO_WRITE: SignedDuration = SignedDuration::from_secs(10);
/// A database of this size that changes between calls has a server behind it, and is read only so often.
const LARGE_DATABASE: u64 = 8 << 20;
const SERVER_PAUSE: SignedDuration = SignedDuration::from_mins(1);

/// A file that has changed, or for which HEAD has.
#[derive(Clone)]
pub struct Difference {
    pub path: RepoPath,
    pub before: Before,
    /// Its authors are yet to be worked out.
    pub now: Recorded,
    /// Whether the file still needs a record.
    pub is_followed: bool,
    /// What HEAD held, before any commit of this very change.
    pub head: Option<Version>,
    /// Whether the file is older than the last scan, which did not find it under this name.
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
    reader: Reader<'a>,
    is_whole: bool,
    found: Found,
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
        let (moved, reflog) = match last {
            Some(last) if last.head != listing.head => self.moved(last.head.as_ref(), listing)?,
            _ => Default::default(),
        };
        let unlisted = listing.recorded.keys().chain(moved.before_commit.keys());
        let unlisted = unlisted.filter(|path| !listing.paths.contains_key(*path)).cloned().collect();
        let mut files = self.files(listing, unlisted)?;
        let mut scan = Scan {
            history: self.history,
            last,
            view,
            open,
            moved,
            reader: Reader::new(self.history, listing, &files)?,
            is_whole: listing.whole.is_some(),
            found: Found { outside: self.outside_commits(&reflog, open)?, reflog, ..Found::default() },
        };
        scan.found.unsaved.extend(listing.unfinished.iter().cloned());
        scan.notice_unsaved_changes(listing, &mut files)?;
        scan.leave_out_what_has_no_room(&mut files)?;
        let total = files.len();
        for (done, file) in files.into_iter().enumerate() {
            (self.history.progress)(done, total);
            scan.look_at(file)?;
        }
        scan.save_what_is_only_staged(listing)?;
        Ok(scan.found)
    }

    /// Those that are listed, and some others. It takes the records out of the listing.
    pub(super) fn files(&self, listing: &mut Listing, unlisted: BTreeSet<RepoPath>) -> Result<Vec<File>> {
        let mut committed = self.history.versions_at(listing.head.as_ref(), &unlisted)?;
        let misspelt = placing::misspelt(self.history.repo, listing.paths.keys().chain(&unlisted))?;
        let listed = listing.paths.iter().map(|(path, it)| (path.clone(), it.head.clone(), Some(it.clone())));
        let unlisted = unlisted.into_iter().map(|path| (path.clone(), committed.remove(&path), None));
        let mut directories = Directories::of(self.history.repo);
        let files = listed.chain(unlisted).map(|(path, head, listed)| {
            let is_reachable = directories.lead_to(&path) && !misspelt.contains(&path);
            let untouched = listing.untouched.remove(&path).filter(|_| listed.is_some());
            let on_disk = untouched.or_else(|| OnDisk::at(self.history.repo, &path));
            let on_disk = on_disk.filter(|found| is_reachable && is_content(found));
            File { recorded: listing.recorded.remove(&path), path, listed, head, on_disk }
        });
        let mut files: Vec<_> = files.collect();
        // Where time or room runs out, it should be for the fewest files, and the least precious.
        files.sort_by_cached_key(|file| (file.is_passing(), file.size()));
        Ok(files)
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
    /// A watched file that changes during a call gets a record of what it was, so that the change is found.
    fn notice_unsaved_changes(&self, listing: &Listing, files: &mut Vec<File>) -> Result<()> {
        let Some((_, now)) = listing.whole.as_ref().filter(|_| self.open.iter().any(is_running)) else { return Ok(()) };
        for (path, stamp) in self.view.watched.iter().filter(|(path, stamp)| now.watched.get(*path) != Some(stamp)) {
            let on_disk = OnDisk::at(self.history.repo, path).filter(is_content);
            if on_disk.as_ref().is_some_and(|found| found.stamp == *stamp) {
                continue;
            }
            let version = Some(self.reader.unsaved(*stamp, Unsaved::Ignored)?);
            let recorded = Recorded { version, stamp: Some(*stamp), is_passing: true, ..Recorded::default() };
            match files.iter_mut().find(|file| file.path == *path) {
                Some(file) => _ = file.recorded.get_or_insert(recorded),
                None => {
                    files.push(File {
                        path: path.clone(),
                        recorded: Some(recorded),
                        listed: None,
                        head: None,
                        on_disk,
                    });
                }
            }
        }
        Ok(())
    }

    fn save_what_is_only_staged(&mut self, listing: &mut Listing) -> Result<()> {
        let Some((_, view)) = &mut listing.whole else { return Ok(()) };
        for (path, staged) in listing.staged.iter().filter(|(path, _)| !self.history.skips(path)) {
            let (Some(entry), true) = staged else { continue };
            match self.reader.save_blob(&entry.id)? {
                Some(why) => _ = self.found.unsaved.entry(path.clone()).or_insert(why),
                None => _ = view.staged.insert(path.clone(), entry.clone()),
            }
        }
        Ok(())
    }

    /// The ignored files that a call destroys are saved all or not at all, and never at the cost of recent steps.
    fn leave_out_what_has_no_room(&mut self, files: &mut Vec<File>) -> Result<()> {
        let largest = self.reader.largest;
        let is_new = |file: &File| file.is_passing() && file.recorded.is_none() && file.size() <= largest;
        let size: u64 = files.iter().filter(|file| is_new(file)).map(File::size).sum();
        let budget = self.history.coverage.budget().map(|(budget, _)| budget);
        let Some(budget) = budget.filter(|budget| size > budget / NEGLIGIBLE_PART) else { return Ok(()) };
        let store = &self.history.store;
        if size < budget {
            store.shrink(budget - size, store.last_step_before(Timestamp::now() - PROTECTED_FROM_IGNORED)?)?;
        }
        if store.size()? + size > budget + store.size_of_snapshots()? {
            let left_out = files.extract_if(.., |file| is_new(file));
            self.found.unsaved.extend(left_out.map(|file| (file.path, Unsaved::NoRoom)));
        }
        Ok(())
    }

    /// Whether the file is in the middle of being written, so that a later scan will tell more for less.
    fn can_wait(&self, file: &File) -> bool {
        let Some(stamp) = file.stamp().filter(|_| !file.is_untouched()) else { return false };
        let now = Timestamp::now();
        let mut writers = self.open.iter().filter(|open| open.call.plan.writes.contains_key(&file.path));
        if file.size() == 0 && self.is_whole && !stamp.predates(now - TIME_TO_WRITE) {
            return writers.any(|open| open.call.kind == CallKind::Files && open.state.may_have_run());
        }
        let since = file.recorded.as_ref().and_then(|recorded| recorded.served_since);
        let is_concerned = |open: &OpenCall| open.call.plan.names(&file.path);
        since.is_some_and(|since| (SignedDuration::ZERO..SERVER_PAUSE).contains(&now.duration_since(since)))
            && file.listed.as_ref().is_some_and(|listed| !listed.is_at_stake)
            && !self.open.iter().any(is_concerned)
    }

    fn look_at(&mut self, mut file: File) -> Result<()> {
        let History { repo, store, worktree, coverage, .. } = self.history;
        let is_side_file =
            || database::owner_of(&file.path).is_some_and(|it| database::is_database(&repo.on_disk(&it)));
        if file.listed.is_none() && (coverage.skips(&file.path, false) || file.head.is_none() && is_side_file()) {
            return store.set_file(*worktree, &file.path, None);
        } else if self.moved.earlier.is_none() && self.can_wait(&file) {
            return Ok(());
        }
        // Git says nothing of a missing file that it was told not to look at.
        let was_edited = |recorded: &Recorded| recorded.version.is_some() && recorded.is_uncommitted();
        let has_vanished = file.on_disk.is_none() && file.recorded.as_ref().is_some_and(was_edited);
        let is_clean = file.listed.is_none() && file.head.is_some() && !has_vanished;
        let was_watched =
            file.recorded.as_ref().and_then(|it| it.version.as_ref()?.unsaved()) == Some(Unsaved::Ignored);
        let (version, is_settled) = if is_clean {
            (file.head.clone(), true)
        } else if was_watched && file.listed.is_none() {
            (file.stamp().map(|stamp| self.reader.unsaved(stamp, Unsaved::Ignored)).transpose()?, false)
        } else {
            self.reader.read(&mut file)?
        };
        let unsaved = version.as_ref().and_then(Version::unsaved).filter(|why| *why != Unsaved::Ignored);
        self.found.unsaved.extend(unsaved.map(|why| (file.path.clone(), why)));
        let is_followed = file.listed.is_some() && version.as_ref().is_none_or(|it| it.place != Place::Git);
        let is_served = file.size() >= LARGE_DATABASE
            && is_database(&file.path)
            && file.recorded.as_ref().is_some_and(|it| it.served_since.is_some() || !self.open.iter().any(is_running));
        let last_read = file.recorded.as_ref().and_then(|recorded| recorded.served_since);
        let served_since = if file.is_untouched() { last_read } else { is_served.then(Timestamp::now) };
        let mut now = Recorded {
            version,
            stamp: file.stamp(),
            is_settled,
            head: file.head.clone(),
            is_passing: file.is_passing(),
            is_small: file.listed.as_ref().is_some_and(|listed| listed.kept == Some(Kept::Small)),
            served_since,
            ..Recorded::default()
        };
        let File { path, recorded, head, on_disk, .. } = file;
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
        let is_in_place =
            recorded.as_ref().and_then(|it| it.stamp).zip(now.stamp).is_some_and(|(was, is)| was.is_same_file(is));
        let was_left = recorded.map_or(before.arrival == Arrival::Unchanged, |recorded| recorded.head != head);
        self.found.left_by_head.extend((was_left && self.moved.earlier.is_some()).then(|| path.clone()));
        let is_older_file = !is_in_place
            && on_disk
                .zip(self.last)
                .is_some_and(|(on_disk, last)| stamp::was_born_before(&on_disk.found, last.started));
        let head = before_commit.filter(|_| is_clean || !now.is_uncommitted()).unwrap_or(head);
        self.found.differences.push(Difference { path, before, now, is_followed, head, is_older_file });
        Ok(())
    }
}

fn is_running(open: &OpenCall) -> bool {
    open.call.kind != CallKind::Background && open.state.may_have_run()
}
