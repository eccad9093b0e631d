//! What a git command would do.

mod branching;
mod call;
mod checkout;
mod operation;
mod reader;
mod refs;
mod remote;
mod selection;
mod settings;
mod stash;

pub use call::GitCall;
pub use operation::{Clean, Operation, Overwrite, Source, StashPush, Which};
pub use refs::{Head, Push, RefChange, Refs, Target, Update, short_name};
pub use selection::Selection;
pub use settings::{Setting, Settings, is_true};
