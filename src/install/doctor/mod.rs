//! Says whether guard is really in force. It runs no hook, since people's hooks push and deploy.

mod advice;
mod diagnosis;
mod hosts;
mod trace;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

pub use advice::advise;
pub use diagnosis::{Diagnosis, Issue, Surroundings};
use trace::Trace;

use super::account::shown;
use super::hooks::config_hook;
use super::hooks::directory::{self, HOOKS_PATH, HooksDirectory};
use super::record;
use crate::git::{Hook, Repo};
use crate::hosts::Host;
use crate::platform::process::version_of;

pub fn diagnose(repo: &Repo, surroundings: &Surroundings) -> Result<Diagnosis> {
    let worktrees = directory::worktrees(repo)?;
    let mut diagnosis = Diagnosis { worktrees: worktrees.len(), ..Diagnosis::default() };
    let record = record::file(repo).load_or_reset()?;
    if !record.installed {
        diagnosis.fail(Issue::new("guard is not installed in this repository", &surroundings.init));
        return Ok(diagnosis);
    }
    let programs = &mut BTreeSet::new();
    for worktree in &worktrees {
        let (directory, scope) = &HooksDirectory::in_use(worktree)?;
        Trace { repo, worktree, surroundings, directory, diagnosis: &mut diagnosis, programs }
            .follow_all(scope.as_deref())?;
    }
    for program in programs.iter().filter(|program| !is_guard(program)) {
        let fault = if program.exists() { "not this guard" } else { "gone" };
        let message = format!("the hooks start {}, which is {fault}, so no commit is checked", shown(repo, program));
        diagnosis.fail(Issue::new(message, &surroundings.init));
    }
    let dir = HooksDirectory::configured(&worktrees[0], &worktrees)?;
    if dir.is_per_worktree()
        && dir.path == HooksDirectory::in_use(dir.worktree)?.0
        && !config_hook::is_active(dir.worktree, Hook::PrepareCommitMsg)?
    {
        let message = format!("{HOOKS_PATH} is relative, so a new worktree has none of guard's hooks");
        diagnosis.warn(Issue::new(message, "run `guard init` after `git worktree add`, or with git 2.54 or later"));
    }
    for host in record.hosts.keys().filter_map(|name| Host::named(name)) {
        hosts::diagnose(host, &worktrees, surroundings, &mut diagnosis);
    }
    Ok(diagnosis)
}

/// Other programs are called `guard` too.
fn is_guard(program: &Path) -> bool {
    version_of(program).is_some_and(|version| version.starts_with(b"guard "))
}
