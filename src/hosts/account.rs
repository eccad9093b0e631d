//! What a host has said about a run so far, and what follows from it.

use serde_json::Value;

use super::outcome::{Outcome, RunResult};
use super::quota;

pub const MESSAGE_LIMIT: usize = 1 << 20;
const MODEL_LIMIT: usize = 16;

#[derive(Default)]
pub struct Account {
    pub host: Option<&'static str>,
    pub omits_model: bool,
    /// Whether the host's closing event came, with no more work after it.
    pub finished: bool,
    /// The error that ended the run.
    pub error: Option<String>,
    /// A sign of a usage limit, which counts only if the run did not recover.
    pub limit: Option<String>,
    pub cut_off: Option<String>,
    /// `None` for a stream with no message in it, as against a blank one.
    pub message: Option<String>,
    /// Whether the next words start a new message, for hosts that send them in pieces.
    pub message_closed: bool,
    /// `None` where the format does not tell.
    pub used_tools: Option<bool>,
    pub output_tokens: Option<u64>,
    /// The ids of the calls to file tools that have begun and not ended.
    pub open_writes: Vec<String>,
    pub refused_writes: Vec<String>,
    pub models: Vec<String>,
    pub fell_back_from: Option<String>,
}

impl Account {
    pub fn say(&mut self, message: &str) {
        self.message = None;
        self.say_more(message);
    }

    pub fn say_more(&mut self, words: &str) {
        let message = self.message.get_or_insert_default();
        message.push_str(&words[..words.floor_char_boundary(MESSAGE_LIMIT - message.len())]);
    }

    pub fn saw_tool(&mut self, used: bool) {
        self.used_tools = Some(used || self.used_tools == Some(true));
    }

    /// Some providers report no usage at all, which shows as no input either. Tool calls then prove the work.
    pub fn note_usage(&mut self, input: Option<u64>, output: Option<u64>) {
        self.output_tokens = output.filter(|&output| output > 0 || input != Some(0) || self.used_tools != Some(true));
    }

    pub fn call_ended(&mut self, id: &str, was_refused: bool) {
        self.refused_writes.extend(self.open_writes.extract_if(.., |open| open == id).filter(|_| was_refused));
    }

    pub fn answered_by(&mut self, model: &str) {
        let model = model.trim().trim_end_matches("[1m]");
        // Claude Code gives `<synthetic>` as the author of text that it made up itself.
        if !matches!(model, "" | "<synthetic>") {
            self.models.retain(|earlier| earlier != model);
            self.models.truncate(MODEL_LIMIT - 1);
            self.models.push(model.to_owned());
        }
    }

    pub fn fell_back(&mut self, from: &str, to: &str) {
        self.fell_back_from.get_or_insert_with(|| from.trim().trim_end_matches("[1m]").to_owned());
        self.answered_by(to);
    }

    pub fn conclude(self) -> RunResult {
        let failure = self.failure();
        let swapped = self.models.first().filter(|_| self.models.len() > 1).cloned();
        let mut result = RunResult {
            outcome: Outcome::Ok,
            cause: None,
            host: self.host,
            fell_back_from: self.fell_back_from.or(swapped),
            models: self.models,
            message: self.message.unwrap_or_default(),
            answered: true,
            refused_writes: self.refused_writes,
            omits_model: self.omits_model,
        };
        if let Some((outcome, cause)) = failure {
            result.fail(outcome, &cause);
        } else if self.used_tools == Some(false) {
            result.fail(Outcome::ZeroWork, "the model answered without using a tool");
            result.answered = true;
        }
        result
    }

    fn failure(&self) -> Option<(Outcome, String)> {
        let message = self.message.as_deref().unwrap_or_default();
        let is_blank = message.trim().is_empty();
        let did_nothing = self.output_tokens == Some(0) || self.used_tools == Some(false);
        let recovered = self.finished && self.error.is_none() && !is_blank;
        Some(if let Some(error) = &self.error {
            let is_quota = self.limit.is_some() || quota::quota_message(error).is_some();
            (if is_quota { Outcome::Quota } else { Outcome::ApiError }, error.clone())
        } else if let Some(limit) = self.limit.as_ref().filter(|_| !recovered) {
            (Outcome::Quota, limit.clone())
        } else if quota::is_limit_notice(message) {
            (Outcome::Quota, message.to_owned())
        } else if let Some(cause) = &self.cut_off {
            (Outcome::CutOff, cause.clone())
        } else if !self.finished {
            (Outcome::CutOff, "the output stops before the host's closing event".to_owned())
        } else if self.message.is_none() && did_nothing {
            (Outcome::ZeroWork, "the model said nothing and did nothing".to_owned())
        } else if is_blank {
            (Outcome::EmptyOutput, "the run gave no answer".to_owned())
        } else if self.output_tokens == Some(0) {
            (Outcome::ZeroWork, "the model produced no tokens".to_owned())
        } else {
            return None;
        })
    }
}

/// A string field, empty if it is anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The first of `candidates` that says anything.
pub fn first_said<'a>(candidates: impl IntoIterator<Item = &'a str>) -> String {
    let said = candidates.into_iter().find(|candidate| !candidate.trim().is_empty());
    said.unwrap_or("the host reported an error").to_owned()
}
