//! Files and directories that an agent has reserved, across all worktrees.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::{AgentName, RepoPath};
use crate::platform::store::{Damaged, StateFile, Stored};
use crate::policy::Case;

/// An empty file in a linked worktree's git directory. A later worktree may get the same name, but not this file.
const MARK: &str = "guard/has-claims";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub agent: AgentName,
    pub path: RepoPath,
    /// When the agent first took it. Renewing does not change this.
    pub since: Timestamp,
    pub until: Timestamp,
    /// The linked worktree in which it was last taken, and with which it ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<RepoPath>,
}

impl Claim {
    pub fn is_held_by(&self, agent: Option<&AgentName>) -> bool {
        agent.is_some_and(|agent| agent.is_kin(&self.agent))
    }
}

impl Stored for Vec<Claim> {
    const VERSION: u32 = 1;
}

/// The claims that are live.
#[derive(Debug)]
pub struct Claims {
    pub all: Vec<Claim>,
    pub case: Case,
}

impl Claims {
    pub fn load(repo: &Repo, now: Timestamp) -> Result<Self> {
        Self::live(repo, file(repo).load().map_err(with_repair)?, now)
    }

    pub fn none() -> Self {
        Self { all: Vec::new(), case: Case::Sensitive }
    }

    fn live(repo: &Repo, mut all: Vec<Claim>, now: Timestamp) -> Result<Self> {
        all.retain(|claim| claim.until > now);
        for name in all.iter().filter_map(|claim| claim.worktree.clone()).collect::<BTreeSet<_>>() {
            if !is_marked(repo, &name)? {
                all.retain(|claim| claim.worktree.as_ref() != Some(&name));
            }
        }
        Ok(if all.is_empty() { Self::none() } else { Self { all, case: Case::of(repo)? } })
    }

    /// The claims that cover a path. Only those of an agent and its subagents overlap.
    pub fn covering(&self, path: &RepoPath) -> impl Iterator<Item = &Claim> {
        self.all.iter().filter(move |claim| self.case.contains(&claim.path, path))
    }

    /// A claim on the path that this agent does not hold.
    pub fn against(&self, agent: Option<&AgentName>, path: &RepoPath) -> Option<&Claim> {
        self.covering(path).find(|claim| !claim.is_held_by(agent))
    }

    pub fn is_own(&self, agent: Option<&AgentName>, path: &RepoPath) -> bool {
        self.covering(path).any(|claim| claim.is_held_by(agent))
    }

    pub fn are_held_by(&self, agent: Option<&AgentName>) -> bool {
        self.all.iter().any(|claim| claim.is_held_by(agent))
    }

    fn overlaps(&self, claim: &Claim, path: &RepoPath) -> bool {
        self.case.contains(&claim.path, path) || self.case.contains(path, &claim.path)
    }
}

/// Takes or renews all of the paths, or none. Returns the other agents' claims that are in the way.
pub fn take(
    repo: &Repo,
    agent: &AgentName,
    paths: &[RepoPath],
    now: Timestamp,
    until: Timestamp,
) -> Result<Vec<Claim>> {
    edit(repo, now, |claims| {
        let in_the_way =
            |claim: &&Claim| !claim.is_held_by(Some(agent)) && paths.iter().any(|path| claims.overlaps(claim, path));
        let conflicts: Vec<_> = claims.all.iter().filter(in_the_way).cloned().collect();
        if !conflicts.is_empty() {
            return Ok(conflicts);
        }
        let worktree = mark(repo)?;
        for path in paths {
            let worktree = worktree.clone();
            match claims.all.iter_mut().find(|claim| claim.path == *path) {
                Some(own) => (own.until, own.worktree) = (until, worktree),
                None => {
                    claims.all.push(Claim { agent: agent.clone(), path: path.clone(), since: now, until, worktree });
                }
            }
        }
        Ok(Vec::new())
    })?
}

/// Returns the name of this worktree, if it is a linked one.
fn mark(repo: &Repo) -> Result<Option<RepoPath>> {
    let Some(name) = repo.worktree_name() else { return Ok(None) };
    // One that was moved without git looks deleted, and its claims would end at once.
    if repo.git_dir_of(&name)?.is_none() {
        return Ok(None);
    }
    let file = repo.git_dir().join(MARK);
    let written = fs::create_dir_all(repo.worktree_state_dir()).and_then(|()| fs::write(&file, ""));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    Ok(Some(name))
}

fn is_marked(repo: &Repo, worktree: &RepoPath) -> Result<bool> {
    let Some(file) = repo.git_dir_of(worktree)?.map(|directory| directory.join(MARK)) else { return Ok(false) };
    file.try_exists().with_context(|| format!("cannot look for {}", file.display()))
}

/// Ends this agent's claims that `chosen` picks, and returns them.
pub fn release(repo: &Repo, agent: &AgentName, now: Timestamp, chosen: impl Fn(&Claim) -> bool) -> Result<Vec<Claim>> {
    edit(repo, now, |claims| {
        claims.all.extract_if(.., |claim| claim.is_held_by(Some(agent)) && chosen(claim)).collect()
    })
}

/// Sets a damaged file of claims aside, and says whether it was one.
pub fn repair(repo: &Repo) -> Result<bool> {
    let damaged = file(repo).load().is_err();
    file(repo).update_or_reset(|_| Ok(damaged))
}

fn edit<R>(repo: &Repo, now: Timestamp, change: impl FnOnce(&mut Claims) -> R) -> Result<R> {
    let update = file(repo).update(|stored| {
        let mut claims = Claims::live(repo, std::mem::take(stored), now)?;
        let result = change(&mut claims);
        *stored = claims.all;
        Ok(result)
    });
    update.map_err(with_repair)
}

fn file(repo: &Repo) -> StateFile<Vec<Claim>> {
    StateFile::at(repo.shared_state_dir().join("claims.json"))
}

fn with_repair(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Damaged>() {
        error.context("the claims cannot be read; run `guard release --repair` to set them aside, and have the agents claim again")
    } else {
        error
    }
}
