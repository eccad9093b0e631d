//! The changes that are no part of a task, because the history gives them to other agents.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Work;
use super::base::Base;
use crate::checkout::share::{self, Shares};
use crate::git::{Repo, Source};
use crate::history::History;
use crate::log;
use crate::model::{AgentName, RepoPath};
use crate::ownership::Authorship;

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

/// All uncommitted lines but other agents'. `None` where the working tree holds nothing else.
pub fn without(work: &Work) -> Result<Option<Shares>> {
    let Some(author) = work.task.author else { return Ok(None) };
    let Some(authorship) = Authorship::load(work.repo, None, None)? else { return Ok(None) };
    let may_be_author = may_be(work.repo, author, work.task.base);
    let names = share::files_by_author(&authorship)?.into_keys();
    let (own, others): (Vec<_>, Vec<_>) = names.partition(|name| name.is_nobody() || may_be_author(name));
    if others.is_empty() {
        return Ok(None);
    }
    let mut shares = Shares::of(&authorship, &own, &|_| true)?;
    let (mut has_own, mut has_others) = (BTreeSet::new(), BTreeSet::new());
    for (by, files) in authorship
        .by_author(shares.blocked.keys().chain(&shares.doubtful))?
        .into_iter()
        .filter(|(by, _)| !by.agents.is_empty())
    {
        if by.agents.iter().any(&may_be_author) { &mut has_own } else { &mut has_others }.extend(files.into_keys());
    }
    // A change that may be the author's or another agent's counts, as a lock file does that two builds wrote.
    shares.tree.files.extend(has_own.difference(&has_others).map(|path| (path.clone(), Source::Disk)));
    shares.blocked.retain(|path, _| has_own.contains(path) && has_others.contains(path));
    Ok(Some(shares))
}

/// Why that work does not stand alone.
pub fn obstacle(own: &Shares) -> Option<String> {
    let (path, first) = own.blocked.first_key_value()?;
    Some(format!("{path} builds on {} uncommitted lines", first.possessive(None)))
}

/// Tells whether an author in the history may be the task's agent.
fn may_be<'a>(repo: &Repo, agent: &'a AgentName, base: &Base) -> impl Fn(&AgentName) -> bool + use<'a> {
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
