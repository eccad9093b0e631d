//! Stashing everything, and dropping a stash that is the only copy of something.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::RULE;
use super::loss::{Loss, WayOut};
use super::nested::Removal;
use super::whose;
use crate::command_check::CommandEvidence;
use crate::command_check::fixes::{Replace, free_branch};
use crate::command_check::forecast::Content;
use crate::command_check::forecast::stashes::{self, StashEntry};
use crate::command_check::git::{Operation, StashPush, Which};
use crate::git::Repo;
use crate::model::{Finding, ObjectId, RepoPath, text};

/// Stashing named paths is the caller's own business. Stashing everything takes others' work too.
pub fn push(evidence: &CommandEvidence, push: &StashPush) -> Result<Option<Finding>> {
    if !push.selection.is_everything {
        return Ok(None);
    }
    // As around a pull. Only the history can tell who is at work, and whether the call ends with the work still stashed.
    let is_alone = |agent| {
        let is_recorded = evidence.caller.in_host
            && evidence.worktree.policies().is_ok_and(|all| all.iter().all(|it| it.history.enabled));
        is_recorded && !evidence.worktree.owners().at_work.may_have_company(agent)
    };
    if evidence.worktree.is_before_pop && evidence.caller.agent.as_ref().is_some_and(is_alone) {
        return Ok(None);
    }
    let taken = evidence.worktree.forecast(&push.selection.scopes)?.stashed(push);
    let files = taken.iter().map(|(path, file)| (path, file)).collect();
    let way_out = WayOut::Stash { with_untracked: push.untracked };
    Loss { deed: "would take off the disk the uncommitted work", files, removal: Removal::Edits, way_out }
        .finding(evidence)
}

pub fn drop(evidence: &CommandEvidence, which: Which, applies: bool) -> Result<Vec<Finding>> {
    let repo = &evidence.worktree.repo;
    let uses_stash = |action| matches!(action, Some(&Operation::StashPush(_) | &Operation::StashTake { .. }));
    let stashes = if evidence.worktree.earlier.iter().any(|action| uses_stash(action.operation())) {
        evidence.worktree.forecast(&[RepoPath::default()])?.stashes(repo)?
    } else {
        stashes::list(repo)?
    };
    let mut findings = Vec::new();
    for (number, stash) in stashes::chosen(&stashes, which) {
        let name = format!("stash@{{{number}}}");
        findings.extend(if applies {
            foreign_pop(evidence, stash, &name)?
        } else {
            lost_stash(evidence, stash, &name)?
        });
    }
    Ok(findings)
}

/// All worktrees share one stash list, so the newest stash is often another agent's.
fn foreign_pop(evidence: &CommandEvidence, stash: &StashEntry, name: &str) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    let Some(branch) = stash.branch.as_ref() else { return Ok(None) };
    let full_name = Some(format!("refs/heads/{branch}"));
    let Some(owner) =
        repo.worktrees()?.into_iter().find(|other| other.branch == full_name && other.root != repo.root())
    else {
        return Ok(None);
    };
    let owner = text::printable(owner.root.as_os_str().as_bytes());
    let paths = stash.files(repo)?.into_iter().map(|(path, _)| path).collect();
    let deed = format!("would take {name}, which was made on {branch}, checked out in {owner}");
    let hint = format!("use `git stash apply {name}`, which leaves it for its owner; `git stash list` shows your own");
    Ok(Some(evidence.finding(RULE, paths, &deed).with_hint(hint)))
}

fn lost_stash(evidence: &CommandEvidence, stash: &StashEntry, name: &str) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    let is_kept = |id| anyhow::Ok(repo.commits_only_in([id], &evidence.tips()?.all())?.is_empty());
    if stash.is_applied || stash.id.as_ref().map(is_kept).transpose()? == Some(true) {
        return Ok(None);
    }
    let Some(id) = &stash.id else {
        // The line makes this stash itself, so its work is still on disk.
        let files = stash.files(repo)?;
        let (files, deed) = (
            files.iter().map(|(path, file)| (path, file)).collect(),
            "would drop the line's own stash, and so discard the work",
        );
        return Loss { deed, files, removal: Removal::Edits, way_out: WayOut::Discard(Replace::WithHead) }
            .finding(evidence);
    };
    let lost = only_in(repo, stash)?;
    if lost.is_empty() {
        return Ok(None);
    }
    let staged = staged_in(repo, id)?;
    let whose =
        whose::of_stashed(evidence, &lost.iter().chain(&staged).map(|(path, id)| (path, id)).collect::<Vec<_>>());
    if whose.is_empty() {
        return Ok(None);
    }
    let deed = format!(
        "would drop {name}, the only copy of the work in {}{}",
        text::count(lost.len(), "file"),
        whose::clause(evidence, &whose)
    );
    let fix = evidence.git(&format!("branch {} {}", free_branch(repo, &format!("stash-{}", id.short()))?, id.short()));
    let found = evidence.finding(RULE, lost.into_iter().map(|(path, _)| path).collect(), &deed);
    Ok(Some(found.with_fix(fix).with_hint("run the fix, which keeps that work on a branch, and try again")))
}

/// The versions in a stash that are neither on disk nor in HEAD.
fn only_in(repo: &Repo, stash: &StashEntry) -> Result<Vec<(RepoPath, ObjectId)>> {
    let files = stash.files(repo)?;
    let paths = || files.iter().map(|(path, _)| path);
    let on_disk = repo.hash_on_disk(paths())?;
    let in_head = repo.entries_at(repo.head()?.as_ref(), paths())?;
    let lost = files.iter().filter_map(|(path, file)| {
        let Some(Content::Work { stored: Some(entry), .. }) = &file.disk else { return None };
        (on_disk.get(path) != Some(&entry.id) && in_head.get(path) != Some(entry))
            .then(|| (path.clone(), entry.id.clone()))
    });
    Ok(lost.collect())
}

/// The versions that were staged when a stash was made, and were not on disk.
fn staged_in(repo: &Repo, stash: &ObjectId) -> Result<Vec<(RepoPath, ObjectId)>> {
    let [base, index, ..] = &repo.commit(stash)?.parents[..] else { return Ok(Vec::new()) };
    let changes = repo.changes_between(base, index)?;
    let on_disk = repo.entries_at(stash, changes.iter().map(|change| &change.path))?;
    let only_staged = changes.iter().filter(|change| on_disk.get(&change.path) != change.new.as_ref());
    Ok(only_staged.filter_map(|change| Some((change.path.clone(), change.new.clone()?.id))).collect())
}
