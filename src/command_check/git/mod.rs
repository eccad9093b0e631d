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
mod sweep;
mod unusual;

pub use call::GitCall;
pub use operation::{Clean, Operation, Overwrite, Source, StashPush, Which};
pub use refs::{Force, Head, Push, RefChange, Refs, Target, Update, short_name};
pub use selection::Selection;
pub use settings::{Setting, Settings, is_true};
pub use sweep::Sweep;
