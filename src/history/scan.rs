//! Finds how the disk differs from what was last recorded, and saves what is new.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::authors::Authors;
use super::coverage::Kept;
use super::files::Recorded;
use super::listing::{LastScan, Listing, View};
use super::opening::History;
use super::placing;
use super::stamp::Stamp;
use super::store::Saver;
use super::version::{Place, Unsaved, Version, are_same};
use crate::model::{Mode, ObjectId, RepoPath};

/// An ignored directory may push out only steps that are older than this.
const PROTECTED_FROM_DIRECTORIES: SignedDuration = SignedDuration::from_hours(24);

/// For one file's rows.
const TIME_TO_RECORD: Duration = Duration::from_micros(100);

pub struct Difference {
    pub path: RepoPath,
    pub before: Option<Version>,
    /// Whose uncommitted work the file held before.
    pub earlier: Authors,
    /// Its authors are yet to be worked out.
    pub now: Recorded,
    /// Whether the file still needs a record.
    pub is_followed: bool,
    /// What HEAD held, before any commit of this very change.
    pub head: Option<Version>,
    /// False for a file that was there before guard first saw it.
    pub was_written: bool,
}

#[derive(Default)]
pub struct Found {
    pub differences: Vec<Difference>,
    pub unsaved: BTreeMap<RepoPath, Unsaved>,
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
    moved: Moved,
    saver: Saver<'a>,
    largest: u64,
    /// How many more bytes files may hold. Working that out is left until something is to be saved.
    room: Option<u64>,
    is_whole: bool,
    found: Found,
}

/// One path, as it is and as it was recorded.
struct Sighting {
    path: RepoPath,
    recorded: Option<Recorded>,
    head: Option<Version>,
    /// False for a path that is as in HEAD, or has gone out of view.
    is_listed: bool,
    kept: Option<Kept>,
    on_disk: Option<Metadata>,
}

impl Sighting {
    fn stamp(&self) -> Option<Stamp> {
        self.on_disk.as_ref().map(Stamp::from)
    }

    fn is_untouched(&self) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| recorded.stamp == self.stamp())
    }
}

impl History<'_> {
    /// Writes the records of the files that have not changed. Those of the differences are left to the caller.
    pub(super) fn scan(&self, listing: &mut Listing, last: Option<&LastScan>, view: &View) -> Result<Found> {
        let (is_whole, mut recorded) = (listing.whole.is_some(), std::mem::take(&mut listing.recorded));
        let moved = match last {
            Some(last) if last.head != listing.head => self.moved(last.head.as_ref(), listing)?,
            _ => Moved::default(),
        };
        let unlisted = recorded.keys().chain(moved.before_commit.keys());
        let unlisted: BTreeSet<_> = unlisted.filter(|path| !listing.paths.contains_key(*path)).cloned().collect();
        let mut committed = self.versions_at(listing.head.as_ref(), &unlisted)?;

        let listed = listing.paths.iter().map(|(path, it)| (path.clone(), it.head.clone(), true, it.kept));
        let unlisted = unlisted.into_iter().map(|path| (path.clone(), committed.remove(&path), false, None));
        let mut directories = HashMap::new();
        let sightings = listed.chain(unlisted).map(|(path, head, is_listed, kept)| {
            let is_reachable =
                *directories.entry(path.parent()).or_insert_with(|| self.repo.obstacle_above(&path).is_none());
            let untouched = listing.untouched.get(&path).filter(|_| is_listed).cloned();
            let on_disk = untouched.or_else(|| self.repo.on_disk(&path).symlink_metadata().ok());
            let on_disk = on_disk.filter(|found| is_reachable && (found.is_file() || found.is_symlink()));
            Sighting { recorded: recorded.remove(&path), path, head, is_listed, kept, on_disk }
        });
        let mut sightings: Vec<_> = sightings.collect();
        // Where time or room runs out, it should be for the fewest files, and the least precious.
        sightings.sort_by_key(|it| (it.kept == Some(Kept::InDirectory), it.on_disk.as_ref().map(Metadata::len)));

        let like = listing.head.clone().map_or_else(|| self.repo.empty_tree(), Ok)?;
        let to_record = TIME_TO_RECORD * u32::try_from(sightings.iter().filter(|it| !it.is_untouched()).count())?;
        let mut scan = Scan {
            history: self,
            last,
            view,
            moved,
            saver: self.store.saver(like, self.deadline.checked_sub(to_record).unwrap_or(self.deadline))?,
            largest: self.coverage.budget().map_or(u64::MAX, |(size, _)| size / 2),
            room: None,
            is_whole,
            found: Found::default(),
        };
        scan.found.unsaved.extend(listing.unfinished.iter().cloned());
        scan.leave_out_what_has_no_room(&mut sightings)?;
        let total = sightings.len();
        for (done, sighting) in sightings.into_iter().enumerate() {
            (self.progress)(done, total);
            scan.compare(sighting)?;
        }
        Ok(scan.found)
    }

    pub(super) fn versions_at<'p>(
        &self,
        commit: Option<&ObjectId>,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Result<HashMap<RepoPath, Version>> {
        let mut paths = paths.into_iter().peekable();
        let Some(commit) = commit.filter(|_| paths.peek().is_some()) else { return Ok(HashMap::new()) };
        let entries = self.repo.entries_at(commit, paths)?.into_iter();
        Ok(entries.filter_map(|(path, entry)| Some((path.clone(), Version::committed(&entry)?))).collect())
    }

    fn moved(&self, from: Option<&ObjectId>, listing: &Listing) -> Result<Moved> {
        // The commit may have been pruned since, and then what differs from the new one is nobody's.
        let Ok(earlier) = self.versions_at(from, listing.paths.keys()) else {
            return Ok(Moved { earlier: Some(HashMap::new()), was_reset: true, ..Moved::default() });
        };
        let mut moved = Moved { earlier: Some(earlier), ..Moved::default() };
        let reflog = listing.head.as_ref().map(|_| self.repo.head_moves_since(from)).transpose()?.unwrap_or_default();
        moved.was_reset = reflog.is_empty() || reflog.iter().any(crate::git::HeadMove::is_reset);
        let mut after_commit = BTreeMap::new();
        for commit in reflog.iter().filter(|step| step.is_commit()) {
            for change in self.repo.changes_without_renames(&commit.from, &commit.to)? {
                after_commit.entry(change.path.clone()).or_insert(change.new.as_ref().and_then(Version::committed));
                moved.before_commit.insert(change.path, change.old.as_ref().and_then(Version::committed));
            }
        }
        // A commit that HEAD has left again is no change to the files here.
        let in_head = self.versions_at(listing.head.as_ref(), after_commit.keys())?;
        moved.before_commit.retain(|path, _| after_commit[path].as_ref() == in_head.get(path));
        Ok(moved)
    }
}

