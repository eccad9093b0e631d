//! What a git command would do.

mod call;
mod checkout;
mod operation;
mod reader;
mod selection;

pub use call::GitCall;
pub use operation::{Clean, Operation, Overwrite, Source, StashPush, Which};
pub use reader::{passed_settings, value_among};
pub use selection::Selection;
