//! What guard needs of the operating system, and all that differs between Linux and macOS.

pub mod input;
pub mod paths;
pub mod process;
pub mod store;
