//! Which subagent staged which path. Subagents share one environment, so git's hooks cannot tell them apart.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::{Entry, RepoPath};
use crate::platform::store::{StateFile, Stored};

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub subagent: String,
    /// Whether the subagent has stopped, and so has handed its work to the agent that started it.
    pub finished: bool,
    time: Timestamp,
    /// What HEAD held then. Once that changes, the staged change has been committed.
    base: Option<Entry>,
}

type Notes = BTreeMap<RepoPath, Note>;

impl Stored for Notes {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn file(repo: &Repo) -> StateFile<Notes> {
    StateFile::at(repo.worktree_state_dir().join("subagents.json"))
}

pub fn exist(repo: &Repo) -> bool {
    file(repo).path().exists()
}

fn in_head<'a>(repo: &Repo, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<BTreeMap<RepoPath, Entry>> {
    let entries = repo.head()?.map(|head| repo.entries_at(&head, paths)).transpose()?;
    Ok(entries.into_iter().flatten().map(|(path, entry)| (path.clone(), entry)).collect())
}

fn drop_spent(repo: &Repo, notes: &mut Notes, now: Timestamp) -> Result<()> {
    let bases = in_head(repo, notes.keys())?;
    notes.retain(|path, note| note.base.as_ref() == bases.get(path) && now.duration_since(note.time) < KEPT_FOR);
    Ok(())
}

pub fn load(repo: &Repo, now: Timestamp) -> Result<Notes> {
    let mut notes = file(repo).load_or_reset()?;
    drop_spent(repo, &mut notes, now)?;
    Ok(notes)
}

/// Paths that the main agent stages belong to no subagent.
pub fn note(repo: &Repo, subagent: Option<&str>, paths: &[RepoPath], now: Timestamp) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let mut bases = in_head(repo, paths)?;
    file(repo).update_or_reset(|notes| {
        drop_spent(repo, notes, now)?;
        for path in paths {
            match subagent.map(|id| Note {
                subagent: id.to_owned(),
                finished: false,
                time: now,
                base: bases.remove(path),
            }) {
                Some(note) => notes.insert(path.clone(), note),
                None => notes.remove(path),
            };
        }
        Ok(())
    })
}

/// Without an id it is the main agent that has stopped, while its subagents may run on.
pub fn finish(repo: &Repo, subagent: Option<&str>) -> Result<()> {
    let Some(subagent) = subagent.filter(|_| exist(repo)) else { return Ok(()) };
    file(repo).update_or_reset(|notes| {
        notes.values_mut().filter(|note| note.subagent == subagent).for_each(|note| note.finished = true);
        Ok(())
    })
}
