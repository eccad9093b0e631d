//! Steps and their changes, as they are stored and as they are read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::calls::Calls;
use super::{Json, Store, Time};
use crate::history::records::{
    Actor, Basis, BranchMove, CallId, CallStates, Candidate, ChangeRecord, HeadChange, Query, Step, StepChange, StepId,
    TurnId, Version, WorktreeId, whose,
};
use crate::model::{AgentName, Entry, ObjectId, RepoPath};

const PAGE: u32 = 256;

#[derive(Serialize, Deserialize)]
struct StepRecord {
    #[serde(rename = "doers")]
    actors: Vec<Actor>,
    head: HeadChange,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    branch: Option<BranchMove>,
    /// The steps that this one takes back whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    undoes: Vec<i64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    unstaged: BTreeMap<RepoPath, Entry>,
}

impl Store {
    /// The step of these calls, which an earlier scan may have begun, unless that was before they `began`.
    pub fn step_for(
        &self,
        worktree: WorktreeId,
        actors: &[Actor],
        head: Option<&ObjectId>,
        began: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<StepId> {
        let calls: Vec<_> = actors.iter().filter_map(|actor| actor.call).collect();
        let calls = (!calls.is_empty()).then_some(Json(calls));
        let continued = "UPDATE steps SET time = ? WHERE id = (SELECT max(id) FROM steps WHERE calls = ?) AND time >= ?
            RETURNING id";
        if let Some((id,)) = self.row(continued, params![Time(now), calls, Time(began.unwrap_or_default())])? {
            return Ok(StepId(id));
        }
        let head = HeadChange { from: head.cloned(), to: head.cloned() };
        let record =
            StepRecord { actors: actors.to_vec(), head, branch: None, undoes: Vec::new(), unstaged: BTreeMap::new() };
        let sql = "INSERT INTO steps (worktree, time, calls, record) VALUES (?, ?, ?, ?)";
        let id = self.insert(sql, params![worktree, Time(now), calls, Json(record)])?;
        for agent in actors.iter().flat_map(|actor| &actor.agent).flat_map(AgentName::lineage) {
            let turn = agent.parent().is_none().then(|| self.turn_of(&agent, now)).transpose()?;
            self.execute("INSERT OR IGNORE INTO step_agents VALUES (?, ?, ?)", params![agent, id, turn])?;
        }
        Ok(StepId(id))
    }

    /// The steps that a call has a part in, the oldest first.
    pub fn steps_of_call(&self, call: CallId, agent: &AgentName, started: Timestamp) -> Result<Vec<StepId>> {
        let sql = "SELECT id, time, calls FROM step_agents JOIN steps ON id = step WHERE agent = ? ORDER BY step DESC LIMIT 64";
        let latest = self.rows::<(i64, Time, Option<Json<Vec<CallId>>>)>(sql, [agent])?.into_iter().rev();
        let own = latest.filter(|(_, time, calls)| {
            time.0 >= started && calls.as_ref().is_some_and(|calls| calls.0.contains(&call))
        });
        Ok(own.map(|(id, ..)| StepId(id)).collect())
    }

    pub fn add_change(&self, StepId(step): StepId, path: &RepoPath, change: &ChangeRecord) -> Result<()> {
        self.execute("INSERT INTO changes (step, path, record) VALUES (?, ?, ?)", params![step, path, Json(change)])?;
        let mut stored = change.before.iter().chain(&change.after).filter_map(Version::stored);
        stored.try_for_each(|(id, _)| self.keep_content(id, step))?;
        self.mark_undone(&change.undoes, true)
    }

    /// Undoing an undo puts back what that had undone.
    fn mark_undone(&self, changes: &[i64], is_undone: bool) -> Result<()> {
        for change in changes {
            let marked =
                self.row("UPDATE changes SET undone = ? WHERE id = ? RETURNING record", params![is_undone, change])?;
            marked.map_or(Ok(()), |(Json::<ChangeRecord>(record),)| self.mark_undone(&record.undoes, !is_undone))?;
        }
        Ok(())
    }

    /// `by` is the undo, unless it found nothing left to do.
    pub fn mark_steps_undone(&self, steps: &[StepId], by: Option<StepId>) -> Result<()> {
        let ids: Vec<_> = steps.iter().map(|step| step.0).collect();
        if let Some(by) = by.filter(|_| !ids.is_empty()) {
            self.edit_step(by, |record| record.undoes.clone_from(&ids))?;
        }
        let mut pending: Vec<_> = ids.into_iter().map(|id| (id, true)).collect();
        while let Some((id, is_undone)) = pending.pop() {
            let marked =
                self.row("UPDATE steps SET undone = ? WHERE id = ? RETURNING record", params![is_undone, id])?;
            pending
                .extend(marked.into_iter().flat_map(|(Json::<StepRecord>(it),)| it.undoes).map(|id| (id, !is_undone)));
        }
        Ok(())
    }

    pub fn add_branch_move(&self, step: StepId, head: &HeadChange, moved: BranchMove) -> Result<()> {
        self.edit_step(step, |record| {
            // Others may have moved HEAD since the step began.
            let from = if record.branch.is_some() { &record.head.from } else { &head.from };
            record.head = HeadChange { from: from.clone(), to: head.to.clone() };
            record.branch = Some(record.branch.take().into_iter().fold(moved, |later, earlier| earlier.then(later)));
        })
    }

    pub fn add_unstaged(&self, step: StepId, mut entries: BTreeMap<RepoPath, Entry>) -> Result<()> {
        entries.values().try_for_each(|entry| self.keep_content(&entry.id, step.0))?;
        self.edit_step(step, |record| {
            entries.append(&mut record.unstaged);
            record.unstaged = entries;
        })
    }

    pub(super) fn all_unstaged(&self) -> Result<Vec<BTreeMap<RepoPath, Entry>>> {
        let records =
            self.column::<Json<StepRecord>>("SELECT record FROM steps WHERE record ->> 'unstaged' NOT NULL", [])?;
        Ok(records.into_iter().map(|Json(record)| record.unstaged).collect())
    }

    pub(super) fn edit_commands(&self, step: StepId, edited: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        self.edit_step(step, |record| {
            for actor in &mut record.actors {
                actor.command = edited(&actor.command).unwrap_or_else(|| actor.command.clone());
            }
        })
    }

    pub fn edit_branch_move(&self, step: StepId, edit: impl FnOnce(&mut BranchMove)) -> Result<()> {
        self.edit_step(step, |record| record.branch.as_mut().map_or((), edit))
    }

    fn edit_step(&self, StepId(step): StepId, edit: impl FnOnce(&mut StepRecord)) -> Result<()> {
        let (Json(mut record),) =
            self.row("SELECT record FROM steps WHERE id = ?", [step])?.context("a step is gone")?;
        edit(&mut record);
        self.execute("UPDATE steps SET record = ? WHERE id = ?", params![Json(record), step]).map(drop)
    }

    /// For a file that could not be saved when its change was seen, and has been since.
    pub fn fill_in_latest_change(
        &self,
        path: &RepoPath,
        unsaved: Option<&Version>,
        saved: Option<&Version>,
    ) -> Result<()> {
        let sql = "UPDATE changes SET record = json_set(record, '$.after', json(?3))
            WHERE id = (SELECT id FROM changes WHERE path = ?1 ORDER BY step DESC LIMIT 1) AND record ->> '$.after.id' = ?2";
        self.execute(sql, params![path, unsaved.map(|version| &version.id), Json(saved)]).map(drop)
    }

    /// `here` is the worktree that asks.
    pub fn step(&self, id: StepId, here: WorktreeId, calls: &Calls) -> Result<Option<Step>> {
        let row = self.row("SELECT worktree, time, undone, record FROM steps WHERE id = ?", [id.0])?;
        let Some((worktree, Time(time), is_undone, Json(record))) = row else { return Ok(None) };
        let StepRecord { actors, head, branch, undoes, unstaged } = record;
        let states = actors.iter().map(|actor| calls.of(actor.call, time)).collect::<Result<Vec<_>>>()?;
        let first = actors.iter().zip(&states).find(|(_, state)| state.surely_ran()).map(|(actor, _)| actor);
        // Only the calls that explain a change best are in its step.
        let candidate = |it: &Actor| Some(Candidate { call: it.call, agent: it.agent.clone()?, basis: Basis::Running });
        let candidates: Vec<_> =
            actors.iter().zip(states.clone()).filter_map(|(it, state)| Some((candidate(it)?, state))).collect();
        let agent = first.and_then(|actor| actor.agent.clone());
        let turn = "SELECT turn FROM step_agents WHERE agent = ? AND step = ?";
        let turn = self.row::<(Option<i64>,)>(turn, params![agent.as_ref().map(AgentName::root), id.0])?;
        Ok(Some(Step {
            id,
            time,
            authors: whose(&candidates.iter().map(|(candidate, state)| (candidate, *state)).collect::<Vec<_>>()),
            agent,
            turn: turn.and_then(|(turn,)| turn).map(TurnId),
            command: first.map(|actor| actor.command.clone()),
            root: self.root_of(worktree)?,
            is_here: worktree == here,
            head,
            branch,
            is_undone,
            undoes,
            unstaged,
            worktree,
            parts: self.changes_where("step = ? ORDER BY id", [id.0])?,
        }))
    }

    /// Some of the steps that may match, by whichever index narrows them most.
    pub fn page_of_steps(&self, query: &Query, here: WorktreeId, before: i64) -> Result<Vec<i64>> {
        let latest = |sql: &str, parameters: &[&dyn rusqlite::ToSql]| {
            self.rows::<(i64,)>(&format!("{sql} ORDER BY 1 DESC LIMIT {PAGE}"), parameters)
        };
        let mut ids;
        if !query.paths.is_empty() && !query.paths.iter().any(RepoPath::is_root) {
            ids = latest("SELECT id FROM steps WHERE record ->> 'unstaged' NOT NULL AND id < ?", &[&before])?;
            for path in query.paths {
                let [first, last] = below(path);
                ids.extend(latest("SELECT DISTINCT step FROM changes WHERE path = ? AND step < ?", &[path, &before])?);
                let inside = "SELECT DISTINCT step FROM changes INDEXED BY changes_by_path WHERE path >= ? AND path < ? AND step < ?";
                ids.extend(latest(inside, &[&first, &last, &before])?);
            }
        } else if let Some(agent) = query.by {
            ids = latest("SELECT step FROM step_agents WHERE agent = ? AND step < ?", &[agent, &before])?;
        } else if query.all_worktrees {
            ids = latest("SELECT id FROM steps WHERE id < ?", &[&before])?;
        } else {
            ids = latest("SELECT id FROM steps WHERE worktree = ? AND id < ?", &[&here, &before])?;
        }
        let ids: BTreeSet<_> = ids.into_iter().map(|(id,)| id).collect();
        Ok(ids.into_iter().rev().take(PAGE as usize).collect())
    }

    pub fn change(&self, id: i64) -> Result<Option<StepChange>> {
        Ok(self.changes_where("id = ?", [id])?.pop())
    }

    /// The changes at or below a path in one worktree, the oldest first.
    pub fn changes_within(&self, worktree: WorktreeId, place: &RepoPath) -> Result<Vec<StepChange>> {
        let [first, last] = below(place);
        let condition = "(path = ? OR path >= ? AND path < ?)
            AND (SELECT worktree FROM steps WHERE steps.id = step) = ? ORDER BY id";
        self.changes_where(condition, params![place, first, last, worktree])
    }

    /// A file's latest changes in one worktree, the latest first.
    pub fn latest_changes(&self, worktree: WorktreeId, path: &RepoPath, limit: u32) -> Result<Vec<StepChange>> {
        let condition =
            "path = ? AND (SELECT worktree FROM steps WHERE steps.id = step) = ? ORDER BY step DESC, id DESC LIMIT ?";
        self.changes_where(condition, params![path, worktree, limit])
    }

    pub fn has_changed(&self, agent: &AgentName, worktree: WorktreeId, path: &RepoPath) -> Result<bool> {
        let sql = "SELECT 1 FROM changes JOIN steps ON steps.id = changes.step JOIN step_agents USING (step)
            WHERE path = ? AND worktree = ? AND agent = ? LIMIT 1";
        Ok(self.row::<(i64,)>(sql, params![path, worktree, agent])?.is_some())
    }

    pub(super) fn changes_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<StepChange>> {
        let rows =
            self.rows(&format!("SELECT id, step, path, undone, record FROM changes WHERE {condition}"), parameters)?;
        let change =
            |(id, step, path, is_undone, Json(record))| StepChange { id, step: StepId(step), path, is_undone, record };
        Ok(rows.into_iter().map(change).collect())
    }
}

/// The bounds between which the paths below a directory sort.
pub(super) fn below(directory: &RepoPath) -> [RepoPath; 2] {
    let bound = |end: &[u8]| RepoPath::new([directory.as_bytes(), end].concat());
    if directory.is_root() { [bound(b""), bound(&[u8::MAX; 8])] } else { [bound(b"/"), bound(b"0")] }
}
