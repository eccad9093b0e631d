//! Reads one file into the store, as it was at one moment.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::listing::{Listed, Listing};
use crate::git::Conversion;
use crate::history::coverage::Kept;
use crate::history::database;
use crate::history::on_disk::OnDisk;
use crate::history::opening::History;
use crate::history::placing::Directories;
use crate::history::records::{Place, Recorded, Unsaved, Version};
use crate::history::stamp::Stamp;
use crate::history::store::Saver;
use crate::model::{Mode, ObjectId, RepoPath};
use crate::platform::files;

/// For one file's rows.
const TIME_TO_RECORD: Duration = Duration::from_micros(100);
/// How often a file is read that keeps changing meanwhile.
const TRIES: usize = 3;

/// One path, as it is and as it was recorded.
pub struct File {
    pub path: RepoPath,
    pub recorded: Option<Recorded>,
    /// `None` for a path that is as in HEAD, or has gone out of view.
    pub listed: Option<Listed>,
    pub head: Option<Version>,
    /// Only a file or a symlink.
    pub on_disk: Option<OnDisk>,
}

impl File {
    pub fn stamp(&self) -> Option<Stamp> {
        self.on_disk.as_ref().map(|on_disk| on_disk.stamp)
    }

    pub fn size(&self) -> u64 {
        let own = self.on_disk.as_ref().map(|on_disk| &on_disk.found);
        self.target().map(|(_, found)| found).or(own).map_or(0, Metadata::len)
    }

    /// The file that is read in place of an ignored symlink. Any other symlink is content that git would store.
    fn target(&self) -> Option<&(PathBuf, Metadata)> {
        let was_followed =
            || self.recorded.as_ref().and_then(|it| it.version.as_ref()).is_some_and(|it| it.mode.is_file());
        let is_ignored = self.listed.as_ref().map_or_else(was_followed, |listed| listed.kept.is_some());
        self.on_disk.as_ref()?.target.as_deref().filter(|_| is_ignored)
    }

    pub fn is_untouched(&self) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| recorded.stamp == self.stamp())
    }

    /// Whether git ignores it, and it counts as nobody's work.
    pub fn is_passing(&self) -> bool {
        match &self.listed {
            Some(listed) => matches!(listed.kept, Some(Kept::Small | Kept::ForCall)),
            None => self.recorded.as_ref().is_some_and(|recorded| recorded.is_passing),
        }
    }
}

pub fn is_content(on_disk: &OnDisk) -> bool {
    on_disk.found.is_file() || on_disk.found.is_symlink()
}

pub struct Reader<'a> {
    history: &'a History<'a>,
    pub saver: Saver<'a>,
    directories: Directories<'a>,
    pub largest: u64,
    /// How many more bytes files may hold. Working that out is left until something is to be saved.
    room: Option<u64>,
    /// When git began to list the files that differ from HEAD. `None` where it was not asked.
    listed_at: Option<Timestamp>,
}

impl<'a> Reader<'a> {
    /// For these files of the listing.
    pub fn new(history: &'a History<'a>, listing: &Listing, files: &[File]) -> Result<Self> {
        let listed_at = listing.whole.as_ref().map(|(scan, _)| scan.started);
        let touched: Vec<_> = files.iter().filter(|file| !file.is_untouched()).collect();
        let is_unasked = |file: &File| file.listed.as_ref().is_some_and(|it| listed_at.is_none() || it.is_clean);
        let unasked = touched.iter().filter(|file| file.head.is_some() && file.on_disk.is_some() && is_unasked(file));
        history.learn_conversions(unasked.map(|file| &file.path))?;

        let like = listing.head.clone().map_or_else(|| history.repo.empty_tree(), Ok)?;
        let to_record = TIME_TO_RECORD * u32::try_from(touched.len())?;
        Ok(Self {
            history,
            saver: history.store.saver(like, history.deadline.checked_sub(to_record).unwrap_or(history.deadline))?,
            directories: Directories::of(history.repo),
            largest: history.coverage.budget().map_or(u64::MAX, |(size, _)| size / 2),
            room: None,
            listed_at,
        })
    }

    /// What is on disk, and whether its stamp can stand for it from now on. An unchanged file is not read.
    pub fn read(&mut self, file: &mut File) -> Result<(Option<Version>, bool)> {
        let unchanged = file.recorded.as_ref().filter(|recorded| recorded.is_settled && file.is_untouched());
        // The cached bytes belong to one blob, so drop them when HEAD's changes.
        if let Some(recorded) = unchanged.filter(|recorded| recorded.head == file.head || recorded.is_uncommitted()) {
            let directories = self.directories.private_above(&file.path);
            return Ok((recorded.version.clone().map(|version| version.below(directories)), true));
        }
        for _ in 0..TRIES {
            let Some(on_disk) = &file.on_disk else { break };
            let (started, room) = (Timestamp::now(), self.room);
            let (version, is_copy) = self.read_once(file, on_disk)?;
            // The size was taken before the bytes, so after a write in between these are no version that ever was.
            let after = OnDisk::at(self.history.repo, &file.path).filter(is_content);
            if is_copy || after.as_ref().is_some_and(|after| after.stamp == on_disk.stamp) {
                let is_settled = version.unsaved().is_none() && on_disk.stamp.predates(started);
                return Ok((Some(version), is_settled));
            }
            (file.on_disk, self.room) = (after, room);
        }
        let version = file.stamp().map(|stamp| self.unsaved(stamp, Unsaved::BeingWritten)).transpose()?;
        Ok((version, file.on_disk.is_none()))
    }

