//! A step and its changes.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::authors::{Authors, Basis, CallId};
use super::branch::BranchMove;
use super::presence::{OpenCall, WorktreeId};
use super::version::{Version, are_same};
use super::{StepId, TurnId};
use crate::model::{AgentName, ChangeKind, Entry, ObjectId, RepoPath, text};

const COMMAND_LIMIT: usize = 2000;

/// A call, or whoever runs one of guard's own commands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Actor {
    pub call: Option<CallId>,
    pub agent: Option<AgentName>,
    pub command: String,
}

impl Actor {
    pub fn new(agent: Option<AgentName>, command: &str) -> Self {
        Self { call: None, agent, command: text::abridged(command, COMMAND_LIMIT) }
    }

    pub fn of(open: &OpenCall) -> Self {
        Self { call: Some(open.id), ..Self::new(Some(open.call.agent.clone()), &open.call.command) }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HeadChange {
    pub from: Option<ObjectId>,
    pub to: Option<ObjectId>,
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
    /// Whether the call took it out of a stash.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unstashed: bool,
    /// Whether it came with a merge, a pull or a rebase.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_merged: bool,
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

    pub fn basis(&self) -> Basis {
        match (self.is_written.unwrap_or(self.is_named), self.is_named) {
            (true, _) => Basis::Command,
            (false, true) => Basis::Argument,
            (false, false) => Basis::Running,
        }
    }
}

/// An entry of the index that an undo replaced, which the undo of that undo puts back.
#[derive(Clone, Serialize, Deserialize)]
pub struct Restaged {
    pub from: Option<Entry>,
    pub to: Option<Entry>,
}

#[derive(Clone)]
pub struct StepChange {
    pub id: i64,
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
    pub undoes: Vec<i64>,
    /// What only the index held before, and nothing held afterwards. The store has each blob.
    pub unstaged: BTreeMap<RepoPath, Entry>,
    pub worktree: WorktreeId,
    /// The oldest first. A path that several scans saw change comes several times.
    pub parts: Vec<StepChange>,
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

    /// The new name of each file that it removed, and added elsewhere with the same content.
    pub fn renames(&self) -> HashMap<RepoPath, RepoPath> {
        let (changes, mut added) = (self.changes(), HashMap::<_, Vec<_>>::new());
        for change in changes.iter().filter(|change| change.kind() == ChangeKind::Add) {
            added.entry(change.record.after.as_ref().map(|it| &it.id)).or_default().push(&change.path);
        }
        let renamed = |change: &StepChange| match added.get(&change.record.before.as_ref().map(|it| &it.id))?[..] {
            [new_name] => Some((change.path.clone(), new_name.clone())),
            _ => None,
        };
        changes.iter().filter(|change| change.kind() == ChangeKind::Delete).filter_map(renamed).collect()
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
