//! What the working tree has held: steps and their undoing, who wrote each line, and snapshots.
//!
//! [`History`] opens the store and reads it. Each job on top of that has a type of its own, and imports run one way:
//! `snapshot` and `undo`, `write`, `record`, `attribute`, `scan`, `store`, `records`.

mod agents;
mod attribute;
mod coverage;
mod database;
mod dropped;
mod failure;
pub mod forgetting;
mod notices;
mod on_disk;
mod opening;
pub mod placing;
mod record;
mod records;
mod scan;
pub mod snapshot;
pub mod stamp;
mod steps;
mod store;
mod texts;
pub mod undo;
mod viewer;
mod write;

pub use agents::NoSuchChoice;
pub use attribute::{Attributor, EXPLAINED_SIZE, Origin, Work};
pub use coverage::{Coverage, is_cache};
pub use dropped::still_dropped;
pub use failure::Failure;
pub use notices::Notices;
pub use on_disk::OnDisk;
pub use opening::{History, Repaired};
pub use record::{Ending, Recorder, Scanned, Script};
pub use records::{
    Actor, Authors, Call, CallKind, Expected, Notice, Planned, Portion, Present, Query, Step, StepChange, StepId,
    StepOrTurn, Turn, TurnId, Unsaved, Version, Versions, Words, Write, short_name, vocabulary,
};
pub use scan::note_outside_commit;
pub use store::{Calls, is_busy};
pub use undo::{Choice, Chosen, How, Undoer};
pub use viewer::Viewer;
pub use write::{Skip, Writer, Written, drafts};

impl History<'_> {
    pub fn recorder(&self) -> Recorder<'_> {
        Recorder::of(self)
    }

    pub fn attributor(&self) -> Attributor<'_> {
        Attributor::of(self)
    }

    pub fn notices(&self) -> Notices<'_> {
        Notices::of(self)
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer::of(self)
    }

    pub fn undoer(&self) -> Undoer<'_> {
        Undoer::of(self)
    }
}
