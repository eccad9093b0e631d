//! The calls that guard itself denied during a run. Hosts list them among those that they refused.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::hosts::result::{Outcome, RunResult};

/// Tells the hooks inside a run where its list is.
pub const VARIABLE: &str = "GUARD_RUN_DENIALS";

/// The denial stands even if it cannot be noted.
pub fn note(list: &Path, call: &str) {
    let _ = File::options().append(true).open(list).and_then(|mut file| file.write_all(format!("{call}\n").as_bytes()));
}

pub(super) fn start(list: &Path) -> Result<()> {
    fs::write(list, "").with_context(|| format!("cannot write {}", list.display()))
}

/// Keeps guard's own denials from failing a run. If the list is gone, they all count against it.
pub(super) fn excuse(list: &Path, result: &mut RunResult) {
    let denied = fs::read_to_string(list).unwrap_or_default();
    result.refused_writes.retain(|call| denied.lines().all(|own| own != call));
    // Codex leaves a denied call out of its output.
    if !denied.is_empty() && result.outcome == Outcome::ZeroWork && result.answered {
        (result.outcome, result.cause) = (Outcome::Ok, None);
    }
}
