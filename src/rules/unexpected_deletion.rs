//! A file goes that nobody asked to go, or so many go that naming them is not enough.

use anyhow::Result;

use crate::commit_check::{CommitEvidence, Declare};
use crate::git::argv::Method;
use crate::model::{Finding, RepoPath};

rule!("unexpected-deletion", rank: 60; commit: commit);

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let policy = &evidence.policy.deletions;
    let undeclared: Vec<_> =
        evidence.own_changes().filter(|change| change.is_deletion() && !evidence.is_declared(change)).collect();
    let total = undeclared.len();
    let (named, unnamed): (Vec<_>, Vec<_>) =
        undeclared.into_iter().partition(|change| evidence.method(change) == Method::Named);
    // Most files of a large deletion go with their directory, which need be looked for only once.
    let mut directory = (RepoPath::default(), true);
    let mut is_on_disk = |path: &RepoPath| {
        if path.directories().last().unwrap_or_default() != directory.0.as_bytes() {
            directory = (path.parent(), evidence.repo.exists_on_disk(&path.parent()));
        }
        directory.1 && evidence.repo.exists_on_disk(path)
    };
    let (on_disk, gone): (Vec<_>, Vec<_>) =
        unnamed.into_iter().partition(|change| !evidence.is_range() && is_on_disk(&change.path));
    let findings = [
        Finding::of(RULE, gone, |files| format!("{files} would be deleted, and nobody said so")),
        Finding::of(RULE, on_disk, |files| {
            format!("{files} would be deleted though still on disk: the index is stale or was emptied")
        }),
        Finding::of(RULE, named.into_iter().filter(|_| policy.strict || total > policy.max), |files| {
            if policy.strict {
                format!("{files} would be deleted, and `deletions.strict` wants every deletion declared")
            } else {
                format!("{files} would be deleted, and more than {} deletions must be declared", policy.max)
            }
        }),
    ];
    let findings = findings.into_iter().flatten().map(|found| evidence.milder_for_people(found));
    Ok(findings.map(|found| Declare::Deletions.as_hint(evidence, found)).collect())
}
