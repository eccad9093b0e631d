use serde::Serialize;

use super::{RepoPath, Rule, Severity, text};

/// What a rule found. Text, JSON and annotations all render this value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub paths: Vec<RepoPath>,
    /// What is wrong and why, on one line.
    pub message: String,
    /// One bash command that runs from any directory and destroys no work. Empty where no command helps.
    pub fix: String,
    /// How to go ahead when the change is meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Finding {
    /// An error with no fix yet. A commit's finding that is given none gets the one that unstages its paths.
    pub fn new(rule: Rule, paths: Vec<RepoPath>, message: impl Into<String>) -> Self {
        Self { rule, severity: Severity::Error, paths, message: message.into(), fix: String::new(), hint: None }
    }

    /// `None` if there are no paths. `message` is given their count, as in `23 files`.
    pub fn of(
        rule: Rule,
        paths: impl IntoIterator<Item = impl AsRef<RepoPath>>,
        message: impl FnOnce(&str) -> String,
    ) -> Option<Self> {
        let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().clone()).collect();
        let message = (!paths.is_empty()).then(|| message(&text::count(paths.len(), "file")))?;
        Some(Self::new(rule, paths, message))
    }

    pub fn with_fix(self, fix: String) -> Self {
        Self { fix, ..self }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn refuses(&self) -> bool {
        self.severity == Severity::Error
    }
}
