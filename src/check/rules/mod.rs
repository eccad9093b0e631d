//! One rule, one file. Each returns what it finds; its severity and the usual fix are added for it.

mod blanket_staging;
mod foreign_change;
mod gutted_file;
mod protected_path;
mod review_required;
mod silent_revert;
mod stray_file;
mod unexpected_change;
mod unexpected_deletion;

use anyhow::Result;

use super::evidence::Evidence;
use super::remedy::{self, Declare};
use crate::model::{Change, RepoPath, Rule, text};

type Find = fn(&Evidence) -> Result<Vec<Violation>>;

pub const ALL: &[(Rule, Find)] = &[
    (Rule::ProtectedPath, protected_path::find),
    (Rule::ForeignChange, foreign_change::find),
    (Rule::UnexpectedDeletion, unexpected_deletion::find),
    (Rule::BlanketStaging, blanket_staging::find),
    (Rule::UnexpectedChange, unexpected_change::find),
    (Rule::SilentRevert, silent_revert::find),
    (Rule::StrayFile, stray_file::find),
    (Rule::GuttedFile, gutted_file::find),
    (Rule::ReviewRequired, review_required::find),
];

pub struct Violation {
    pub paths: Vec<RepoPath>,
    pub message: String,
    /// `None` for the usual one, which unstages the paths.
    pub fix: Option<String>,
    /// How to go ahead when the change is meant.
    pub hint: Option<String>,
}

impl Violation {
    /// `None` if there are no changes. `message` is given their count, as in `23 files`.
    fn of<'a>(changes: impl IntoIterator<Item = &'a Change>, message: impl FnOnce(&str) -> String) -> Option<Self> {
        let paths: Vec<_> = changes.into_iter().map(|change| change.path.clone()).collect();
        let message = (!paths.is_empty()).then(|| message(&text::count(paths.len(), "file")))?;
        Some(Self { paths, message, fix: None, hint: None })
    }

    fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    fn lifted_by_declaring(self, evidence: &Evidence, declaration: Declare) -> Self {
        let hint = remedy::declare(evidence, declaration, &self.paths);
        self.with_hint(hint)
    }
}
