use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Every name that a finding can carry and that `[rules]` accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    ProtectedPath,
    ForeignChange,
    UnexpectedDeletion,
    BlanketStaging,
    UnexpectedChange,
    SilentRevert,
    StrayFile,
    GuttedFile,
    ReviewRequired,
    LosesWork,
    Bypass,
    Verifier,
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
