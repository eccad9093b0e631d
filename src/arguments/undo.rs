//! The arguments of `guard undo`.

use std::path::PathBuf;

use clap::Args;
use jiff::{SignedDuration, Timestamp};

use crate::history::undo::Request;
use crate::history::{Choice, StepOrTurn};
use crate::model::{AgentName, RepoPath, time};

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
    /// Write conflict markers where a later change is in the way, and undo the rest
    #[arg(long)]
    pub merge: bool,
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
        Some(Request { choice, places, with_commits: self.commits, with_markers: self.merge })
    }
}
