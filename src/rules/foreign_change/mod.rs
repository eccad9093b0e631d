//! An agent takes or disturbs what is another's: its lines, a path that it claimed or staged, a commit, or the branch it is on.
//!
//! Before a command, it catches editing, moving or deleting a claimed path or a directory around one, a subagent's
//! `git commit` of what another staged, `git switch other` while another agent is changing files there, and
//! `git commit --amend` or `git reset HEAD~` of someone else's commit. Allows the claim's holder, a caller with no
//! name, `git commit FILE`, `git worktree add`, and a reset whose commits another branch keeps.

mod branch;
mod claimed;
mod ignored;
mod lines;
mod staged;
mod unfinished;

use anyhow::Result;

use crate::command_check::{CommandEvidence, HarmEvidence};
use crate::commit_check::CommitEvidence;
use crate::model::{Change, Finding};

rule!("foreign-change", rank: 40; commit: commit, command: command, harm: harm);

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    Ok([
        claimed::commit(evidence, RULE),
        lines::commit(evidence, RULE),
        Vec::from_iter(unknown_lines(evidence)),
        staged::commit(evidence, RULE),
        Vec::from_iter(branch::commit(evidence, RULE)?),
    ]
    .concat())
}

/// Without its history, guard cannot tell that a file holds no colleague's lines.
fn unknown_lines(evidence: &CommitEvidence) -> Option<Finding> {
    let cause = evidence.history_failure()?;
    let is_vouched_for = |change: &Change| evidence.is_declared(change) || evidence.check.named.contains(&change.path);
    let unknown = evidence.own_changes().filter(|change| !is_vouched_for(change)).count();
    let message = format!("guard cannot read its history, and so cannot tell whose lines this commit takes: {cause}");
    let hint = "try again, or read each file's changes and use `guard commit -m MESSAGE FILE...`; if this lasts, tell a \
        person to run `guard doctor`";
    (unknown > 0).then(|| Finding::new(RULE, Vec::new(), message).with_hint(hint))
}

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let mut findings = claimed::command(evidence, RULE)?;
    if let Some(call) = evidence.action.git() {
        findings.extend(unfinished::command(evidence, call, RULE)?);
        findings.extend(ignored::command(evidence, call, RULE)?);
        findings.extend(staged::command(evidence, call, RULE)?);
        findings.extend(branch::command(evidence, call, RULE)?);
    }
    Ok(findings)
}

fn harm(evidence: &HarmEvidence) -> Result<Vec<Finding>> {
    claimed::harm(evidence, RULE)
}
