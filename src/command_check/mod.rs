//! Judges what an agent is about to do by what would really happen to the repository. Nothing here runs the
//! command or takes a snapshot: the judgement says what must be saved first.

pub mod action;
mod evidence;
mod fixes;
pub mod forecast;
pub mod git;
mod judge;
mod worktree;
mod worktree_check;

use anyhow::Result;
use jiff::Timestamp;

pub use evidence::{CommandEvidence, ToSave};
pub use judge::judge;
pub use worktree::Worktree;

use crate::git::Repo;
use crate::model::{AgentName, Finding, RepoPath};
use crate::shell::Start;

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
    /// Adds what the rules find in one action.
    pub rules: fn(&CommandEvidence, &mut ToSave, &mut Vec<Finding>) -> Result<()>,
}

/// The judgement for one of the worktrees that a request reaches.
pub struct Judgement {
    pub repo: Repo,
    pub findings: Vec<Finding>,
    /// If there must be a snapshot first, the files that it has to hold.
    pub to_save: Option<Vec<RepoPath>>,
    /// The paths that the request would stage, where anyone keeps track.
    pub staged: Vec<RepoPath>,
}
