//! How an agent's run really ended, read from what its host printed.

mod events;
mod excerpt;
mod framing;

mod subagent;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use serde_json::Value;

use super::account::Account;
use super::host::Host;
pub use super::outcome::{Outcome, RunResult};
pub use super::quota::quota_message;

/// Reads a file that is said to be a result.
pub fn read_file(path: &Path) -> Result<RunResult> {
    let name = path.display();
    let (result, text) =
        File::open(path).and_then(|file| parse(file, true)).with_context(|| format!("cannot read {name}"))?;
    ensure!(!text.has_oversized_line(), "{name} has a line longer than the limit of 64 MiB");
    ensure!(!text.is_utf16(), "{name} is not UTF-8 text; save it as UTF-8");
    Ok(result)
}

/// Reads any output to its end, in bounded memory.
pub fn read(output: impl Read) -> io::Result<RunResult> {
    parse(output, false).map(|(result, _)| result)
}

/// Where output `is_result` by the caller's word, JSON that breaks off is a truncated one even if its host is unknown.
fn parse(output: impl Read, is_result: bool) -> io::Result<(RunResult, excerpt::Excerpt)> {
    let (mut main, mut lone_subagent) = (Account::default(), Account::default());
    let scan = framing::scan(output, &mut |event| {
        // The subagents of a whole conversation say nothing about how that ended.
        note(&mut main, event) || (main.host.is_none() && subagent::note(&mut lone_subagent, event))
    })?;
    let mut account = if main.host.is_some() { main } else { lone_subagent };
    let is_expected = account.host.is_some() || (is_result && scan.text.head().trim_start().starts_with(['{', '[']));
    if let Some(fragment) = scan.unreadable.filter(|fragment| fragment.spoils(is_expected)) {
        account.cut_off = Some(format!("the result is truncated or damaged: {}", fragment.cause));
    } else if account.host.is_none() {
        subagent::note_text(&mut account, &scan.text);
    }
    Ok((account.conclude(), scan.text))
}

/// Whether the event is one of a main conversation. The first such event decides the host.
fn note(account: &mut Account, event: &Value) -> bool {
    let known = account.host;
    let mut hosts = inventory::iter::<Host>().filter(|host| known.is_none_or(|name| name == host.name));
    let found = hosts.find(|host| (host.read_result)(account, event));
    account.host = known.or(found.map(|host| host.name));
    found.is_some()
}
