//! Lefthook, the one hook manager that needs more than a place in front of it.

pub mod lefthook;
pub mod lefthook_sync;
