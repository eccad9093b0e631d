//! What the last scan found in each file that was not as in HEAD, and whose that work is.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::authors::Authors;
use super::stamp::Stamp;
use super::steps::below;
use super::store::{Json, Store};
use super::version::{Version, are_same};
use super::worktrees::WorktreeId;
use crate::model::RepoPath;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    /// `None` for a file that is gone.
    pub version: Option<Version>,
    pub stamp: Option<Stamp>,
    /// Whether the stamp was old enough to stand for this version alone.
    pub is_settled: bool,
    /// What HEAD held.
    pub head: Option<Version>,
    pub authors: Authors,
    /// An ignored file, recorded only because a call was about to write or destroy it.
    pub is_passing: bool,
    /// For a database that a server keeps writing: when it was last read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_since: Option<Timestamp>,
}

impl Recorded {
    pub fn is_uncommitted(&self) -> bool {
        !are_same(self.version.as_ref(), self.head.as_ref())
    }

    /// What could not be brought back is nobody's to discard.
    pub fn owner(&self) -> Authors {
        let mut authors = self.authors.clone();
        authors.nobody |= self.version.as_ref().is_some_and(|version| version.unsaved().is_some());
        authors
    }
}

impl Store {
    pub fn files(&self, worktree: WorktreeId) -> Result<BTreeMap<RepoPath, Recorded>> {
        let rows = self.rows("SELECT path, record FROM files WHERE worktree = ?", [worktree])?;
        Ok(rows.into_iter().map(|(path, Json(recorded))| (path, recorded)).collect())
    }

    pub fn file(&self, worktree: WorktreeId, path: &RepoPath) -> Result<Option<Recorded>> {
        let row = self.row("SELECT record FROM files WHERE worktree = ? AND path = ?", params![worktree, path])?;
        Ok(row.map(|(Json(recorded),)| recorded))
    }

    /// The bytes of a version that the store holds, if they are no more than `limit`.
    pub fn text(&self, version: &Version, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some((id, size)) = version.stored().filter(|(_, size)| *size <= limit) else { return Ok(None) };
        let mut text = Vec::new();
        self.write_content(id, size, &mut text)?;
        Ok(Some(text))
    }

    /// `None` for a file that needs no record, because it is as in HEAD or out of view.
    pub fn set_file(&self, worktree: WorktreeId, path: &RepoPath, recorded: Option<&Recorded>) -> Result<()> {
        let Some(recorded) = recorded else {
            return self
                .execute("DELETE FROM files WHERE worktree = ? AND path = ?", params![worktree, path])
                .map(drop);
        };
        let stored = recorded.version.as_ref().and_then(Version::stored);
        let (content, size) = (stored.map(|(id, _)| id), stored.map_or(0, |(_, size)| size.cast_signed()));
        let sql = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![worktree, path, content, size, Json(recorded)]).map(drop)
    }

    /// Drops the records of the ignored files at or below a path that were saved only for a call.
    pub fn drop_passing_files(&self, worktree: WorktreeId, place: &RepoPath) -> Result<()> {
        let sql =
            "DELETE FROM files WHERE worktree = ? AND (path = ? OR path >= ? AND path < ?) AND record ->> 'is_passing'";
        let [first, last] = below(place);
        self.execute_however_late(sql, params![worktree, place, first, last])
    }
}
