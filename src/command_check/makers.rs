//! Which agent made which linked worktree, as the agent hook saw it about to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::{AgentName, text};
use crate::platform::store::{StateFile, Stored};

/// A permission prompt can hold the command back for this long.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);
/// File times can lag behind the clock.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Note {
    agent: AgentName,
    time: Timestamp,
}

/// By each worktree's root. Damage reads as no notes, so that no worktree is the caller's.
impl Stored for BTreeMap<String, Note> {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn file(repo: &Repo) -> StateFile<BTreeMap<String, Note>> {
    StateFile::at(repo.shared_state_dir().join("worktree-makers.json"))
}

fn key(root: &Path) -> String {
    text::quoted_path(root)
}

/// Notes that an agent is about to make worktrees with these roots.
pub fn note(repo: &Repo, agent: Option<&AgentName>, roots: &[PathBuf], now: Timestamp) -> Result<()> {
    let Some(agent) = agent.filter(|_| !roots.is_empty()) else { return Ok(()) };
    let present: Vec<_> = repo.worktrees()?.iter().map(|worktree| key(&worktree.root)).collect();
    file(repo).update_or_reset(|notes| {
        notes.retain(|root, note| present.contains(root) || now.duration_since(note.time) < LONGEST_WAIT);
        notes.extend(roots.iter().map(|root| (key(root), Note { agent: agent.clone(), time: now })));
        Ok(())
    })
}

/// A note counts only if git made the worktree soon after it, since someone else may have made it anew.
pub fn maker_of(repo: &Repo) -> Result<Option<AgentName>> {
    let Some(note) = file(repo).load_or_reset()?.remove(&key(repo.root())) else { return Ok(None) };
    let Ok(made) = repo.git_dir().join("commondir").metadata().and_then(|file| file.modified()) else {
        return Ok(None);
    };
    Ok((-SLACK..LONGEST_WAIT).contains(&Timestamp::try_from(made)?.duration_since(note.time)).then_some(note.agent))
}
