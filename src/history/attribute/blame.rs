//! From each line of a file to the step that wrote it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::Attributor;
use crate::edits::{self, Author, Manner};
use crate::history::records::{Query, Step, StepChange, StepId, TurnId, Version};
use crate::model::{AgentName, RepoPath};

/// Who wrote a line. All of it is `None` for a person's, and for one that is older than the history.
#[derive(Clone, Default, PartialEq)]
pub struct Origin {
    pub agent: Option<AgentName>,
    pub step: Option<StepId>,
    pub turn: Option<TurnId>,
}

impl Author for Origin {
    fn joined(&self, other: &Self) -> Self {
        let agent = self.agent.clone().filter(|_| self.agent == other.agent);
        let (step, turn) =
            (self.step.filter(|_| self.step == other.step), self.turn.filter(|_| self.turn == other.turn));
        Self { agent, step, turn }
    }
}

impl Origin {
    /// What only came back, as through an undo or out of a stash, or came with a merge, was not written then.
    fn of(step: &Step, change: &StepChange) -> Self {
        let record = &change.record;
        let is_written = step.also().is_empty() && !record.came_back && !record.is_merged && record.undoes.is_empty();
        let origin = Self { agent: step.agent.clone(), step: Some(step.id), turn: step.turn };
        if is_written && step.agent.is_some() { origin } else { Self::default() }
    }
}

impl Attributor<'_> {
    /// One for each line of `text`, which is what the file holds now. Lines that were written in another worktree, and
    /// merged from there, are found too.
    pub fn blame(&self, path: &RepoPath, text: &[u8]) -> Result<Vec<Origin>> {
        let mut origins = self.replay_to(&[], path, text)?;
        for changes in self.changes_by_worktree(path)? {
            for (origin, found) in origins.iter_mut().zip(self.replay_to(&changes, path, text)?) {
                if origin.agent.is_none() {
                    *origin = found;
                }
            }
        }
        // An uncommitted line has the author that a commit would go by, which also knows of copies.
        let lines = self.work_in(path, &self.history.calls(None)?)?.and_then(|work| work.lines);
        for (origin, authors) in origins.iter_mut().zip(lines.iter().flat_map(edits::Lines::adders)) {
            let Some(authors) = authors else { continue };
            let agent = authors.agents.first().filter(|_| authors.agents.len() == 1 && !authors.nobody);
            if origin.agent.as_ref() != agent {
                *origin = Origin { agent: agent.cloned(), ..Origin::default() };
            }
        }
        Ok(origins)
    }

    /// The file's changes, under its earlier names too, the oldest first. This worktree's come before the others'.
    fn changes_by_worktree(&self, path: &RepoPath) -> Result<Vec<Vec<(StepChange, Origin)>>> {
        let mut by_worktree = BTreeMap::<_, Vec<_>>::new();
        let mut names = vec![(path.clone(), None)];
        while let Some((name, renamed_at)) = names.pop() {
            let query = Query { paths: std::slice::from_ref(&name), all_worktrees: true, ..Query::default() };
            let steps = self.history.steps(&query, usize::MAX)?;
            for step in steps.iter().filter(|step| renamed_at.is_none_or(|rename| step.id < rename)) {
                if let Some((old_name, _)) = step.renames().into_iter().find(|(_, new_name)| *new_name == name) {
                    names.push((old_name, Some(step.id)));
                    continue;
                }
                let changes = step.parts.iter().filter(|change| change.path == name);
                let of_worktree = by_worktree.entry((!step.is_here, -step.worktree)).or_default();
                of_worktree.extend(changes.map(|change| (change.clone(), Origin::of(step, change))));
            }
        }
        for changes in by_worktree.values_mut() {
            changes.sort_by_key(|(change, _)| change.id);
        }
        Ok(by_worktree.into_values().collect())
    }

    fn replay_to(&self, changes: &[(StepChange, Origin)], path: &RepoPath, text: &[u8]) -> Result<Vec<Origin>> {
        let read = |version: &Option<Version>| match version {
            Some(version) if version.stored().is_none() && !self.history.repo.has_object(&version.id)? => Ok(None),
            Some(version) => anyhow::Ok(self.history.text(path, version)?.filter(|text| !text.contains(&0))),
            None => Ok(Some(Vec::new())),
        };
        let versions_of = |(change, origin): &(StepChange, Origin)| {
            let texts = || anyhow::Ok(read(&change.record.before)?.zip(read(&change.record.after)?));
            let manner = if change.record.basis().is_written() { Manner::Written } else { Manner::Generated };
            match texts().with_context(|| format!("cannot read {path} as it was at {}", change.step)) {
                Ok(Some((before, after))) if origin.agent.is_some() => {
                    vec![Ok((before, Origin::default(), Manner::Returned)), Ok((after, origin.clone(), manner))]
                }
                // The next version that counts shows what is left of it.
                Ok(_) => Vec::new(),
                Err(error) => vec![Err(error)],
            }
        };
        let now = Ok((text.to_vec(), Origin::default(), Manner::Returned));
        let mut versions = changes.iter().flat_map(versions_of).chain([now]).peekable();
        let base = versions.next_if(Result::is_ok).transpose()?.map(|(text, ..)| text).unwrap_or_default();
        Ok(edits::replay(&base, versions)?.adders().map(|origin| origin.cloned().unwrap_or_default()).collect())
    }
}
