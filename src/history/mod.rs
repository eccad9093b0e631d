//! What the working tree has held: steps and their undoing, and snapshots.
//!
//! A scan (`listing`, `scan`) finds how the disk differs from what was last recorded (`files`), and `record` gives
//! each difference to the calls that are open (`activity`), as `steps` and as `authors`.

mod activity;
mod authors;
mod call;
mod coverage;
mod drafts;
mod files;
mod hands;
mod listing;
mod merge;
mod opening;
pub mod placing;
mod record;
mod recording;
mod restore;
mod scan;
pub mod snapshot;
pub mod stamp;
mod steps;
mod store;
mod undo;
mod version;
mod worktrees;

pub use activity::AtWork;
pub use authors::Authors;
pub use call::{Call, CallKind, Expected, Lines, Names};
pub use coverage::is_cache;
pub use drafts::{Skip, Written};
pub use opening::History;
pub use record::EXPLAINED_SIZE;
pub use recording::Actor;
pub use steps::{Query, Step, StepChange, StepId};
pub use undo::Selection;
pub use version::{Unsaved, Version};
