//! The digest that binds a verdict to what was reviewed.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{Change, Entry};

const HALF: usize = 32;

/// 64 hexadecimal digits. The first half covers each path with its mode and content, and the second what those
/// replace. So a fail can follow content through a rebase, while a pass cannot be used to undo a later change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Subject(String);

impl Subject {
    /// `None` where there is nothing to review.
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Option<Self> {
        let mut changes: Vec<_> = changes.into_iter().collect();
        changes.sort_by_key(|change| &change.path);
        let half = |side: fn(&Change) -> Option<&Entry>| {
            let mut digest = Sha256::new();
            for change in &changes {
                let entry = side(change).map(|entry| format!("{} {}", entry.mode.octal(), entry.id));
                digest.update([change.path.as_bytes(), b"\0", entry.unwrap_or_default().as_bytes(), b"\0"].concat());
            }
            hex::encode(&digest.finalize()[..HALF / 2])
        };
        (!changes.is_empty()).then(|| Self(half(|change| change.new.as_ref()) + &half(|change| change.old.as_ref())))
    }

    pub(super) fn content(&self) -> &str {
        &self.0[..HALF]
    }
}

impl FromStr for Subject {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.trim().to_ascii_lowercase();
        let is_digest = digits.len() == 2 * HALF && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_digest.then_some(Self(digits)).ok_or("a subject is the 64 digits that `guard review subject` prints")
    }
}

impl TryFrom<String> for Subject {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
