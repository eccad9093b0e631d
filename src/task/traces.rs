//! What a run leaves in the history, and whether a verifier's run left the working tree as it found it.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use crate::git::Repo;
use crate::history::{Authors, Call, CallKind, Ending, History, Planned, StepId};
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
        let alive = history.recorder().hold_run(&key)?;
        let call = Call {
            key: key.clone(),
            agent: agent.clone(),
            command,
            kind: CallKind::Run,
            plan: Planned::default(),
            started,
        };
        history.recorder().begin_call(call, &[])?;
        Ok(Some(Self { key, _alive: alive }))
    }

    /// Whatever the agent had going has ended with its process.
    pub fn end(self, repo: &Repo, agent: &AgentName) -> Result<()> {
        let Some(history) = History::current(repo, None)? else { return Ok(()) };
        history.recorder().end_call(&self.key, Ending::Finished(None))?;
        let has_twin = history.running_calls()?.iter().any(|call| call.kind == CallKind::Run && call.agent == *agent);
        let is_over = |other: &AgentName| !has_twin && agent.includes(other);
        history
            .recorder()
            .stop(Timestamp::now(), is_over)
            .and(history.recorder().end_conversation(Timestamp::now(), is_over))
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
    let changed = history
        .as_ref()
        .and_then(|history| history.recorder().changed_since(Some(before), started).ok())
        .unwrap_or_default();
    let is_own = |by: &Authors| by.are_all(|author| agent.includes(author));
    let own_steps =
        |path: &RepoPath| changed.get(path).into_iter().flatten().filter(|(_, by)| is_own(by)).map(|(id, _)| *id);
    // A snapshot leaves large files out.
    let in_snapshot = repo.entries_at(after, changed.keys())?;
    for path in changed.keys().filter(|path| own_steps(path).next().is_some() && !in_snapshot.contains_key(path)) {
        let differs = || history.iter().any(|history| history.recorder().differs_since(path, started).unwrap_or(true));
        if !repo.is_ignored(path)? && differs() {
            paths.insert(path.clone());
        }
    }
    let is_anothers = |path: &RepoPath| changed.get(path).into_iter().flatten().any(|(_, by)| !by.nobody);
    let is_excused = |path: &RepoPath| own_steps(path).next().is_none() && is_anothers(path);
    let paths: Vec<_> = paths.iter().filter(|path| !is_expected(path) && !is_excused(path)).cloned().collect();
    let steps = paths.iter().flat_map(own_steps).collect();
    Ok(Left { paths, steps })
}
