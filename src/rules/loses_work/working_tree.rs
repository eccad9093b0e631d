//! Git commands that write over or remove files.

use anyhow::Result;

use super::loss::{Loss, WayOut};
use super::nested::Removal;
use super::{RULE, elsewhere, ignored};
use crate::command_check::fixes::{Replace, free_branch};
use crate::command_check::forecast::{Content, File, Replacement};
use crate::command_check::git::{Clean, GitCall, Overwrite, Selection, Source};
use crate::command_check::{CommandEvidence, Worktree};
use crate::git::Repo;
use crate::model::{Finding, RepoPath, text};
use crate::policy::{Case, Patterns};

const DISCARDS: &str = "would discard uncommitted work";

pub fn overwrite(evidence: &CommandEvidence, overwrite: &Overwrite) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    // Unstaging is ordinary, and what was only staged is saved first.
    if !overwrite.disk {
        return Ok(None);
    }
    let forecast = evidence.worktree.forecast(&overwrite.selection.scopes)?;
    let replaced = forecast.overwritten(repo, overwrite)?;
    let compared = replaced.iter().filter(|(_, new)| matches!(new, Replacement::Entry(_)));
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
        let from_disk = file.disk.as_ref().is_some_and(|content| !survives(content, new));
        let from_index = overwrite.index
            && file.index != file.disk
            && file.index.as_ref().is_some_and(|content| !survives(content, new));
        // Taking one side of a conflict is how it is resolved.
        if (from_disk || from_index) && !(file.conflicted && overwrite.selection.is_given) {
            lost.push((path, file, new));
        }
    }
    let has_them_all = lost.iter().all(|(.., new)| matches!(new, Replacement::Entry(_)));
    let replace = match &overwrite.source {
        Source::Commit(commit) if overwrite.selection.is_given && has_them_all => Replace::With(commit.short()),
        Source::Index => Replace::WithIndex,
        _ => Replace::WithHead,
    };
    let put_back = replaced.iter().filter(|(_, new)| !matches!(new, Replacement::Nothing));
    let deletions = put_back
        .map(|(path, _)| (path, &forecast.files[path]))
        .filter(|(_, file)| file.disk.is_none() && !file.has_work());
    let files = lost.into_iter().map(|(path, file, _)| (path, file)).chain(deletions).collect();
    let found =
        Loss { deed: DISCARDS, files, removal: Removal::Edits, way_out: WayOut::Discard(replace) }.finding(evidence)?;
    Ok(match (found, repo.unfinished()?) {
        (Some(found), Some(operation)) => Some(found.with_hint(format!("give it up with `git {operation} --abort`"))),
        (found, _) => found,
    })
}

pub fn clean(evidence: &CommandEvidence, clean: &Clean) -> Result<Option<Finding>> {
    let forecast = evidence.worktree.forecast(&clean.selection.scopes)?;
    let cleaned = forecast.cleaned(&evidence.worktree.repo, clean)?;
    let files = cleaned.iter().map(|path| (path, &forecast.files[path]));
    let hidden = ignored_repositories(evidence, clean)?;
    let files = files.filter(|(_, file)| file.work_on_disk().is_some());
    let files = hidden.iter().map(|(path, file)| (path, file)).chain(files).collect();
    // The line may have unstaged them, and the fix runs before the line.
    let replace = if evidence.worktree.earlier.is_empty() { Replace::WithIndex } else { Replace::WithHead };
    Loss { deed: "would delete untracked work", files, removal: Removal::Directory, way_out: WayOut::Discard(replace) }
        .finding(evidence)
}

/// Those that `git clean -ffdx` and its like would remove.
fn ignored_repositories(evidence: &CommandEvidence, clean: &Clean) -> Result<Vec<(RepoPath, File)>> {
    let Some(call) = evidence.action.git().filter(|_| clean.repositories && !clean.is_shallow) else {
        return Ok(Vec::new());
    };
    let mut found = ignored::repositories(evidence, &call.removes_ignored())?;
    let spared = Patterns::new(clean.excluded.clone(), Case::Sensitive).ok().filter(|_| !clean.only_ignored);
    found.retain(|(path, _)| clean.selection.matches(path) && !spared.as_ref().is_some_and(|it| it.matches(path)));
    Ok(found)
}

