//! What an agent asks its host to do, and which files that touches.

pub mod patch;
pub mod programs;
pub mod touch;

use touch::Touch;

pub enum Request {
    Shell(String),
    /// A host's tool for writing, editing or deleting files.
    Files(Vec<Touch>),
}
