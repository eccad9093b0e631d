//! Which agents are at work.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::calls::SILENCE;
use super::{Store, Time};
use crate::history::records::{CallKind, Present, WorktreeId};
use crate::model::AgentName;

/// An agent that was seen so lately is not noted again for a line that only reads, which spares that a write to disk.
const LATELY: SignedDuration = SignedDuration::from_secs(30);

/// A conversation whose host never says that it has ended counts as over after this long.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(2);

impl Store {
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
            goes_on.then_some(Present { agent, worktree, seen, has_changed_files, is_at_work })
        });
        Ok(present.collect())
    }

    /// The names that begin so, of the agents that are known or have steps.
    pub fn agents_beginning(&self, name: &AgentName) -> Result<Vec<AgentName>> {
        let sql = "SELECT name FROM agents WHERE name >= ?1 AND name < ?1 || x'ff'
            UNION SELECT agent FROM step_agents WHERE agent >= ?1 AND agent < ?1 || x'ff'";
        self.column(sql, [name])
    }

    /// The worktrees in which a subagent has changed files, apart from its parent's.
    pub fn worktrees_of_subagent(&self, subagent: &AgentName, parent: &AgentName) -> Result<Vec<WorktreeId>> {
        let sql = "SELECT worktree FROM agents JOIN worktrees ON id = worktree WHERE name = ?1 AND has_changed_files
            AND worktree IS NOT (SELECT worktree FROM agents WHERE name = ?2 ORDER BY seen DESC LIMIT 1)
            AND (key != 'main' OR EXISTS (SELECT 1 FROM agents WHERE name = ?2))";
        self.column(sql, [subagent, parent])
    }
}
