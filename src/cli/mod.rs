//! The command line: the only code that prints, exits or reads guard's environment variables.
//!
//! Each subcommand has one file, which reads its arguments, calls the logic and returns a [`Report`].

mod blame;
mod check;
mod checking;
mod claim;
mod commit;
mod context;
mod diff;
mod doctor;
mod environment;
mod expect;
mod findings;
mod forget;
mod generate;
mod git_hook;
mod help;
mod history;
mod hook;
mod init;
mod judge;
mod land;
mod log;
mod offer;
mod pager;
mod release;
mod report;
mod restore;
mod review;
mod run;
mod snapshot;
mod status;
mod steps;
mod style;
mod trying;
mod turns;
mod undo;
mod uninstall;
mod unstage;
mod verify;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::arguments;
use context::{Context, Format};
use report::Report;

/// Stops the accidents of coding agents that share one git repository.
#[derive(Parser)]
#[command(name = "guard", version, after_help = help::EXAMPLES)]
struct Cli {
    #[command(flatten)]
    global: arguments::Global,
    /// How to print the result; github prints findings as workflow annotations
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "Global options")]
    format: Format,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Refuse a staged change that deletes, sweeps in or touches what nobody meant to
    Check(check::Args),
    /// Write guard.toml and install the hooks that check every commit
    Init(init::Args),
    /// Say whether guard is really in force in every worktree
    Doctor(doctor::Args),
    /// Remove guard's hooks and put back what was there
    Uninstall(uninstall::Args),
    /// Take changes out of the index and put deleted files back, losing nothing
    Unstage(unstage::Args),
    /// Declare what the next commit is meant to change or delete
    Expect(arguments::Expect),
    /// Commit exactly these files, or your own lines, whatever others have changed
    Commit(arguments::Commit),
    /// Run a command on one agent's work alone, in a private checkout
    Try(arguments::Try),
    /// Merge branches into this one, each only if the check, the hooks and a test pass on the result
    Land(arguments::Land),
    /// Reserve files or directories against other agents
    Claim(claim::Args),
    /// End this agent's claims
    Release(release::Args),
    /// Show who is at work, whose the uncommitted lines are, and who staged what
    Status(status::Args),
    /// Show the latest refusals, overrides, snapshots and runs
    Log,
    /// Say whether a shell command would destroy work, without running it
    Judge(judge::Args),
    /// Judge an agent host's tool call, read from standard input
    Hook(hook::Args),
    /// Show what each agent did to the working tree
    History(history::Args),
    /// Take back steps or whole prompts, and keep what anyone did since
    Undo(arguments::Undo),
    /// Print one author's uncommitted lines, or what steps and turns changed, as a patch
    Diff(diff::Args),
    /// Say which agent wrote each line of a file, and what it was asked
    Blame(blame::Args),
    /// Erase what guard has kept of some files, or all of it
    Forget(arguments::Forget),
    /// Record all uncommitted work, or list such records
    Snapshot(snapshot::Args),
    /// Write files back from a step, a snapshot or a commit, losing nothing
    Restore(arguments::Restore),
    /// Hold the working tree against a task's contract
    Verify(verify::Args),
    /// Run an agent, and say how the run really ended
    Run(run::Args),
    /// Record reviewers' verdicts, and say whether the gate is open
    Review(review::Args),
    /// Print shell completions, the man page or a JSON schema
    Generate(generate::Args),
    /// What the installed git hooks run
    #[command(hide = true)]
    GitHook(git_hook::Args),
}

impl Cli {
    fn run(self) -> Result<Report> {
        if let Some(directory) = &self.global.directory {
            std::env::set_current_dir(directory).with_context(|| format!("cannot enter {}", directory.display()))?;
        }
        let context = Context::new(self.global.agent, self.format);
        // The hook has its payload to go by, and a run is an agent of its own.
        let context =
            &if matches!(self.command, Command::Hook(_) | Command::Run(_)) { context } else { context.identified() };
        match self.command {
            Command::Check(args) => args.run(context),
            Command::Unstage(args) => args.run(context),
            Command::Expect(args) => expect::run(&args, context),
            Command::Commit(args) => commit::run(&args, context),
            Command::Try(args) => trying::run(&args, context),
            Command::Land(args) => land::run(&args, context),
            Command::Claim(args) => args.run(context),
            Command::Release(args) => args.run(context),
            Command::GitHook(args) => Ok(args.run(context)),
            Command::Status(args) => args.run(context),
            Command::Log => log::run(),
            Command::Init(args) => args.run(context),
            Command::Doctor(args) => args.run(context),
            Command::Uninstall(args) => args.run(context),
            Command::Judge(args) => args.run(context),
            Command::Hook(args) => args.run(context),
            Command::History(args) => args.run(context),
            Command::Undo(args) => undo::run(&args, context),
            Command::Diff(args) => args.run(context),
            Command::Blame(args) => args.run(context),
            Command::Forget(args) => forget::run(&args),
            Command::Snapshot(args) => args.run(context),
            Command::Restore(args) => restore::run(&args, context),
            Command::Verify(args) => args.run(context),
            Command::Run(args) => args.run(context),
            Command::Review(args) => args.run(context),
            Command::Generate(args) => args.run(context),
        }
    }
}

/// Only a line that turns out to ask for help pays for arranging it.
fn parse() -> Result<Cli, clap::Error> {
    Cli::try_parse().map_err(|usage| match usage.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            help::grouped(Cli::command()).try_get_matches().err().unwrap_or(usage)
        }
        _ => usage,
    })
}

pub fn main() -> ExitCode {
    let cli = match parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && Format::among_arguments() == Format::Json => {
            let message = usage.to_string();
            return Report::failed(&anyhow!("{}", message.trim_start_matches("error: ").trim())).print(Format::Json);
        }
        Err(usage) => usage.exit(),
    };
    let format = cli.format;
    // Left alone, a panic exits 101, which most agent hosts take for a pass.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| cli.run()));
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("guard has a bug, and checked nothing")));
    outcome.unwrap_or_else(|error| Report::failed(&error)).print(format)
}
