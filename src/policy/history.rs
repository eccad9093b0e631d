//! The `[history]` table, validated.

use anyhow::Result;
use bytesize::ByteSize;
use jiff::SignedDuration;

use super::file::History;
use super::{Patterns, Source};
use crate::model::time::parse_duration;

/// Below this, the store's own tables would leave no room for files.
const SMALLEST: ByteSize = ByteSize::mib(1);

#[derive(Clone, Debug)]
pub struct HistoryPolicy {
    pub enabled: bool,
    pub keep: Patterns,
    pub skip: Patterns,
    /// In bytes.
    pub max_size: u64,
    pub max_age: SignedDuration,
    pub prompts: bool,
}

impl HistoryPolicy {
    pub(super) fn compile(written: &History, source: &Source) -> Result<Self> {
        let max_size = written.max_size.get_ref().trim().parse::<ByteSize>().ok().filter(|size| *size >= SMALLEST);
        let no_size = "history.max_size must be at least 1MiB; write it like \"500MiB\" or \"2GiB\"";
        Ok(Self {
            enabled: written.enabled,
            keep: source.patterns(&written.keep)?,
            skip: source.patterns(&written.skip)?,
            max_size: max_size.ok_or_else(|| source.error(&written.max_size, no_size))?.as_u64(),
            max_age: parse_duration(written.max_age.get_ref())
                .map_err(|error| source.error(&written.max_age, &format!("history.max_age: {error}")))?,
            prompts: written.prompts,
        })
    }
}
