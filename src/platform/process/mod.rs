//! Child processes that end completely: on time, on a signal, and when guard itself is killed.

mod ancestors;
mod deadline;
mod group;
mod interrupts;
mod pipe;
mod short;

pub use ancestors::Process;
pub use deadline::Deadline;
pub use group::{Ending, Group};
pub use interrupts::Interrupts;
pub use pipe::{Pipe, Tail};
pub use short::{outliving_run, version_of};
