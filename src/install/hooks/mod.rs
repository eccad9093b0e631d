//! The ways in which git can reach guard's scripts.

pub mod chain;
pub mod directory;
pub mod earlier;
pub mod redirect;
pub mod slot;
