//! Puts guard's hooks in place beside whatever is there, takes them out again, and says whether they work.
//!
//! Every step can be repeated, and none leaves a file half written, so a killed run is finished by the next.

mod account;
mod doctor;
mod files;
mod hooks;
mod hosts;
mod managers;
mod placement;
mod record;
mod removal;
mod script;
mod starter;

use std::time::Duration;

use anyhow::{Context, Result};

pub use account::Account;
pub use doctor::{Diagnosis, Issue, Surroundings, advise, diagnose};
pub use files::Program;

pub use hosts::calls::note_call;

use crate::git::Repo;
use crate::hosts::Host;
use crate::platform::store::Lock;

const PATIENCE: Duration = Duration::from_mins(1);

pub fn init(repo: &Repo, program: &Program, hosts: &[&'static Host]) -> Result<Account> {
    let _lock = lock(repo)?;
    let mut account = Account::default();
    // Settings that cannot be parsed stop the run before it has changed anything.
    let registrations =
        hosts.iter().map(|&host| hosts::registration(host, repo, program)).collect::<Result<Vec<_>>>()?;
    let worktrees = hooks::directory::worktrees(repo)?;
    let plan = placement::Plan::make(repo, &worktrees)?;
    record::file(repo).update_or_reset(|record| {
        record.installed = true;
        record.hooks_paths.extend(plan.hooks_paths().map(record::Setting));
        for &host in hosts {
            record.hosts.entry(host.name.into()).or_insert_with(|| hosts::origin(host, repo));
        }
        Ok(())
    })?;
    starter::write_if_missing(repo, &mut account)?;
    plan.carry_out(&program.path, &mut account)?;
    for registration in registrations {
        registration.save(&mut account)?;
    }
    Ok(account)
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
        .context("another `guard init` or `guard uninstall` is still running")
}
