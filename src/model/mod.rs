//! The vocabulary that every other module shares. No I/O.

mod agent;
mod change;
mod digest;
mod finding;
mod path;
mod rule;
pub mod text;
pub mod time;
pub mod writers;

pub use agent::AgentName;
pub use change::{Change, ChangeKind, Entry, Mode, ObjectId};
pub use digest::digest;
pub use finding::Finding;
pub use path::{FEW, RepoPath, cover, group_by_directory};
pub use rule::{Rule, Severity};
