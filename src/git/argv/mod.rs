//! Reads git's command lines as git does, for the staging journal and the agent hook alike.

mod command;
mod options;
mod pathspec;
mod reading;
mod staging;
mod subcommands;
#[cfg(test)]
mod tests;

pub use command::GitCommand;
pub use options::{Options, Word};
pub use pathspec::{Pathspec, PathspecMode};
pub use staging::{Method, Staging};
pub use subcommands::{Commits, Risk, Subcommand};
