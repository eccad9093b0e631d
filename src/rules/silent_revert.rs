//! Recent work is undone in passing: a stale copy of a file comes back, a merge leaves out what it brought, or
//! a conflict is resolved by throwing one side away.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::commit_check::{CommitEvidence, Declare};
use crate::git::PathQuery;
use crate::model::{Finding, ObjectId, RepoPath, Severity, text};

rule!("silent-revert", rank: 90; commit: commit);

/// The last 20 commits, and the state before them.
const HISTORY_READ: usize = 21;
const COMMITS_NAMED: usize = 3;
const PATHS_IN_FIX: usize = 30;

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let declared = &evidence.check.declared;
    let dropped = evidence.carried.dropped.iter();
    let dropped = dropped.filter(|change| !declared.covers(&change.path));
    let dropped = Finding::of(RULE, dropped, |files| {
        format!("the merge would drop incoming changes to {files}, though none conflicted")
    });
    let stale = evidence.base.map(|base| stale_copies(evidence, base)).transpose()?.flatten();
    let findings =
        dropped.into_iter().chain(stale).chain(one_sided(evidence)).map(|found| evidence.milder_for_people(found));
    Ok(findings.map(|found| Declare::Edits.as_hint(evidence, found)).collect())
}

/// Only a warning, since `--ours` or `--theirs` is sometimes just what was meant.
fn one_sided(evidence: &CommitEvidence) -> Option<Finding> {
    let paths = evidence.carried.one_sided.iter().filter(|path| !evidence.check.declared.covers_edit(path));
    let found = Finding::of(RULE, paths, |files| {
        format!(
            "{files} would take one side of a conflict whole, and drop the other side's changes that did not conflict"
        )
    })?;
    let words: Vec<_> = found.paths.iter().take(PATHS_IN_FIX).map(RepoPath::shell_word).collect();
    let (guard, words) = (evidence.repo.guard_command(), words.join(" "));
    let root = text::path_word(evidence.repo.root());
    let fix = format!("{guard} snapshot {words} && git -C {root} --literal-pathspecs checkout --merge -- {words}");
    Some(Finding { severity: Severity::Warn, fix, ..found })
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
