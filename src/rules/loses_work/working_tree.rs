//! Git commands that write over or remove files.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::RULE;
use crate::command_check::forecast::{Content, File, Forecast, Replacement};
use crate::command_check::git::{Clean, Overwrite, Selection, Source, StashPush};
use crate::command_check::{CommandEvidence, ToSave, Worktree};
use crate::git::{OnDisk, Repo};
use crate::model::{Finding, Mode, RepoPath, text};
use crate::platform::paths;
use crate::shell::Location;

const KEPT_IN_SNAPSHOT: &str = "run the fix, which keeps a snapshot, but leave out any file that is not yours";

fn finding(evidence: &CommandEvidence, deed: &str, paths: Vec<RepoPath>, fix: String, hint: &str) -> Option<Finding> {
    let message = format!("{} would {deed} in {}", evidence.action.label, text::count(paths.len(), "file"));
    (!paths.is_empty()).then(|| Finding::new(RULE, paths, message).with_fix(fix).with_hint(hint))
}

/// A commit or stash earlier in the line can fail, and `;` would go on regardless.
fn insure(forecast: &Forecast, to_save: &mut ToSave) {
    to_save.at_risk.extend(forecast.entrusted.iter().cloned());
}

pub fn overwrite(evidence: &CommandEvidence, overwrite: &Overwrite, to_save: &mut ToSave) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    let has_own_index =
        evidence.action.git().is_some_and(|call| call.launch.environment.contains_key("GIT_INDEX_FILE"));
    if has_own_index && !overwrite.disk {
        return Ok(None);
    }
    let forecast = evidence.worktree.forecast(&overwrite.selection.scopes)?;
    let replaced = forecast.overwritten(repo, overwrite)?;
    // `switch --discard-changes` gives up altogether where an untracked file is in its way.
    let is_timid =
        evidence.action.git().is_some_and(|call| call.command.name == "switch" && !call.options.has("force"));
    let is_blocked = |(path, new): &(RepoPath, Replacement)| {
        matches!(new, Replacement::Entry(_)) && !forecast.files[path].is_tracked() && !forecast.files[path].in_head
    };
    if is_timid && replaced.iter().any(is_blocked) {
        to_save.at_risk.insert(RepoPath::default());
        return Ok(None);
    }
    let compared = replaced.iter().filter(|(_, new)| overwrite.disk && matches!(new, Replacement::Entry(_)));
    let hashes = repo.hash_on_disk(compared.filter_map(|(path, _)| forecast.files[path].work_on_disk()))?;
    let survives = |content: &Content, new: &Replacement| match (content, new) {
        (Content::Committed | Content::Written, _) => true,
        (_, Replacement::Content(new)) => content == new,
        (Content::Work { stored: Some(stored), .. }, Replacement::Entry(new)) => stored == new,
        (Content::Work { origin, .. }, Replacement::Entry(new)) => hashes.get(origin) == Some(&new.id),
        (_, Replacement::Nothing) => false,
    };
    let mut lost = Vec::new();
    for (path, new) in &replaced {
        let file = &forecast.files[path];
        let from_disk = overwrite.disk && file.disk.as_ref().is_some_and(|content| !survives(content, new));
        let from_index = overwrite.index
            && file.index != file.disk
            && file.index.as_ref().is_some_and(|content| !survives(content, new));
        // Taking one side of a conflict is how it is resolved, and unstaging is ordinary too.
        if file.conflicted && overwrite.selection.is_given || from_index && !overwrite.disk {
            to_save.at_risk.insert(path.clone());
        } else if from_disk || from_index {
            lost.push((path, file, new));
        }
    }
    if overwrite.disk {
        insure(&forecast, to_save);
    } else if !overwrite.selection.is_known {
        // The unknown word may be `--hard`.
        to_save.at_risk.insert(RepoPath::default());
    }
    let paths = |wanted: &dyn Fn(&File, &Replacement) -> bool| -> Vec<_> {
        lost.iter().filter(|(_, file, new)| wanted(file, new)).map(|(path, ..)| (*path).clone()).collect()
    };
    let (from, restorable) = match &overwrite.source {
        Source::Commit(commit) if overwrite.selection.is_given => {
            (commit.short(), paths(&|_, new| matches!(new, Replacement::Entry(_))))
        }
        _ => ("HEAD", paths(&|file, _| file.in_head && !file.is_repository)),
    };
    let fix = evidence.discard(from, &restorable, &paths(&|file, _| overwrite.index && file.is_staged()));
    let abort = repo.unfinished()?.map(|operation| format!("give it up with `git {operation} --abort`"));
    let hint = abort.as_deref().unwrap_or(KEPT_IN_SNAPSHOT);
    Ok(finding(evidence, "discard uncommitted work", paths(&|_, _| true), fix, hint))
}

