//! The changes that are no part of a task, because the history gives them to other agents.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::Base;
use crate::git::Repo;
use crate::history::History;
use crate::log;
use crate::model::{AgentName, RepoPath};

/// None where the history is missing, damaged or switched off.
pub fn changes(repo: &Repo, agent: &AgentName, base: &Base) -> BTreeSet<RepoPath> {
    find(repo, agent, base).unwrap_or_default()
}

fn find(repo: &Repo, agent: &AgentName, base: &Base) -> Result<BTreeSet<RepoPath>> {
    let Some(history) = History::current(repo, None)? else { return Ok(BTreeSet::new()) };
    let changed = history.recorder().changed_since(base.commit.as_ref(), base.taken)?;
    let may_be_agent = may_be(repo, agent, base);
    let theirs = changed.iter().filter(|(_, steps)| steps.iter().all(|(_, by)| by.are_all(|it| !may_be_agent(it))));
    let mut others: BTreeSet<_> = theirs.map(|(path, _)| path.clone()).collect();
    if base.commit == base.head {
        // A commit holds no uncommitted work, so all of that differs from it, however old it is.
        let committed = base.commit.as_ref().zip(repo.head()?).map(|(base, head)| repo.paths_between(base, &head));
        let committed: BTreeSet<_> = committed.transpose()?.into_iter().flatten().collect();
        for (path, authors) in history.attributor().authors(&history.calls(None)?)? {
            if authors.nobody || authors.agents.iter().any(&may_be_agent) {
                others.remove(&path);
            } else if !committed.contains(&path) {
                others.insert(path);
            }
        }
    }
    Ok(others)
}

/// Tells whether an author in the history may be the task's agent.
pub fn may_be<'a>(repo: &Repo, agent: &'a AgentName, base: &Base) -> impl Fn(&AgentName) -> bool + use<'a> {
    // Unless the task is known to have run under this name, it may have run under one that guard made up.
    let ran_by_name = agent.is_made_up() || base.is_of_this_run || was_run_from(repo, agent, base);
    move |author| agent.includes(author) || author.is_made_up() && (!ran_by_name || author.is_uncertain())
}

/// Whether the log shows a `guard run` under this name that started from the base.
fn was_run_from(repo: &Repo, agent: &AgentName, base: &Base) -> bool {
    let is_that_run = |event: &log::Event| {
        event.agent.as_ref() == Some(agent)
            && event.run.as_ref().is_some_and(|run| Some(&run.snapshot) == base.id.as_ref())
    };
    log::read(repo).is_ok_and(|events| events.iter().any(is_that_run))
}
