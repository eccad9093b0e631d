//! The arguments of the subcommands that the agent hook judges. Guard itself and the hook read them with these types.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use jiff::{SignedDuration, Timestamp};

use crate::history::undo::Request;
use crate::history::{Choice, StepOrTurn};
use crate::model::{AgentName, RepoPath, time};
use crate::ownership::People;
use crate::shell;

#[derive(Args, Default)]
#[group(skip)]
pub struct Global {
    /// Run as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    pub directory: Option<PathBuf>,
    #[arg(help = "The agent on whose behalf guard runs [default: $GUARD_AGENT]")]
    #[arg(long, global = true, value_name = "NAME", help_heading = "Global options")]
    pub agent: Option<AgentName>,
}

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard commit -m 'Fix the login' --mine
  guard commit -m 'Add the parser' src/parser.rs tests/parser.rs
  guard commit -m 'Drop the old client' src/lib.rs --delete src/client/")]
pub struct Commit {
    /// The commit message; several become paragraphs
    #[arg(short, long, required = true, allow_hyphen_values = true)]
    pub message: Vec<String>,
    /// Files to commit as they are on disk, new ones included
    #[arg(value_name = "FILE", required_unless_present_any = ["delete", "mine"])]
    pub files: Vec<PathBuf>,
    /// A file or directory whose deletion to commit
    #[arg(long, value_name = "PATH")]
    pub delete: Vec<PathBuf>,
    /// Also commit the calling agent's own lines of every file, and leave everyone else's
    #[arg(long)]
    pub mine: bool,
    /// With --mine: also what the agent's programs generated, where this contract covers it
    #[arg(long, value_name = "TASK.toml", requires = "mine")]
    pub task: Option<PathBuf>,
    /// Let the commit take this agent's lines of the same files too; `nobody` stands for a person's
    #[arg(long, value_name = "AGENT")]
    pub with: Vec<AgentName>,
    /// With --mine: also this one line of someone else's, such as an import that your lines need
    #[arg(long, value_name = "FILE:NUMBER", requires = "mine", value_parser = file_and_line)]
    pub line: Vec<(PathBuf, usize)>,
}

fn file_and_line(text: &str) -> Result<(PathBuf, usize), &'static str> {
    let read = text.rsplit_once(':').and_then(|(file, number)| Some((file.into(), number.parse().ok()?)));
    read.ok_or("a line is written like src/a.py:7")
}

#[derive(Args, Default)]
pub struct Expect {
    /// Files or directories that are meant to be added to or modified
    #[arg(value_name = "PATH", required_unless_present_any = ["delete", "clear"])]
    pub paths: Vec<PathBuf>,
    /// A file or directory that is meant to be deleted
    #[arg(long, value_name = "PATH")]
    pub delete: Vec<PathBuf>,
    /// Drop what was declared before
    #[arg(long)]
    pub clear: bool,
}

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard restore --from k7 notes.txt          Write a file back as it was just before step k7
  guard restore --from 1a2b3c4               Write back every file of a snapshot
  guard restore --from HEAD src/a.rs         Discard an edit, keeping it in a snapshot
  guard restore --from 1a2b3c4^2 src/a.rs    Write back what was staged then")]
pub struct Restore {
    /// A step from `guard history`, a snapshot from `guard snapshot --list`, or any commit
    #[arg(long, value_name = "STEP|SNAPSHOT|REV")]
    pub from: String,
    /// The files or directories to write back [default: those of the step, or the whole working tree]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Say what would be written, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard undo                      Show the latest turn, and the command that undoes it
  guard undo --turns 2            Go back to before your last two prompts, commits included
  guard undo k7                   Take one step back, and keep what anyone did since
  guard undo k7 -- notes.txt      The same, for one file
  guard undo --commits k7         Also bring back the commits that it dropped
  guard undo --by bot --since 2h  Take back two hours of one agent's work")]
pub struct Undo {
    /// Steps from `guard history`, or turns from `guard history --turns`
    #[arg(value_name = "STEP|TURN", conflicts_with_all = ["by", "turns", "since"])]
    pub ids: Vec<StepOrTurn>,
    /// The latest turns of one agent, with their commits
    #[arg(long, value_name = "COUNT", conflicts_with = "since", value_parser = clap::value_parser!(u16).range(1..))]
    pub turns: Option<u16>,
    /// Every step of this agent and its subagents in this worktree; the start of its name will do
    #[arg(long, value_name = "AGENT")]
    pub by: Option<AgentName>,
    /// Only steps this recent, such as 30m, 2h or 1d; without --by, show what that covers
    #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
    pub since: Option<SignedDuration>,
    /// Also take back what the steps did to the branch: commits, amends, resets, rebases and merges
    #[arg(long, conflicts_with = "paths")]
    pub commits: bool,
    /// Say what would be undone, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Only these files or directories
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

impl Undo {
    /// `None` where it only shows what could be undone.
    pub fn request<'a>(
        &'a self,
        places: &'a [RepoPath],
        caller: Option<&'a AgentName>,
        now: Timestamp,
    ) -> Option<Request<'a>> {
        let choice = match (self.turns, &self.by) {
            (Some(count), by) => Choice::Turns { count: count.into(), by: by.as_ref(), caller },
            (None, Some(agent)) => Choice::By(agent, self.since.map(|duration| time::before(now, duration))),
            (None, None) if self.ids.is_empty() => return None,
            (None, None) => Choice::Ids(&self.ids),
        };
        Some(Request { choice, places, with_commits: self.commits })
    }
}

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard forget .env         Erase every version of a file that guard has kept
  guard forget --all        Erase the history, the snapshots, the log and runs' output")]
