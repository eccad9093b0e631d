//! What may change, and what must.

use anyhow::Result;

use super::Work;
use super::verdict::{Check, Leftover, TaskVerdict};
use crate::model::text;

pub fn check(work: &Work) -> Result<Vec<Check>> {
    let contract = work.task.contract;
    let mut checks = Vec::new();
    if let Some(scope) = &contract.scope {
        let mut strays = work.own_changes()?;
        strays.retain(|path| !contract.names(path));
        let fault = format!("{} changed outside the scope", text::count(strays.len(), "file"));
        let mut check =
            Check::new("scope", scope).unless(TaskVerdict::Incomplete, (!strays.is_empty()).then_some(fault));
        let strays = strays.into_iter().take(Leftover::LIMIT);
        check.leftovers = strays.map(|path| Leftover { path: path.clone(), line: None }).collect();
        checks.push(check);
    }
    for place in &contract.must_change {
        let has_changed = work.changes()?.iter().any(|change| place.covers(&change.path));
        let is_missing = place.is_plain() && !work.repo.exists_on_disk(&place.path);
        let fault = match has_changed {
            true => None,
            false if work.by_others().iter().any(|path| place.covers(path)) => {
                Some("was changed only by another agent")
            }
            false => Some(if is_missing { "does not exist" } else { "has not changed" }),
        };
        checks.push(Check::new("must_change", &place.written).unless(TaskVerdict::Incomplete, fault));
    }
    Ok(checks)
}
