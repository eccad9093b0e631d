//! Telling that a file is as it was, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Enough of a file's metadata to notice that someone wrote to it. No program can set the time of its last change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::from)
    }

    /// For a file whose inode changes when it is only read, as SQLite's log does for root.
    pub fn by_last_write(found: &Metadata) -> Self {
        Self { changed: (found.mtime(), found.mtime_nsec()), ..Self::from(found) }
    }

    /// Stands for this file and another together.
    pub fn and(self, other: Self) -> Self {
        Self { size: self.size + other.size, changed: self.changed.max(other.changed), ..self }
    }

    pub fn is_same_file(self, other: Self) -> bool {
        self.inode == other.inode
    }

    /// Whether the inode surely last changed before `time`. File systems keep a coarse clock, some in whole seconds,
    /// so a stamp that is no older than the reading of its file could also stand for a later write.
    pub fn predates(self, time: Timestamp) -> bool {
        let (seconds, nanoseconds) = self.changed;
        is_surely_before(SignedDuration::from_secs(seconds) + SignedDuration::from_nanos(nanoseconds), time)
    }
}

/// Whether the file was created before `time`, wherever that was. False where the file system does not say.
pub fn was_born_before(file: &Metadata, time: Timestamp) -> bool {
    let born = file.created().ok().and_then(|born| Timestamp::try_from(born).ok());
    born.is_some_and(|born| born > Timestamp::UNIX_EPOCH && is_surely_before(born.as_duration(), time))
}

/// Whether its content was last written before `time`, wherever that was.
pub fn was_written_before(file: &Metadata, time: Timestamp) -> bool {
    is_surely_before(SignedDuration::from_secs(file.mtime()) + SignedDuration::from_nanos(file.mtime_nsec()), time)
}

fn is_surely_before(file_time: SignedDuration, time: Timestamp) -> bool {
    let tick = SignedDuration::from_millis(if file_time.subsec_nanos() == 0 { 2000 } else { 12 });
    file_time + tick < time.as_duration()
}

impl From<&Metadata> for Stamp {
    fn from(found: &Metadata) -> Self {
        Self { inode: found.ino(), size: found.len(), changed: (found.ctime(), found.ctime_nsec()) }
    }
}
