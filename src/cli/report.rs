//! What a subcommand answers, and the one place where it is printed.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Format, environment, style};
use crate::model::text;

const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Refused = 1,
    CouldNotCheck = 2,
}

/// Results go to standard output, and refusals, warnings and errors to standard error. Under `--format json`
/// only the fields are printed. Callers make users' text [printable](text::printable) first.
#[must_use]
pub struct Report {
    exit: Exit,
    /// `None` for a report that looks the same in every format.
    fields: Option<Map<String, Value>>,
    stdout: String,
    stderr: String,
    /// Follows `stdout`, and is printed as it is.
    bytes: Vec<u8>,
}

impl Report {
    pub fn new(exit: Exit) -> Self {
        Self { exit, fields: Some(Map::new()), stdout: String::new(), stderr: String::new(), bytes: Vec::new() }
    }

    pub fn passed() -> Self {
        Self::new(Exit::Passed)
    }

    pub fn passed_if(ok: bool) -> Self {
        Self::new(if ok { Exit::Passed } else { Exit::Refused })
    }

    pub fn failed(error: &anyhow::Error) -> Self {
        Self::new(Exit::CouldNotCheck).field("error", describe(error)).err(Self::explain(error))
    }

    /// An error as it is printed.
    pub fn explain(error: &anyhow::Error) -> String {
        format!("{} {}", style::bad("guard: error:"), text::printable_lines(describe(error)))
    }

    pub fn refusing(self) -> Self {
        Self { exit: Exit::Refused, ..self }
    }

    /// Prints the text whatever the format, for output whose form someone else defines.
    pub fn verbatim(self) -> Self {
        Self { fields: None, ..self }
    }

    /// Adds a field to the JSON object.
    pub fn field(mut self, name: &str, value: impl Serialize) -> Self {
        if let Some(fields) = &mut self.fields {
            fields.insert(name.to_owned(), serde_json::to_value(value).expect("reports hold only plain data"));
        }
        self
    }

    /// Adds a line, or several, to standard output. Empty text adds nothing.
    pub fn out(mut self, lines: impl Display) -> Self {
        append(&mut self.stdout, &lines.to_string());
        self
    }

    /// Adds a line, or several, to standard error. Empty text adds nothing.
    pub fn err(mut self, lines: impl Display) -> Self {
        append(&mut self.stderr, &lines.to_string());
        self
    }

    /// Ends standard output with bytes that no terminal will see.
    pub fn bytes(self, bytes: Vec<u8>) -> Self {
        Self { bytes, ..self }
    }

    pub(super) fn print(self, format: Format) -> ExitCode {
        let exit = self.exit;
        ExitCode::from(match self.write(format) {
            Err(_) if exit == Exit::Passed => Exit::CouldNotCheck,
            _ => exit,
        } as u8)
    }

    fn write(self, format: Format) -> io::Result<()> {
        if format == Format::Json && self.fields.is_some() {
            return io::stdout().write_all(self.into_text(format).as_bytes());
        }
        let complaint = anstream::stderr().write_all(self.stderr.as_bytes());
        anstream::stdout().write_all(self.stdout.as_bytes())?;
        io::stdout().write_all(&self.bytes).and(complaint)
    }

    /// Both streams, or the line of JSON.
    pub fn into_text(self, format: Format) -> String {
        let Some(fields) = self.fields.filter(|_| format == Format::Json) else { return self.stderr + &self.stdout };
        let head = [("version", JSON_VERSION.into()), ("ok", (self.exit == Exit::Passed).into())];
        let object = head.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(fields).collect();
        format!("{}\n", Value::Object(object))
    }
}

fn describe(error: &anyhow::Error) -> String {
    let message = format!("{error:#}");
    // Git's errors arrive as text. On macOS a sandbox answers "not permitted".
    let is_barred = ["Read-only file system", "Operation not permitted", "readonly database"]
        .iter()
        .any(|cause| message.contains(cause));
    match environment::host_shell().filter(|_| is_barred) {
        Some(shell) => format!(
            "{message}\nThe agent's sandbox seems to keep the git directory read-only, and guard must write there. {}",
            shell.host.and_then(|host| host.sandbox_advice).unwrap_or("Ask to run this command outside the sandbox.")
        ),
        None => message,
    }
}

fn append(stream: &mut String, lines: &str) {
    stream.push_str(lines);
    if !lines.is_empty() && !lines.ends_with('\n') {
        stream.push('\n');
    }
}
