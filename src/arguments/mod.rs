//! The arguments of the subcommands that the agent hook judges. Guard itself and the hook read them with these types.

mod checkout;
mod recovery;
mod undo;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

pub use checkout::{Land, Try};
pub use recovery::{Forget, Restore};
pub use undo::Undo;

use crate::model::AgentName;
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
  guard commit -m 'Fix the login' --mine --test 'npm test'
  guard commit -m 'Add the parser' src/parser.rs tests/parser.rs
  guard commit -m 'Drop the old client' src/lib.rs --delete src/client/")]
pub struct Commit {
    /// The commit message; several become paragraphs
    #[arg(short, long, required = true, allow_hyphen_values = true)]
    pub message: Vec<String>,
    /// Files to commit as they are on disk, new ones included
    #[arg(value_name = "FILE", required_unless_present_any = ["delete", "share"])]
    pub files: Vec<PathBuf>,
    /// A file or directory whose deletion to commit
    #[arg(long, value_name = "PATH")]
    pub delete: Vec<PathBuf>,
    /// Also commit the calling agent's own lines of every file, and leave everyone else's
    #[arg(long, group = "share")]
    pub mine: bool,
    /// Commit this agent's own lines for it, as --mine would; the start of its name will do
    #[arg(long, value_name = "AGENT", group = "share")]
    pub by: Option<AgentName>,
    /// With --mine: commit the rest although some files are blocked
    #[arg(long, requires = "share")]
    pub partial: bool,
    /// Commit only if this shell command passes on the commit alone, in a private checkout
    #[arg(long, value_name = "COMMAND")]
    pub test: Option<String>,
    /// With --mine: also what the agent's programs generated, where this contract covers it
    #[arg(long, value_name = "TASK.toml", requires = "share")]
    pub task: Option<PathBuf>,
    /// Let the commit take this agent's lines of the same files too; `nobody` stands for a person's
    #[arg(long, value_name = "AGENT")]
    pub with: Vec<AgentName>,
    /// With --mine: also this one line of someone else's, such as an import that your lines need
    #[arg(long, value_name = "FILE:NUMBER", requires = "share", value_parser = file_and_line)]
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
#[group(skip)]
pub struct ForPeople {
    /// In this clone, let a person sweep and only warn them of deletions, or refuse them as agents are
    #[arg(long, value_parser = people_names(), value_name = "HOW", conflicts_with = "user")]
    pub people: Option<People>,
}

// What a check judges, and against what. `guard unstage --rule` repeats it. A doc comment would become the help.
#[derive(Args, Default)]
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
    Try(Try),
    Land(Land),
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
            "land" => Some(Judged::Land(Land::default())),
            "forget" => Some(Judged::Forget(Forget::default())),
            _ => None,
        })?;
        Some(Self { global: Global::from_arg_matches(&matches).ok()?, subcommand, name, is_partly_read })
    }
}
