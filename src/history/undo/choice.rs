//! Which steps an undo or a diff means.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::Undoer;
use crate::history::agents::NoSuchChoice;
use crate::history::records::{Query, Step, StepOrTurn, Turn};
use crate::model::{AgentName, RepoPath, text};

pub enum Choice<'a> {
    Ids(&'a [StepOrTurn]),
    /// An agent's and its subagents' steps in this worktree, since a time.
    By(&'a AgentName, Option<Timestamp>),
    /// The latest turns that count: of the agent that is given, else of the caller, else of whoever had the latest.
    Turns {
        count: usize,
        by: Option<&'a AgentName>,
        caller: Option<&'a AgentName>,
    },
}

pub struct Chosen {
    pub step: Step,
    pub how: How,
}

pub enum How {
    /// By its own id, so all of it is meant.
    Named,
    /// Only this agent's own part is meant, and only what is uncommitted.
    AsAgents(AgentName),
    /// Only this agent's own part is meant, commits included.
    InTurn(AgentName),
}

impl Chosen {
    /// The agent whose own part of the step is meant.
    pub fn agent(&self) -> Option<&AgentName> {
        match &self.how {
            How::Named => None,
            How::AsAgents(agent) | How::InTurn(agent) => Some(agent),
        }
    }
}

impl Undoer<'_> {
    /// The oldest first. Only `Choice::By` is narrowed to `places`.
    pub fn choose(&self, choice: &Choice, places: &[RepoPath]) -> Result<Vec<Chosen>> {
        let of_turn = |Turn { steps, agent, .. }| {
            steps.into_iter().map(move |step| Chosen { step, how: How::InTurn(agent.clone()) })
        };
        let mut chosen = Vec::new();
        match *choice {
            Choice::By(agent, since) => {
                let agent = self.history.agent_called(agent)?;
                let steps = self
                    .history
                    .steps(&Query { paths: places, by: Some(&agent), since, ..Query::default() }, usize::MAX)?;
                chosen.extend(steps.into_iter().map(|step| Chosen { step, how: How::AsAgents(agent.clone()) }));
            }
            Choice::Turns { count, by, caller } => {
                chosen.extend(self.latest_turns(count, by, caller)?.into_iter().flat_map(of_turn));
            }
            Choice::Ids(ids) => {
                for id in ids {
                    match *id {
                        StepOrTurn::Step(id) => chosen.push(Chosen { step: self.history.step(id)?, how: How::Named }),
                        StepOrTurn::Turn(id) => chosen.extend(of_turn(self.history.turn(id)?)),
                    }
                }
            }
        }
        Ok(chosen.into_iter().map(|it| (it.step.id, it)).collect::<BTreeMap<_, _>>().into_values().collect())
    }

    fn latest_turns(&self, count: usize, by: Option<&AgentName>, caller: Option<&AgentName>) -> Result<Vec<Turn>> {
        let in_progress = caller.map(|caller| self.history.turn_in_progress(caller)).transpose()?.flatten();
        let counts = |turn: &Turn| turn.counts() && Some(turn.id) != in_progress;
        let agent = match (by, caller) {
            (Some(given), _) => Some(self.history.agent_called(given)?),
            (None, Some(caller)) => Some(caller.clone()),
            (None, None) => self.history.turns(None, 1, counts)?.pop().map(|turn| turn.agent),
        };
        let turns =
            agent.as_ref().map(|agent| self.history.turns(Some(agent), count, counts)).transpose()?.unwrap_or_default();
        let found = match agent.filter(|_| !turns.is_empty()) {
            Some(agent) => format!("{} has only {}", agent.root(), text::count(turns.len(), "turn")),
            None => "there is no such turn".to_owned(),
        };
        ensure!(
            turns.len() == count,
            NoSuchChoice::new(format!("{found} to take back here; `guard history --turns` lists them"))
        );
        Ok(turns)
    }
}
