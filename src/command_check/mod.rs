//! The evidence about a call: what each of its commands would really do to the repository, and afterwards what it did.
//! Nothing here runs the command or saves anything.

pub mod action;
mod at_risk;
mod commits;
mod evidence;
pub mod fixes;
pub mod forecast;
pub mod git;
mod harm;
pub mod makers;
mod worktree;

pub use evidence::{Caller, CommandEvidence};
pub use harm::{HarmEvidence, Unjudged, UnsavedEvidence};
pub use worktree::Worktree;
