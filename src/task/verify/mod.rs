//! Holds the working tree against a task's contract, and the agent's account against the repository.

mod artifacts;
mod base;
mod commands;
mod contract;
mod file;
mod others;
mod places;
mod report;
mod scope;
mod search;
mod verdict;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

pub use base::Base;
pub use contract::Contract;
pub use file::ContractFile;
pub use report::AgentReport;
pub use verdict::{Check, TaskVerdict};

use crate::git::Repo;
use crate::hosts::result::{Outcome, RunResult};
use crate::model::{AgentName, Change, RepoPath};
use crate::ownership::claims::Claims;
use crate::platform::process::Interrupts;

/// A finished task, and all that is known about it.
pub struct Task<'a> {
    pub contract: &'a Contract,
    pub base: &'a Base,
    /// Whose claims are the task's own.
    pub agent: Option<&'a AgentName>,
    /// Whose work is judged, so that what the history gives to other agents does not count.
    pub author: Option<&'a AgentName>,
    pub claims: &'a Claims,
    pub result: Option<&'a RunResult>,
    pub report: Option<&'a AgentReport>,
    /// The orchestrator's own files, such as the result and the log, which are no part of the work.
    pub own_files: Vec<Metadata>,
}

pub struct Verification {
    pub verdict: TaskVerdict,
    pub checks: Vec<Check>,
}

/// `progress` hears of each slow step as it starts.
pub fn verify(repo: &Repo, task: &Task, interrupts: &Interrupts, progress: &dyn Fn(&str)) -> Result<Verification> {
    repo.require_working_tree()?;
    let work = Work { repo, task, changes: OnceCell::new(), by_others: OnceCell::new() };
    let mut checks = report::check(&work)?;
    checks.extend(artifacts::check(&work)?);
    checks.extend(scope::check(&work)?);
    checks.extend(search::check(&work)?);
    let is_settled = checks.iter().any(|check| check.allows < TaskVerdict::NoWork);
    if !is_settled {
        checks.extend(commands::check(&work, interrupts, progress)?);
    }
    checks.extend(task.result.map(|result| {
        let fault = result.cause.as_ref().map(|cause| format!("{}: {cause}", result.outcome));
        let is_fatal = result.outcome == Outcome::ChangedTree;
        Check::new("run", "")
            .unless(if is_fatal { TaskVerdict::Incomplete } else { TaskVerdict::DoneDespiteError }, fault)
    }));
    let mut verdict = checks.iter().map(|check| check.allows).min().unwrap_or(TaskVerdict::Done);
    if !is_settled && verdict != TaskVerdict::Done && work.own_changes()?.is_empty() {
        verdict = TaskVerdict::NoWork;
    }
    Ok(Verification { verdict, checks })
}

/// A task in its repository.
struct Work<'a> {
    repo: &'a Repo,
    task: &'a Task<'a>,
    /// Read when first needed, which a contract of patterns that all hold never does.
    changes: OnceCell<Vec<Change>>,
    by_others: OnceCell<BTreeSet<RepoPath>>,
}

impl Work<'_> {
    /// What the history gives to agents other than the task's.
    fn by_others(&self) -> &BTreeSet<RepoPath> {
        let find = |author| others::changes(self.repo, author, self.task.base);
        self.by_others.get_or_init(|| self.task.author.map(find).unwrap_or_default())
    }

    /// Everything that differs from the base, less what is known to be other agents' work. Sorted by path.
    fn changes(&self) -> Result<&[Change]> {
        if let Some(changes) = self.changes.get() {
            return Ok(changes);
        }
        let contract = self.task.contract;
        let named = contract.files().chain(contract.must_change.iter().map(|place| &place.path));
        let mut changes = self.task.base.changes(self.repo, named.filter(|path| self.repo.on_disk(path).is_file()))?;
        // A contract that the base holds is the project's, and editing it is a change like any other.
        changes.retain(|change| {
            let is_new_contract = change.old.is_none() && self.is_contract(&change.path);
            !(is_new_contract || is_among(self.repo, &change.path, &self.task.own_files))
                || contract.requires(&change.path)
        });
        changes.retain(|change| !self.by_others().contains(&change.path));
        Ok(self.changes.get_or_init(|| changes))
    }

    /// The changes that are in no other agent's claim. Without a name or a scope, any claim may be this agent's own.
    fn own_changes(&self) -> Result<Vec<&RepoPath>> {
        let Task { contract, claims, agent, .. } = *self.task;
        let can_tell = agent.is_some() || contract.scope.is_some();
        let is_foreign = |path: &RepoPath| can_tell && claims.against(agent, path).is_some() && !contract.names(path);
        Ok(self.changes()?.iter().map(|change| &change.path).filter(|path| !is_foreign(path)).collect())
    }

    fn is_contract(&self, path: &RepoPath) -> bool {
        is_among(self.repo, path, self.task.contract.source.metadata().ok().as_slice())
    }
}

pub fn is_among(repo: &Repo, path: &RepoPath, files: &[Metadata]) -> bool {
    let is = |found: Metadata| files.iter().any(|file| (file.dev(), file.ino()) == (found.dev(), found.ino()));
    repo.on_disk(path).symlink_metadata().is_ok_and(is)
}
