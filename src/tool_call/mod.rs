//! What an agent asks its host to do, and which files that touches.

pub mod content;
pub mod patch;
pub mod programs;
pub mod touch;

use touch::Touch;

pub enum Request {
    Shell(String),
    /// A line in a language that guard cannot read, such as PowerShell.
    Opaque(String),
    /// A host's tool for writing, editing or deleting files.
    Files(Vec<Touch>),
    /// The name of a tool that guard cannot see into, such as an MCP server's.
    Program(String),
    /// A host's tool that removes the worktree around the call's directory. By the event after the call, the
    /// directory is the one that the agent went back to.
    RemoveWorktree,
}
