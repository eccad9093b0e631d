//! Stashing everything, and dropping a stash that is the only copy of something.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::RULE;
use super::loss::{Loss, WayOut};
use super::nested::Fate;
use crate::command_check::CommandEvidence;
use crate::command_check::fixes::{Replace, free_branch};
use crate::command_check::forecast::Content;
use crate::command_check::forecast::stashes::{self, StashEntry};
use crate::command_check::git::{Operation, StashPush, Which};
use crate::git::Repo;
use crate::model::{Finding, RepoPath, text};

/// Stashing named paths is the caller's own business. Stashing everything takes others' work too.
pub fn push(evidence: &CommandEvidence, push: &StashPush) -> Result<Option<Finding>> {
    if !push.selection.is_everything {
        return Ok(None);
    }
    let taken = evidence.worktree.forecast(&push.selection.scopes)?.stashed(push);
    let files = taken.iter().filter(|(_, file)| file.has_work()).map(|(path, file)| (path, file)).collect();
    let way_out = WayOut::Stash { with_untracked: push.untracked };
    Loss { deed: "would take off the disk the uncommitted work", files, fate: Fate::Reset, way_out }.finding(evidence)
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
    let hint = format!("use `git stash apply {name}`, which leaves it for its owner");
    Ok(Some(evidence.finding(RULE, paths, &deed).with_fix(evidence.git("stash list")).with_hint(hint)))
}

fn lost_stash(evidence: &CommandEvidence, stash: &StashEntry, name: &str) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    let is_kept = |id| anyhow::Ok(repo.commits_only_in([id], &evidence.tips()?.all())?.is_empty());
    if stash.is_applied || stash.id.as_ref().map(is_kept).transpose()? == Some(true) {
        return Ok(None);
    }
    let paths = only_in(repo, stash)?;
    let fix = match &stash.id {
        Some(id) => {
            evidence.git(&format!("branch {} {}", free_branch(repo, &format!("stash-{}", id.short()))?, id.short()))
        }
        None => evidence.in_turn(&evidence.discard(&paths, Replace::WithHead)?),
    };
    let deed = format!("would drop {name}, the only copy of the work in {}", text::count(paths.len(), "file"));
    let hint = "run the fix, which keeps that work, and try again";
    Ok((!paths.is_empty()).then(|| evidence.finding(RULE, paths, &deed).with_fix(fix).with_hint(hint)))
}

/// The files of a stash that are neither on disk nor in HEAD.
fn only_in(repo: &Repo, stash: &StashEntry) -> Result<Vec<RepoPath>> {
    let files = stash.files(repo)?;
    let paths = || files.iter().map(|(path, _)| path).filter(|_| stash.id.is_some());
    let on_disk = repo.hash_on_disk(paths())?;
    let in_head = repo.head()?.map(|head| repo.entries_at(&head, paths())).transpose()?.unwrap_or_default();
    let lost = files.iter().filter(|(path, file)| match &file.disk {
        Some(Content::Work { stored: Some(entry), .. }) => {
            on_disk.get(path) != Some(&entry.id) && in_head.get(path) != Some(entry)
        }
        _ => file.work_on_disk().is_some(),
    });
    Ok(lost.map(|(path, _)| path.clone()).collect())
}
