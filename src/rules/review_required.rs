//! A change to a path that needs review, which the reviewers have not passed exactly as it is.

use anyhow::Result;

use crate::commit_check::{self, CommitEvidence};
use crate::model::Finding;
use crate::review::{self, COMMIT_STAGE, Question, Subject};

rule!("review-required", rank: 120; commit: commit);

const VERDICTS_SHOWN: usize = 5;

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let (check, policy) = (evidence.check, &evidence.policy.review);
    let touched: Vec<_> = evidence.own_changes().filter(|change| policy.paths.matches(&change.path)).collect();
    if touched.is_empty() || evidence.is_range() && !check.gates_range {
        return Ok(Vec::new());
    }
    let Some(subject) = Subject::of(evidence.changes) else { return Ok(Vec::new()) };
    let authors = match &check.author_model {
        Some(model) => vec![model.clone()],
        None => review::authors_of(evidence.repo, &touched)?,
    };
    let question = Question {
        subject: &subject,
        is_change: true,
        task: None,
        stage: COMMIT_STAGE,
        authors: &authors,
        max_age: review::parse_max_age(check.review_max_age.as_deref())?,
        now: check.now,
    };
    let gate = review::check(evidence.repo, policy, &question)?;
    if gate.is_open() {
        return Ok(Vec::new());
    }
    let verdicts = gate.verdicts.iter().take(VERDICTS_SHOWN).map(ToString::to_string);
    let reasons: Vec<_> = gate.missing.iter().cloned().chain(verdicts).collect();
    let finding = Finding::of(RULE, touched, |files| format!("{files} must pass review: {}", reasons.join("; ")));
    let mut hint = format!("have it reviewed at the stage `{COMMIT_STAGE}`; its subject is {subject}");
    if let (commit_check::Subject::Range { tip, .. }, Some(base)) = (evidence.subject, evidence.base) {
        hint = format!("{hint}; `guard review run --range {}..{}` starts a reviewer", base.short(), tip.short());
    }
    Ok(Vec::from_iter(finding.map(|finding| finding.with_hint(hint))))
}
