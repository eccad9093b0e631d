//! What the working tree has held.

mod placing;
pub mod snapshot;
mod stamp;
