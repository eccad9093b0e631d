//! Who staged each path in this worktree, how, and at which content. It holds only what is staged now, and a
//! bounded memory of stashes and commits.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::git::argv::Method;
use crate::model::{AgentName, Change, Entry, ObjectId, RepoPath};
use crate::platform::store::{StateFile, Stored};

const STASHED_PATHS_KEPT: usize = 1000;
const COMMITS_KEPT: usize = 20;

/// Whoever runs a git command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stager {
    pub agent: Option<AgentName>,
    /// Whether an agent host's marker was in the environment.
    pub in_host: bool,
}

impl Stager {
    pub fn is_agent(&self) -> bool {
        self.agent.is_some() || self.in_host
    }
}

/// How one path was staged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// `None` for a deletion.
    pub content: Option<Entry>,
    pub method: Method,
    pub by: Stager,
    pub command: String,
}

impl Record {
    /// A hook runs after git lets go of the index, so it often sees what others staged. Hence the first command
    /// keeps a path, unless a later one tells more. A sweep never takes a path from another agent.
    fn yields_to(&self, later: &Self) -> bool {
        let is_takeover = later.method == Method::Swept && self.by.agent.is_some() && self.by.agent != later.by.agent;
        self.content != later.content || later.method > self.method && !is_takeover
    }
}

/// A commit that `cherry-pick -n` or `revert -n` applied to the index, of which git keeps no record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picked {
    pub commit: ObjectId,
    pub onto: ObjectId,
    pub reverted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    staged: BTreeMap<RepoPath, Record>,
    /// What stashes took out of the index, oldest first.
    stashed: Vec<(RepoPath, Record)>,
    /// The agents that made the latest commits, oldest first.
    commits: Vec<(ObjectId, AgentName)>,
    pub picked: Vec<Picked>,
    /// From where to where the last reset moved HEAD that also rewrote the index, and so was no squash.
    pub index_reset: Option<(ObjectId, ObjectId)>,
}

/// Losing it only makes paths unknown, and a sync would be most of the cost of `git add`.
impl Stored for Journal {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

impl Journal {
    pub fn load(repo: &Repo) -> Result<Self> {
        file(repo).load_or_reset()
    }

    pub(super) fn update(repo: &Repo, edit: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        file(repo).update_or_reset(edit)
    }

    /// How this very content was staged, if that is known.
    pub fn staging_of(&self, change: &Change) -> Option<&Record> {
        self.staged.get(&change.path).filter(|staged| staged.content == change.new)
    }

    pub fn maker_of(&self, commit: &ObjectId) -> Option<&AgentName> {
        self.commits.iter().rfind(|(id, _)| id == commit).map(|(_, agent)| agent)
    }

    pub(super) fn is_idle(&self) -> bool {
        self.staged.is_empty() && self.picked.is_empty()
    }

    pub(super) fn record(&mut self, path: &RepoPath, staged: Record) {
        if self.staged.get(path).is_none_or(|earlier| earlier.yields_to(&staged)) {
            self.staged.insert(path.clone(), staged);
        }
    }

    /// Keeps a path's owner and method under new content. False if the path is not in the journal.
    pub(super) fn follow(&mut self, change: &Change) -> bool {
        self.staged.get_mut(&change.path).map(|staged| staged.content.clone_from(&change.new)).is_some()
    }

    /// Drops and returns what is no longer among the changes, which are sorted by path.
    pub(super) fn keep_only(&mut self, changes: &[Change]) -> Vec<(RepoPath, Record)> {
        let is_gone = |path: &RepoPath, staged: &mut Record| !holds(changes, path, staged);
        self.staged.extract_if(.., is_gone).collect()
    }

    /// Sets aside what a stash took, and brings back what it returned.
    pub(super) fn follow_stash(&mut self, changes: &[Change]) {
        let taken = self.keep_only(changes);
        self.staged.extend(self.stashed.extract_if(.., |(path, staged)| holds(changes, path, staged)));
        self.stashed.extend(taken);
        self.stashed.drain(..self.stashed.len().saturating_sub(STASHED_PATHS_KEPT));
    }

    pub(super) fn note_commit(&mut self, repo: &Repo, agent: Option<&AgentName>, commit: &ObjectId) -> Result<()> {
        let paths: Vec<_> = self.staged.keys().cloned().collect();
        let committed = repo.entries_at(commit, &paths)?;
        self.staged.retain(|path, staged| committed.get(path) != staged.content.as_ref());
        self.picked.clear();
        self.commits.extend(agent.map(|agent| (commit.clone(), agent.clone())));
        self.commits.drain(..self.commits.len().saturating_sub(COMMITS_KEPT));
        Ok(())
    }
}

fn holds(changes: &[Change], path: &RepoPath, staged: &Record) -> bool {
    Change::find(changes, path).is_some_and(|change| change.new == staged.content)
}

fn file(repo: &Repo) -> StateFile<Journal> {
    StateFile::at(repo.worktree_state_dir().join("journal.json"))
}
