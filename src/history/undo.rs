//! Takes steps' changes out of the working tree, and keeps what anyone has done since.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::coverage::is_database;
use super::drafts::{Skip, Wanted, Written};
use super::merge::merge;
use super::opening::History;
use super::recording::Actor;
use super::steps::{Query, Step, StepChange, StepId};
use super::version::{Version, are_same};
use crate::model::{AgentName, ChangeKind, RepoPath, text};

pub enum Selection<'a> {
    Steps(&'a [StepId]),
    /// An agent's and its subagents' steps in this worktree, since a time.
    By(&'a AgentName, Option<Timestamp>),
}

impl History<'_> {
    /// Only changes at or below `places` count, if there are any. With no actor it is a dry run.
    pub fn undo(&self, selection: &Selection, places: &[RepoPath], actor: Option<&Actor>) -> Result<Written> {
        self.catch_up_for(selection)?;
        let _turn = self.take_turn()?;
        let steps = self.selected(selection, places)?;
        let is_wanted = |path: &RepoPath| places.is_empty() || places.iter().any(|place| place.contains(path));
        let parts = || steps.iter().flat_map(|step| step.parts.iter().map(move |part| (step, part)));
        for place in places.iter().filter(|_| matches!(selection, Selection::Steps(_))) {
            ensure!(
                parts().any(|(_, part)| place.contains(&part.path)),
                "that step did not change {place}; `guard history PATH` lists the steps that did"
            );
        }
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (step, part) in parts().filter(|(_, part)| is_wanted(&part.path) && !part.is_undone) {
            by_path.entry(part.path.clone()).or_default().push((step, part));
        }
        let paths: Vec<_> = by_path.keys().cloned().collect();
        let current = self.save_current(&paths)?;
        let in_head = self.versions_at(self.repo.head()?.as_ref(), &paths)?;

        let (mut wanted, mut undoes, mut skipped) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (path, mut changes) in by_path {
            changes.sort_by_key(|(_, change)| std::cmp::Reverse(change.id));
            if let Selection::By(agent, _) = selection {
                let mut reasons = HashSet::new();
                changes.retain(|(_, change)| !self.undoes_own(change, agent));
                changes.retain(|(step, change)| {
                    let Some(reason) = reason_to_leave(step, change, agent, in_head.get(&path)) else { return true };
                    let skip = Skip {
                        path: path.clone(),
                        reason: reason.clone(),
                        is_failure: false,
                        forced_by: Some(step.id),
                    };
                    skipped.extend(reasons.insert(reason).then_some(skip));
                    false
                });
            }
            let now = current[&path].version.as_ref();
            match self.taken_out(&path, now, changes.iter().map(|(_, change)| *change)) {
                Ok(Wanted::Nothing) if now.is_none() => {}
                Ok(Wanted::Version(version)) if are_same(Some(&version), now) => {}
                Ok(result) => {
                    undoes.insert(path.clone(), changes.iter().map(|(_, change)| change.id).collect());
                    wanted.insert(path, result);
                }
                Err(why) => {
                    let forced_by = changes.last().map(|(step, _)| step.id);
                    skipped.push(Skip { path, reason: format!("{why:#}"), is_failure: true, forced_by });
                }
            }
        }
        let mut written = self.write_files(wanted, &current, actor, &undoes)?;
        written.skipped.extend(skipped);
        written.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(written)
    }

    /// A `guard run` that is still going may have done more than any scan has seen.
    fn catch_up_for(&self, selection: &Selection) -> Result<()> {
        let Selection::By(agent, _) = selection else { return Ok(()) };
        ensure!(self.knows(agent)?, "the history knows no agent called {agent}; `guard history` shows their names");
        if self
            .open_calls()?
            .iter()
            .any(|(call, _)| call.kind == super::call::CallKind::Run && agent.includes(&call.agent))
        {
            self.catch_up()?;
        }
        Ok(())
    }

    fn selected(&self, selection: &Selection, places: &[RepoPath]) -> Result<Vec<Step>> {
        match *selection {
            Selection::By(agent, since) => {
                self.steps(&Query { paths: places, by: Some(agent), since, ..Query::default() }, usize::MAX)
            }
            Selection::Steps(ids) => {
                let ids: std::collections::BTreeSet<_> = ids.iter().copied().collect();
                let steps = ids.into_iter().map(|id| self.step(id)).collect::<Result<Vec<_>>>()?;
                if let Some(Step { id, root, .. }) = steps.iter().find(|step| !step.is_here) {
                    let there = text::path_word(root);
                    let here = format!("write its files back here with `guard restore --from {id}`");
                    ensure!(root.exists(), "{id} happened in {there}, which is gone; {here}");
                    anyhow::bail!(
                        "{id} happened in another worktree; undo it with `guard -C {there} undo {id}`, or {here}"
                    );
                }
                Ok(steps)
            }
        }
    }

    /// Whether this is an undo of the agent's own changes, which it cancels out with.
    fn undoes_own(&self, change: &StepChange, agent: &AgentName) -> bool {
        let undone = change.record.undoes.first().and_then(|id| self.store.changes_where("id = ?", [id]).ok()?.pop());
        undone.is_some_and(|undone| {
            self.step(undone.step).is_ok_and(|step| step.involves(agent)) || self.undoes_own(&undone, agent)
        })
    }

    /// What a file would hold without these changes, which come the latest first. An error says why that is unclear.
    fn taken_out<'c>(
        &self,
        path: &RepoPath,
        now: Option<&Version>,
        changes: impl Iterator<Item = &'c StepChange>,
    ) -> Result<Wanted> {
        let whole = |version: Option<&Version>| version.cloned().map_or(Wanted::Nothing, Wanted::Version);
        let text = |version: &Version| {
            let text = self.text(path, version)?.filter(|_| version.mode.is_file());
            text.ok_or_else(|| anyhow::anyhow!("it has changed since, and is no text that could be merged"))
        };
        let mut state = whole(now);
        // Changes that follow straight on each other count as one: a scan may have caught the file half written.
        let follows = |later: &&StepChange, earlier: &&StepChange| {
            are_same(later.record.before.as_ref(), earlier.record.after.as_ref())
        };
        for run in changes.collect::<Vec<_>>().chunk_by(follows) {
            let (before, after) = (run[run.len() - 1].record.before.as_ref(), run[0].record.after.as_ref());
            let (present, merged) = match &state {
                Wanted::Nothing => (None, None),
                Wanted::Version(version) => (Some(version), None),
                Wanted::Merged(text, version) => (Some(version), Some(text)),
            };
            let holds = |version: Option<&Version>| match (merged, version) {
                (Some(merged), Some(version)) => text(version).is_ok_and(|text| text == *merged),
                _ => merged.is_none() && are_same(present, version),
            };
            if holds(after) {
                state = whole(before);
                continue;
            } else if holds(before) || are_same(before, after) {
                continue;
            }
            let (Some(before), Some(after), Some(present)) = (before, after, present) else {
                anyhow::bail!(match (before, after) {
                    (None, _) => "it has been changed since it was added",
                    (_, None) => "another file has been put there since",
                    _ => "it has been deleted since",
                });
            };
            let changed_mode = before.mode != after.mode
                || before.permissions().zip(after.permissions()).is_some_and(|(one, other)| one != other);
            // Git does not say what permissions a file had while it was as in HEAD.
            let may_have =
                after.permissions().is_none() && before.permissions().is_some() && present.mode == after.mode;
            let like = if changed_mode || may_have { before } else { present };
            let ours = merged.cloned().map_or_else(|| text(present), Ok)?;
            let result = merge(&text(after)?, &text(before)?, &ours)?;
            let result = result.ok_or_else(|| anyhow::anyhow!("the same lines have been changed since"))?;
            if changed_mode || result != ours {
                state = Wanted::Merged(result, like.clone());
            }
        }
        Ok(state)
    }
}

/// Why undoing everything that an agent did should not touch this change.
fn reason_to_leave(step: &Step, change: &StepChange, agent: &AgentName, in_head: Option<&Version>) -> Option<String> {
    let is_in_use = change.kind() == ChangeKind::Modify
        || change.kind() == ChangeKind::Add
            && [&b"-wal"[..], b"-shm"].iter().any(|end| change.path.as_bytes().ends_with(end));
    if !step.is_only_by(agent) {
        let others = step.agent.iter().chain(&step.also).filter(|other| !agent.includes(other));
        Some(format!(
            "the change is shared with {}",
            others.map(AgentName::to_string).collect::<Vec<_>>().join(" and ")
        ))
    } else if change.record.head.as_ref() != in_head {
        Some("it has been committed since".to_owned())
    } else if is_database(&change.path) && is_in_use && !change.record.is_named {
        Some("it is a database that the call did not name, and a server may be writing to it".to_owned())
    } else {
        None
    }
}
