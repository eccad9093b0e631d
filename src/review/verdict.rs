//! One reviewer's word on one subject.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{Subject, model};
use crate::model::text;

const NAME_LIMIT: usize = 500;

/// A task, stage, reviewer or model. It is data, and never becomes a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Pass,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewVerdict {
    pub subject: Subject,
    pub task: Name,
    pub stage: Name,
    pub reviewer: Name,
    #[serde(rename = "verdict")]
    pub decision: Decision,
    /// The model that really answered. `None` where a result did not name it.
    pub model: Option<Name>,
    pub requested: Option<Name>,
    pub time: Timestamp,
}

impl Decision {
    /// The one on the last line of a reviewer's answer, which models often mark up.
    pub fn ending(answer: &str) -> Option<Self> {
        match answer.trim_end().lines().last()?.trim().trim_matches(['*', '`', '_']) {
            "VERDICT=pass" => Some(Self::Pass),
            "VERDICT=fail" => Some(Self::Fail),
            _ => None,
        }
    }
}

impl ReviewVerdict {
    /// Whether another model answered than was asked.
    pub fn is_fallback(&self) -> bool {
        let both = self.requested.as_ref().zip(self.model.as_ref());
        both.is_some_and(|(requested, answered)| !model::fulfils(answered.as_str(), requested.as_str()))
    }

    /// Case, spacing and invisible characters do not make a second reviewer.
    pub(super) fn reviewer_key(&self) -> String {
        static UNSEEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[\s\p{Control}\p{Default_Ignorable_Code_Point}]").expect("it is valid"));
        UNSEEN.replace_all(&self.reviewer.0.nfkc().collect::<String>(), "").to_lowercase()
    }

    /// Whether both are one reviewer's word at one stage.
    pub(super) fn has_seat_of(&self, other: &Self) -> bool {
        self.stage == other.stage && self.reviewer_key() == other.reviewer_key()
    }
}

/// `pass by one (gpt-5, a fallback from o3)`.
impl fmt::Display for ReviewVerdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.model.as_ref().map_or_else(|| "an unnamed model".to_owned(), ToString::to_string);
        let requested = self.requested.as_ref().filter(|_| self.is_fallback());
        let fallback = requested.map(|requested| format!(", a fallback from {requested}")).unwrap_or_default();
        write!(formatter, "{} by {} ({model}{fallback})", self.decision, self.reviewer)
    }
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.trim() {
            "" => Err("a name cannot be blank".to_owned()),
            name if name.len() > NAME_LIMIT => Err(format!("a name cannot be longer than {NAME_LIMIT} bytes")),
            name => Ok(Self(name.nfc().collect())),
        }
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&text::printable(&self.0))
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
