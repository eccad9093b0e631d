//! A protected path changes, or the policy that protects it is loosened. Naming the path does not lift this.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Evidence, Violation};
use crate::intent::Origin;
use crate::model::{Change, text};
use crate::policy::{self, FILE_NAME};

pub fn find(evidence: &Evidence) -> Result<Vec<Violation>> {
    let is_judged = |change: &&Change| evidence.carried.origin_of(&change.path) != Some(Origin::Carried);
    let changes = || evidence.changes.iter().filter(is_judged);
    let mut violations = Vec::new();
    for protection in &evidence.policy.protections {
        let forbidden = protection.forbidden_changes(evidence.repo, changes())?;
        if forbidden.is_empty() {
            continue;
        }
        let kinds: BTreeSet<_> = forbidden.iter().map(|(_, kind)| kind.past_tense()).collect();
        let message = format!(
            "{} would be {}{}",
            text::count(forbidden.len(), "protected file"),
            Vec::from_iter(kinds).join(" or "),
            protection.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default()
        );
        let paths = forbidden.into_iter().map(|(path, _)| path.clone()).collect();
        violations.push(Violation { paths, message, fix: None, hint: None });
    }
    if let Some(change) = changes().find(|change| change.path.as_bytes() == FILE_NAME.as_bytes())
        && evidence.check.from_repository
        && may_loosen(evidence, change)?
    {
        let message = |_: &str| format!("{FILE_NAME} may only gain protection; any other change to it needs a person");
        violations.extend(Violation::of([change], message));
    }
    Ok(violations)
}

/// A policy that does not parse is an error even where it is new: once committed, it would stop every commit.
fn may_loosen(evidence: &Evidence, change: &Change) -> Result<bool> {
    let read = |entry, age: &str| policy::from_entry(evidence.repo, entry, &format!("the {age} {FILE_NAME}"));
    let new = change.new.as_ref().map(|entry| read(entry, "new")).transpose()?;
    let old = change.old.as_ref().map(|entry| read(entry, "committed")).transpose()?;
    Ok(old.is_some_and(|old| !new.is_some_and(|new| new.only_tightens(&old))))
}
