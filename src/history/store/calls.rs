//! Which calls are open, and what has become of the others.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::{Json, Store, Time};
use crate::history::records::{Call, CallId, CallKind, CallState, CallStates, OpenCall, WorktreeId};
use crate::model::AgentName;
use crate::platform::store::Lock;

/// After this long without a tool call, an agent counts as stopped.
pub(super) const SILENCE: SignedDuration = SignedDuration::from_mins(30);
/// A call's end is awaited for this long. Until then every scan pays a little for it.
const LONGEST_CALL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A registration with no event after a call would otherwise pile them up.
const OPEN_CALLS_PER_AGENT: u32 = 32;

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

    /// For a call that runs on after its second event.
    pub fn send_to_background(&self, id: CallId, call: &Call) -> Result<()> {
        let background = Json(Call { kind: CallKind::Background, ..call.clone() });
        self.execute("UPDATE calls SET record = ? WHERE id = ?", params![background, id]).map(drop)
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
}
