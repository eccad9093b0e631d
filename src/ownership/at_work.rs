//! Which agents are at work. A history that cannot be read does not mean that nobody is.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use crate::git::Repo;
use crate::history::{History, Present};
use crate::model::AgentName;

/// A hook that waits for the history has more to do before its own time is up.
pub(super) const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Default)]
pub enum AtWork {
    /// Each with whether it is in this worktree.
    Known(Vec<(Present, bool)>),
    #[default]
    Unknown,
}

impl AtWork {
    /// It scans nothing. Where no history is kept, no agent is known.
    pub fn load(repo: &Repo, now: Timestamp) -> Self {
        let history = History::current(repo, Some(Instant::now() + PATIENCE));
        let known = history.and_then(|history| history.map_or(Ok(Self::Known(Vec::new())), |it| Self::of(&it, now)));
        known.unwrap_or(Self::Unknown)
    }

    pub fn of(history: &History, now: Timestamp) -> Result<Self> {
        history.present(now).map(Self::Known)
    }

    fn may_have(&self, test: impl Fn(&Present, bool) -> bool) -> bool {
        let Self::Known(all) = self else { return true };
        all.iter().any(|(present, is_here)| test(present, *is_here))
    }

    /// In any worktree.
    pub fn may_include(&self, agent: &AgentName) -> bool {
        self.may_have(|one, _| one.is_at_work && one.agent.is_same_agent(agent))
    }

    pub fn may_include_here(&self, agent: &AgentName) -> bool {
        self.may_have(|one, is_here| is_here && one.is_at_work && one.agent.is_same_agent(agent))
    }

    /// Whether the agent's conversation may go on, though it has stopped.
    pub fn may_return(&self, agent: &AgentName) -> bool {
        self.may_have(|one, _| one.agent == *agent)
    }

    /// In this worktree, by name. `None` where that is unknown.
    pub fn here(&self) -> Option<Vec<&Present>> {
        let Self::Known(all) = self else { return None };
        Some(all.iter().filter(|(one, is_here)| *is_here && one.is_at_work).map(|(one, _)| one).collect())
    }

    /// Whether anyone but the agent, its parent and its subagents may be at work in this worktree.
    pub fn may_have_company(&self, agent: &AgentName) -> bool {
        self.may_have(|one, is_here| is_here && one.is_at_work && !agent.is_kin(&one.agent))
    }
}
