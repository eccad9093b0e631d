//! The programs that run agents. Each has one file here, which describes it as a [`Host`].

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
pub mod names;
mod opencode;

mod account;
mod fields;
mod host;
mod outcome;
mod payload;
mod quota;
pub mod result;
#[cfg(test)]
mod tests;

pub use host::{Host, Moment, Shell};
pub use payload::{Event, Payload, Reply, ToolCall};
