//! Something that means nothing in another clone: a nested repository or worktree, or a link to elsewhere.

use anyhow::Result;

use crate::commit_check::{CommitEvidence, Declare};
use crate::model::{Change, Entry, Finding, Mode, RepoPath};

rule!("stray-file", rank: 100; commit: commit);

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let (mut gitlinks, mut symlinks) = (Vec::new(), Vec::new());
    for change in evidence.own_changes() {
        let Some(new) = change.new.as_ref().filter(|new| !new.mode.is_file() && !evidence.is_declared(change)) else {
            continue;
        };
        let earlier =
            change.rename.as_ref().and_then(|source| Change::find(evidence.changes, source)).unwrap_or(change);
        if new.mode == Mode::Gitlink && change.old.as_ref().is_none_or(|old| old.mode != Mode::Gitlink) {
            gitlinks.push(change);
        } else if leads_out(evidence, &change.path, Some(new))?
            && !leads_out(evidence, &earlier.path, earlier.old.as_ref())?
        {
            symlinks.push(change);
        }
    }
    if !gitlinks.is_empty() {
        let submodules = submodules(evidence)?;
        gitlinks.retain(|change| !submodules.contains(&change.path));
    }
    // No person means to commit one of the repository's own worktrees.
    let (worktrees, gitlinks): (Vec<_>, Vec<_>) =
        gitlinks.into_iter().partition(|change| evidence.repo.is_nested_worktree(&change.path));
    let findings = [
        Finding::of(RULE, gitlinks, |_| "a nested repository would be added, which .gitmodules does not list".into()),
        Finding::of(RULE, symlinks, |_| "a new symlink leads out of the repository".into()),
    ];
    let findings = findings.into_iter().flatten().map(|found| evidence.milder_for_people(found));
    let findings = findings.chain(Finding::of(RULE, worktrees, |_| "a nested worktree would be added".into()));
    Ok(findings.map(|found| Declare::Edits.as_hint(evidence, found)).collect())
}

fn leads_out(evidence: &CommitEvidence, path: &RepoPath, entry: Option<&Entry>) -> Result<bool> {
    let Some(link) = entry.filter(|entry| entry.mode == Mode::Symlink) else { return Ok(false) };
    let target = evidence.repo.blob(&link.id)?;
    Ok(match target.first() {
        Some(b'/') => evidence.repo.relative(RepoPath::new(target).as_path()).is_none(),
        _ => path.parent().join(&target).is_none(),
    })
}

/// As the commit would list them.
fn submodules(evidence: &CommitEvidence) -> Result<Vec<RepoPath>> {
    let path = RepoPath::new(".gitmodules");
    let list = match (Change::find(evidence.changes, &path), evidence.base) {
        (Some(change), _) => change.new.clone(),
        (None, Some(base)) => evidence.repo.entry_at(base, &path)?,
        (None, None) => None,
    };
    list.map_or(Ok(Vec::new()), |list| evidence.repo.submodule_paths(&list.id))
}
