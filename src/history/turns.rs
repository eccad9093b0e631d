//! What an agent and its subagents did from one prompt to the next.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;

use super::ids::{StepId, TurnId};
use super::opening::History;
use super::steps::Step;
use super::store::{Store, Time};
use crate::model::{AgentName, text};

/// In characters.
const PROMPT_KEPT: usize = 500;
const PAGE: u32 = 64;

pub struct Turn {
    pub id: TurnId,
    pub time: Timestamp,
    pub agent: AgentName,
    /// The host's own id, by which it can be resumed.
    pub conversation: Option<String>,
    pub prompt: Option<String>,
    /// Those in the worktree that was asked, the oldest first.
    pub steps: Vec<Step>,
}

impl Turn {
    /// Its steps that changed a file or moved HEAD.
    pub fn changing_steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| !step.changes().is_empty() || step.moved_head().is_some())
    }

    pub fn is_undone(&self) -> bool {
        let is_undone = |step: &Step| step.moved_branch().is_none() && step.changes().iter().all(|it| it.is_undone);
        self.changing_steps().all(|step| step.is_undone || is_undone(step))
    }

    /// Whether going back by one more turn should take this one.
    pub fn counts(&self) -> bool {
        !self.is_undone() && !self.changing_steps().all(Step::is_undo)
    }
}

impl Store {
    /// The turn of an agent that is no subagent. Where no prompt has begun one, this does.
    pub(super) fn turn_of(&self, agent: &AgentName, now: Timestamp) -> Result<i64> {
        let sql = "SELECT id FROM turns WHERE id = (SELECT max(id) FROM turns WHERE agent = ?) AND is_open";
        let begin = "INSERT INTO turns (agent, time, is_open, has_prompt) VALUES (?, ?, 1, 0)";
        self.row(sql, [agent])?.map_or_else(|| self.insert(begin, params![agent, Time(now)]), |(id,)| Ok(id))
    }

    /// Where the host tells of no prompts, a turn ends as its agent stops.
    pub(super) fn close_turn_without_prompt(&self, agent: &AgentName) -> Result<()> {
        self.execute("UPDATE turns SET is_open = 0 WHERE agent = ? AND is_open AND NOT has_prompt", [agent]).map(drop)
    }
}

impl History<'_> {
    pub fn begin_turn(&self, agent: &AgentName, conversation: Option<&str>, prompt: Option<&str>) -> Result<()> {
        let prompt = prompt.filter(|_| self.coverage.keeps_prompts()).map(|it| text::abridged(it.trim(), PROMPT_KEPT));
        let (store, conversation) = (&self.store, conversation.map(|id| text::abridged(id, PROMPT_KEPT)));
        store.write(|| {
            let sql = "SELECT id, conversation FROM turns WHERE agent = ? ORDER BY id DESC LIMIT 1";
            if let Some((last, earlier)) = store.row::<(i64, Option<String>)>(sql, [agent])? {
                let idle = "DELETE FROM turns WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM step_agents WHERE turn = ?1)";
                store.execute(idle, [last])?;
                if earlier.is_some() && earlier != conversation {
                    store.execute("DELETE FROM notices WHERE agent = ?", [agent])?;
                }
            }
            let sql =
                "INSERT INTO turns (agent, time, conversation, prompt, is_open, has_prompt) VALUES (?, ?, ?, ?, 1, 1)";
            store.execute(sql, params![agent, Time(Timestamp::now()), conversation, prompt]).map(drop)
        })
    }

    /// The turn that an agent, or the one that started it, is in the middle of.
    pub fn turn_in_progress(&self, agent: &AgentName) -> Result<Option<TurnId>> {
        let sql = "SELECT id FROM turns WHERE id = (SELECT max(id) FROM turns WHERE agent = ?) AND is_open";
        Ok(self.store.row(sql, [agent.root()])?.map(|(id,)| TurnId(id)))
    }

    pub fn turn(&self, id: TurnId) -> Result<Turn> {
        let found = self.read_turn(id)?.filter(|turn| !turn.steps.is_empty());
        found.with_context(|| format!("there is no turn {id} in this worktree; `guard history --turns` lists them"))
    }

    fn read_turn(&self, id: TurnId) -> Result<Option<Turn>> {
        let row = self.store.row("SELECT agent, time, conversation, prompt FROM turns WHERE id = ?", [id.0])?;
        let Some((agent, Time(time), conversation, prompt)) = row else { return Ok(None) };
        let ids = self.store.rows::<(i64,)>("SELECT step FROM step_agents WHERE turn = ? ORDER BY step", [id.0])?;
        let mut steps = self.steps_numbered(ids.into_iter().map(|(id,)| StepId(id)))?;
        steps.retain(|step| step.is_here && step.involves(&agent));
        Ok(Some(Turn { id, time, agent, conversation, prompt, steps }))
    }

    /// The turns that changed something here and are `wanted`, up to `limit`. The one with the latest step is first.
    pub fn turns(&self, by: Option<&AgentName>, limit: usize, wanted: impl Fn(&Turn) -> bool) -> Result<Vec<Turn>> {
        let sql = "SELECT step, turn FROM step_agents INDEXED BY step_agents_by_step JOIN steps ON steps.id = step
            WHERE step < ?1 AND turn NOT NULL AND worktree = ?2 AND (?3 IS NULL OR agent = ?3) ORDER BY step DESC LIMIT ?4";
        let (mut turns, mut seen, mut before) = (Vec::new(), std::collections::HashSet::new(), i64::MAX);
        let by = by.map(AgentName::root);
        while let page @ [.., (last, _)] =
            &self.store.rows::<(i64, i64)>(sql, params![before, self.worktree, by, PAGE])?[..]
        {
            // A step that two agents share may lie across two pages.
            before = if page[0].0 == *last { *last } else { *last + 1 };
            for (_, id) in page.iter().filter(|(_, id)| seen.insert(*id)) {
                if turns.len() == limit {
                    return Ok(turns);
                }
                let turn = self.read_turn(TurnId(*id))?;
                turns.extend(turn.filter(|turn| turn.changing_steps().next().is_some() && wanted(turn)));
            }
        }
        Ok(turns)
    }
}
