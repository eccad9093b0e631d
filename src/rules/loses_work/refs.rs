//! Stashes and branches that hold the only copy of something.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::RULE;
use crate::command_check::forecast::Content;
use crate::command_check::forecast::stashes::{self, StashEntry};
use crate::command_check::git::{Operation, Which};
use crate::command_check::{CommandEvidence, ToSave};
use crate::git::Repo;
use crate::model::{Finding, ObjectId, RepoPath, text};
use crate::shell::UNKNOWN;

pub fn drop_stashes(evidence: &CommandEvidence, which: Which, applies: bool) -> Result<Vec<Finding>> {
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
    let is_kept = |id| anyhow::Ok(repo.count_only_in([id], &kept_commits(evidence, &[])?)? == 0);
    if stash.is_applied || stash.id.as_ref().map(is_kept).transpose()? == Some(true) {
        return Ok(None);
    }
    let paths = only_in(repo, stash)?;
    let fix = match &stash.id {
        Some(id) => evidence.git(&format!("branch stash-{0} {0}", id.short())),
        None => evidence.discard("HEAD", &paths, &[]),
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

fn is_named(names: &[String], name: &str) -> bool {
    names.iter().any(|given| given.split_once(UNKNOWN).map_or(given == name, |(start, _)| name.starts_with(start)))
}

/// The tips that would remain after the line so far, and after deleting `doomed`.
fn kept_commits(evidence: &CommandEvidence, doomed: &[String]) -> Result<Vec<ObjectId>> {
    let repo = &evidence.worktree.repo;
    let mut doomed = doomed.to_vec();
    let mut kept = Vec::new();
    for action in &evidence.worktree.earlier {
        match action.operation() {
            Some(Operation::DeleteRefs(names)) => doomed.extend(names.iter().cloned()),
            Some(Operation::Keep(revisions)) => {
                for revision in revisions {
                    // A refspec pushes its left side.
                    let source = revision.trim_start_matches('+').split(':').next().unwrap_or_default();
                    kept.extend(repo.find_object(source)?);
                }
            }
            _ => {}
        }
    }
    // An unknown name stands for each branch in turn, and not for all at once.
    doomed.retain(|name| !name.contains(UNKNOWN));
    kept.extend(repo.lasting_refs()?.into_iter().filter(|(name, _)| !doomed.contains(name)).map(|(_, id)| id));
    Ok(kept)
}

pub fn delete(evidence: &CommandEvidence, names: &[String], to_save: &mut ToSave) -> Result<Vec<Finding>> {
    let repo = &evidence.worktree.repo;
    // The branch may be one that the line itself has committed work to.
    let mut earlier = evidence.worktree.earlier.iter().filter_map(|action| action.operation());
    if earlier.any(|operation| matches!(operation, Operation::Stage { commits: true, .. })) {
        to_save.at_risk.insert(RepoPath::default());
    }
    let checked_out: Vec<_> = repo.worktrees()?.into_iter().filter_map(|worktree| worktree.branch).collect();
    let mut findings = Vec::new();
    for (name, tip) in repo.lasting_refs()?.into_iter().filter(|(name, _)| is_named(names, name)) {
        let is_guess = !names.contains(&name);
        let Some(branch) = name.strip_prefix("refs/heads/").filter(|_| !(is_guess && checked_out.contains(&name)))
        else {
            continue;
        };
        let lost =
            repo.count_only_in([&tip], &kept_commits(evidence, &[names, std::slice::from_ref(&name)].concat())?)?;
        if lost > 0 {
            let (tag, word) = (text::shell_word(format!("archive/{branch}")), text::shell_word(&name));
            let deed = format!("would delete {branch}, and with it {} found nowhere else", text::count(lost, "commit"));
            let found = evidence.finding(RULE, Vec::new(), &deed).with_fix(evidence.git(&format!("tag {tag} {word}")));
            findings.push(found.with_hint("run the fix, which tags those commits, and try again"));
        }
    }
    Ok(findings)
}
