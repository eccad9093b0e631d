//! Telling cheaply whether something has changed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// It may differ between releases, so it is only for state that guard can work out again or do without.
pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
