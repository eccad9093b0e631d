//! The evidence about a commit or a range of commits, and the fixes that a refusal of it offers.

pub mod approvals;
mod carried;
mod evidence;
pub mod remedy;
mod under_way;

pub use approvals::Approvals;
pub use carried::{Carried, Origin};
pub use evidence::{Check, CommitEvidence, Subject};
pub use remedy::Declare;

/// Ends the message of a refusal that only the override gets past.
pub const NEEDS_A_PERSON: &str = "needs a person";
pub use under_way::keep_message_apart;
