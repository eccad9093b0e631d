//! The only door to git: git2 where it is right and fast, git's plumbing for the rest.

pub mod argv;
mod attributes;
mod batch;
mod building;
mod callers;
pub mod checkout;
mod command;
mod commit_mark;
mod conflicts;
mod content;
mod conversion;
mod diff;
mod history;
mod hook;
mod index;
pub mod landing;
mod library_index;
mod linked;
mod named_files;
mod objects;
mod operation;
mod own_command;
mod patch;
mod paths;
pub mod private_commit;
pub mod refs;
mod replay;
mod repo;
mod scan;
mod scratch;
mod settings;

mod status;
mod storing;
mod task;
mod trees;

mod working_tree;
mod worktrees;

pub use attributes::Conversion;
pub use building::{Source, Tree};
pub use callers::Callers;
pub use command::{Git, forget_repository};
pub use commit_mark::CommitMark;
pub use content::{BlobHasher, Hunk, hunks, unified_diff};
pub use diff::Staged;
pub use history::Commit;
pub use hook::Hook;
pub use operation::Unfinished;
pub use patch::{Sides, changed_lines};
pub use private_commit::PrivateCommit;
pub use replay::Replay;
pub use repo::Repo;
pub use scan::HeadMove;
pub use scratch::ScratchIndex;
pub use status::{OnDisk, Status, Uncommitted};
pub use storing::{NewCommit, Objects};

pub use trees::{PathQuery, parse_tree_listing};
pub use worktrees::{Work, Worktree};
