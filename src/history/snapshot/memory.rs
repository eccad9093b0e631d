//! What a worktree's last snapshot read, so that the next reads only what has changed.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::{Conversions, Repo};
use crate::history::stamp::Stamp;
use crate::model::{Entry, ObjectId, RepoPath};
use crate::platform::store::{StateFile, Stored};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub snapshot: Option<ObjectId>,
    /// When it began to look.
    #[serde(default)]
    pub started: Option<Timestamp>,
    #[serde(default)]
    pub left_out: Vec<RepoPath>,
    pub files: BTreeMap<RepoPath, Read>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Read {
    /// `None` for a file that was too new to trust.
    pub stamp: Option<Stamp>,
    pub exact: Entry,
    /// As `git add` stores it.
    pub added: Entry,
}

impl Stored for Memory {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn file(repo: &Repo) -> StateFile<Memory> {
    StateFile::at(repo.worktree_state_dir().join("last-snapshot.json"))
}

impl Memory {
    pub fn load(repo: &Repo) -> Result<Self> {
        file(repo).load_or_reset()
    }

    pub fn save(self, repo: &Repo) -> Result<()> {
        file(repo).update_or_reset(|memory| {
            *memory = self;
            Ok(())
        })
    }

    /// What was read of a file that is unchanged, if git has not pruned it since.
    pub fn recall(&self, repo: &Repo, path: &RepoPath, stamp: Stamp) -> Option<&Read> {
        let is_stored = |entry: &Entry| repo.blob_size(&entry.id).is_ok();
        let read = self.files.get(path).filter(|read| read.stamp == Some(stamp))?;
        (is_stored(&read.exact) && (read.added == read.exact || is_stored(&read.added))).then_some(read)
    }

    pub fn conversions(&self) -> Option<Conversions<'_>> {
        let paths = self.files.keys().chain(&self.left_out).map(RepoPath::as_bytes).collect();
        let blobs = self.files.values().filter_map(|read| hex::decode(read.added.id.as_str()).ok()).collect();
        Some(Conversions { time: self.started?, paths, blobs })
    }

    /// The last snapshot, if it holds a file that has gone since.
    pub fn holding_a_deleted_file(&self, repo: &Repo) -> Option<&ObjectId> {
        self.snapshot.as_ref().filter(|_| self.files.keys().any(|path| !repo.exists_on_disk(path)))
    }
}