pub struct Forget {
    /// Files or directories, which need not exist any more
    #[arg(value_name = "PATH", required_unless_present = "all", conflicts_with = "all")]
    pub paths: Vec<PathBuf>,
    /// Everything that guard has recorded in this repository
    #[arg(long)]
    pub all: bool,
    /// Say what would be erased, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args, Default)]
#[group(skip)]
pub struct ForPeople {
    /// In this clone, let a person sweep and only warn them of deletions, or refuse them as agents are
    #[arg(long, value_parser = people_names(), value_name = "HOW", conflicts_with = "user")]
    pub people: Option<People>,
}

// What a check judges, and against what. `guard unstage --rule` repeats it. A doc comment would become the help.
#[derive(Args)]
pub struct CheckScope {
    /// A file or directory that is meant to change; anything else is then unexpected
    #[arg(long, value_name = "PATH")]
    pub expect: Vec<PathBuf>,
    /// A file or directory that is meant to be deleted
    #[arg(long, value_name = "PATH")]
    pub expect_delete: Vec<PathBuf>,
    /// Judge the net change from the merge base of A and B to B, under A's policy
    #[arg(long, value_name = "A..B")]
    pub range: Option<String>,
    /// Only warn of paths that a `Guard-Approve: PATH` trailer in the range approves
    #[arg(long, requires = "range")]
    pub trust_trailers: bool,
    /// Use this policy in place of the repository's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

fn people_names() -> impl TypedValueParser<Value = People> {
    PossibleValuesParser::new(People::ALL.map(People::name))
        .try_map(|name| People::named(name.as_bytes()).ok_or("no such setting"))
}

/// A subcommand in an agent's shell line.
#[derive(Subcommand)]
pub enum Judged {
    Commit(Commit),
    Expect(Expect),
    Restore(Restore),
    Undo(Undo),
    Forget(Forget),
    Init {
        #[command(flatten)]
        people: ForPeople,
        #[arg(long)]
        host: Vec<OsString>,
        #[arg(long)]
        user: bool,
    },
    Check(CheckScope),
    Unstage,
    Uninstall,
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Words {
    #[command(flatten)]
    global: Global,
    #[arg(long, global = true)]
    format: Option<OsString>,
    #[command(subcommand)]
    subcommand: Judged,
}

/// Guard's own command line.
pub struct GuardLine {
    pub global: Global,
    pub subcommand: Judged,
    /// The subcommand as it is written.
    pub name: String,
    /// Whether reading stopped at a word that only running the line would tell.
    pub is_partly_read: bool,
}

impl GuardLine {
    /// `None` where the words would run no subcommand that is judged.
    pub fn read(words: &[Vec<u8>]) -> Option<Self> {
        let parse = |parser: clap::Command| parser.try_get_matches_from(words.iter().map(|it| OsStr::from_bytes(it)));
        // Errors are passed over, because a word that the shell has yet to expand may turn out to be valid.
        let matches = parse(Words::command().ignore_errors(true)).ok()?;
        let is_partly_read = !words.iter().all(|word| shell::is_known(word)) && parse(Words::command()).is_err();
        let name = matches.subcommand_name()?.to_owned();
        let subcommand = Judged::from_arg_matches(&matches).ok().or_else(|| match name.as_str() {
            "undo" => Some(Judged::Undo(Undo::default())),
            "restore" => Some(Judged::Restore(Restore::default())),
            "commit" => Some(Judged::Commit(Commit::default())),
            "forget" => Some(Judged::Forget(Forget::default())),
            _ => None,
        })?;
        Some(Self { global: Global::from_arg_matches(&matches).ok()?, subcommand, name, is_partly_read })
    }
}
