//! Reading who is at work, and in which calls.

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::opening::History;
use super::records::{Call, CallKind, Present};
use super::store::Calls;
use crate::model::AgentName;

/// The error for an agent or a count of turns that the history does not have.
#[derive(Debug)]
pub struct NoSuchChoice {
    message: String,
    pub is_ambiguous: bool,
}

impl NoSuchChoice {
    pub(super) fn new(message: String) -> Self {
        Self { message, is_ambiguous: false }
    }
}

impl std::fmt::Display for NoSuchChoice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl History<'_> {
    /// What has become of each call. `own` is the key of the one in which guard runs.
    pub fn calls(&self, own: Option<&str>) -> Result<Calls<'_>> {
        self.store.calls(own, Timestamp::now())
    }

    /// The agents whose conversations go on, in all worktrees, each with whether it is in this one.
    pub fn present(&self, now: Timestamp) -> Result<Vec<(Present, bool)>> {
        let is_here = |agent: Present| (agent.worktree == self.worktree, agent);
        Ok(self.store.present(now)?.into_iter().map(is_here).map(|(is_here, agent)| (agent, is_here)).collect())
    }

    /// Those that may be running, in all worktrees, the oldest first.
    pub fn running_calls(&self) -> Result<Vec<Call>> {
        let open = self.store.open_calls(Timestamp::now())?.into_iter();
        Ok(open.filter(|open| open.state.may_have_run()).map(|open| open.call).collect())
    }

    /// The call with this key in each worktree where its end is awaited, with that worktree's root.
    pub fn awaited(&self, key: &str) -> Result<Vec<(Call, std::path::PathBuf)>> {
        let open = self.store.open_calls(Timestamp::now())?.into_iter();
        let own = open.filter(|open| open.call.key == key && open.call.kind != CallKind::Background);
        own.map(|open| Ok((open.call, self.store.root_of(open.worktree)?))).collect()
    }

    /// The agent with this name, or the only one whose name begins so.
    pub fn agent_called(&self, name: &AgentName) -> Result<AgentName> {
        let known = self.store.agents_beginning(name)?;
        if known.iter().any(|known| name.includes(known)) {
            return Ok(name.clone());
        }
        let begins_so = |above: &AgentName| above.as_str().starts_with(name.as_str());
        let mut outermost: Vec<_> = known.iter().filter_map(|known| known.lineage().filter(begins_so).last()).collect();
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

    /// What the agent, or the one that started it, was last asked.
    pub fn latest_prompt(&self, agent: &AgentName) -> Result<Option<String>> {
        Ok(self.store.latest_prompt(&agent.root())?.filter(|_| self.viewer.may_read(&agent.root())))
    }
}
