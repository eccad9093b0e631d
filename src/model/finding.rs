use serde::Serialize;

use super::{RepoPath, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Warn,
    Error,
}

/// What a rule found. Text, JSON and annotations all render this value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub paths: Vec<RepoPath>,
    /// What is wrong and why, on one line.
    pub message: String,
    /// One bash command that runs from any directory and destroys no work.
    pub fix: String,
    /// How to go ahead when the change is meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Finding {
    pub fn refuses(&self) -> bool {
        self.severity == Severity::Error
    }
}
