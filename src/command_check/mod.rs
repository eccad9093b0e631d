//! The evidence about a call: what each of its commands would really do to the repository, and afterwards what it did.
//! Nothing here runs the command or takes a snapshot.

pub mod action;
mod commits;
mod evidence;
pub mod fixes;
pub mod forecast;
pub mod git;
mod harm;
pub mod makers;
mod worktree;

pub use evidence::{Caller, CommandEvidence, ToSave};
pub use harm::{HarmEvidence, Unjudged, UnsavedEvidence};
pub use worktree::Worktree;
