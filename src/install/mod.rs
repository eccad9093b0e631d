//! Puts guard's hooks in place beside whatever is there, takes them out again, and says whether they work.
//!
//! Every step can be repeated, and none leaves a file half written, so a killed run is finished by the next.

mod advice;
mod chain;
mod config_hook;
mod diagnosis;
mod exclude;
mod files;
mod hosts;
mod husky;
mod lefthook;
mod placement;
mod record;
mod redirect;
mod relay;
mod removal;
mod script;
mod site;
mod slot;
mod starter;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

pub use advice::advise;
pub use diagnosis::{Diagnosis, Issue, Surroundings, diagnose};

pub use hosts::calls::note_call;

use crate::git::Repo;
use crate::hosts::Host;
use crate::platform::store::Lock;

const PATIENCE: Duration = Duration::from_mins(1);

/// What `init` or `uninstall` has to tell.
#[derive(Default)]
pub struct Account {
    /// What was changed.
    pub done: Vec<String>,
    /// What is left for the user to know or do.
    pub notes: Vec<String>,
}

impl Account {
    fn did(&mut self, change: impl Into<String>) {
        add_once(&mut self.done, change.into());
    }

    fn note(&mut self, note: impl Into<String>) {
        add_once(&mut self.notes, note.into());
    }
}

fn add_once<T: PartialEq>(lines: &mut Vec<T>, line: T) {
    if !lines.contains(&line) {
        lines.push(line);
    }
}

/// The guard binary that hooks are to start.
pub struct Program {
    pub path: PathBuf,
    /// What the bare name `guard` starts here.
    pub on_path: Option<PathBuf>,
}

pub fn init(repo: &Repo, program: &Program, hosts: &[&'static Host]) -> Result<Account> {
    let _lock = lock(repo)?;
    let mut account = Account::default();
    // Settings that cannot be parsed stop the run before it has changed anything.
    let registrations =
        hosts.iter().map(|&host| hosts::registration(host, repo, program)).collect::<Result<Vec<_>>>()?;
    let worktrees = site::worktrees(repo)?;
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

/// A path for a message: from the worktree's root where it lies inside.
fn shown(repo: &Repo, path: &Path) -> String {
    let inside = path.strip_prefix(repo.root()).ok().filter(|inside| !inside.as_os_str().is_empty());
    crate::model::text::printable(inside.unwrap_or(path).as_os_str().as_encoded_bytes())
}
