//! What the last scan found in each file that was not as in HEAD, and whose that work is.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params;

use super::steps::below;
use super::{Json, Store};
use crate::history::records::{LastScan, Recorded, Version, View, WorktreeId};
use crate::model::{ObjectId, RepoPath};

impl Store {
    pub fn last_scan(&self, worktree: WorktreeId) -> Result<Option<LastScan>> {
        let row = self.row("SELECT record FROM scans WHERE worktree = ?", [worktree])?;
        Ok(row.map(|(Json(last),)| last))
    }

    pub fn last_view(&self, worktree: WorktreeId) -> Result<View> {
        let row = self.row("SELECT record FROM views WHERE worktree = ?", [worktree])?;
        Ok(row.map(|(Json(view),)| view).unwrap_or_default())
    }

    pub fn save_scan(&self, worktree: WorktreeId, (scan, view): &(LastScan, View), earlier: &View) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO scans VALUES (?, ?)", params![worktree, Json(scan)])?;
        self.save_view(worktree, view, earlier)
    }

    pub(super) fn save_view(&self, worktree: WorktreeId, view: &View, earlier: &View) -> Result<()> {
        if view.staged != earlier.staged {
            self.pin(view.staged.values().map(|entry| &entry.id), 1)?;
            self.pin(earlier.staged.values().map(|entry| &entry.id), -1)?;
        }
        if view != earlier {
            self.execute("INSERT OR REPLACE INTO views VALUES (?, ?)", params![worktree, Json(view)])?;
        }
        Ok(())
    }

    /// For when guard itself has moved HEAD.
    pub fn set_scanned_head(&self, worktree: WorktreeId, head: Option<&ObjectId>) -> Result<()> {
        let sql = "UPDATE scans SET record = json_set(record, '$.head', ?) WHERE worktree = ?";
        self.execute(sql, params![head, worktree]).map(drop)
    }

    /// Drops what the scans of a removed worktree found.
    pub fn drop_scans(&self, worktree: WorktreeId) -> Result<()> {
        self.save_view(worktree, &View::default(), &self.last_view(worktree)?)?;
        for table in ["scans", "files", "views"] {
            self.execute(&format!("DELETE FROM {table} WHERE worktree = ?"), [worktree])?;
        }
        Ok(())
    }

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
            "DELETE FROM files WHERE worktree = ? AND (path = ? OR path >= ? AND path < ?) AND record ->> 'is_passing'
            AND record ->> 'is_small' IS NULL";
        let [first, last] = below(place);
        self.execute_however_late(sql, params![worktree, place, first, last])
    }
}
