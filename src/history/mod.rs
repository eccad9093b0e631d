//! What the working tree has held.

pub mod placing;
pub mod snapshot;
pub mod stamp;
