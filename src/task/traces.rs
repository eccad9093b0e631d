//! What a run leaves in the history, and whether a verifier's run left the working tree as it found it.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use crate::git::Repo;
use crate::history::{Call, CallKind, History, StepId};
use crate::model::{AgentName, ObjectId, RepoPath};
use crate::platform::store::Lock;

/// A run as one call in the history. It counts for as long as this lives.
pub struct Recording {
    key: String,
    _alive: Lock,
}

impl Recording {
    /// `None` where the history is switched off.
    pub fn begin(history: Option<History>, agent: &AgentName, command: String) -> Result<Option<Self>> {
        let Some(history) = history else { return Ok(None) };
        let started = Timestamp::now();
        let key = format!("run {} {}", std::process::id(), started.as_nanosecond());
        let alive = history.hold_run(&key)?;
        let call = Call {
            key: key.clone(),
            agent: agent.clone(),
            command,
            kind: CallKind::Run,
            endangered: Vec::new(),
            scripts: Vec::new(),
            started,
        };
        history.begin_call(&call)?;
        Ok(Some(Self { key, _alive: alive }))
    }

    /// Whatever the agent had going has ended with its process.
    pub fn end(self, repo: &Repo, agent: &AgentName) -> Result<()> {
        let Some(history) = History::current(repo, None)? else { return Ok(()) };
        history.end_call(&self.key, None)?;
        let has_twin = history.open_calls()?.iter().any(|(call, _)| call.kind == CallKind::Run && call.agent == *agent);
        history.stop(Timestamp::now(), |other| !has_twin && agent.includes(other))
    }
}

/// The files that a run left different, and the steps in which its agent changed them.
#[derive(Default)]
pub struct Left {
    pub paths: Vec<RepoPath>,
    pub steps: BTreeSet<StepId>,
}

/// Between two snapshots, the first taken at `started`. What is shared or another agent's does not count.
pub fn left_different(
    repo: &Repo,
    agent: &AgentName,
    [before, after]: [&ObjectId; 2],
    started: Timestamp,
    is_expected: impl Fn(&RepoPath) -> bool,
) -> Result<Left> {
    let mut paths: BTreeSet<_> = repo.paths_between(before, after)?.into_iter().collect();
    // With no history to say otherwise, every change is the run's.
    let history = History::current(repo, None).ok().flatten();
    let hands =
        history.as_ref().and_then(|history| history.hands(agent, Some(before), started).ok()).unwrap_or_default();
    // A snapshot leaves large files out.
    let in_snapshot = repo.entries_at(after, hands.keys())?;
    for (path, _) in hands.iter().filter(|(path, hands)| !hands.own.is_empty() && !in_snapshot.contains_key(path)) {
        let differs = || history.iter().any(|history| history.differs_since(path, started).unwrap_or(true));
        if !repo.is_ignored(path)? && differs() {
            paths.insert(path.clone());
        }
    }
    let is_excused =
        |path: &RepoPath| hands.get(path).is_some_and(|hands| hands.own.is_empty() && (hands.shared || hands.others));
    let paths: Vec<_> = paths.iter().filter(|path| !is_expected(path) && !is_excused(path)).cloned().collect();
    let steps = paths.iter().filter_map(|path| hands.get(path)).flat_map(|hands| hands.own.iter().copied()).collect();
    Ok(Left { paths, steps })
}
