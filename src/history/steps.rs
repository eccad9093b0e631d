//! Steps and their changes, as they are stored and as they are read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::activity::{Calls, OpenCall};
use super::authors::{Authors, Basis, CallId, CallStates, Candidate, whose};
use super::branch::BranchMove;
use super::ids::{StepId, TurnId};
use super::opening::History;
use super::store::{Json, Store, Time};
use super::unstaging::Restaged;
use super::version::{Version, are_same};
use super::worktrees::WorktreeId;
use crate::model::{AgentName, ChangeKind, ObjectId, RepoPath, text};

const COMMAND_LIMIT: usize = 2000;
const PAGE: u32 = 256;

/// A call, or whoever runs one of guard's own commands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Actor {
    pub(super) call: Option<CallId>,
    pub agent: Option<AgentName>,
    command: String,
}

impl Actor {
    pub fn new(agent: Option<AgentName>, command: &str) -> Self {
        Self { call: None, agent, command: text::abridged(command, COMMAND_LIMIT) }
    }

    pub(super) fn of(open: &OpenCall) -> Self {
        Self { call: Some(open.id), ..Self::new(Some(open.call.agent.clone()), &open.call.command) }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HeadChange {
    pub from: Option<ObjectId>,
    pub to: Option<ObjectId>,
}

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
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own about the change")]
pub struct ChangeRecord {
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// What HEAD held.
    pub head: Option<Version>,
    /// Whose uncommitted work the file held before.
    pub earlier: Authors,
    /// Whether the call had this very path.
    pub is_named: bool,
    /// Whether the call's own input explains it. Format 1 did not tell that from naming it.
    pub is_written: Option<bool>,
    /// Whether the call ran `git stash`. Format 1 did not say.
    pub in_stash: Option<bool>,
    /// Whether it only brought back someone else's work, as out of a stash.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub came_back: bool,
    /// Whether the file came from where the history cannot see, and may be the only copy.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_moved_in: bool,
    /// An ignored file that the call was seen to be about to write or destroy.
    pub is_passing: bool,
    /// The ids of the changes that this one takes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restaged: Option<Restaged>,
}

impl ChangeRecord {
    pub fn may_have_stashed(&self) -> bool {
        self.in_stash != Some(false)
    }

    pub(super) fn basis(&self) -> Basis {
        match (self.is_written.unwrap_or(self.is_named), self.is_named) {
            (true, _) => Basis::Command,
            (false, true) => Basis::Argument,
            (false, false) => Basis::Running,
        }
    }
}

#[derive(Clone)]
pub struct StepChange {
    pub(super) id: i64,
    pub step: StepId,
    pub path: RepoPath,
    pub is_undone: bool,
    pub record: ChangeRecord,
}

impl StepChange {
    pub fn kind(&self) -> ChangeKind {
        match (&self.record.before, &self.record.after) {
            (_, None) => ChangeKind::Delete,
            (None, _) => ChangeKind::Add,
            _ => ChangeKind::Modify,
        }
    }
}

pub struct Step {
    pub id: StepId,
    pub time: Timestamp,
    pub authors: Authors,
    /// The first of them whose call surely ran. `None` for nobody.
    pub agent: Option<AgentName>,
    pub turn: Option<TurnId>,
    pub command: Option<String>,
    pub root: PathBuf,
    /// Whether it is of the worktree that was asked.
    pub is_here: bool,
    /// Where HEAD was before and after.
    pub head: HeadChange,
    /// `None` where neither HEAD nor the branch changed, and in a history of format 1.
    pub branch: Option<BranchMove>,
    /// Whether it has been taken back whole.
    pub is_undone: bool,
    pub(super) undoes: Vec<i64>,
    pub(super) worktree: WorktreeId,
    /// The oldest first. A path that several scans saw change comes several times.
    pub(super) parts: Vec<StepChange>,
}

impl Step {
    /// One for each path that ended different from how it began, sorted by path.
    pub fn changes(&self) -> Vec<StepChange> {
        let mut whole = BTreeMap::<_, StepChange>::new();
        for part in &self.parts {
            let change = whole.entry(&part.path).or_insert_with(|| part.clone());
            change.record.after.clone_from(&part.record.after);
        }
        let differs = |change: &StepChange| !are_same(change.record.before.as_ref(), change.record.after.as_ref());
        whole.into_values().filter(differs).collect()
    }

    pub fn moved_head(&self) -> Option<&HeadChange> {
        Some(&self.head).filter(|head| head.from != head.to)
    }

    /// The other agents whose calls were running.
    pub fn also(&self) -> Vec<&AgentName> {
        self.authors.agents.iter().filter(|other| Some(*other) != self.agent.as_ref()).collect()
    }

    /// Whether it is this agent's or one of its subagents', and nobody else's.
    pub fn is_only_by(&self, agent: &AgentName) -> bool {
        self.authors.are_all(|author| agent.includes(author))
    }

    /// Whether this agent or one of its subagents may have had a hand in it.
    pub fn involves(&self, agent: &AgentName) -> bool {
        !self.authors.nobody && self.authors.agents.iter().any(|author| agent.includes(author))
    }

    pub fn is_undo(&self) -> bool {
        !self.undoes.is_empty() || self.parts.iter().any(|part| !part.record.undoes.is_empty())
    }
}

#[derive(Default)]
pub struct Query<'a> {
    /// Only steps that changed something at or below one of these.
    pub paths: &'a [RepoPath],
    pub by: Option<&'a AgentName>,
    pub since: Option<Timestamp>,
    /// Only the steps that no agent made.
    pub by_nobody: bool,
    pub all_worktrees: bool,
}

impl Store {
    /// The step of these calls, which an earlier scan may have begun, unless that was before they `began`.
    pub(super) fn step_for(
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
        let record = StepRecord { actors: actors.to_vec(), head, branch: None, undoes: Vec::new() };
        let sql = "INSERT INTO steps (worktree, time, calls, record) VALUES (?, ?, ?, ?)";
        let id = self.insert(sql, params![worktree, Time(now), calls, Json(record)])?;
        for agent in actors.iter().flat_map(|actor| &actor.agent).flat_map(AgentName::lineage) {
            let turn = agent.parent().is_none().then(|| self.turn_of(&agent, now)).transpose()?;
            self.execute("INSERT OR IGNORE INTO step_agents VALUES (?, ?, ?)", params![agent, id, turn])?;
        }
        Ok(StepId(id))
    }

