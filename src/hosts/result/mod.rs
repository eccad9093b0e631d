//! How an agent's run really ended, read from what its host printed.

mod account;
mod claude;
mod codex;
mod events;
mod excerpt;
mod framing;
mod gemini;
mod quota;
mod subagent;
#[cfg(test)]
mod tests;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::Value;

use account::Account;
pub use quota::quota_message;

/// In order of precedence. A result alone never shows `Timeout` or `Failed`, which only a supervisor sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Timeout,
    Quota,
    ApiError,
    Failed,
    EmptyOutput,
    CutOff,
    ZeroWork,
    Ok,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Host {
    Claude,
    ClaudeSubagent,
    Codex,
    Gemini,
}

/// Its text is the host's own, and not yet safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunResult {
    pub outcome: Outcome,
    /// Why the outcome is not `ok`, on one line.
    pub cause: Option<String>,
    /// `None` for output in no known format, all of which counts as the message.
    pub host: Option<Host>,
    /// The models that wrote the main conversation. The last one gave the final message.
    pub models: Vec<String>,
    /// The model that the host gave up for another.
    pub fell_back_from: Option<String>,
    /// The final message, up to 1 MiB of it.
    #[serde(skip)]
    pub message: String,
    /// Whether a model gave a whole answer. That holds for `ok`, and for `zero-work` where it only used no tool,
    /// as a reviewer who is handed the diff may.
    #[serde(skip)]
    pub answered: bool,
}

impl RunResult {
    /// Whether the host never names the model that answered.
    pub fn omits_model(&self) -> bool {
        self.host == Some(Host::Codex)
    }

    /// Records a failure, unless one of higher precedence stands.
    pub fn fail(&mut self, outcome: Outcome, cause: &str) {
        if outcome < self.outcome {
            let line = cause.split_whitespace().take(100).collect::<Vec<_>>().join(" ");
            (self.outcome, self.cause) = (outcome, Some(crate::model::text::abridged(&line, 300)));
        }
        self.answered = false;
    }
}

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
    type Reader = fn(&mut Account, &Value) -> bool;
    let readers: [(Host, Reader); 3] =
        [(Host::Claude, claude::note), (Host::Codex, codex::note), (Host::Gemini, gemini::note)];
    let known = account.host;
    let found = readers.into_iter().find(|&(host, note)| known.is_none_or(|it| it == host) && note(account, event));
    account.host = known.or(found.map(|(host, _)| host));
    found.is_some()
}
