//! Which calls are open, and which agents are at work.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::authors::{CallId, CallState, CallStates};
use super::call::{Call, CallKind};
use super::store::{Json, Store, Time};
use super::worktrees::WorktreeId;
use crate::model::AgentName;
use crate::platform::store::Lock;

/// After this long without a tool call, an agent counts as stopped.
const SILENCE: SignedDuration = SignedDuration::from_mins(30);
/// An agent that was seen so lately is not noted again for a line that only reads, which spares that a write to disk.
const LATELY: SignedDuration = SignedDuration::from_secs(30);
/// A conversation whose host never says that it has ended counts as over after this long.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(2);
/// A call's end is awaited for this long. Until then every scan pays a little for it.
const LONGEST_CALL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A registration with no event after a call would otherwise pile them up.
const OPEN_CALLS_PER_AGENT: u32 = 32;

#[derive(Clone)]
pub struct OpenCall {
    pub id: CallId,
    pub worktree: WorktreeId,
    pub call: Call,
    pub state: CallState,
}

/// An agent in one worktree.
pub struct Present {
    pub agent: AgentName,
    pub(super) worktree: WorktreeId,
    pub has_changed_files: bool,
    /// Otherwise it has stopped, and its conversation goes on.
    pub is_at_work: bool,
}

/// What has become of every call.
pub struct Calls<'a> {
    store: &'a Store,
    open: HashMap<CallId, CallState>,
    /// One that is ending now, and when it really began if that is known.
    ending: Option<(CallId, Option<Timestamp>)>,
}

impl Calls<'_> {
    pub fn with_ended(self, call: CallId, began: Option<Timestamp>) -> Self {
        Self { ending: Some((call, began)), ..self }
    }
}

impl CallStates for Calls<'_> {
    fn of(&self, call: Option<CallId>, seen: Timestamp) -> Result<CallState> {
        let Some(call) = call else { return Ok(CallState::Ended) };
        let began = match (self.ending, self.open.get(&call)) {
            (Some((ending, began)), _) if ending == call => began,
            (_, Some(state)) => return Ok(*state),
            _ => self.store.row::<(Time,)>("SELECT began FROM late_calls WHERE call = ?", [call])?.map(|(it,)| it.0),
        };
        Ok(if began.is_none_or(|began| began <= seen) { CallState::Ended } else { CallState::Void })
    }
}

impl Store {
    /// Of all worktrees, the oldest first, with those that are dead.
    fn all_calls(&self, now: Timestamp) -> Result<Vec<OpenCall>> {
        let sql =
            "SELECT id, worktree, record, (SELECT max(seen) FROM agents WHERE name = agent) FROM calls ORDER BY id";
        let rows = self.rows::<(CallId, WorktreeId, Json<Call>, Option<Time>)>(sql, [])?;
        let judge = |(id, worktree, Json(call), seen): (_, _, Json<Call>, Option<Time>)| {
            let state = match call.kind {
                CallKind::Run if Lock::acquire(&self.run_lock(&call.key), Duration::ZERO)?.is_none() => {
                    CallState::Running
                }
                CallKind::Run => CallState::Void,
                CallKind::Background => CallState::Running,
                _ if seen.is_some_and(|seen| now.duration_since(seen.0) < SILENCE) => CallState::Open,
                _ => CallState::Silent,
            };
            Ok(OpenCall { id, worktree, call, state })
        };
        rows.into_iter().map(judge).collect()
    }

    /// Of all worktrees, the oldest first.
    pub fn open_calls(&self, now: Timestamp) -> Result<Vec<OpenCall>> {
        Ok(self.all_calls(now)?.into_iter().filter(|open| open.state != CallState::Void).collect())
    }