    /// The steps that a call has a part in, the oldest first.
    pub(super) fn steps_of_call(&self, call: CallId, agent: &AgentName, started: Timestamp) -> Result<Vec<StepId>> {
        let sql = "SELECT id, time, calls FROM step_agents JOIN steps ON id = step WHERE agent = ? ORDER BY step DESC LIMIT 64";
        let latest = self.rows::<(i64, Time, Option<Json<Vec<CallId>>>)>(sql, [agent])?.into_iter().rev();
        let own = latest.filter(|(_, time, calls)| {
            time.0 >= started && calls.as_ref().is_some_and(|calls| calls.0.contains(&call))
        });
        Ok(own.map(|(id, ..)| StepId(id)).collect())
    }

    pub(super) fn add_change(&self, StepId(step): StepId, path: &RepoPath, change: &ChangeRecord) -> Result<()> {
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
    pub(super) fn mark_steps_undone(&self, steps: &[StepId], by: Option<StepId>) -> Result<()> {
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

    pub(super) fn add_branch_move(&self, step: StepId, head: &HeadChange, moved: BranchMove) -> Result<()> {
        self.edit_step(step, |record| {
            // Others may have moved HEAD since the step began.
            let from = if record.branch.is_some() { &record.head.from } else { &head.from };
            record.head = HeadChange { from: from.clone(), to: head.to.clone() };
            record.branch = Some(record.branch.take().into_iter().fold(moved, |later, earlier| earlier.then(later)));
        })
    }

    /// For a step whose command may quote what a file held.
    pub(super) fn forget_command(&self, step: StepId) -> Result<()> {
        self.edit_step(step, |record| record.actors.iter_mut().for_each(|it| "(forgotten)".clone_into(&mut it.command)))
    }

    fn edit_step(&self, StepId(step): StepId, edit: impl FnOnce(&mut StepRecord)) -> Result<()> {
        let (Json(mut record),) =
            self.row("SELECT record FROM steps WHERE id = ?", [step])?.context("a step is gone")?;
        edit(&mut record);
        self.execute("UPDATE steps SET record = ? WHERE id = ?", params![Json(record), step]).map(drop)
    }

    /// For a file that could not be saved when its change was seen, and has been since.
    pub(super) fn fill_in_latest_change(
        &self,
        path: &RepoPath,
        unsaved: Option<&Version>,
        saved: Option<&Version>,
    ) -> Result<()> {
        let sql = "UPDATE changes SET record = json_set(record, '$.after', json(?3))
            WHERE id = (SELECT id FROM changes WHERE path = ?1 ORDER BY step DESC LIMIT 1) AND record ->> '$.after.id' = ?2";
        self.execute(sql, params![path, unsaved.map(|version| &version.id), Json(saved)]).map(drop)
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

impl History<'_> {
    pub fn step(&self, id: StepId) -> Result<Step> {
        let found = self.steps_numbered([id])?.pop();
        found.with_context(|| format!("there is no step {id}; `guard history` lists those that are kept"))
    }

    /// Those of them that are kept.
    pub(super) fn steps_numbered(&self, ids: impl IntoIterator<Item = StepId>) -> Result<Vec<Step>> {
        let calls = self.calls(None)?;
        ids.into_iter().filter_map(|id| self.read_step(id, &calls).transpose()).collect()
    }

    fn read_step(&self, id: StepId, calls: &Calls) -> Result<Option<Step>> {
        let row = self.store.row("SELECT worktree, time, undone, record FROM steps WHERE id = ?", [id.0])?;
        let Some((worktree, Time(time), is_undone, Json(record))) = row else { return Ok(None) };
        let StepRecord { actors, head, branch, undoes } = record;
        let states = actors.iter().map(|actor| calls.of(actor.call, time)).collect::<Result<Vec<_>>>()?;
        let first = actors.iter().zip(&states).find(|(_, state)| state.surely_ran()).map(|(actor, _)| actor);
        // Only the calls that explain a change best are in its step.
        let candidate = |it: &Actor| Some(Candidate { call: it.call, agent: it.agent.clone()?, basis: Basis::Running });
        let candidates: Vec<_> =
            actors.iter().zip(states.clone()).filter_map(|(it, state)| Some((candidate(it)?, state))).collect();
        let agent = first.and_then(|actor| actor.agent.clone());
        let turn = "SELECT turn FROM step_agents WHERE agent = ? AND step = ?";
        let turn = self.store.row::<(Option<i64>,)>(turn, params![agent.as_ref().map(AgentName::root), id.0])?;
        Ok(Some(Step {
            id,
            time,
            authors: whose(&candidates.iter().map(|(candidate, state)| (candidate, *state)).collect::<Vec<_>>()),
            agent,
            turn: turn.and_then(|(turn,)| turn).map(TurnId),
            command: first.map(|actor| actor.command.clone()),
            root: self.store.root_of(worktree)?,
            is_here: worktree == self.worktree,
            head,
            branch,
            is_undone,
            undoes,
            worktree,
            parts: self.store.changes_where("step = ? ORDER BY id", [id.0])?,
        }))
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
    pub(super) fn visit_steps(&self, query: &Query, mut visit: impl FnMut(Step) -> bool) -> Result<()> {
        let calls = self.calls(None)?;
        let is_wanted =
            |path: &RepoPath| query.paths.is_empty() || query.paths.iter().any(|place| place.contains(path));
        // A step can be added to for as long as its call runs, so one that is too old may hide a later one.
        let mut too_old = 0;
        let mut before = i64::MAX;
        while let page @ [.., last] = &self.page_of_steps(query, before)?[..] {
            before = *last;
            for &id in page {
                let Some(step) = self.read_step(StepId(id), &calls)? else { continue };
                too_old = if query.since.is_some_and(|since| step.time < since) { too_old + 1 } else { 0 };
                let is_match = too_old == 0
                    && (step.is_here || query.all_worktrees)
                    && query.by.is_none_or(|agent| step.involves(agent))
                    && (!query.by_nobody || step.agent.is_none())
                    && (step.changes().iter().any(|change| is_wanted(&change.path))
                        || query.paths.is_empty() && step.moved_head().is_some());
                if too_old > PAGE || is_match && !visit(step) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Some of the steps that may match, by whichever index narrows them most.
    fn page_of_steps(&self, query: &Query, before: i64) -> Result<Vec<i64>> {
        let latest = |sql: &str, parameters: &[&dyn rusqlite::ToSql]| {
            self.store.rows::<(i64,)>(&format!("{sql} ORDER BY 1 DESC LIMIT {PAGE}"), parameters)
        };
        let mut ids = Vec::new();
        if !query.paths.is_empty() && !query.paths.iter().any(RepoPath::is_root) {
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
            ids = latest("SELECT id FROM steps WHERE worktree = ? AND id < ?", &[&self.worktree, &before])?;
        }
        let ids: BTreeSet<_> = ids.into_iter().map(|(id,)| id).collect();
        Ok(ids.into_iter().rev().take(PAGE as usize).collect())
    }
}
