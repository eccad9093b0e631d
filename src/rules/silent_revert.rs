//! Recent work is undone in passing: a stale copy of a file comes back, or a merge leaves out what it brought.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::check::{CommitEvidence, Declare, HISTORY_READ};
use crate::git::PathQuery;
use crate::model::{Finding, ObjectId};

rule!("silent-revert", rank: 90; commit: commit);

const COMMITS_NAMED: usize = 3;

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let declared = &evidence.check.declared;
    let dropped = evidence.carried.dropped.iter();
    let dropped =
        dropped.filter(|change| !declared.covers_edit(&change.path) && !declared.covers_deletion(&change.path));
    let dropped = Finding::of(RULE, dropped, |files| {
        format!("the merge would drop incoming changes to {files}, though none conflicted")
    });
    let stale = evidence.base.map(|base| stale_copies(evidence, base)).transpose()?.flatten();
    Ok(dropped.into_iter().chain(stale).map(|found| Declare::Edits.as_hint(evidence, found)).collect())
}

fn stale_copies(evidence: &CommitEvidence, base: &ObjectId) -> Result<Option<Finding>> {
    let edits = evidence.own_changes().filter(|change| change.edit().is_some() && !evidence.is_named(change));
    let edits: BTreeMap<_, _> = edits.map(|change| (&change.path, change)).collect();
    if edits.is_empty() {
        return Ok(None);
    }
    let history = evidence.repo.first_parents(base, HISTORY_READ)?;
    let mut query = PathQuery::new(edits.keys().copied());
    let (mut stale, mut undone) = (BTreeMap::new(), BTreeSet::new());
    for (age, commit) in history.iter().enumerate() {
        let Some(differences) = evidence.repo.unless_unfetched(query.advance(evidence.repo, &commit.tree))? else {
            break;
        };
        for (path, earlier) in differences {
            let change = edits[path];
            let is_back = earlier.is_some_and(|earlier| change.edit().is_some_and(|(_, new)| *new == earlier.id));
            // An edit differs from the base, so `age` is at least 1 here.
            if is_back && stale.insert(path, change).is_none() {
                undone.insert(age - 1);
            }
        }
    }
    let names: Vec<_> = undone.iter().take(COMMITS_NAMED).map(|&age| history[age].to_string()).collect();
    let more = if undone.len() > COMMITS_NAMED { " and more" } else { "" };
    Ok(Finding::of(RULE, stale.into_values(), |files| {
        format!("{files} would go back to before {}{more}", names.join(", "))
    }))
}
