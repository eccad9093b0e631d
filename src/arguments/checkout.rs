//! The arguments of the subcommands that run a command in a private checkout.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use crate::model::AgentName;

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard try -- pytest -q             Test your own work, without anyone else's uncommitted lines
  guard try --with ant -- pytest -q  The same, with ant's lines too
  guard try --head -- pytest -q      See whether it already fails at the last commit
  guard try --each -- pytest -q      Find out whose work breaks it")]
pub struct Try {
    /// This agent's share, in place of the caller's; the start of its name will do
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["head", "each"])]
    pub by: Option<AgentName>,
    /// This agent's share too; `nobody` stands for a person's lines
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["head", "each"])]
    pub with: Vec<AgentName>,
    /// The last commit alone
    #[arg(long, conflicts_with = "each")]
    pub head: bool,
    /// The last commit, and then each agent's share
    #[arg(long)]
    pub each: bool,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard land ant bee --test 'npm test'         Merge each of the two branches if the tests pass with it
  guard land --all --remove --test 'npm test'  Land every worktree's branch, and clear away what has landed
  guard land --all --dry-run                   See what would land")]
pub struct Land {
    /// The branches to merge into the one that is checked out, in this order
    #[arg(value_name = "BRANCH", required_unless_present = "all", conflicts_with = "all")]
    pub branches: Vec<String>,
    /// The branches of the other linked worktrees, unless protected, locked or with nothing to land
    #[arg(long)]
    pub all: bool,
    /// A shell command that must pass on each merge; with it, edits that only touch are both kept
    #[arg(long, value_name = "COMMAND")]
    pub test: Option<String>,
    /// A file or directory that the branches are meant to change, though the check doubts it
    #[arg(long, value_name = "PATH")]
    pub expect: Vec<PathBuf>,
    /// A file or directory that they are meant to delete
    #[arg(long, value_name = "PATH")]
    pub expect_delete: Vec<PathBuf>,
    /// Remove the worktree and the branch of whatever has landed
    #[arg(long)]
    pub remove: bool,
    /// Merge, check and test, but move no branch
    #[arg(long)]
    pub dry_run: bool,
}
