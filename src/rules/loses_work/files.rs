//! `rm`, `mv`, redirections and the like. Most pass once what they destroy is in a snapshot.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::loss::{Loss, WayOut};
use super::nested::{self, Removal};
use super::{RULE, elsewhere, ignored};
use crate::command_check::fixes::Replace;
use crate::command_check::{CommandEvidence, ToSave};
use crate::model::{Finding, RepoPath, text};
use crate::platform::paths;
use crate::tool_call::touch::{Effect, Placed};

pub fn check(evidence: &CommandEvidence, to_save: &mut ToSave) -> Result<Vec<Finding>> {
    let repo = &evidence.worktree.repo;
    let mut trees = Vec::new();
    for touch in evidence.action.plain_touches() {
        if destroys_history(evidence, touch)? {
            return Ok(vec![history_finding(evidence)]);
        } else if let Some(inside) = evidence.worktree.in_git_directory(&touch.path) {
            to_save
                .tracked_at_risk
                .extend((inside.ends_with("index") && touch.effect.removes()).then(RepoPath::default));
            continue;
        } else if touch.path.is_root() && touch.exact && repo.common_dir().starts_with(repo.root()) {
            // Nothing in this repository is at stake, and no snapshot would outlive it.
            continue;
        }
        match (&touch.effect, touch.destination(repo)) {
            (Effect::MoveTo(_), Some(destination)) => to_save.note_move(&touch.path, destination),
            (Effect::Delete | Effect::DeleteTree | Effect::Overwrite(_), _) if touch.exact => {
                to_save.destroy(&touch.path);
            }
            (Effect::Delete | Effect::DeleteTree | Effect::Overwrite(_), _) => {
                to_save.at_risk.insert(touch.path.clone());
            }
            (Effect::MoveTo(_), _) => to_save.moved_away.extend([touch.path.clone()]),
            _ => {}
        }
        if touch.effect == Effect::DeleteTree && (repo.exists_on_disk(&touch.path) || !to_save.origins.is_empty()) {
            trees.push(touch.path.clone());
        }
    }
    Ok(edited_files(evidence, &trees, to_save)?.into_iter().collect())
}

fn edited_files(evidence: &CommandEvidence, trees: &[RepoPath], to_save: &mut ToSave) -> Result<Option<Finding>> {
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
    let known = trees.iter().filter(|tree| is_exact || !tree.is_root());
    let moved_in = to_save.origins.iter().filter(|(to, _)| trees.iter().any(|tree| tree.contains(to)));
    let mut hidden =
        ignored::repositories(evidence, &known.chain(moved_in.map(|(_, from)| from)).cloned().collect::<Vec<_>>())?;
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
    Loss { deed, files: files.collect(), removal: Removal::Directory, way_out }.finding(evidence, to_save)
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
    Ok(!evidence.worktree.present(&[RepoPath::default()])?.files.is_empty() || nested::holds_only_copies(repo)?)
}

fn history_finding(evidence: &CommandEvidence) -> Finding {
    let root = text::printable(evidence.worktree.repo.root().as_os_str().as_bytes());
    let deed = format!("would destroy the repository at {root}, with its commits, stashes and snapshots");
    evidence
        .finding(RULE, vec![RepoPath::new(".git")], &deed)
        .with_fix(evidence.git("log --oneline --branches --not --remotes"))
        .with_hint("ask a person, because no snapshot could undo it")
}
