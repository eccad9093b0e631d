//! Which commits would still be on a branch, a tag or a remote at some point in a line.

use std::collections::BTreeMap;

use anyhow::Result;

use super::action::Action;
use super::evidence::CommandEvidence;
use super::git::Refs;
use crate::model::ObjectId;

#[derive(Clone)]
pub struct Tips {
    /// By their full names.
    pub named: BTreeMap<String, ObjectId>,
    /// Commits that the line has merged, tagged or pushed.
    kept: Vec<ObjectId>,
}

impl Tips {
    /// A name that is partly unknown stands for each ref in turn and not for all at once, so it changes none here.
    pub fn change(&mut self, refs: &Refs) {
        for change in refs.changes.iter().filter(|change| change.name != "HEAD") {
            match change.to.commit() {
                Some(commit) => self.named.insert(change.name.clone(), commit.clone()),
                None => self.named.remove(&change.name),
            };
        }
        let deleted = refs.push.iter().flat_map(|push| &push.updates).filter(|update| update.source.is_none());
        for name in deleted.filter_map(|update| update.tracking.as_ref()) {
            self.named.remove(name);
        }
        self.kept.extend(refs.kept.iter().cloned());
    }

    pub fn all(&self) -> Vec<ObjectId> {
        self.all_but("")
    }

    pub fn all_but(&self, name: &str) -> Vec<ObjectId> {
        self.named.iter().filter(|(own, _)| *own != name).map(|(_, tip)| tip).chain(&self.kept).cloned().collect()
    }
}

impl CommandEvidence<'_> {
    /// Before the action.
    pub fn tips(&self) -> Result<Tips> {
        let mut tips = Tips { named: self.worktree.repo.lasting_refs()?.into_iter().collect(), kept: Vec::new() };
        let earlier = &self.worktree.earlier;
        for (position, call) in
            earlier.iter().enumerate().filter_map(|(position, action)| Some((position, action.git()?)))
        {
            // A squash keeps nothing until it is committed.
            if !call.options.has("squash") || earlier[position..].iter().any(Action::is_commit) {
                tips.change(&call.refs);
            }
        }
        Ok(tips)
    }

    /// What moving the branch that is checked out would leave on no branch, tag or remote, newest first.
    pub fn commits_left_by_reset(&self) -> Result<Vec<ObjectId>> {
        let Some(call) = self.action.git() else { return Ok(Vec::new()) };
        let moved = call.refs.changes.iter().find(|change| change.name == call.head.name());
        let Some((from, to)) = call.head.commit.as_ref().zip(moved.and_then(|change| change.to.commit())) else {
            return Ok(Vec::new());
        };
        self.worktree.repo.commits_only_in([from], self.tips()?.all_but(call.head.name()).iter().chain([to]))
    }
}
