//! Which steps an undo or a diff means.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::ids::StepOrTurn;
use super::opening::History;
use super::steps::{Query, Step};
use super::turns::Turn;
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

/// The error for an agent or a count of turns that the history does not have.
#[derive(Debug)]
pub struct NoSuchChoice {
    message: String,
    pub is_ambiguous: bool,
}

impl NoSuchChoice {
    fn new(message: String) -> Self {
        Self { message, is_ambiguous: false }
    }
}

impl std::fmt::Display for NoSuchChoice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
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

impl History<'_> {
    /// The oldest first. Only `Choice::By` is narrowed to `places`.
    pub fn choose(&self, choice: &Choice, places: &[RepoPath]) -> Result<Vec<Chosen>> {
        let of_turn = |Turn { steps, agent, .. }| {
            steps.into_iter().map(move |step| Chosen { step, how: How::InTurn(agent.clone()) })
        };
        let mut chosen = Vec::new();
        match *choice {
            Choice::By(agent, since) => {
                let agent = self.agent_called(agent)?;
                let steps =
                    self.steps(&Query { paths: places, by: Some(&agent), since, ..Query::default() }, usize::MAX)?;
                chosen.extend(steps.into_iter().map(|step| Chosen { step, how: How::AsAgents(agent.clone()) }));
            }
            Choice::Turns { count, by, caller } => {
                chosen.extend(self.latest_turns(count, by, caller)?.into_iter().flat_map(of_turn));
            }
            Choice::Ids(ids) => {
                for id in ids {
                    match *id {
                        StepOrTurn::Step(id) => chosen.push(Chosen { step: self.step(id)?, how: How::Named }),
                        StepOrTurn::Turn(id) => chosen.extend(of_turn(self.turn(id)?)),
                    }
                }
            }
        }
        Ok(chosen.into_iter().map(|it| (it.step.id, it)).collect::<BTreeMap<_, _>>().into_values().collect())
    }

    fn latest_turns(&self, count: usize, by: Option<&AgentName>, caller: Option<&AgentName>) -> Result<Vec<Turn>> {
        let in_progress = caller.map(|caller| self.turn_in_progress(caller)).transpose()?.flatten();
        let counts = |turn: &Turn| turn.counts() && Some(turn.id) != in_progress;
        let agent = match (by, caller) {
            (Some(given), _) => Some(self.agent_called(given)?),
            (None, Some(caller)) => Some(caller.clone()),
            (None, None) => self.turns(None, 1, counts)?.pop().map(|turn| turn.agent),
        };
        let turns = agent.as_ref().map(|agent| self.turns(Some(agent), count, counts)).transpose()?.unwrap_or_default();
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

    /// The agent with this name, or the only one whose name begins so.
    pub fn agent_called(&self, name: &AgentName) -> Result<AgentName> {
        let sql = "SELECT name FROM agents WHERE name >= ?1 AND name < ?1 || x'ff'
            UNION SELECT agent FROM step_agents WHERE agent >= ?1 AND agent < ?1 || x'ff'";
        let known = self.store.rows::<(AgentName,)>(sql, [name])?;
        if known.iter().any(|(known,)| name.includes(known)) {
            return Ok(name.clone());
        }
        let begins_so = |above: &AgentName| above.as_str().starts_with(name.as_str());
        let mut outermost: Vec<_> =
            known.iter().filter_map(|(known,)| known.lineage().filter(begins_so).last()).collect();
        outermost.sort();
        outermost.dedup();
        match &outermost[..] {
            [only] => Ok(only.clone()),
            [] => bail!(NoSuchChoice::new(format!(
                "the history knows no agent called {name}; `guard history` shows their names"
            ))),
            [one, other, ..] => bail!(NoSuchChoice {
                message: format!("{name} could be {one} or {other}; give more of the name"),
                is_ambiguous: true
            }),
        }
    }
}
