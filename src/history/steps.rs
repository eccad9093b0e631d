//! Steps and their changes, as they are stored and as they are read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::activity::Fates;
use super::authors::{Authors, CallId, Fate};
use super::opening::History;
use super::store::{Json, Store, Time};
use super::version::{Version, are_same};
use super::worktrees::WorktreeId;
use crate::model::{AgentName, ChangeKind, ObjectId, RepoPath, text};

const COMMAND_LIMIT: usize = 2000;
const PAGE: u32 = 256;

/// Written `k7`, which no abbreviated commit can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub struct StepId(pub(super) i64);

impl fmt::Display for StepId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("k{}", self.0))
    }
}

impl From<StepId> for String {
    fn from(id: StepId) -> Self {
        id.to_string()
    }
}

impl FromStr for StepId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_prefix('k').and_then(|digits| digits.parse::<u32>().ok());
        number.map(|number| Self(number.into())).ok_or("a step is written like k7, and paths go after --")
    }
}

/// A call, or one of guard's own commands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Doer {
    pub call: Option<CallId>,
    pub agent: Option<AgentName>,
    pub command: String,
}

impl Doer {
    pub fn new(call: Option<CallId>, agent: Option<AgentName>, command: &str) -> Self {
        Self { call, agent, command: text::abridged(command, COMMAND_LIMIT) }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HeadChange {
    pub from: Option<ObjectId>,
    pub to: Option<ObjectId>,
}

#[derive(Serialize, Deserialize)]
struct StepRecord {
    doers: Vec<Doer>,
    head: HeadChange,
    turn: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ChangeRecord {
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// What HEAD held.
    pub head: Option<Version>,
    /// Whose uncommitted work the file held before.
    pub earlier: Authors,
    pub is_named: bool,
    /// An ignored file that the call was seen to be about to write or destroy.
    pub is_passing: bool,
    /// The ids of the changes that this one takes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<i64>,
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
    /// `None` for nobody.
    pub agent: Option<AgentName>,
    /// The other agents whose calls were running.
    pub also: Vec<AgentName>,
    pub command: Option<String>,
    pub root: PathBuf,
    /// Whether it is of the worktree that was asked.
    pub is_here: bool,
    /// Where HEAD was before and after.
    pub head: HeadChange,
    pub(super) worktree: WorktreeId,
    pub(super) turn: i64,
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

    /// Whether it is this agent's or one of its subagents', and nobody else's.
    pub fn is_only_by(&self, agent: &AgentName) -> bool {
        self.agent.is_some() && self.agent.iter().chain(&self.also).all(|doer| agent.includes(doer))
    }

    /// Whether this agent or one of its subagents may have had a hand in it.
    pub fn involves(&self, agent: &AgentName) -> bool {
        self.agent.is_some() && self.agent.iter().chain(&self.also).any(|doer| agent.includes(doer))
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
        doers: &[&Doer],
        head: Option<&ObjectId>,
        began: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<StepId> {
        let calls: Vec<_> = doers.iter().filter_map(|doer| doer.call).collect();
        let calls = (!calls.is_empty()).then_some(Json(calls));
        let continued = "UPDATE steps SET time = ? WHERE id = (SELECT max(id) FROM steps WHERE calls = ?) AND time >= ?
            RETURNING id";
        if let Some((id,)) = self.row(continued, params![Time(now), calls, Time(began.unwrap_or_default())])? {
            return Ok(StepId(id));
        }
        let agents = || doers.iter().filter_map(|doer| doer.agent.as_ref());
        let record = StepRecord {
            doers: doers.iter().copied().cloned().collect(),
            head: HeadChange { from: head.cloned(), to: head.cloned() },
            turn: agents().next().map_or(Ok(0), |agent| self.turn_of(agent))?,
        };
        let sql = "INSERT INTO steps (worktree, time, calls, record) VALUES (?, ?, ?, ?)";
        let id = self.insert(sql, params![worktree, Time(now), calls, Json(record)])?;
        for agent in agents().flat_map(AgentName::lineage) {
            self.execute("INSERT OR IGNORE INTO step_agents VALUES (?, ?)", params![agent, id])?;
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
        let mut stored = change.before.iter().chain(&change.after).filter(|version| version.stored_size().is_some());
        stored.try_for_each(|version| self.keep_content(&version.id, step))?;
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

    pub(super) fn add_head_change(&self, StepId(step): StepId, head: &HeadChange) -> Result<()> {
        let sql = "UPDATE steps SET record = json_set(record, '$.head.to', ?) WHERE id = ?";
        self.execute(sql, params![head.to, step]).map(drop)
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
        let found = self.read_step(id, &self.store.fates(None, Timestamp::now())?)?;
        found.with_context(|| format!("there is no step {id}; `guard history` lists those that are kept"))
    }

    fn read_step(&self, id: StepId, fates: &Fates) -> Result<Option<Step>> {
        let row = self.store.row("SELECT worktree, time, record FROM steps WHERE id = ?", [id.0])?;
        let Some((worktree, Time(time), Json(StepRecord { mut doers, head, turn }))) = row else { return Ok(None) };
        doers.retain(|doer| fates.of(doer.call, time) != Fate::Void);
        let first = doers.iter().find(|doer| fates.of(doer.call, time).surely_ran());
        let agent = first.and_then(|doer| doer.agent.clone());
        let others = doers.iter().filter_map(|doer| doer.agent.clone()).filter(|other| Some(other) != agent.as_ref());
        Ok(Some(Step {
            id,
            time,
            also: others.collect::<BTreeSet<_>>().into_iter().collect(),
            agent,
            command: first.map(|doer| doer.command.clone()),
            root: self.store.root_of(worktree)?,
            is_here: worktree == self.worktree,
            head,
            worktree,
            turn,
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
        let fates = self.store.fates(None, Timestamp::now())?;
        let is_wanted =
            |path: &RepoPath| query.paths.is_empty() || query.paths.iter().any(|place| place.contains(path));
        // A step can be added to for as long as its call runs, so one that is too old may hide a later one.
        let mut too_old = 0;
        let mut before = i64::MAX;
        while let page @ [.., last] = &self.page_of_steps(query, before)?[..] {
            before = *last;
            for &id in page {
                let Some(step) = self.read_step(StepId(id), &fates)? else { continue };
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

    /// Whether an agent of this name, or a subagent of one, has ever made a call that is remembered.
    pub fn knows(&self, agent: &AgentName) -> Result<bool> {
        let sql = "SELECT 1 FROM agents WHERE name = ?1 OR name > ?1 || '/' AND name < ?1 || '0'
            UNION ALL SELECT 1 FROM step_agents WHERE agent = ?1";
        Ok(self.store.row::<(i64,)>(sql, [agent])?.is_some())
    }

    /// The steps of the agent that made the latest one, since its last prompt. The latest comes first.
    pub fn latest_turn(&self) -> Result<Vec<Step>> {
        let mut latest = None;
        self.visit_steps(&Query::default(), |step| {
            latest = step.agent.filter(|_| !step.parts.is_empty()).map(|agent| (agent.root(), step.turn));
            latest.is_none()
        })?;
        let Some((agent, turn)) = latest else { return Ok(Vec::new()) };
        let mut steps = Vec::new();
        self.visit_steps(&Query { by: Some(&agent), ..Query::default() }, |step| {
            let is_earlier = step.turn < turn && step.is_only_by(&agent);
            steps.extend((step.turn == turn && step.is_only_by(&agent) && !step.parts.is_empty()).then_some(step));
            !is_earlier
        })?;
        Ok(steps)
    }
}
