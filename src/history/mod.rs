//! What the working tree has held.

pub mod snapshot;
