//! What guard needs of the operating system, and all that differs between Linux and macOS.

pub mod access;
pub mod files;
pub mod input;
pub mod open_files;
pub mod paths;
pub mod process;
pub mod store;

/// Whether `cp`, `sed` and the like are BSD's, which read some arguments otherwise than GNU's.
pub const HAS_BSD_TOOLS: bool = cfg!(target_os = "macos");
