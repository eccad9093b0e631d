//! Running an agent on a task, and holding the result against its contract.

pub mod run;
pub mod traces;
pub mod verify;
