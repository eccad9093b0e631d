//! Child processes that end completely: on time, on a signal, and when guard itself is killed.

mod ancestors;
mod group;
mod interrupts;
mod pipe;

pub use ancestors::Process;
pub use group::{Ending, Group};
pub use interrupts::Interrupts;
pub use pipe::{Pipe, Tail};
