//! `rm`, `mv`, redirections and the like. Most pass once what they destroy is in the history.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::loss::{Loss, WayOut};
use super::nested::Removal;
use super::{RULE, elsewhere, ignored};
use crate::command_check::CommandEvidence;
use crate::command_check::fixes::Replace;
use crate::model::{Finding, RepoPath, text};
use crate::platform::paths;
use crate::tool_call::touch::{Effect, Placed};

pub fn check(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let (worktree, mut trees) = (evidence.worktree, Vec::new());
    let repo = &worktree.repo;
    for touch in evidence.action.plain_touches() {
        if destroys_history(evidence, touch)? {
            return Ok(vec![history_finding(evidence)]);
        }
        // If that did not matter, then nothing in this repository is at stake.
        let takes_repository = touch.path.is_root() && touch.exact && repo.common_dir().starts_with(repo.root());
        if touch.effect == Effect::DeleteTree
            && !takes_repository
            && worktree.in_git_directory(&touch.path).is_none()
            && (repo.exists_on_disk(&touch.path) || !worktree.moved_into(&touch.path).is_empty())
        {
            trees.push(touch.path.clone());
        }
    }
    Ok(edited_files(evidence, &trees)?.into_iter().collect())
}

fn edited_files(evidence: &CommandEvidence, trees: &[RepoPath]) -> Result<Option<Finding>> {
    if trees.is_empty() {
        return Ok(None);
    }
    let (repo, forecast) = (&evidence.worktree.repo, evidence.worktree.forecast(trees)?);
    let is_exact = evidence.action.touches.iter().all(|touch| touch.exact);
    let reached: BTreeMap<_, _> = trees.iter().flat_map(|tree| forecast.below(tree)).collect();
    let files = reached
        .into_iter()
        .filter(|(_, file)| file.work_on_disk().is_some() && (file.is_tracked() || file.is_repository));
    let mut files: Vec<_> = files.collect();
    if repo.git_dir() != repo.common_dir() && trees.iter().any(RepoPath::is_root) {
        elsewhere::drop_committed(evidence, repo, &mut files)?;
    }
    // An argument that could be anything is no reason to search the whole worktree.
    let known = trees.iter().filter(|tree| is_exact || !tree.is_root()).cloned();
    let moved_in = trees.iter().flat_map(|tree| evidence.worktree.moved_into(tree));
    let mut hidden = ignored::repositories(evidence, &known.chain(moved_in).collect::<Vec<_>>())?;
    if !hidden.is_empty() && evidence.worktree.is_home {
        // Each of the caller's linked worktrees is judged by itself.
        let roots = evidence.worktree.worktree_roots()?;
        hidden.retain(|(path, _)| !roots.contains(&repo.on_disk(path)));
    }
    let files = hidden.iter().map(|(path, file)| (path, file)).chain(files);
    let (deed, way_out) = if is_exact {
        ("would delete uncommitted work", WayOut::Discard(Replace::WithHead))
    } else {
        (
            "has an argument that guard cannot know, and so could delete uncommitted work",
            WayOut::Advice("write the path out in full"),
        )
    };
    Loss { deed, files: files.collect(), removal: Removal::Directory, way_out }.finding(evidence)
}

/// Whether a touch removes the repository itself, and that matters.
fn destroys_history(evidence: &CommandEvidence, touch: &Placed) -> Result<bool> {
    let repo = &evidence.worktree.repo;
    let inside = evidence.worktree.in_git_directory(&touch.path);
    let names: Vec<_> = inside.iter().flatten().map(OsStrExt::as_bytes).collect();
    let removes_history = match (&inside, &names[..]) {
        _ if !touch.effect.removes() => false,
        (_, [.., last]) if last.ends_with(b".lock") || last.starts_with(b"tmp_") => false,
        (Some(_), [] | [b"objects", ..] | [b"refs" | b"packed-refs" | b"HEAD" | b"reftable"] | [b"refs", b"heads"]) => {
            true
        }
        (Some(_), _) => false,
        (None, _) => {
            touch.exact
                && touch.effect == Effect::DeleteTree
                && repo.common_dir().starts_with(repo.on_disk(&touch.path))
        }
    };
    let unlinks_worktree = touch.effect == Effect::DeleteTree && touch.path.as_bytes() == b".git";
    if !removes_history && !unlinks_worktree || evidence.worktree.is_home {
        return Ok(removes_history || unlinks_worktree);
    }
    let shell = &evidence.caller.shell;
    let is_temporary = |path: &std::path::Path| {
        [&*shell.temporary, "/tmp".as_ref()].iter().any(|top| path.starts_with(paths::real(top)))
    };
    if is_temporary(repo.root()) && !is_temporary(&paths::real(&shell.directory)) {
        return Ok(false);
    }
    Ok(!evidence.worktree.present(&[RepoPath::default()])?.files.is_empty() || repo.holds_only_copies()?)
}

fn history_finding(evidence: &CommandEvidence) -> Finding {
    let root = text::printable(evidence.worktree.repo.root().as_os_str().as_bytes());
    let deed = format!("would destroy the repository at {root}, with its commits, stashes and guard's history");
    evidence.finding(RULE, vec![RepoPath::new(".git")], &deed).with_hint("ask a person, because nothing could undo it")
}
