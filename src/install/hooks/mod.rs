//! The ways in which git can reach guard's scripts.

pub mod chain;
pub mod config_hook;
pub mod directory;
pub mod exclude;
pub mod redirect;
pub mod relay;
pub mod slot;
