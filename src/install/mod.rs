//! Puts guard's hooks in place beside whatever is there, takes them out again, and says whether they work.
//!
//! Every step can be repeated, and none leaves a file half written, so a killed run is finished by the next.

mod account;
mod connecting;
mod doctor;
mod exclude;
mod files;
mod hooks;
mod hosts;
mod managers;
mod opting_in;
mod placement;
pub mod project_hooks;
mod record;
mod removal;
mod script;
mod starter;
mod written;

use std::ffi::OsStr;
use std::time::Duration;

use anyhow::{Context, Result};

pub use account::Account;
pub use connecting::unconnected;
pub use doctor::{Diagnosis, Issue, Surroundings, diagnose, diagnose_fully};
pub use files::Program;
pub use opting_in::find_for_user;

pub use hosts::SettingsFile;
pub use hosts::calls::note_call;
pub use written::Written;

use crate::git::Repo;
use crate::hosts::Host;
use crate::ownership::People;
use crate::platform::store::Lock;

const PATIENCE: Duration = Duration::from_mins(1);

pub fn init(repo: &Repo, program: &Program, hosts: &[&'static Host], people: Option<People>) -> Result<Account> {
    let _lock = lock(repo)?;
    let mut account = Account::default();
    // Settings that cannot be parsed stop the run before it has changed anything.
    let edits = connecting::edits(repo, program, hosts)?;
    let worktrees = hooks::directory::worktrees(repo)?;
    let plan = placement::Plan::make(repo, &worktrees)?;
    let record = record::file(repo).update_or_reset(|record| {
        record.installed = true;
        record.hooks_paths.extend(plan.hooks_paths().map(record::Setting));
        for host in hosts {
            let file = SettingsFile::of_project(host, repo.root());
            record.hosts.entry(host.name.into()).or_insert_with(|| file.origin());
        }
        Ok(record.clone())
    })?;
    starter::write_if_missing(repo, &mut account)?;
    starter::remove_retired_keys(repo, &mut account)?;
    // What is new goes in before what is old comes out, so that commits are checked throughout.
    plan.carry_out(&program.path, &mut account)?;
    removal::remove_hooks(&worktrees, &record, |directory| plan.fills(directory), &mut account)?;
    people.map(|people| set_people(repo, people, &mut account)).transpose()?;
    connecting::save(&worktrees, program, &edits, &mut account)?;
    Ok(account)
}

fn set_people(repo: &Repo, people: People, account: &mut Account) -> Result<()> {
    let value = Some(OsStr::new(people.name()));
    if repo.local_setting(People::KEY)?.as_deref() != value {
        repo.set_local_setting(People::KEY, value)?;
        let effect = match people {
            People::Warn => "a person may sweep, and is only warned of deletions, reverts and stray files",
            People::Refuse => "a person must name what they commit, as an agent must",
        };
        account.did(format!("set {} to {}: {effect}", People::KEY, people.name()));
    }
    Ok(())
}

/// Registers the hook in these settings of the user's, for every repository that has opted in.
pub fn init_user(program: &Program, settings: &[SettingsFile]) -> Result<Account> {
    let mut account = Account::default();
    let texts = settings.iter().map(|file| file.with_guard(program, &["--user"])).collect::<Result<Vec<_>>>()?;
    for (SettingsFile { host, path, .. }, text) in settings.iter().zip(texts) {
        let Some(text) = text else { continue };
        files::save(path, text.as_bytes())?;
        account.did(format!("connected {} in {}; {}", host.title, path.display(), host.takes_effect));
    }
    account.note("the hook acts in each repository that has a guard.toml, or in which you run `guard init`");
    Ok(account)
}

pub fn uninstall_user(settings: &[SettingsFile]) -> Result<Account> {
    let mut account = Account::default();
    for file in settings {
        if file.unregister(None, files::directory_of(&file.path))? {
            account.did(format!("removed `guard hook` from {}", file.path.display()));
        }
    }
    Ok(account)
}

/// `lefthook install` may have displaced guard's hooks, and lets its next sync do so. This puts that right.
pub fn keep_place(repo: &Repo, program: impl FnOnce() -> Result<Program>) -> Result<()> {
    if managers::lefthook_sync::is_unrestrained(repo)? && record::file(repo).load()?.installed {
        let _lock = lock(repo)?;
        let worktrees = hooks::directory::worktrees(repo)?;
        placement::Plan::make(repo, &worktrees)?.carry_out(&program()?.path, &mut Account::default())?;
    }
    Ok(())
}

/// Whether git no longer finds guard's hooks, as after the install of husky or simple-git-hooks.
pub fn is_displaced(repo: &Repo) -> Result<bool> {
    if !files::exists(record::file(repo).path()) {
        return Ok(false);
    }
    let (directory, _) = hooks::directory::HooksDirectory::in_use(repo)?;
    Ok(directory.is_dir()
        && !hooks::slot::Slot::find(&directory, crate::git::Hook::PrepareCommitMsg.name())?.is_guards())
}

pub fn uninstall(repo: &Repo) -> Result<Account> {
    let _lock = lock(repo)?;
    let mut account = Account::default();
    let record = record::file(repo);
    removal::remove_everything(repo, &record.load_or_reset()?, &mut account)?;
    files::remove(record.path())?;
    Ok(account)
}

/// Whether the repository has a policy or guard's git hooks. One that cannot be read counts.
pub fn is_opted_in(repo: &Repo) -> bool {
    files::exists(record::file(repo).path()) || starter::is_under_policy(repo).unwrap_or(true)
}

fn lock(repo: &Repo) -> Result<Lock> {
    Lock::acquire(&repo.shared_state_dir().join("installing.flock"), PATIENCE)?
        .context("another `guard init` or `guard uninstall` is still running; try again when it has ended")
}