    /// `own` is the key of the call in which guard runs.
    pub fn calls(&self, own: Option<&str>, now: Timestamp) -> Result<Calls<'_>> {
        let state =
            |open: OpenCall| (open.id, if own == Some(&open.call.key) { CallState::Running } else { open.state });
        Ok(Calls { store: self, open: self.all_calls(now)?.into_iter().map(state).collect(), ending: None })
    }

    /// Held by a `guard run` for as long as it lives.
    pub fn run_lock(&self, key: &str) -> PathBuf {
        self.directory().join("runs").join(blake3::hash(key.as_bytes()).to_hex().as_str())
    }

    pub fn open_call(&self, worktree: WorktreeId, call: &Call) -> Result<()> {
        let sql = "INSERT INTO calls (worktree, key, agent, record) VALUES (?, ?, ?, ?)";
        self.execute(sql, params![worktree, call.key, call.agent, Json(call)])?;
        let excess = "SELECT id FROM calls WHERE agent = ? AND worktree = ? ORDER BY id DESC LIMIT -1 OFFSET ?";
        let excess = self.rows::<(CallId,)>(excess, params![call.agent, worktree, OPEN_CALLS_PER_AGENT])?;
        excess.into_iter().try_for_each(|(id,)| self.close_call(id, Some(Timestamp::MAX)))
    }

    /// `began` is when it really started, where that is known. One that never ended never began.
    pub fn close_call(&self, id: CallId, began: Option<Timestamp>) -> Result<()> {
        let closed = self.row::<(String,)>("DELETE FROM calls WHERE id = ? RETURNING key", [id])?;
        if let Some(((key,), began)) = closed.zip(began) {
            self.execute("INSERT OR REPLACE INTO late_calls VALUES (?, ?)", params![id, Time(began)])?;
            // Only a run has one.
            let _ = std::fs::remove_file(self.run_lock(&key));
        }
        Ok(())
    }

    /// Ends these calls, and the dead ones, as if they had never run.
    pub fn abandon_calls(&self, now: Timestamp, chosen: impl Fn(&OpenCall) -> bool) -> Result<()> {
        let is_dead = |open: &OpenCall| match open.call.kind {
            CallKind::Run => open.state == CallState::Void,
            _ => open.state != CallState::Open && now.duration_since(open.call.started) > LONGEST_CALL,
        };
        let over = self.all_calls(now)?.into_iter().filter(|open| is_dead(open) || chosen(open));
        // A background command is known to have run.
        let began = |open: &OpenCall| (open.call.kind != CallKind::Background).then_some(Timestamp::MAX);
        over.into_iter().try_for_each(|open| self.close_call(open.id, began(&open)))
    }

    /// A tool call shows that hooks work inside any `guard run` of that agent, which then owns nothing.
    pub fn end_runs_around(&self, agent: &AgentName, now: Timestamp) -> Result<()> {
        self.abandon_calls(now, |open| open.call.kind == CallKind::Run && open.call.agent.includes(agent))
    }

    pub fn note_at_work(&self, worktree: WorktreeId, agent: &AgentName, now: Timestamp) -> Result<()> {
        let sql = "INSERT INTO agents (name, worktree, seen, stopped) VALUES (?1, ?2, ?3, 0)
            ON CONFLICT DO UPDATE SET seen = ?3, stopped = 0, ended = 0";
        self.execute(sql, params![agent, worktree, Time(now)]).map(drop)
    }

    /// Whether the agent's last call was in this worktree a moment ago, and it has not stopped since.
    pub fn was_here_lately(&self, worktree: WorktreeId, agent: &AgentName, now: Timestamp) -> Result<bool> {
        let sql = "SELECT worktree, seen, stopped OR ended FROM agents WHERE name = ? ORDER BY seen DESC LIMIT 1";
        Ok(self.row::<(WorktreeId, Time, bool)>(sql, [agent])?.is_some_and(|(last, Time(seen), has_stopped)| {
            last == worktree && !has_stopped && (SignedDuration::ZERO..LATELY).contains(&now.duration_since(seen))
        }))
    }

    pub fn note_changed_files(&self, worktree: WorktreeId, agent: &AgentName) -> Result<()> {
        let sql = "UPDATE agents SET has_changed_files = 1 WHERE name = ? AND worktree = ? AND NOT has_changed_files";
        self.execute(sql, params![agent, worktree]).map(drop)
    }

    /// Ends the open calls of the agents that are `chosen`, in every worktree. Background commands run on.
    pub fn stop(&self, now: Timestamp, chosen: impl Fn(&AgentName) -> bool) -> Result<()> {
        let ends = |kind| matches!(kind, CallKind::Program | CallKind::Files);
        self.abandon_calls(now, |open| ends(open.call.kind) && chosen(&open.call.agent))?;
        let working = self.rows::<(AgentName,)>("SELECT DISTINCT name FROM agents WHERE NOT stopped", [])?;
        for (agent,) in working.into_iter().filter(|(agent,)| chosen(agent)) {
            self.execute("UPDATE agents SET stopped = 1 WHERE name = ?", [&agent])?;
            self.close_turn_without_prompt(&agent)?;
        }
        Ok(())
    }

    /// For agents that have stopped, and will not be back.
    pub fn end_conversation(&self, now: Timestamp, chosen: impl Fn(&AgentName) -> bool) -> Result<()> {
        self.abandon_calls(now, |open| open.call.kind == CallKind::Background && chosen(&open.call.agent))?;
        let known = self.rows::<(AgentName,)>("SELECT DISTINCT name FROM agents WHERE NOT ended", [])?;
        for (agent,) in known.into_iter().filter(|(agent,)| chosen(agent)) {
            self.execute("UPDATE agents SET ended = 1 WHERE name = ?", [&agent])?;
            self.execute("UPDATE turns SET is_open = 0 WHERE agent = ? AND is_open", [&agent])?;
            // What it has not heard yet waits, since a host ends a conversation that it may later resume.
            self.execute("DELETE FROM notices WHERE agent = ? AND record IS NULL", [&agent])?;
        }
        Ok(())
    }

    /// The agents whose conversations go on, in all worktrees, by name.
    pub fn present(&self, now: Timestamp) -> Result<Vec<Present>> {
        let runs: Vec<_> = self.open_calls(now)?.into_iter().filter(|open| open.call.kind == CallKind::Run).collect();
        let sql = "SELECT name, worktree, seen, stopped, has_changed_files FROM agents WHERE NOT ended ORDER BY name";
        let rows = self.rows::<(AgentName, WorktreeId, Time, bool, bool)>(sql, [])?.into_iter();
        let present = rows.filter_map(|(agent, worktree, Time(seen), is_stopped, has_changed_files)| {
            let is_running = runs.iter().any(|run| run.call.agent == agent && run.worktree == worktree);
            let is_at_work = !is_stopped && (now.duration_since(seen) < SILENCE || is_running);
            let goes_on = is_at_work || now.duration_since(seen) < LONGEST_PAUSE;
            goes_on.then_some(Present { agent, worktree, has_changed_files, is_at_work })
        });
        Ok(present.collect())
    }
}
