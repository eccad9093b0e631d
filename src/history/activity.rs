//! Which calls are open, and which agents are at work.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::authors::{CallId, Fate};
use super::call::{Call, CallKind};
use super::store::{Json, Store, Time};
use super::worktrees::WorktreeId;
use crate::model::AgentName;
use crate::platform::store::Lock;

/// After this long without a tool call, an agent counts as stopped.
const SILENCE: SignedDuration = SignedDuration::from_mins(30);
/// A registration with no event after a call would otherwise pile them up.
const OPEN_CALLS_PER_AGENT: u32 = 16;

#[derive(Clone)]
pub struct OpenCall {
    pub id: CallId,
    pub worktree: WorktreeId,
    pub call: Call,
}

pub struct AtWork {
    pub agent: AgentName,
    pub(super) worktree: WorktreeId,
    pub has_changed_files: bool,
}

/// What has become of every call.
pub struct Fates<'a> {
    store: &'a Store,
    open: HashMap<CallId, Fate>,
}

impl Fates<'_> {
    /// For a change that was `seen` then. A call of which nothing can be read owns nothing.
    pub fn of(&self, call: Option<CallId>, seen: Timestamp) -> Fate {
        let Some(call) = call else { return Fate::Ended };
        let began = || self.store.row::<(Time,)>("SELECT began FROM late_calls WHERE call = ?", [call]);
        self.open.get(&call).copied().unwrap_or_else(|| {
            if began().is_ok_and(|late| late.is_none_or(|(began,)| began.0 <= seen)) { Fate::Ended } else { Fate::Void }
        })
    }
}

impl Store {
    /// Of all worktrees, the oldest first, and whether each may still be running.
    fn calls(&self, now: Timestamp) -> Result<Vec<(OpenCall, bool)>> {
        let sql =
            "SELECT id, worktree, record, (SELECT max(seen) FROM agents WHERE name = agent) FROM calls ORDER BY id";
        let rows = self.rows::<(CallId, WorktreeId, Json<Call>, Option<Time>)>(sql, [])?;
        let judge = |(id, worktree, Json(call), seen): (_, _, Json<Call>, Option<Time>)| {
            let is_alive = match call.kind {
                CallKind::Run => Lock::acquire(&self.run_lock(&call.key), Duration::ZERO)?.is_none(),
                _ => seen.is_some_and(|seen| now.duration_since(seen.0) < SILENCE),
            };
            Ok((OpenCall { id, worktree, call }, is_alive))
        };
        rows.into_iter().map(judge).collect()
    }

    /// Of all worktrees, the oldest first.
    pub fn open_calls(&self, now: Timestamp) -> Result<Vec<OpenCall>> {
        Ok(self.calls(now)?.into_iter().filter_map(|(open, is_alive)| is_alive.then_some(open)).collect())
    }

    /// `own` is the key of the call in which guard runs.
    pub fn fates(&self, own: Option<&str>, now: Timestamp) -> Result<Fates<'_>> {
        let fate = |(OpenCall { id, call, .. }, is_alive): (OpenCall, bool)| match call.kind {
            _ if !is_alive => (id, Fate::Void),
            CallKind::Run => (id, Fate::Running),
            _ => (id, if own == Some(&call.key) { Fate::Running } else { Fate::Open }),
        };
        Ok(Fates { store: self, open: self.calls(now)?.into_iter().map(fate).collect() })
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
        let over = self.calls(now)?.into_iter().filter(|(open, is_alive)| !is_alive || chosen(open));
        over.into_iter().try_for_each(|(open, _)| self.close_call(open.id, Some(Timestamp::MAX)))
    }

    /// Notes a tool call. It also shows that hooks work inside any `guard run` of that agent, which then owns nothing.
    pub fn note_at_work(&self, worktree: WorktreeId, agent: &AgentName, now: Timestamp) -> Result<()> {
        self.abandon_calls(now, |open| open.call.kind == CallKind::Run && open.call.agent.includes(agent))?;
        self.note_seen(worktree, agent, now)
    }

    pub fn note_seen(&self, worktree: WorktreeId, agent: &AgentName, now: Timestamp) -> Result<()> {
        let sql = "INSERT INTO agents (name, worktree, seen, stopped) VALUES (?1, ?2, ?3, 0)
            ON CONFLICT DO UPDATE SET seen = ?3, stopped = 0";
        self.execute(sql, params![agent, worktree, Time(now)]).map(drop)
    }

    pub fn note_changed_files(&self, worktree: WorktreeId, agent: &AgentName) -> Result<()> {
        let sql = "UPDATE agents SET has_changed_files = 1 WHERE name = ? AND worktree = ?";
        self.execute(sql, params![agent, worktree]).map(drop)
    }

    /// Ends the turn and the open calls of the agents that are `chosen`, in every worktree.
    pub fn stop(&self, now: Timestamp, chosen: impl Fn(&AgentName) -> bool) -> Result<()> {
        self.abandon_calls(now, |open| open.call.kind != CallKind::Run && chosen(&open.call.agent))?;
        let working = self.rows::<(AgentName,)>("SELECT DISTINCT name FROM agents WHERE NOT stopped", [])?;
        for (agent,) in working.into_iter().filter(|(agent,)| chosen(agent)) {
            self.execute("UPDATE agents SET stopped = 1, turn = ? WHERE name = ?", params![Time(now), agent])?;
        }
        Ok(())
    }

    /// The same for all of an agent's steps from one prompt to the next.
    pub fn turn_of(&self, agent: &AgentName) -> Result<i64> {
        let sql = "SELECT coalesce(max(turn), 0) FROM agents WHERE name = ?";
        Ok(self.row::<(i64,)>(sql, [agent.root()])?.map_or(0, |(turn,)| turn))
    }

    /// In all worktrees, by name.
    pub fn at_work(&self, now: Timestamp) -> Result<Vec<AtWork>> {
        let runs: Vec<_> = self.open_calls(now)?.into_iter().filter(|open| open.call.kind == CallKind::Run).collect();
        let sql = "SELECT name, worktree, seen, has_changed_files FROM agents WHERE NOT stopped ORDER BY name";
        let rows = self.rows::<(AgentName, WorktreeId, Time, bool)>(sql, [])?.into_iter();
        let working = rows.filter(|(agent, worktree, seen, _)| {
            now.duration_since(seen.0) < SILENCE
                || runs.iter().any(|run| run.call.agent == *agent && run.worktree == *worktree)
        });
        Ok(working
            .map(|(agent, worktree, _, has_changed_files)| AtWork { agent, worktree, has_changed_files })
            .collect())
    }
}
