//! What an agent and its subagents did from one prompt to the next.

use jiff::Timestamp;

use super::TurnId;
use super::step::Step;
use crate::model::AgentName;

pub struct Turn {
    pub id: TurnId,
    pub time: Timestamp,
    pub agent: AgentName,
    /// The host's own id, by which it can be resumed.
    pub conversation: Option<String>,
    pub prompt: Option<String>,
    /// Those in the worktree that was asked, the oldest first.
    pub steps: Vec<Step>,
}

impl Turn {
    /// Its steps that changed a file or moved HEAD.
    pub fn changing_steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| !step.changes().is_empty() || step.moved_head().is_some())
    }

    pub fn is_undone(&self) -> bool {
        let is_undone = |step: &Step| step.moved_branch().is_none() && step.changes().iter().all(|it| it.is_undone);
        self.changing_steps().all(|step| step.is_undone || is_undone(step))
    }

    /// Whether going back by one more turn should take this one.
    pub fn counts(&self) -> bool {
        !self.is_undone() && !self.changing_steps().all(Step::is_undo)
    }
}
