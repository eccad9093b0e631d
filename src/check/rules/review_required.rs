//! A change to a path that needs review, which the reviewers have not passed exactly as it is.

use anyhow::Result;

use super::{Evidence, Violation};
use crate::review::{self, COMMIT_STAGE, Question, Subject};

const VERDICTS_SHOWN: usize = 5;

pub fn find(evidence: &Evidence) -> Result<Vec<Violation>> {
    let (check, policy) = (evidence.check, &evidence.policy.review);
    let touched: Vec<_> = evidence.own_changes().filter(|change| policy.paths.matches(&change.path)).collect();
    if touched.is_empty() || evidence.is_range() {
        return Ok(Vec::new());
    }
    let Some(subject) = Subject::of(evidence.changes) else { return Ok(Vec::new()) };
    let question = Question {
        subject: &subject,
        is_change: true,
        task: None,
        stage: COMMIT_STAGE,
        author_model: check.author_model.as_deref(),
        max_age: review::parse_max_age(check.review_max_age.as_deref())?,
        now: check.now,
    };
    let gate = review::check(evidence.repo, policy, &question)?;
    if gate.is_open() {
        return Ok(Vec::new());
    }
    let verdicts = gate.verdicts.iter().take(VERDICTS_SHOWN).map(ToString::to_string);
    let reasons: Vec<_> = gate.missing.iter().cloned().chain(verdicts).collect();
    let violation = Violation::of(touched, |files| format!("{files} must pass review: {}", reasons.join("; ")));
    let hint = format!("have it reviewed at the stage `{COMMIT_STAGE}`; its subject is {subject}");
    Ok(Vec::from_iter(violation.map(|violation| violation.with_hint(hint))))
}
