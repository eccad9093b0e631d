//! Whose each change is, and whose each uncommitted line.

mod assignment;
mod blame;
mod candidates;
mod following;
mod overlap;
mod work;

use super::opening::History;

pub use assignment::{Assignment, EXPLAINED_SIZE, Moment, Undoes};
pub use blame::Origin;
pub use work::Work;

/// Says whose the uncommitted work is.
pub struct Attributor<'a> {
    history: &'a History<'a>,
}

impl<'a> Attributor<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        Self { history }
    }
}
