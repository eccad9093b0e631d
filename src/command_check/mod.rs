//! Judges what an agent is about to do by what would really happen to the repository. Nothing here runs the
//! command or takes a snapshot: the judgement says what must be saved first.

pub mod action;
mod commits;
mod evidence;
pub mod fixes;
pub mod forecast;
pub mod git;
mod judge;
pub mod makers;
mod worktree;
mod worktree_check;

pub use evidence::{Caller, CommandEvidence, ToSave};
pub use judge::judge;
pub use worktree::Worktree;
pub use worktree_check::Judgement;
