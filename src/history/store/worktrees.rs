//! Which worktree is which. The history follows one that is moved, and outlives one that is removed.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;

use super::Store;
use crate::git::Repo;
use crate::history::records::WorktreeId;
use crate::platform::store::{StateFile, Stored};

const MAIN: &str = "main";
const KEY_FILE: &str = "history-key.json";

/// Git gives a new worktree the directory of a removed one, so a linked worktree keeps a key of its own there.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Key(String);

impl Stored for Key {
    const VERSION: u32 = 1;
}

fn key(repo: &Repo) -> Result<String> {
    if repo.git_dir() == repo.common_dir() {
        return Ok(MAIN.to_owned());
    }
    let file = StateFile::<Key>::at(repo.worktree_state_dir().join(KEY_FILE));
    match file.load_or_reset()? {
        Key(known) if !known.is_empty() => Ok(known),
        _ => file.update_or_reset(|Key(key)| {
            if key.is_empty() {
                *key = format!("{}-{}", Timestamp::now().as_nanosecond(), std::process::id());
            }
            Ok(key.clone())
        }),
    }
}

impl Store {
    /// Adds the worktree if it is new.
    pub fn worktree_id(&self, repo: &Repo) -> Result<WorktreeId> {
        let (key, root) = (key(repo)?, repo.root().as_os_str().as_encoded_bytes());
        let known = self.row("SELECT id FROM worktrees WHERE key = ? AND root = ?", params![key, root])?;
        let add = "INSERT INTO worktrees (key, root) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET root = ?2 RETURNING id";
        let add = || self.write(|| self.row(add, params![key, root])?.context("the worktree was not noted"));
        known.map_or_else(add, Ok).map(|(id,)| id)
    }

    pub fn root_of(&self, worktree: WorktreeId) -> Result<PathBuf> {
        let row = self.row::<(Vec<u8>,)>("SELECT root FROM worktrees WHERE id = ?", [worktree])?;
        Ok(OsString::from_vec(row.context("the history is damaged: it lacks a worktree")?.0).into())
    }

    /// The linked worktrees that were there at their last scan, and that git no longer knows.
    pub fn removed_worktrees(&self, repo: &Repo) -> Result<Vec<WorktreeId>> {
        let sql = "SELECT id, key FROM worktrees WHERE key != ? AND id IN (SELECT worktree FROM scans)";
        let mut linked = self.rows::<(WorktreeId, String)>(sql, [MAIN])?;
        let registered = repo.common_dir().join("worktrees");
        if !linked.is_empty() && registered.exists() {
            for entry in fs::read_dir(registered)? {
                let Key(key) = StateFile::at(entry?.path().join("guard").join(KEY_FILE)).load_or_reset()?;
                linked.retain(|(_, known)| *known != key);
            }
        }
        Ok(linked.into_iter().map(|(id, _)| id).collect())
    }
}
