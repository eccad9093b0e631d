//! Finds how the disk differs from what was last recorded. `listing` says where to look, and `files` looks.

mod comparison;
mod files;
mod listing;
mod outsiders;

use super::opening::History;

pub use comparison::{Arrival, Before};
pub use files::{Difference, Found};
pub use listing::AtStake;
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
