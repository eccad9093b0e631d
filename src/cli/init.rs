use std::env;

use anyhow::{Context as _, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Context, Report, checking, doctor, environment, style};
use crate::git::Repo;
use crate::hosts::Host;
use crate::install::{self, Account, Issue, Program, SettingsFile};
use crate::model::{RepoPath, text};
use crate::ownership::People;
use crate::platform::paths::find_program;
use crate::{ownership, policy};

#[derive(clap::Args)]
pub struct Args {
    /// Also have this agent host ask guard before each command and file edit
    #[arg(long = "host", value_parser = host_names(), value_delimiter = ',', value_name = "HOST")]
    hosts: Vec<&'static Host>,
    /// Register in your own settings for the host, which it reads in any directory, and leave this repository alone
    #[arg(long, requires = "hosts")]
    user: bool,
    #[command(flatten)]
    for_people: crate::arguments::ForPeople,
}

fn host_names() -> impl TypedValueParser<Value = &'static Host> {
    let mut names: Vec<_> = Host::all().iter().map(|host| host.name).collect();
    names.sort_unstable();
    PossibleValuesParser::new(names).try_map(|name| Host::named(&name).ok_or("no such host"))
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        if self.user {
            let account = install::init_user(&this_program()?, &user_settings(&self.hosts)?)?;
            return Ok(next_steps(tell(Report::passed(), &account, "Already installed."), &account, "next:"));
        }
        let repo = Repo::current()?;
        let was_installed = ownership::hooks_installed(&repo);
        let mut account = install::init(&repo, &this_program()?, &self.hosts, self.for_people.people)?;
        if !was_installed {
            // Without this note, what is already staged only has to be staged again.
            let _ = ownership::hooks_arrived(&repo, context.now);
        }
        if !was_installed
            && self.for_people.people.is_none()
            && !checking::stager(context).is_agent()
            && matches!(People::of(&repo), Ok(People::Refuse))
        {
            let note =
                "your own `git commit -a` is refused like an agent's; to allow it, run `guard init --people warn`";
            account.notes.push(note.to_owned());
        }
        account.notes.extend(first_commit(&repo, &account));
        let mut diagnosis = install::diagnose(&repo, &doctor::surroundings(&repo))?;
        if let Err(error) = policy::in_force(&repo) {
            diagnosis.warn(Issue::new(
                format!("every commit will be refused: {error:#}"),
                "correct guard.toml at the line shown",
            ));
        }
        let report = tell(Report::passed_if(diagnosis.problems.is_empty()), &account, "Already installed.");
        Ok(next_steps(doctor::tell(report, &diagnosis), &account, "next:"))
    }
}

/// The files are named, so that the command takes nothing else that is lying about.
fn first_commit(repo: &Repo, account: &Account) -> Option<String> {
    let names = text::shell_words(account.to_commit.iter().map(RepoPath::as_bytes));
    let command = || format!("{} commit -m 'Set up guard' {names}", repo.guard_command());
    (!names.is_empty()).then(|| format!("commit what was written: {}", command()))
}

pub fn user_settings(hosts: &[&'static Host]) -> Result<Vec<SettingsFile>> {
    let file = |&host| Some(SettingsFile { host, path: environment::user_settings(host)? });
    hosts.iter().map(file).collect::<Option<_>>().context("cannot find your settings, because HOME is not set")
}

/// Prefers the name on `PATH`, which outlives an upgrade where a package manager's versioned directory does not.
pub fn this_program() -> Result<Program> {
    let running = env::current_exe().and_then(|path| path.canonicalize()).context("cannot find guard's own program")?;
    let on_path = find_program("guard");
    let alias = on_path.clone().filter(|path| path.canonicalize().is_ok_and(|target| target == running));
    Ok(Program { path: alias.unwrap_or(running), on_path })
}

/// Lists what was changed, or else says `idle`.
pub fn tell(report: Report, account: &Account, idle: &str) -> Report {
    let report = report.field("done", &account.done).out(if account.done.is_empty() { idle } else { "" });
    account.done.iter().fold(report, |report, change| report.out(format!("- {}", text::printable(change))))
}

pub fn next_steps(report: Report, account: &Account, label: &str) -> Report {
    let line = |note| format!("{} {}", style::strong(label), text::printable(note));
    account.notes.iter().map(line).fold(report.field("notes", &account.notes), Report::out)
}
