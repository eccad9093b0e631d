//! Finds how the disk differs from what was last recorded. `listing` says where to look, `files` looks, and
//! `reading` saves what it finds.

mod capture;
mod comparison;
mod files;
mod listing;
mod outsiders;
mod reading;

use super::opening::History;

pub use comparison::{Arrival, Before};
pub use files::{Difference, Found};
pub use listing::{AtStake, Listing};
pub use outsiders::note_outside_commit;

/// Looks at the worktree.
pub struct Scanner<'a> {
    history: &'a History<'a>,
}

impl<'a> Scanner<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        Self { history }
    }
}
