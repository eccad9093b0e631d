//! What the history stores, as plain data.

mod authors;
mod branch;
mod call;
mod file;
mod ids;
mod notice;
mod presence;
mod snapshot;
mod step;
mod turn;
mod version;

pub use authors::{Authors, Basis, CallId, CallState, CallStates, Candidate, Lines, Portion, Run, whose};
pub use branch::{BranchMove, short_name};
pub use call::{Call, CallKind, Expected, Outcome, Planned, Words, Write, explaining, vocabulary};
pub use file::{LastScan, Recorded, View};
pub use ids::{StepId, StepOrTurn, TurnId};
pub use notice::Notice;
pub use presence::{OpenCall, Present, WorktreeId};
pub use snapshot::{Description, Manifest, Snapshot, SnapshotKind};
pub use step::{Actor, ChangeRecord, HeadChange, Query, Restaged, Step, StepChange};
pub use turn::Turn;
pub use version::{Place, PrivateDirectories, Unsaved, Version, Versions, are_same};
