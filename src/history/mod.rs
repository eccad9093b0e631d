//! What the working tree has held: steps and their undoing, who wrote each line, and snapshots.
//!
//! A scan (`listing`, `scan`, `comparison`) finds how the disk differs from what was last recorded (`files`). `record`
//! gives each difference to the calls that are open (`activity`, `authors`), as `steps` and, by way of `following`, as
//! the file's `work` and its `lines`.

mod activity;
mod authors;
mod branch;
mod call;
mod choice;
mod comparison;
mod coverage;
pub mod drafts;
mod dropped;
mod failure;
mod files;
mod following;
mod forget;
mod ids;
mod lines;
mod listing;
mod merge;
mod moved;
mod neighbours;
mod net;
mod notices;
mod opening;
mod outsiders;
mod owners;
pub mod placing;
mod record;
mod recording;
mod restore;
mod scan;
pub mod snapshot;
pub mod stamp;
mod steps;
mod store;
mod turns;
pub mod undo;
mod unstaging;
mod version;
mod work;
mod worktrees;
mod writing;

pub use activity::{Calls, Present};
pub use authors::Authors;
pub use branch::short_name;
pub use call::{Call, CallKind, Expected, Planned, Words, Write, vocabulary};
pub use choice::{Choice, Chosen, How, NoSuchChoice};
pub use coverage::{Coverage, is_cache};
pub use failure::Failure;
pub use ids::{StepId, StepOrTurn};
pub use lines::Portion;
pub use notices::Notice;
pub use opening::{History, Repaired};
pub use outsiders::note_outside_commit;
pub use record::EXPLAINED_SIZE;
pub use recording::{Ending, Script};
pub use steps::{Actor, Query, Step, StepChange};
pub use turns::Turn;
pub use version::{Unsaved, Version};
pub use work::{Versions, Work};
pub use writing::{Skip, Written};
