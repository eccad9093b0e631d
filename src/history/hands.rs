//! Whose hands have been on each file since some moment, from one agent's point of view.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

use super::opening::History;
use super::steps::{Query, Step, StepId};
use super::version::are_same;
use crate::model::{AgentName, ObjectId, RepoPath};

#[derive(Default)]
pub struct Hands {
    /// The steps that were the agent's or its subagents' alone.
    pub own: Vec<StepId>,
    /// Whether a step was theirs and another agent's at once.
    pub shared: bool,
    pub others: bool,
    pub nobody: bool,
    pub authors: BTreeSet<AgentName>,
}

impl Hands {
    pub fn are_only_others(&self) -> bool {
        self.others && self.own.is_empty() && !self.shared && !self.nobody
    }

    fn add(&mut self, step: &Step, agent: &AgentName) {
        self.authors.extend(step.agent.iter().chain(&step.also).cloned());
        match &step.agent {
            None => self.nobody = true,
            Some(_) if step.is_only_by(agent) => self.own.push(step.id),
            Some(_) if step.involves(agent) => self.shared = true,
            Some(_) => self.others = true,
        }
    }
}

impl History<'_> {
    /// For the files that have changed here since `base`, a snapshot or a commit that was made at `since`.
    pub fn hands(
        &self,
        agent: &AgentName,
        base: Option<&ObjectId>,
        since: Timestamp,
    ) -> Result<BTreeMap<RepoPath, Hands>> {
        self.catch_up()?;
        let steps = self.steps(&Query { since: Some(since), ..Query::default() }, usize::MAX)?;
        let changes = steps.iter().flat_map(|step| step.changes().into_iter().map(move |change| (step, change)));
        // A change and its undo cancel out.
        let changes: Vec<_> =
            changes.filter(|(_, change)| !change.is_undone && change.record.undoes.is_empty()).collect();
        let in_base = self.versions_at(base, changes.iter().map(|(_, change)| &change.path))?;
        let mut hands = BTreeMap::<_, Hands>::new();
        for (step, change) in changes {
            let (after, in_base) = (change.record.after.as_ref(), in_base.get(&change.path));
            // The base may have been taken before any scan saw what it holds.
            if step.agent.is_some() || after.map(|version| &version.id) != in_base.map(|version| &version.id) {
                hands.entry(change.path).or_default().add(step, agent);
            }
        }
        // What no call was seen to write came with a commit, as in a pull.
        let mut brought = BTreeMap::<_, Hands>::new();
        for step in &steps {
            let Some((from, to)) = step.moved_head().and_then(|head| head.from.as_ref().zip(head.to.as_ref())) else {
                continue;
            };
            for path in self.repo.paths_between(from, to)?.into_iter().filter(|path| !hands.contains_key(path)) {
                brought.entry(path).or_default().add(step, agent);
            }
        }
        hands.extend(brought);
        Ok(hands)
    }

    /// Whether the steps since then have left a file different.
    pub fn differs_since(&self, path: &RepoPath, since: Timestamp) -> Result<bool> {
        let query = Query { paths: std::slice::from_ref(path), since: Some(since), ..Query::default() };
        let steps = self.steps(&query, usize::MAX)?.into_iter().filter(|step| step.agent.is_some());
        let changes: Vec<_> = steps.flat_map(|step| step.changes()).filter(|change| change.path == *path).collect();
        let ends = changes.last().zip(changes.first());
        Ok(ends.is_some_and(|(first, last)| !are_same(first.record.before.as_ref(), last.record.after.as_ref())))
    }
}
