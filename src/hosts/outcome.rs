//! How a run ended.

use std::fmt;

use serde::Serialize;

/// In order of precedence. A result alone never shows `ChangedTree`, `Timeout`, `Failed` or `Refused`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// A verifier left the working tree different from how it found it.
    ChangedTree,
    Timeout,
    Quota,
    ApiError,
    Failed,
    Refused,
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

/// Its text is the host's own, and not yet safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunResult {
    pub outcome: Outcome,
    /// Why the outcome is not `ok`, on one line.
    pub cause: Option<String>,
    /// `None` for output in no known format, all of which counts as the message.
    pub host: Option<&'static str>,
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
    /// The ids of the calls to file tools that the host or a hook refused.
    #[serde(skip)]
    pub refused_writes: Vec<String>,
    #[serde(skip)]
    pub(super) omits_model: bool,
}

impl RunResult {
    /// Whether the host never names the model that answered.
    pub fn omits_model(&self) -> bool {
        self.omits_model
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
