//! The committer said where it works, with `--expect` or with claims, and a change lies elsewhere.

use anyhow::Result;

use crate::commit_check::{CommitEvidence, Declare};
use crate::model::{Change, Finding};

rule!("unexpected-change", rank: 80; commit: commit);

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let bounds = match (evidence.check.exhaustive, evidence.claims.are_held_by(evidence.agent())) {
        (true, _) => "what was expected",
        (false, true) => "your claims",
        (false, false) => return Ok(Vec::new()),
    };
    let is_inside = |change: &Change| {
        evidence.check.declared.covers_edit(&change.path)
            || evidence.is_declared(change)
            || evidence.claims.is_own(evidence.agent(), &change.path)
    };
    let outside = evidence.own_changes().filter(|change| !is_inside(change));
    let found = Finding::of(RULE, outside, |files| format!("{files} would change outside {bounds}"));
    Ok(Vec::from_iter(found.map(|found| Declare::Edits.as_hint(evidence, found))))
}