pub fn clean(evidence: &CommandEvidence, clean: &Clean, to_save: &mut ToSave) -> Result<Option<Finding>> {
    let forecast = evidence.worktree.forecast(&clean.selection.scopes)?;
    let mut lost = forecast.cleaned(&evidence.worktree.repo, clean)?;
    lost.retain(|path| forecast.files[path].work_on_disk().is_some());
    insure(&forecast, to_save);
    let fix = evidence.delete(&lost);
    Ok(finding(evidence, "delete untracked work", lost, fix, KEPT_IN_SNAPSHOT))
}

/// `git rm -f`. Without force, git itself refuses.
pub fn remove(
    evidence: &CommandEvidence,
    selection: &Selection,
    from_disk: bool,
    to_save: &mut ToSave,
) -> Result<Option<Finding>> {
    let forecast = evidence.worktree.forecast(&selection.scopes)?;
    let has_work = |file: &File| file.is_tracked() && file.work_on_disk().or(file.work_in_index()).is_some();
    let (lost, saved): (Vec<_>, Vec<_>) = forecast
        .selected(selection)
        .filter(|(_, file)| has_work(file))
        .partition(|(_, file)| from_disk && !file.conflicted);
    to_save.at_risk.extend(saved.into_iter().map(|(path, _)| path.clone()));
    insure(&forecast, to_save);
    let lost: Vec<_> = lost.into_iter().map(|(path, _)| path.clone()).collect();
    let fix = format!("{} && {}", evidence.delete(&lost), evidence.git_on("rm -qf --cached", &lost));
    Ok(finding(evidence, "discard uncommitted work", lost, fix, KEPT_IN_SNAPSHOT))
}

/// Stashing named paths is the caller's own business. Stashing everything takes others' work too.
pub fn stash_push(evidence: &CommandEvidence, push: &StashPush) -> Result<Option<Finding>> {
    if !push.selection.is_everything {
        return Ok(None);
    }
    let taken = evidence.worktree.forecast(&push.selection.scopes)?.stashed(push).into_iter();
    let paths: Vec<_> = taken
        .filter(|(_, file)| file.work_on_disk().or(file.work_in_index()).is_some())
        .map(|(path, _)| path)
        .collect();
    let fix = evidence.git_on(if push.untracked { "stash push -u" } else { "stash push" }, &paths);
    let hint = "stash only your own files, or try clean code in `git worktree add --detach DIR`";
    Ok(finding(evidence, "take everyone's work off the disk,", paths, fix, hint))
}

pub fn reset_submodules(evidence: &CommandEvidence, selection: &Selection) -> Result<Option<Finding>> {
    let forecast = evidence.worktree.forecast(&selection.scopes)?;
    let removes = evidence.action.git().is_some_and(|call| call.options.operands[0] == b"deinit");
    let mut lost = Vec::new();
    for (path, _) in forecast.selected(selection).filter(|(_, file)| file.is_repository && file.is_tracked()) {
        let Some(inner) = Repo::containing(&evidence.worktree.repo.on_disk(path))? else { continue };
        lost.extend(work_in(&inner, removes)?.iter().filter_map(|file| path.join(file.as_bytes())));
    }
    let fix = evidence.git("submodule foreach git status --short");
    Ok(finding(evidence, "discard uncommitted work", lost, fix, "commit or stash inside the submodule first"))
}

fn work_in(repo: &Repo, with_untracked: bool) -> Result<Vec<RepoPath>> {
    let found = repo.uncommitted(&[])?.into_iter().filter(|found| {
        let is_staged =
            found.index.as_ref().is_some_and(|entry| entry.mode != Mode::Gitlink) && found.index != found.head;
        is_staged || found.disk == OnDisk::Different && (with_untracked || found.index.is_some())
    });
    Ok(found.map(|found| found.path).collect())
}

/// `git worktree remove --force`, which also takes the end of a worktree's path for its name.
pub fn remove_worktree(evidence: &CommandEvidence, location: &Location) -> Result<Vec<Finding>> {
    let name = evidence.action.git().and_then(|call| call.options.operands.get(1)).cloned().unwrap_or_default();
    let is_meant = |root: &&std::path::PathBuf| match location {
        Location::Exactly(path) => **root == paths::real(path) || root.ends_with(RepoPath::new(name.clone()).as_path()),
        Location::Below(directory) => root.starts_with(paths::real(directory)),
        Location::Anywhere(_) => true,
    };
    let mut findings = Vec::new();
    for root in evidence.worktree.worktree_roots()?.iter().filter(is_meant) {
        let Some(worktree) = Repo::containing(root)?.filter(|repo| repo.git_dir() != repo.common_dir()) else {
            continue;
        };
        let deed = format!("discard the uncommitted work of {},", text::printable(root.as_os_str().as_bytes()));
        let paths = work_in(&worktree, true)?;
        let there = CommandEvidence { worktree: &Worktree::new(worktree, evidence.worktree.is_home), ..*evidence };
        let hint = "run the fix, which stashes that work, and try again";
        findings.extend(finding(evidence, &deed, paths.clone(), there.git_on("stash push -u", &paths), hint));
    }
    Ok(findings)
}
