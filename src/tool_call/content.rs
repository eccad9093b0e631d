//! What the files hold that a command reads or rewrites.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::shell::{Command, Location, UNKNOWN};

const SIZE_LIMIT: u64 = 64 << 20;

/// Nothing where the file is not there.
pub fn on_disk(file: &Path) -> Result<Vec<u8>> {
    let Some(found) = file.metadata().ok().filter(fs::Metadata::is_file) else { return Ok(Vec::new()) };
    ensure!(found.len() <= SIZE_LIMIT, "{} is larger than the 64 MiB that guard reads; split it up", file.display());
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// What a command would read from a file that it names. It is unknown where only running the line would make it.
pub fn read_by(command: &Command, file: &Location) -> Result<Vec<u8>> {
    match (command.written_earlier(file), file) {
        (Some(content), _) => Ok(content.to_vec()),
        (None, Location::Exactly(path)) if path.is_file() => on_disk(path),
        _ => Ok(UNKNOWN.into()),
    }
}

/// A command's standard input.
pub fn fed_to(command: &Command) -> Result<Option<Vec<u8>>> {
    Ok(command.input_file().map(|file| read_by(command, &file)).transpose()?.or_else(|| command.input()))
}
