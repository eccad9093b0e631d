//! Judges what an agent is about to do by what would really happen to the repository. Nothing here runs the
//! command or takes a snapshot: the verdict says what must be saved first.

mod action;
mod forecast;
mod git;
mod judge;
mod patch;
pub mod payload;
mod programs;
mod rules;
mod site;
pub mod stagers;

mod touch;

use jiff::Timestamp;

pub use judge::judge;

use crate::git::Repo;
use crate::model::{AgentName, Finding, RepoPath};
use crate::shell::Start;
use touch::Touch;

pub enum Request {
    Shell(String),
    /// A host's tool for writing, editing or deleting files.
    Files(Vec<Touch>),
}

/// Who asks, and from where.
pub struct Caller {
    pub agent: Option<AgentName>,
    /// The host's name for this kind of agent.
    pub agent_type: Option<String>,
    /// The host's id for this subagent.
    pub subagent: Option<String>,
    pub in_host: bool,
    /// Whether the host's shell runs git without its hooks.
    pub disables_git_hooks: bool,
    pub shell: Start,
    pub now: Timestamp,
    /// How a fix starts guard in a worktree.
    pub guard_command: fn(&Repo) -> String,
}

/// The verdict for one of the worktrees that a request reaches.
pub struct Verdict {
    pub repo: Repo,
    pub findings: Vec<Finding>,
    /// If there must be a snapshot first, the files that it has to hold.
    pub to_save: Option<Vec<RepoPath>>,
    /// The paths that the request would stage, where anyone keeps track.
    pub staged: Vec<RepoPath>,
}