/// `git rm -f`. Without force, git itself refuses.
pub fn remove(evidence: &CommandEvidence, selection: &Selection) -> Result<Option<Finding>> {
    let forecast = evidence.worktree.forecast(&selection.scopes)?;
    let is_lost = |file: &File| file.is_tracked() && file.has_work() && !file.conflicted;
    let files = forecast.selected(selection).filter(|(_, file)| is_lost(file)).collect();
    Loss { deed: DISCARDS, files, removal: Removal::Directory, way_out: WayOut::Discard(Replace::WithHead) }
        .finding(evidence)
}

pub fn reset_submodules(evidence: &CommandEvidence, selection: &Selection) -> Result<Option<Finding>> {
    let forecast = evidence.worktree.forecast(&selection.scopes)?;
    let removes = evidence.action.git().is_some_and(|call| call.options.operands[0] == b"deinit");
    let files = forecast.selected(selection).filter(|(_, file)| file.is_repository && file.is_tracked()).collect();
    let removal = if removes { Removal::Directory } else { Removal::Edits };
    Loss { deed: DISCARDS, files, removal, way_out: WayOut::Discard(Replace::WithHead) }.finding(evidence)
}

pub fn remove_worktree(evidence: &CommandEvidence, call: &GitCall, is_forced: bool) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for repo in evidence.worktree.removed_by(call)? {
        let place = text::printable(repo.root().as_os_str().as_encoded_bytes());
        findings.extend(detached_commits(evidence, &repo, &place)?);
        let worktree = Worktree::new(repo, evidence.worktree.is_home);
        let there = CommandEvidence { worktree: &worktree, ..*evidence };
        // Without force, git itself refuses to remove uncommitted work or submodules, but not what it ignores.
        let (present, submodules) = if is_forced {
            (worktree.present(&[RepoPath::default()])?, submodules_of(&worktree.repo)?)
        } else {
            Default::default()
        };
        let mut edited: Vec<_> = present.files.iter().filter(|(_, file)| file.has_work()).collect();
        elsewhere::drop_committed(evidence, &worktree.repo, &mut edited)?;
        let hidden = ignored::repositories(&there, &[RepoPath::default()])?;
        let clean_submodule = File { is_repository: true, ..File::clean(true) };
        let clean = submodules.iter().filter(|path| !present.files.get(*path).is_some_and(File::has_work));
        let files = hidden.iter().map(|(path, file)| (path, file)).chain(edited);
        let files = files.chain(clean.map(|path| (path, &clean_submodule))).collect();
        let (deed, way_out) =
            (&format!("would remove {place}, and with it the work"), WayOut::Stash { with_untracked: true });
        // The history outlives the worktree, and holds whatever of the caller's own goes with it.
        findings.extend(Loss { deed, files, removal: Removal::Worktree, way_out }.finding(&there)?);
    }
    Ok(findings)
}

fn submodules_of(repo: &Repo) -> Result<Vec<RepoPath>> {
    let list = repo.entry_in_head(&RepoPath::new(".gitmodules"))?;
    list.map_or(Ok(Vec::new()), |list| repo.submodule_paths(&list.id))
}

/// A worktree's reflog goes with it, so nothing would lead to commits that were made on no branch.
fn detached_commits(evidence: &CommandEvidence, destroyed: &Repo, place: &str) -> Result<Option<Finding>> {
    let (None, Some(head)) = (destroyed.branch()?, destroyed.head()?) else { return Ok(None) };
    let kept = evidence.tips()?.all();
    let lost = destroyed.commits_only_in([&head], &kept)?;
    if lost.is_empty() || destroyed.has_changes_of(&head, &kept)? {
        return Ok(None);
    }
    let deed = format!("would remove {place}, and with it {} on no branch", text::count(lost.len(), "commit"));
    let fix = evidence.git(&format!(
        "branch {} {}",
        free_branch(destroyed, &format!("kept-{}", head.short()))?,
        head.short()
    ));
    let found = evidence.finding(RULE, Vec::new(), &deed).with_fix(fix);
    Ok(Some(found.with_hint("run the fix, which puts those commits on a branch, and try again")))
}