impl Scan<'_> {
    /// An ignored directory is saved whole or not at all, and never at the cost of recent steps.
    fn leave_out_what_has_no_room(&mut self, sightings: &mut Vec<Sighting>) -> Result<()> {
        let is_new = |it: &Sighting| it.kept == Some(Kept::InDirectory) && it.recorded.is_none();
        let size: u64 =
            sightings.iter().filter(|it| is_new(it)).filter_map(|it| it.on_disk.as_ref()).map(Metadata::len).sum();
        let Some((budget, _)) = self.history.coverage.budget().filter(|_| size > 0) else { return Ok(()) };
        let store = &self.history.store;
        if size < budget {
            store.shrink(budget - size, Timestamp::now() - PROTECTED_FROM_DIRECTORIES)?;
        }
        if store.size()? + size > budget {
            let left_out = sightings.extract_if(.., |it| is_new(it));
            self.found.unsaved.extend(left_out.map(|it| (it.path, Unsaved::NoRoom)));
        }
        Ok(())
    }

    fn compare(&mut self, mut seen: Sighting) -> Result<()> {
        let History { store, worktree, coverage, .. } = self.history;
        let is_clean = !seen.is_listed && seen.head.is_some();
        if !seen.is_listed && coverage.skips(&seen.path, false) {
            return store.set_file(*worktree, &seen.path, None);
        }
        let (version, is_settled) = if is_clean { (seen.head.clone(), true) } else { self.read(&seen)? };
        self.found.unsaved.extend(version.as_ref().and_then(Version::unsaved).map(|why| (seen.path.clone(), why)));
        let was_passing = !seen.is_listed && seen.recorded.as_ref().is_some_and(|recorded| recorded.is_passing);
        let is_passing = was_passing || matches!(seen.kept, Some(Kept::Named | Kept::InDirectory));
        let is_followed = seen.is_listed && version.as_ref().is_none_or(|it| it.place != Place::Git);
        let mut now = Recorded {
            version,
            stamp: seen.stamp(),
            is_settled,
            head: seen.head.clone(),
            is_passing,
            ..Recorded::default()
        };

        let is_untouched = seen.is_untouched();
        let (before, earlier, was_written) = match seen.recorded.take() {
            Some(recorded) => {
                let is_committed = recorded.is_uncommitted() && recorded.head != now.head;
                let was_unsaved = recorded.version.as_ref().is_some_and(|version| version.unsaved().is_some());
                // Git may have converted what it committed, and guard may only now have read what was there.
                let is_same = are_same(recorded.version.as_ref(), now.version.as_ref())
                    || is_untouched && (is_clean && (recorded.is_settled || is_committed) || was_unsaved);
                let is_spent = are_same(recorded.version.as_ref(), now.head.as_ref()) || is_same && is_clean;
                if is_spent && is_committed {
                    store.forget_owner(*worktree, recorded.version.as_ref().map(|version| &version.id), &seen.path)?;
                }
                let authors = if is_spent { Authors::default() } else { recorded.authors.clone() };
                if is_same {
                    if was_unsaved && now.version != recorded.version {
                        store.fill_in_latest_change(&seen.path, recorded.version.as_ref(), now.version.as_ref())?;
                    }
                    now.authors =
                        if now.is_uncommitted() && !recorded.is_uncommitted() { Authors::nobody() } else { authors };
                    let is_current = is_followed && now == recorded;
                    return if is_current {
                        Ok(())
                    } else {
                        store.set_file(*worktree, &seen.path, is_followed.then_some(&now))
                    };
                }
                (recorded.version, authors, true)
            }
            None => self.unrecorded(&seen, &now),
        };
        if are_same(before.as_ref(), now.version.as_ref()) || is_passing && !was_written {
            now.authors = if now.is_uncommitted() { Authors::nobody() } else { Authors::default() };
            return if is_followed { store.set_file(*worktree, &seen.path, Some(&now)) } else { Ok(()) };
        }
        let head = self.moved.before_commit.get(&seen.path).filter(|_| is_clean || !now.is_uncommitted());
        let head = head.cloned().unwrap_or(seen.head);
        self.found.differences.push(Difference {
            path: seen.path,
            before,
            earlier,
            now,
            is_followed,
            head,
            was_written,
        });
        Ok(())
    }

    /// For a path with no record: what it held at the last scan, whose that was, and whether anyone wrote it since.
    fn unrecorded(&self, seen: &Sighting, now: &Recorded) -> (Option<Version>, Authors, bool) {
        let Some(last) = self.last else { return (seen.head.clone(), Authors::default(), false) };
        if let Some(before) = self.moved.before_commit.get(&seen.path) {
            let was_seen = before.is_some() || !self.view.hides(&seen.path);
            return (before.clone(), Authors::default(), was_seen);
        }
        let earlier = self.moved.earlier.as_ref().map_or(seen.head.as_ref(), |earlier| earlier.get(&seen.path));
        if earlier == seen.head.as_ref() {
            return (seen.head.clone(), Authors::default(), earlier.is_some() || !self.view.hides(&seen.path));
        }
        let is_old = earlier.is_some() && now.stamp.is_some_and(|stamp| stamp.predates(last.started));
        if is_old || are_same(earlier, now.version.as_ref()) {
            (now.version.clone(), Authors::default(), false)
        } else if self.moved.was_reset {
            (earlier.cloned(), Authors::nobody(), true)
        } else {
            (seen.head.clone(), Authors::default(), true)
        }
    }

    /// What is on disk, and whether its stamp can stand for it from now on. An unchanged file is not read.
    fn read(&mut self, seen: &Sighting) -> Result<(Option<Version>, bool)> {
        let Some(found) = &seen.on_disk else { return Ok((None, true)) };
        if let Some(recorded) = seen.recorded.as_ref().filter(|recorded| recorded.is_settled && seen.is_untouched()) {
            return Ok((recorded.version.clone(), true));
        }
        let (stamp, started, repo) = (Stamp::from(found), Timestamp::now(), self.history.repo);
        let mode = Mode::from_bits(found.mode()).context("a file has no type")?;
        // Git was not asked about this file, which may well be as in HEAD.
        let committed = seen.head.as_ref().filter(|_| !self.is_whole && seen.recorded.is_none());
        if committed.is_some() && self.last.is_some_and(|last| stamp.predates(last.started)) {
            return Ok((committed.cloned(), true));
        }
        let replaced = seen.recorded.as_ref().and_then(|recorded| recorded.version.as_ref()?.stored_size());
        let saved = match self.obstacle(found.len(), replaced.unwrap_or(0))? {
            Some(why) => Err(why),
            None => match placing::open(&repo.on_disk(&seen.path), found) {
                Ok(source) => self.saver.save(source, found.len(), committed.map(|version| &version.id))?,
                Err(_) => Err(Unsaved::Unreadable),
            },
        };
        Ok(match saved {
            Ok(id) if committed.is_some_and(|version| version.id == id) => (committed.cloned(), true),
            Ok(id) => {
                let place = Place::Store { size: found.len(), permissions: found.mode() & 0o777 };
                (Some(Version { id, mode, place }), stamp.predates(started))
            }
            Err(why) => {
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
