//! An agent takes or disturbs what is another's: its lines, a path that it claimed or staged, a commit, or the branch it is on.
//!
//! Before a command, it catches editing, moving or deleting a claimed path or a directory around one, a subagent's
//! `git commit` of what another staged, `git switch other` while another agent is changing files there, and
//! `git commit --amend` or `git reset HEAD~` of someone else's commit. Allows the claim's holder, a caller with no
//! name, `git commit FILE`, `git worktree add`, and a reset whose commits another branch keeps.

mod branch;
mod claimed;
mod lines;
mod staged;

use anyhow::Result;

use crate::command_check::{CommandEvidence, HarmEvidence, ToSave};
use crate::commit_check::CommitEvidence;
use crate::model::Finding;

rule!("foreign-change", rank: 40; commit: commit, command: command, harm: harm);

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    Ok([
        claimed::commit(evidence, RULE),
        lines::commit(evidence, RULE),
        staged::commit(evidence, RULE),
        Vec::from_iter(branch::commit(evidence, RULE)?),
    ]
    .concat())
}

fn command(evidence: &CommandEvidence, _: &mut ToSave) -> Result<Vec<Finding>> {
    let mut findings = claimed::command(evidence, RULE)?;
    if let Some(call) = evidence.action.git() {
        findings.extend(staged::command(evidence, call, RULE)?);
        findings.extend(branch::command(evidence, call, RULE)?);
    }
    Ok(findings)
}

fn harm(evidence: &HarmEvidence) -> Result<Vec<Finding>> {
    claimed::harm(evidence, RULE)
}
