//! The committer said where it works, with `--expect` or with claims, and a change lies elsewhere.

use anyhow::Result;

use super::{Declare, Evidence, Violation};
use crate::model::Change;

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn find(evidence: &Evidence) -> Result<Vec<Violation>> {
    let bounds = match (evidence.check.exhaustive, evidence.claims.are_held_by(evidence.agent())) {
        (true, _) => "what was expected",
        (false, true) => "your claims",
        (false, false) => return Ok(Vec::new()),
    };
    let is_inside = |change: &Change| {
        evidence.check.declared.covers_edit(&change.path)
            || evidence.is_declared(change)
            || evidence.claims.covering(&change.path).is_some_and(|claim| Some(&claim.agent) == evidence.agent())
    };
    let outside = evidence.own_changes().filter(|change| !is_inside(change));
    let found = Violation::of(outside, |files| format!("{files} would change outside {bounds}"));
    Ok(Vec::from_iter(found.map(|found| found.lifted_by_declaring(evidence, Declare::Edits))))
}
