//! The calls that guard itself denied during a run. Hosts list them among those that they refused.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

/// Tells the hooks inside a run where its list is.
pub const VARIABLE: &str = "GUARD_RUN_DENIALS";

/// The denial stands even if it cannot be noted.
pub fn note(list: &Path, call: &str) {
    let _ = File::options().append(true).open(list).and_then(|mut file| file.write_all(format!("{call}\n").as_bytes()));
}

pub(super) fn start(list: &Path) -> Result<()> {
    fs::write(list, "").with_context(|| format!("cannot write {}", list.display()))
}

/// Takes guard's own out of `refused`. If the list is gone, they all count against the run.
pub(super) fn subtract(list: &Path, refused: &mut Vec<String>) {
    let denied = fs::read_to_string(list).unwrap_or_default();
    refused.retain(|call| denied.lines().all(|own| own != call));
}
