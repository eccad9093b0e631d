//! Reading steps and turns.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::opening::History;
use super::records::{ChangeRecord, Query, Step, StepChange, StepId, Turn, TurnId, Version, are_same};
use super::store::Calls;
use super::viewer::Viewer;
use crate::model::{AgentName, ObjectId, RepoPath};

/// A search for recent steps ends after so many in a row that are too old.
const OLD_STEPS_PASSED: u32 = 256;

impl History<'_> {
    pub fn step(&self, id: StepId) -> Result<Step> {
        let found = self.steps_numbered([id])?.pop();
        found.with_context(|| format!("there is no step {id}; `guard history` lists those that are kept"))
    }

    /// Those of them that are kept.
    pub fn steps_numbered(&self, ids: impl IntoIterator<Item = StepId>) -> Result<Vec<Step>> {
        let calls = self.calls(None)?;
        ids.into_iter().filter_map(|id| self.read_step(id, &calls).transpose()).collect()
    }

    fn read_step(&self, id: StepId, calls: &Calls) -> Result<Option<Step>> {
        let Some(step) = self.store.step(id, self.worktree, calls)? else { return Ok(None) };
        let command = step.command.as_ref().map(|command| self.viewer.command(step.agent.as_ref(), command));
        Ok(Some(Step { command, ..step }))
    }

    /// Whether the viewer may see the lines of a change. An agent may not where git ignores the file.
    pub fn may_show(&self, change: &StepChange) -> Result<bool> {
        let is_open = matches!(self.viewer, Viewer::Person) || change.record.head.is_some();
        Ok(is_open || !change.record.is_passing && !self.repo.is_ignored(&change.path)?)
    }

    /// The latest first, up to `limit` of them. Only those that are returned are read.
    pub fn steps(&self, query: &Query, limit: usize) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        self.visit_steps(query, |step| {
            steps.push(step);
            steps.len() < limit
        })?;
        Ok(steps)
    }

    /// The latest first, for as long as `visit` asks for more.
    pub fn visit_steps(&self, query: &Query, mut visit: impl FnMut(Step) -> bool) -> Result<()> {
        let calls = self.calls(None)?;
        let is_wanted = |path: &RepoPath| path.is_selected_by(query.paths);
        // A step can be added to for as long as its call runs, so one that is too old may hide a later one.
        let mut too_old = 0;
        let mut before = i64::MAX;
        while let page @ [.., last] = &self.store.page_of_steps(query, self.worktree, before)?[..] {
            before = *last;
            for &id in page {
                let Some(step) = self.read_step(StepId(id), &calls)? else { continue };
                too_old = if query.since.is_some_and(|since| step.time < since) { too_old + 1 } else { 0 };
                let is_match = too_old == 0
                    && (step.is_here || query.all_worktrees)
                    && query.by.is_none_or(|agent| step.involves(agent))
                    && (!query.by_nobody || step.agent.is_none())
                    && (step.changes().iter().any(|change| is_wanted(&change.path))
                        || step.unstaged.keys().any(is_wanted)
                        || query.paths.is_empty() && step.moved_head().is_some());
                if too_old > OLD_STEPS_PASSED || is_match && !visit(step) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// With its steps in this worktree, or else with those in the others.
    pub fn turn(&self, id: TurnId) -> Result<Turn> {
        let has_steps = |turn: &Turn| !turn.steps.is_empty();
        let here = self.read_turn(id, false)?.filter(has_steps);
        let found = if here.is_some() { here } else { self.read_turn(id, true)?.filter(has_steps) };
        found.with_context(|| format!("there is no turn {id}; `guard history --turns --all` lists those that are kept"))
    }

    fn read_turn(&self, id: TurnId, all_worktrees: bool) -> Result<Option<Turn>> {
        let Some(turn) = self.store.turn(id)? else { return Ok(None) };
        let mut steps = self.steps_numbered(self.store.steps_of_turn(id)?)?;
        steps.retain(|step| (step.is_here || all_worktrees) && step.involves(&turn.agent));
        let may_read = self.viewer.may_read(&turn.agent);
        let [prompt, conversation] = [&turn.prompt, &turn.conversation].map(|text| text.clone().filter(|_| may_read));
        Ok(Some(Turn { conversation, prompt, steps, ..turn }))
    }

    /// The turn that an agent, or the one that started it, is in the middle of.
    pub fn turn_in_progress(&self, agent: &AgentName) -> Result<Option<TurnId>> {
        self.store.open_turn(&agent.root())
    }

    /// The turns that changed something here and are `wanted`, up to `limit`. The one with the latest step is first.
    pub fn turns(&self, by: Option<&AgentName>, limit: usize, wanted: impl Fn(&Turn) -> bool) -> Result<Vec<Turn>> {
        self.turns_among(&Query { by, ..Query::default() }, limit, wanted)
    }

    /// The same, for the agent and the worktrees of a query.
    pub fn turns_among(&self, query: &Query, limit: usize, wanted: impl Fn(&Turn) -> bool) -> Result<Vec<Turn>> {
        let (mut turns, mut seen, mut before) = (Vec::new(), HashSet::new(), i64::MAX);
        let (by, worktree) = (query.by.map(AgentName::root), (!query.all_worktrees).then_some(self.worktree));
        while let page @ [.., (last, _)] = &self.store.page_of_turns(worktree, by.as_ref(), before)?[..] {
            // A step that two agents share may lie across two pages.
            before = if page[0].0 == *last { *last } else { *last + 1 };
            for (_, id) in page.iter().filter(|(_, id)| seen.insert(*id)) {
                if turns.len() == limit {
                    return Ok(turns);
                }
                let turn = self.read_turn(TurnId(*id), query.all_worktrees)?;
                turns.extend(turn.filter(|turn| turn.changing_steps().next().is_some() && wanted(turn)));
            }
        }
        Ok(turns)
    }

    /// What git's own checkout did to the files as the step moved HEAD away from `start`. No step records that.
    pub fn checked_out_by(&self, step: &Step, start: Option<&ObjectId>) -> Result<Vec<StepChange>> {
        let (Some(moved), Some(start), Some(end)) = (&step.branch, start, &step.head.to) else { return Ok(Vec::new()) };
        let (left, own): (HashSet<_>, _) = (moved.left.iter().collect(), step.changes());
        let mut changes = Vec::new();
        for change in self.repo.changes_without_renames(start, end)?.into_iter().filter(|it| !left.contains(&it.path)) {
            let [before, committed] =
                [&change.old, &change.new].map(|entry| entry.as_ref().and_then(Version::committed));
            let edit = own.binary_search_by(|own| own.path.cmp(&change.path)).ok();
            let after = edit.map_or(committed, |at| own[at].record.before.clone());
            if !are_same(before.as_ref(), after.as_ref()) {
                let record = ChangeRecord { head: before.clone(), before, after, ..ChangeRecord::default() };
                changes.push(StepChange { id: 0, step: step.id, path: change.path, is_undone: false, record });
            }
        }
        Ok(changes)
    }
}
