//! The bounded record of refusals, harm, overrides, snapshots and runs, shared by all worktrees.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::{AgentName, ObjectId, text};
use crate::platform::store::{StateFile, Stored};

/// Each kind is bounded on its own, so that a flood of refusals cannot push an override out.
const KEPT_PER_KIND: usize = 200;
const SUMMARY_LIMIT: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Refusal,
    Harm,
    Override,
    Snapshot,
    Run,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    pub kind: Kind,
    pub agent: Option<AgentName>,
    pub summary: String,
    #[serde(flatten)]
    pub run: Option<Run>,
}

/// How a `guard run` ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub command: String,
    pub outcome: String,
    pub verdict: Option<String>,
    /// The file with its standard output.
    pub output: String,
    /// The state before it.
    pub snapshot: ObjectId,
    /// Its contract's file.
    pub task: Option<String>,
}

/// Version 2 added runs and version 3 harm, which the one before would take for damage.
impl Stored for Vec<Event> {
    const VERSION: u32 = 3;
    const IS_PRIVATE: bool = true;
}

fn file(repo: &Repo) -> StateFile<Vec<Event>> {
    StateFile::at(repo.shared_state_dir().join("log.json"))
}

/// Oldest first.
pub fn read(repo: &Repo) -> Result<Vec<Event>> {
    conceal(repo);
    file(repo).load()
}

/// The log quotes commands, and earlier releases left it open to all.
pub fn conceal(repo: &Repo) {
    file(repo).conceal(|| repo.readers());
}

/// Drops the events whose text is `chosen`.
pub fn erase(repo: &Repo, chosen: impl Fn(&str) -> bool) -> Result<()> {
    file(repo).only_for(repo.readers()).update_or_reset(|events| {
        events.retain(|event| !chosen(&event.summary) && !event.run.as_ref().is_some_and(|run| chosen(&run.command)));
        Ok(())
    })
}

pub fn append(repo: &Repo, mut event: Event) -> Result<()> {
    event.summary = text::abridged(&event.summary, SUMMARY_LIMIT);
    file(repo).only_for(repo.readers()).update_or_reset(|events| {
        let same_kind: Vec<_> = (0..events.len()).filter(|&index| events[index].kind == event.kind).collect();
        if same_kind.len() >= KEPT_PER_KIND {
            events.remove(same_kind[0]);
        }
        events.push(event);
        Ok(())
    })
}
