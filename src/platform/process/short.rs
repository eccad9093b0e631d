//! Children that end by themselves.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

/// What a program prints for `--version`. `None` if it cannot be started.
pub fn version_of(program: &Path) -> Option<Vec<u8>> {
    Command::new(program).arg("--version").output().ok().map(|answer| answer.stdout)
}

/// Runs guard again in a process group of its own, so that it finishes even if this one is killed while it waits.
/// Returns what it wrote to standard error.
pub fn outliving_run(arguments: &[&str], input: &[u8]) -> Result<String> {
    let mut command = Command::new(std::env::current_exe().context("cannot find guard's own program")?);
    command.args(arguments).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start guard again")?;
    child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input))?;
    Ok(String::from_utf8_lossy(&child.wait_with_output()?.stderr).into_owned())
}
