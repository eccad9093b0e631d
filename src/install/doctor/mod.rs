//! Says whether guard is really in force. It runs no hook, since people's hooks push and deploy.

mod advice;
mod diagnosis;
mod hosts;
mod space;
mod state;
mod trace;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use jiff::Timestamp;

pub use diagnosis::{Diagnosis, Issue, Surroundings};
use trace::Trace;

use super::account::shown;
use super::hooks::directory::{self, HooksDirectory};
use super::hooks::earlier;
use super::{files, record};
use crate::git::Repo;
use crate::hosts::Host;
use crate::model::text;
use crate::ownership::People;
use crate::platform::process::version_of;

/// All that `doctor` looks at.
pub fn diagnose_fully(repo: &Repo, surroundings: &Surroundings, now: Timestamp) -> Result<Diagnosis> {
    let (mut diagnosis, worktrees) = (diagnose(repo, surroundings)?, directory::worktrees(repo)?);
    state::diagnose(&worktrees, now, &mut diagnosis)?;
    advice::advise(repo, &worktrees, &surroundings.init, &mut diagnosis)?;
    match space::stored_bytes(repo) {
        Ok(bytes) => diagnosis.stored_bytes = Some(bytes),
        Err(error) => diagnosis.warn(Issue::new(
            format!("cannot tell how much guard stores: {error:#}"),
            "make that file readable, or have `git fsck` look for damage",
        )),
    }
    hosts::warn_of_silence(surroundings, &mut diagnosis);
    Ok(diagnosis)
}

/// Whether git and the hosts reach guard.
pub fn diagnose(repo: &Repo, surroundings: &Surroundings) -> Result<Diagnosis> {
    let worktrees = directory::worktrees(repo)?;
    let mut diagnosis = Diagnosis { worktrees: worktrees.len(), ..Diagnosis::default() };
    let record = record::file(repo).load_or_reset()?;
    if !record.installed {
        diagnosis.fail(Issue::new("guard is not installed in this repository", &surroundings.init));
        return Ok(diagnosis);
    }
    if let Err(error) = People::of(repo) {
        let fix = format!("git config {} {}", People::KEY, People::Warn.name());
        diagnosis.fail(Issue::new(format!("no commit of a person's can be checked: {error:#}"), fix));
    }
    let main = repo.main_worktree()?;
    let main = main.as_ref().unwrap_or(repo);
    if !main.is_bare() && main.git_dir() == main.common_dir() && main.config_flag("core.bare")? {
        let root = text::path_word(main.root());
        let message = format!("core.bare is true although {root} is a checkout, so git will not work there");
        diagnosis.fail(Issue::new(message, format!("git -C {root} config core.bare false")));
    }
    if earlier::is_installed(repo)? {
        let message = "guard's hooks are from an earlier release, and a new worktree or an older git may skip them";
        diagnosis.fail(Issue::new(message, &surroundings.init));
        return Ok(diagnosis);
    }
    let programs = &mut BTreeSet::new();
    for worktree in &worktrees {
        let (directory, scope) = &HooksDirectory::in_use(worktree)?;
        Trace { repo, surroundings, directory, diagnosis: &mut diagnosis, programs }.follow_all(scope.as_deref())?;
    }
    for program in programs.iter().filter(|program| !is_guard(program, surroundings)) {
        let fault = if program.exists() { "not this guard" } else { "gone" };
        let message = format!("the hooks start {}, which is {fault}, so no commit is checked", shown(repo, program));
        diagnosis.fail(Issue::new(message, &surroundings.init));
    }
    for host in Host::all() {
        hosts::diagnose(host, record.hosts.contains_key(host.name), &worktrees, surroundings, &mut diagnosis);
    }
    Ok(diagnosis)
}

/// Other programs are called `guard` too. A hook can name any, so only the user's own, on `PATH`, is run and asked.
fn is_guard(program: &Path, surroundings: &Surroundings) -> bool {
    if surroundings.guard_on_path.as_deref() == Some(program) {
        return version_of(program).is_some_and(|version| version.starts_with(b"guard "));
    }
    let is_in_every_release = |bytes: Vec<u8>| bytes.contains_str("# Written by `guard init` for ");
    files::is_executable(program) && std::fs::read(program).is_ok_and(is_in_every_release)
}
