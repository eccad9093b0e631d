//! The hook managers that need more than a place in front of them.

pub mod husky;
pub mod lefthook;
pub mod lefthook_sync;
