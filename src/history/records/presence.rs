//! Open calls, and the agents that are at work.

use jiff::Timestamp;

use super::authors::{CallId, CallState};
use super::call::Call;
use crate::model::AgentName;

pub type WorktreeId = i64;

#[derive(Clone)]
pub struct OpenCall {
    pub id: CallId,
    pub worktree: WorktreeId,
    pub call: Call,
    pub state: CallState,
}

/// An agent in one worktree.
pub struct Present {
    pub agent: AgentName,
    pub worktree: WorktreeId,
    /// When it made its last call, or stopped.
    pub seen: Timestamp,
    pub has_changed_files: bool,
    /// Otherwise it has stopped, and its conversation goes on.
    pub is_at_work: bool,
}
