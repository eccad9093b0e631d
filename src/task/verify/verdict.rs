//! What the checks found, and what to do about it.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::model::RepoPath;

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskVerdict {
    FalseBlock,
    Blocked,
    NotWritten,
    NoWork,
    FalseClaim,
    Incomplete,
    DoneDespiteError,
    Done,
}

impl TaskVerdict {
    pub fn is_accepted(self) -> bool {
        self >= Self::DoneDespiteError
    }

    pub fn next(self) -> &'static str {
        match self {
            Self::FalseBlock | Self::NotWritten | Self::FalseClaim | Self::Incomplete => "resume",
            Self::Blocked => "unblock",
            Self::NoWork => "restart",
            Self::DoneDespiteError | Self::Done => "accept",
        }
    }
}

impl fmt::Display for TaskVerdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Its text comes from contracts, agents and commands, and is not yet safe to print.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The contract's key, or `report`, `premise` or `run`.
    #[serde(rename = "check")]
    pub kind: &'static str,
    /// The path, pattern or command that was checked.
    pub subject: String,
    pub ok: bool,
    pub message: String,
    pub leftovers: Vec<Leftover>,
    /// The end of a command's output, or the start of the blocker file.
    pub output: Vec<String>,
    /// The best verdict that this check leaves possible.
    #[serde(skip)]
    pub allows: TaskVerdict,
}

impl Check {
    pub fn new(kind: &'static str, subject: impl fmt::Display) -> Self {
        let (subject, message) = (subject.to_string(), "holds".to_owned());
        Self { kind, subject, ok: true, message, leftovers: Vec::new(), output: Vec::new(), allows: TaskVerdict::Done }
    }

    pub fn failed(self, message: impl Into<String>) -> Self {
        self.failed_as(TaskVerdict::Incomplete, message)
    }

    pub fn failed_as(self, allows: TaskVerdict, message: impl Into<String>) -> Self {
        Self { ok: false, message: message.into(), allows, ..self }
    }

    /// Fails if there is a `fault`.
    pub fn unless(self, allows: TaskVerdict, fault: Option<impl Into<String>>) -> Self {
        match fault {
            Some(message) => self.failed_as(allows, message),
            None => self,
        }
    }
}

/// A place that still needs work: `file:line`, or a whole file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leftover {
    pub path: RepoPath,
    pub line: Option<usize>,
}

impl Leftover {
    /// More would help nobody, and could exhaust memory.
    pub const LIMIT: usize = 10_000;

    fn suffix(&self) -> String {
        self.line.map(|line| format!(":{line}")).unwrap_or_default()
    }
}

impl fmt::Display for Leftover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.path, self.suffix())
    }
}

impl Serialize for Leftover {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&(String::from(self.path.clone()) + &self.suffix()))
    }
}
