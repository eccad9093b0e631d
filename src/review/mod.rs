//! Reviewers' verdicts on exact content, and the gate that they open. Guard calls no model.

mod authors;
mod gate;
mod ledger;
mod model;
#[cfg(test)]
mod oracle;
mod subject;
mod verdict;

use anyhow::{Context, Result};
use jiff::SignedDuration;

pub use authors::{authors_of, note_run};
pub use gate::{Gate, Question};
pub use ledger::{Recorded, record};
pub use model::Vendors;
pub use subject::Subject;
pub use verdict::{Decision, Name, ReviewVerdict};

use crate::git::Repo;
use crate::model::time::parse_duration;
use crate::policy::ReviewPolicy;

/// The stage at which a commit is reviewed.
pub const COMMIT_STAGE: &str = "commit";

/// Reads `GUARD_REVIEW_MAX_AGE`.
pub fn parse_max_age(setting: Option<&str>) -> Result<Option<SignedDuration>> {
    setting.map(parse_duration).transpose().context("GUARD_REVIEW_MAX_AGE")
}

/// Verdicts that cannot be read shut the gate, since one of them may be a fail.
pub fn check(repo: &Repo, policy: &ReviewPolicy, question: &Question) -> Result<Gate> {
    let (verdicts, unreadable) = match ledger::on_content(repo, question.subject) {
        Ok(verdicts) => (verdicts, None),
        Err(error) => (Vec::new(), Some(format!("the verdicts on this content cannot be read: {error:#}"))),
    };
    let others = question.task.map(|task| ledger::on_other_content(repo, task, question.subject)).unwrap_or_default();
    let mut gate = gate::judge(verdicts.into_iter().chain(others).collect(), policy, question)?;
    gate.missing.splice(..0, unreadable);
    Ok(gate)
}
