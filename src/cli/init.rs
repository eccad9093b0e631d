use std::io::{self, IsTerminal, Write};
use std::{env, mem};

use anyhow::{Context as _, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Context, Format, Report, checking, doctor, environment, style};
use crate::git::Repo;
use crate::history::snapshot;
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
            return Ok(with_notes(tell(Report::passed(), &account, "Already installed."), &account, None));
        }
        let repo = Repo::current()?;
        let (mut hosts, mut people) = (self.hosts, self.for_people.people);
        let is_first = !ownership::hooks_installed(&repo);
        let mut found = if hosts.is_empty() { install::unconnected(&repo, environment::user_settings) } else { vec![] };
        let is_person = !checking::stager(context).is_agent();
        let mut asks_people =
            is_first && is_person && people.is_none() && People::of(&repo).ok() == Some(People::Refuse);
        if is_first && is_person && can_ask(context) {
            for host in mem::take(&mut found) {
                hosts.extend(
                    agrees(&format!("Connect {}, so that guard sees its commands?", host.title), true)?.then_some(host),
                );
            }
            let question = "Go on using `git commit -a` and `git add -A` yourself? A script then may too.";
            if mem::take(&mut asks_people) && agrees(question, false)? {
                people = Some(People::Warn);
            }
        }
        let mut account = install::init(&repo, &this_program()?, &hosts, people)?;
        if is_first {
            // Without this note, what is already staged only has to be staged again.
            let _ = ownership::hooks_arrived(&repo, context.now);
        }
        if asks_people {
            let note =
                "your own `git commit -a` is refused like an agent's; to allow it, run `guard init --people warn`";
            account.notes.push(note.to_owned());
        }
        let mut steps: Vec<_> = offer(&repo, &found).into_iter().chain(first_commit(&repo, &account)).collect();
        let next = steps.pop();
        account.notes.extend(steps);
        let mut diagnosis = install::diagnose(&repo, &doctor::surroundings(&repo))?;
        if let Err(error) = policy::in_force(&repo) {
            diagnosis.warn(Issue::new(
                format!("every commit will be refused: {error:#}"),
                "correct guard.toml at the line shown",
            ));
        }
        if let Err(error) = snapshot::import(&repo, None) {
            let fix = "remove the cause, and run `guard init` again";
            diagnosis.warn(Issue::new(format!("an earlier release's snapshots are still in git: {error:#}"), fix));
        }
        let report = tell(Report::passed_if(diagnosis.problems.is_empty()), &account, "Already installed.");
        Ok(with_notes(doctor::tell(report, &diagnosis), &account, next.as_ref()))
    }
}

fn can_ask(context: &Context) -> bool {
    context.format == Format::Text && io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// The end of the input is a no.
fn agrees(question: &str, by_default: bool) -> Result<bool> {
    loop {
        write!(io::stdout(), "{question} {} ", if by_default { "[Y/n]" } else { "[y/N]" })?;
        io::stdout().flush()?;
        let mut answer = String::new();
        let has_ended = io::stdin().read_line(&mut answer)? == 0;
        match answer.trim().to_lowercase().as_str() {
            "" => return Ok(by_default && !has_ended),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

fn offer(repo: &Repo, found: &[&Host]) -> Option<String> {
    let (titles, names): (Vec<_>, Vec<_>) = found.iter().map(|host| (host.title, host.name)).unzip();
    let command = || format!("{} init --host {}", repo.guard_command(), names.join(","));
    (!found.is_empty()).then(|| format!("found {}; to connect, run: {}", titles.join(", "), command()))
}

/// The files are named, so that the command takes nothing else that is lying about.
fn first_commit(repo: &Repo, account: &Account) -> Option<String> {
    let names = text::shell_words(account.to_commit.iter().map(RepoPath::as_bytes));
    let command = || format!("{} commit -m 'Set up guard' {names}", repo.guard_command());
    (!names.is_empty()).then(|| format!("commit what was written: {}", command()))
}

pub fn user_settings(hosts: &[&'static Host]) -> Result<Vec<SettingsFile>> {
    let file = |&host| Some(SettingsFile { host, path: environment::user_settings(host)?, is_local: false });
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

/// Ends with the one thing to do `next`, if there is any.
pub fn with_notes(report: Report, account: &Account, next: Option<&String>) -> Report {
    let line = |label, note| format!("{} {}", style::strong(label), text::printable(note));
    let report = report.field("notes", account.notes.iter().chain(next).collect::<Vec<_>>());
    let notes = account.notes.iter().map(|note| line("note:", note));
    notes.chain(next.map(|step| line("next:", step))).fold(report, Report::out)
}
