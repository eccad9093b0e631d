//! The `Guard-Approve` trailer, with which a person approves a change for CI.

use anyhow::Result;
use bstr::ByteSlice;

use crate::command_check::git::{GitCall, Setting};
use crate::git::argv::Commits;
use crate::tool_call::content;

const KEY: &[u8] = b"guard-approve";

/// Whether any line of a message starts as the trailer does.
pub fn is_in(message: &[u8]) -> bool {
    message.lines().any(|line| line.find_byteset(":=").is_some_and(|end| line[..end].trim().eq_ignore_ascii_case(KEY)))
}

/// One of `settings` can make another word stand for it.
pub fn is_added_by(call: &GitCall, settings: &[Setting]) -> Result<bool> {
    let GitCall { command, options, launch, .. } = call;
    let names_it = |Setting { key, value }: &Setting| {
        key.to_ascii_lowercase().starts_with(b"trailer.") && value.to_ascii_lowercase().contains_str(KEY)
    };
    if options.occurrences("trailer").flatten().any(is_in) || settings.iter().any(names_it) {
        return Ok(true);
    }
    Ok(is_in(&match options.value("file") {
        _ if command.commits() == Commits::Never => Vec::new(),
        Some(b"-" | b"/dev/stdin") => content::fed_to(launch)?.unwrap_or_default(),
        Some(file) => content::read_by(launch, &launch.directory.locate(file))?,
        None => bstr::join("\n", options.occurrences("message").flatten()),
    }))
}
