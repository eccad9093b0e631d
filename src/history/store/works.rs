//! Whose the work in each version of a file is, and the lines that have left files.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Json, Packed, Store};
use crate::history::records::{Authors, Run, Version, Versions, WorktreeId};
use crate::model::{AgentName, ObjectId, RepoPath};

/// Stands for the content of a file that is not there.
const NO_FILE: &str = "deleted";

fn key(version: Option<&Version>) -> &str {
    version.map_or(NO_FILE, |version| version.id.as_str())
}

impl Store {
    /// Whose this very version was, when it last differed from this version in HEAD.
    pub fn remembered(&self, worktree: WorktreeId, Versions { path, now, head }: Versions) -> Result<Option<Authors>> {
        let sql = "SELECT authors FROM works WHERE worktree = ? AND content = ? AND path = ? AND head IN (?, '')
            ORDER BY head DESC";
        Ok(self.row(sql, params![worktree, key(now), path, key(head)])?.map(|(Json(authors),)| authors))
    }

    /// Whose work a content was when this path last held it, whatever HEAD held. `None` stands for its deletion.
    pub fn last_owner(
        &self,
        worktree: WorktreeId,
        path: &RepoPath,
        content: Option<&ObjectId>,
    ) -> Result<Option<Authors>> {
        let sql = "SELECT authors FROM works WHERE worktree = ? AND content = ? AND path = ? ORDER BY step DESC";
        let content = content.map_or(NO_FILE, ObjectId::as_str);
        Ok(self.row(sql, params![worktree, content, path])?.map(|(Json(authors),)| authors))
    }

    /// The same, for some of the paths that have held it.
    pub fn owners_of(&self, worktree: WorktreeId, content: &ObjectId) -> Result<Authors> {
        let sql = "SELECT authors FROM works WHERE worktree = ? AND content = ? LIMIT 16";
        let rows = self.rows::<(Json<Authors>,)>(sql, params![worktree, content])?;
        Ok(rows.iter().map(|(Json(authors),)| authors).collect())
    }

    pub fn remember(
        &self,
        worktree: WorktreeId,
        Versions { path, now, head }: Versions,
        authors: &Authors,
        detail: Option<impl Serialize>,
    ) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO works VALUES (?, ?, ?, ?, (SELECT coalesce(max(id), 0) FROM steps), ?, ?)";
        self.execute(sql, params![worktree, key(now), path, key(head), Json(authors), detail.map(Packed)]).map(drop)
    }

    pub fn detail<T: DeserializeOwned>(
        &self,
        worktree: WorktreeId,
        Versions { path, now, head }: Versions,
    ) -> Result<Option<T>> {
        let sql = "SELECT detail FROM works WHERE worktree = ? AND content = ? AND path = ? AND head = ?
            AND detail NOT NULL";
        Ok(self.row(sql, params![worktree, key(now), path, key(head)])?.map(|(Packed(detail),)| detail))
    }

    pub fn add_loss(
        &self,
        worktree: WorktreeId,
        path: &RepoPath,
        cutter: Option<&AgentName>,
        runs: &[&Run],
    ) -> Result<()> {
        let sql = "INSERT INTO losses (worktree, path, agent, step, runs)
            VALUES (?, ?, ?, (SELECT coalesce(max(id), 0) FROM steps), ?)";
        self.execute(sql, params![worktree, path, cutter, Json(runs)]).map(drop)
    }

    /// The latest that have left this path, or that this agent took away.
    pub fn losses(
        &self,
        worktree: WorktreeId,
        path: Option<&RepoPath>,
        cutter: Option<&AgentName>,
        limit: u32,
    ) -> Result<Vec<Run>> {
        let sql = "SELECT runs FROM (SELECT id, runs FROM losses WHERE path = ?2 AND worktree = ?1
            UNION SELECT id, runs FROM losses WHERE agent = ?3 AND worktree = ?1) ORDER BY id DESC LIMIT ?4";
        let losses = self.column::<Json<Vec<Run>>>(sql, params![worktree, path, cutter, limit])?;
        Ok(losses.into_iter().flat_map(|Json(runs)| runs).collect())
    }
}
