//! The changes that are no part of a task, because the history gives them to other agents.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::Base;
use crate::git::Repo;
use crate::history::History;
use crate::model::{AgentName, RepoPath};

/// None where the history is missing, damaged or switched off.
pub fn changes(repo: &Repo, agent: &AgentName, base: &Base) -> BTreeSet<RepoPath> {
    find(repo, agent, base).unwrap_or_default()
}

fn find(repo: &Repo, agent: &AgentName, base: &Base) -> Result<BTreeSet<RepoPath>> {
    let Some(history) = History::current(repo, None)? else { return Ok(BTreeSet::new()) };
    let hands = history.hands(agent, base.commit.as_ref(), base.taken)?;
    let mut others: BTreeSet<_> =
        hands.iter().filter(|(_, hands)| hands.are_only_others()).map(|(path, _)| path.clone()).collect();
    if base.commit == base.head {
        // A commit holds no uncommitted work, so all of that differs from it, however old it is.
        let committed = base.commit.as_ref().zip(repo.head()?).map(|(base, head)| repo.paths_between(base, &head));
        let committed: BTreeSet<_> = committed.transpose()?.into_iter().flatten().collect();
        for (path, authors) in history.authors(None)? {
            if authors.nobody || authors.agents.iter().any(|author| agent.includes(author)) {
                others.remove(&path);
            } else if !committed.contains(&path) {
                others.insert(path);
            }
        }
    }
    Ok(others)
}
