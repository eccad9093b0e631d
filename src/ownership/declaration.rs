//! Paths that a committer says it means to change.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::git::{CommitMark, Repo};
use crate::model::{AgentName, Change, ObjectId, RepoPath, group_by_directory};
use crate::platform::store::{StateFile, Stored};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub agent: Option<AgentName>,
    /// Files and directories that may be added to or modified.
    pub paths: BTreeSet<RepoPath>,
    /// Files and directories that may be deleted.
    pub deletions: BTreeSet<RepoPath>,
    /// The commit that spends it, once that is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    spent_by: Option<CommitMark>,
}

/// Damage reads as no declaration, which lets less through.
impl Stored for Vec<Declaration> {
    const VERSION: u32 = 1;
}

impl Declaration {
    pub fn new(agent: Option<&AgentName>, paths: Vec<RepoPath>, deletions: Vec<RepoPath>) -> Result<Self> {
        ensure!(
            !paths.iter().chain(&deletions).any(RepoPath::is_root),
            "the repository's root cannot be declared; name the files or directories that are meant"
        );
        Ok(Self {
            agent: agent.cloned(),
            paths: paths.into_iter().collect(),
            deletions: deletions.into_iter().collect(),
            spent_by: None,
        })
    }

    /// Every agent's declaration in this worktree.
    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        let mut all = file(repo).load_or_reset()?;
        drop_spent(repo, &mut all)?;
        Ok(all.into_iter().map(|live| Self { spent_by: None, ..live }).collect())
    }

    /// What `guard expect` has declared for this agent's next commit.
    pub fn load(repo: &Repo, agent: Option<&AgentName>) -> Result<Self> {
        let held = Self::all(repo)?.into_iter().filter(|declaration| declaration.is_held_by(agent));
        Ok(held.fold(Self { agent: agent.cloned(), ..Self::default() }, Self::and))
    }

    /// An agent holds its parent's too. A caller with no name, such as the script that started an unnamed agent,
    /// holds that agent's, and the other way round.
    fn is_held_by(&self, agent: Option<&AgentName>) -> bool {
        match (agent, &self.agent) {
            (Some(agent), Some(maker)) => agent.is_kin(maker),
            (Some(agent), None) => agent.is_derived(),
            (None, maker) => maker.as_ref().is_none_or(AgentName::is_derived),
        }
    }

    /// Adds to what the agent has declared already, and returns the whole.
    pub fn save(self, repo: &Repo) -> Result<Self> {
        file(repo).update_or_reset(|all| {
            drop_spent(repo, all)?;
            let earlier = all.extract_if(.., |other| other.agent == self.agent).next().unwrap_or_default();
            let whole = self.and(earlier);
            all.push(whole.clone());
            Ok(whole)
        })
    }

    pub fn clear(repo: &Repo, agent: Option<&AgentName>) -> Result<()> {
        edit(repo, |all| all.retain(|declaration| !declaration.is_held_by(agent)))
    }

    /// For a commit that git is about to make from the index.
    pub(super) fn spend_with(repo: &Repo, agent: Option<&AgentName>, commit: &CommitMark) -> Result<()> {
        let changes = LazyCell::new(|| repo.staged_changes());
        edit(repo, |all| {
            let spent = all.iter_mut().filter(|one| one.is_spent_by(agent, &changes));
            spent.for_each(|one| one.spent_by = Some(commit.clone()));
        })
    }

    /// For a commit that has been made.
    pub(super) fn spend(repo: &Repo, agent: Option<&AgentName>, commit: &ObjectId) -> Result<()> {
        let changes = LazyCell::new(|| {
            let parent = repo.commit(commit)?.parents.into_iter().next().map_or_else(|| repo.empty_tree(), Ok)?;
            repo.changes_without_renames(&parent, commit)
        });
        edit(repo, |all| all.retain(|one| !one.is_spent_by(agent, &changes)))
    }

    /// A committer with no name may be a person beside the agent, so it spends an agent's declaration only by
    /// committing some of what was declared. Changes that cannot be read spend it, which lets less through.
    fn is_spent_by(&self, agent: Option<&AgentName>, changes: &impl Deref<Target = Result<Vec<Change>>>) -> bool {
        let is_borrowed = agent.is_none() && self.agent.is_some();
        let is_used =
            || changes.as_ref().map_or(true, |changes| changes.iter().any(|change| self.covers(&change.path)));
        self.is_held_by(agent) && (!is_borrowed || is_used())
    }

    /// Before HEAD moves to where it can no longer be told whether a commit was made.
    pub(super) fn forget_spent(repo: &Repo) -> Result<()> {
        edit(repo, |_| ())
    }

    pub fn and(mut self, other: Self) -> Self {
        self.paths.extend(other.paths);
        self.deletions.extend(other.deletions);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.deletions.is_empty()
    }

    /// In either form.
    pub fn covers(&self, path: &RepoPath) -> bool {
        self.covers_edit(path) || self.covers_deletion(path)
    }

    pub fn covers_edit(&self, path: &RepoPath) -> bool {
        path.containers().any(|container| self.paths.contains(container))
    }

    pub fn covers_deletion(&self, path: &RepoPath) -> bool {
        path.containers().any(|container| self.deletions.contains(container))
    }
}

/// Reads on from "may": `change src and delete old.rs`.
impl fmt::Display for Declaration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts =
            [("change", &self.paths), ("delete", &self.deletions)].into_iter().filter(|(_, paths)| !paths.is_empty());
        let list = |paths: &BTreeSet<RepoPath>| group_by_directory(&Vec::from_iter(paths.clone()), 5).join(", ");
        formatter
            .write_str(&parts.map(|(verb, paths)| format!("{verb} {}", list(paths))).collect::<Vec<_>>().join(" and "))
    }
}

fn drop_spent(repo: &Repo, all: &mut Vec<Declaration>) -> Result<()> {
    for declaration in std::mem::take(all) {
        if !declaration.spent_by.as_ref().map_or(Ok(false), |commit| commit.was_made(repo))? {
            all.push(declaration);
        }
    }
    Ok(())
}

/// Takes no lock where nobody has declared anything.
fn edit(repo: &Repo, change: impl FnOnce(&mut Vec<Declaration>)) -> Result<()> {
    if file(repo).load().is_ok_and(|all| all.is_empty()) {
        return Ok(());
    }
    file(repo).update_or_reset(|all| drop_spent(repo, all).map(|()| change(all)))
}

fn file(repo: &Repo) -> StateFile<Vec<Declaration>> {
    StateFile::at(repo.worktree_state_dir().join("declarations.json"))
}
