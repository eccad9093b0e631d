//! The programs that run agents.

pub mod payload;
pub mod result;