    pub fn unsaved(&self, stamp: Stamp, why: Unsaved) -> Result<Version> {
        Ok(Version::nowhere(self.saver.id_of(&serde_json::to_vec(&stamp)?), why))
    }

    /// Also says whether it is a copy by SQLite, which is whole however the file changed meanwhile.
    fn read_once(&mut self, file: &File, on_disk: &OnDisk) -> Result<(Version, bool)> {
        let (repo, path) = (self.history.repo, &file.path);
        let own = repo.on_disk(path);
        let (source, found) = file.target().map_or((&own, &on_disk.found), |(source, found)| (source, found));
        let mode = Mode::from_bits(found.mode()).context("a file has no type")?;
        // Git has not said that this file differs from HEAD's.
        let is_unasked = self.listed_at.is_none() || file.listed.as_ref().is_some_and(|listed| listed.is_clean);
        let is_other_mode = |head: &Version| head.mode != mode && head.mode.is_file() && mode.is_file();
        let has_new_mode = self.listed_at.is_none()
            && file.head.as_ref().is_some_and(is_other_mode)
            && repo.config_flag("core.filemode")?;
        let committed = file.head.as_ref().filter(|_| is_unasked && !has_new_mode);
        let is_converted = committed.is_some() && mode.is_file() && self.history.conversion(path)? != Conversion::None;
        let needless = committed.filter(|_| !is_converted && file.recorded.is_none()).map(|version| &version.id);
        let replaced = file.recorded.as_ref().and_then(|recorded| recorded.version.as_ref()?.stored());
        let is_copy = database::is_in_use(source, found);
        let saved = match self.obstacle(found.len(), replaced.map_or(0, |(_, size)| size))? {
            Some(why) => Err(why),
            None if is_copy => self.copy_database(source)?,
            None => match files::open(source, found) {
                Ok(source) => self.saver.save(source, found.len(), needless)?.map(|id| (id, found.len())),
                Err(_) => Err(Unsaved::Unreadable),
            },
        };
        let is_as_in_head = |head: &Version| match &saved {
            _ if self.listed_at.is_some_and(|time| on_disk.stamp.predates(time)) => Ok(true),
            Ok((id, _)) if *id == head.id => Ok(needless.is_some() || is_converted),
            Ok(_) if !is_converted => Ok(false),
            Err(Unsaved::Unreadable) => Ok(false),
            _ => anyhow::Ok(repo.hash_on_disk([path])?.get(path) == Some(&head.id)),
        };
        let committed = committed.map(|head| is_as_in_head(head).map(|is| is.then_some(head))).transpose()?.flatten();
        let link = file.target().and_then(|_| fs::read_link(&own).ok());
        let link = link.map(|link| RepoPath::new(link.into_os_string().into_encoded_bytes()));
        let (permissions, directories) = (found.mode() & 0o777, self.directories.private_above(path));
        let in_store = |size, bytes| Place::Store { size, permissions, directories, bytes, link };
        let version = match (saved, committed) {
            (Ok((bytes, size)), Some(head)) if is_converted => {
                Version { place: in_store(size, Some(bytes)), ..head.clone() }
            }
            (_, Some(head)) => head.clone(),
            (Ok((id, size)), None) => Version { id, mode, place: in_store(size, None) },
            (Err(why), None) => Version { mode, ..self.unsaved(on_disk.stamp, why)? },
        };
        Ok((version, is_copy))
    }

    fn copy_database(&mut self, file: &Path) -> Result<Result<(ObjectId, u64), Unsaved>> {
        let save = |bytes: &[u8]| Ok(self.saver.save_bytes(bytes)?.map(|id| (id, bytes.len() as u64)));
        database::with_bytes(file, save).unwrap_or(Ok(Err(Unsaved::BeingWritten)))
    }

    /// Copies one of git's blobs, which git may prune. Says why it could not.
    pub fn save_blob(&mut self, id: &ObjectId) -> Result<Option<Unsaved>> {
        if self.history.store.holds(id)? {
            return Ok(None);
        }
        let Ok(size) = self.history.repo.blob_size(id) else { return Ok(Some(Unsaved::Unreadable)) };
        match self.obstacle(size as u64, 0)? {
            None => Ok(self.saver.save_bytes(&self.history.repo.blob(id)?)?.err()),
            why => Ok(why),
        }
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
