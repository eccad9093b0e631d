//! The `[review]` table, validated.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::SignedDuration;

use super::{Patterns, Source, file};
use crate::model::time::parse_duration;

#[derive(Clone, Debug)]
pub struct ReviewPolicy {
    pub paths: Patterns,
    pub quorum: usize,
    pub vendors: usize,
    pub max_dissent: usize,
    pub max_age: SignedDuration,
    pub vendor_of: BTreeMap<String, String>,
}

impl ReviewPolicy {
    pub(super) fn compile(written: &file::Review, source: &Source) -> Result<Self> {
        let at_least_one = |key: &str, number: &toml::Spanned<usize>| match *number.get_ref() {
            0 => Err(source.error(number, &format!("review.{key} must be at least 1"))),
            number => Ok(number),
        };
        Ok(Self {
            paths: source.patterns(&written.paths)?,
            quorum: at_least_one("quorum", &written.quorum)?,
            vendors: at_least_one("vendors", &written.vendors)?,
            max_dissent: written.max_dissent,
            max_age: parse_duration(written.max_age.get_ref())
                .map_err(|error| source.error(&written.max_age, &format!("review.max_age: {error}")))?,
            vendor_of: written.vendor_of.clone(),
        })
    }
}
