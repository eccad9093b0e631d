//! What the last scan found in each file that was not as in HEAD, and whose that work is.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::authors::Authors;
use super::stamp::Stamp;
use super::store::{Json, Store, Time};
use super::version::{Version, are_same};
use super::worktrees::WorktreeId;
use crate::model::{ObjectId, RepoPath};

/// Stands for the content of a file that was deleted.
const DELETED: &str = "deleted";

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
}

impl Recorded {
    pub fn is_uncommitted(&self) -> bool {
        !are_same(self.version.as_ref(), self.head.as_ref())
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
        let Some(size) = version.stored_size().filter(|size| *size <= limit) else { return Ok(None) };
        let mut text = Vec::new();
        self.write_content(&version.id, size, &mut text)?;
        Ok(Some(text))
    }

    /// `None` for a file that needs no record, because it is as in HEAD or out of view.
    pub fn set_file(&self, worktree: WorktreeId, path: &RepoPath, recorded: Option<&Recorded>) -> Result<()> {
        let Some(recorded) = recorded else {
            return self
                .execute("DELETE FROM files WHERE worktree = ? AND path = ?", params![worktree, path])
                .map(drop);
        };
        let stored = recorded.version.as_ref().and_then(|version| Some((&version.id, version.stored_size()?)));
        let (content, size) = (stored.map(|(id, _)| id), stored.map_or(0, |(_, size)| size.cast_signed()));
        let sql = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![worktree, path, content, size, Json(recorded)])?;
        if recorded.is_uncommitted() && !recorded.is_passing {
            let (content, now) = (key(recorded.version.as_ref().map(|version| &version.id)), Time(Timestamp::now()));
            let sql = "INSERT OR REPLACE INTO owners VALUES (?, ?, ?, ?, ?)";
            self.execute(sql, params![worktree, content, path, now, Json(&recorded.authors)])?;
        }
        Ok(())
    }

    /// Whose uncommitted work a content was when this path last held it. `None` stands for the path's deletion.
    pub fn owner(&self, worktree: WorktreeId, content: Option<&ObjectId>, path: &RepoPath) -> Result<Option<Authors>> {
        let sql = "SELECT record FROM owners WHERE worktree = ? AND content = ? AND path = ?";
        Ok(self.row(sql, params![worktree, key(content), path])?.map(|(Json(authors),)| authors))
    }

    /// The same, for some of the paths that have held it.
    pub fn owners(&self, worktree: WorktreeId, content: &ObjectId) -> Result<Vec<(RepoPath, Authors)>> {
        let sql = "SELECT path, record FROM owners WHERE worktree = ? AND content = ? LIMIT 16";
        let rows = self.rows(sql, params![worktree, content])?;
        Ok(rows.into_iter().map(|(path, Json(authors))| (path, authors)).collect())
    }

    /// For content that has been committed, and is no longer anyone's uncommitted work.
    pub fn forget_owner(&self, worktree: WorktreeId, content: Option<&ObjectId>, path: &RepoPath) -> Result<()> {
        let sql = "DELETE FROM owners WHERE worktree = ? AND content = ? AND path = ?";
        self.execute(sql, params![worktree, key(content), path]).map(drop)
    }
}

fn key(content: Option<&ObjectId>) -> &str {
    content.map_or(DELETED, ObjectId::as_str)
}
