//! Turns, and which steps belong to them.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::{Store, Time};
use crate::history::records::{StepId, Turn, TurnId, WorktreeId};
use crate::model::{AgentName, text};

/// In characters.
const PROMPT_KEPT: usize = 500;
const PAGE: u32 = 64;

impl Store {
    /// The turn of an agent that is no subagent. Where no prompt has begun one, this does.
    pub(super) fn turn_of(&self, agent: &AgentName, now: Timestamp) -> Result<i64> {
        let begin = "INSERT INTO turns (agent, time, is_open, has_prompt) VALUES (?, ?, 1, 0)";
        self.open_turn(agent)?.map_or_else(|| self.insert(begin, params![agent, Time(now)]), |id| Ok(id.0))
    }

    pub fn begin_turn(&self, agent: &AgentName, conversation: Option<&str>, prompt: Option<&str>) -> Result<()> {
        let [conversation, prompt] = [conversation, prompt].map(|text| Some(text::abridged(text?.trim(), PROMPT_KEPT)));
        let sql = "SELECT id, conversation FROM turns WHERE agent = ? ORDER BY id DESC LIMIT 1";
        if let Some((last, earlier)) = self.row::<(i64, Option<String>)>(sql, [agent])? {
            let idle = "DELETE FROM turns WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM step_agents WHERE turn = ?1)";
            self.execute(idle, [last])?;
            if earlier.is_some() && earlier != conversation {
                self.execute("DELETE FROM notices WHERE agent = ?", [agent])?;
            }
        }
        let sql =
            "INSERT INTO turns (agent, time, conversation, prompt, is_open, has_prompt) VALUES (?, ?, ?, ?, 1, 1)";
        self.execute(sql, params![agent, Time(Timestamp::now()), conversation, prompt]).map(drop)
    }

    pub fn open_turn(&self, agent: &AgentName) -> Result<Option<TurnId>> {
        let sql = "SELECT id FROM turns WHERE id = (SELECT max(id) FROM turns WHERE agent = ?) AND is_open";
        Ok(self.row(sql, [agent])?.map(|(id,)| TurnId(id)))
    }

    /// What the agent was last asked.
    pub fn latest_prompt(&self, agent: &AgentName) -> Result<Option<String>> {
        let sql = "SELECT prompt FROM turns WHERE agent = ? AND has_prompt ORDER BY id DESC LIMIT 1";
        Ok(self.row(sql, [agent])?.and_then(|(prompt,)| prompt))
    }

    /// Without its steps.
    pub fn turn(&self, id: TurnId) -> Result<Option<Turn>> {
        let row = self.row("SELECT agent, time, conversation, prompt FROM turns WHERE id = ?", [id.0])?;
        Ok(row.map(|(agent, Time(time), conversation, prompt)| Turn {
            id,
            time,
            agent,
            conversation,
            prompt,
            steps: Vec::new(),
        }))
    }

    /// The oldest first.
    pub fn steps_of_turn(&self, id: TurnId) -> Result<Vec<StepId>> {
        let ids = self.column("SELECT step FROM step_agents WHERE turn = ? ORDER BY step", [id.0])?;
        Ok(ids.into_iter().map(StepId).collect())
    }

    /// Some steps before this id, the latest first, each with its turn. With no worktree, those of all.
    ///
    /// A step of no call, such as a formatter's when a person commits the agent's work, makes its turn no later.
    pub fn page_of_turns(
        &self,
        worktree: Option<WorktreeId>,
        by: Option<&AgentName>,
        before: i64,
    ) -> Result<Vec<(i64, i64)>> {
        let sql = "SELECT step, turn FROM step_agents INDEXED BY step_agents_by_step JOIN steps ON steps.id = step
            WHERE step < ?1 AND turn NOT NULL AND (?2 IS NULL OR worktree = ?2) AND (?3 IS NULL OR agent = ?3)
            AND (calls NOT NULL
                OR step = (SELECT min(own.step) FROM step_agents AS own WHERE own.turn = step_agents.turn))
            ORDER BY step DESC LIMIT ?4";
        self.rows(sql, params![before, worktree, by, PAGE])
    }

    /// Where the host tells of no prompts, a turn ends as its agent stops.
    pub(super) fn close_turn_without_prompt(&self, agent: &AgentName) -> Result<()> {
        self.execute("UPDATE turns SET is_open = 0 WHERE agent = ? AND is_open AND NOT has_prompt", [agent]).map(drop)
    }
}
