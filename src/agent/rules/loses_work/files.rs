//! `rm`, `mv`, redirections and the like. Most pass once what they destroy is in a snapshot.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::agent::rules::{Case, Objection, Rescue};
use crate::agent::touch::{self, Effect, Placed};
use crate::model::{RepoPath, text};

pub fn check(case: &Case, rescue: &mut Rescue) -> Result<Vec<Objection>> {
    let repo = &case.site.repo;
    let mut trees = Vec::new();
    for touch in case.action.plain_touches() {
        if destroys_history(case, touch)? {
            return Ok(vec![history_objection(case)]);
        } else if let Some(inside) = case.site.in_git_directory(&touch.path) {
            rescue.at_risk.extend((inside.ends_with("index") && touch.effect.removes()).then(RepoPath::default));
            continue;
        } else if touch.path.is_root() && touch.exact && repo.common_dir().starts_with(repo.root()) {
            // Nothing in this repository is at stake, and no snapshot would outlive it.
            continue;
        }
        match (&touch.effect, touch.destination(repo)) {
            (Effect::MoveTo(_), Some(destination)) => rescue.note_move(&touch.path, destination),
            (Effect::Delete | Effect::DeleteTree | Effect::Overwrite(_), _) if touch.exact => rescue.doom(&touch.path),
            (Effect::Delete | Effect::DeleteTree | Effect::Overwrite(_) | Effect::MoveTo(_), _) => {
                rescue.at_risk.insert(touch.path.clone());
            }
            _ => {}
        }
        if touch.effect == Effect::DeleteTree && (repo.exists_on_disk(&touch.path) || !rescue.origins.is_empty()) {
            trees.push(touch.path.clone());
        }
    }
    Ok(edited_files(case, &trees)?.into_iter().collect())
}

fn edited_files(case: &Case, trees: &[RepoPath]) -> Result<Option<Objection>> {
    if trees.is_empty() {
        return Ok(None);
    }
    let forecast = case.site.forecast(trees)?;
    let is_exact = case.action.touches.iter().all(|touch| touch.exact);
    let files = trees.iter().flat_map(|tree| forecast.below(tree)).filter(|(_, file)| file.work_on_disk().is_some());
    let mut paths: Vec<_> = files
        .filter(|(_, file)| file.is_tracked() || file.is_repository && is_exact)
        .map(|(path, _)| path.clone())
        .collect();
    paths.sort();
    paths.dedup();
    let (verb, hint) = if is_exact {
        ("would", "run the fix, which deletes just these and keeps a snapshot, and try again")
    } else {
        ("has an argument that guard cannot know, and so could", "write the path out in full")
    };
    Ok((!paths.is_empty()).then(|| Objection {
        message: format!(
            "{} {verb} delete uncommitted work in {}",
            case.action.label,
            text::count(paths.len(), "file")
        ),
        fix: if is_exact { case.delete(&paths) } else { case.status() },
        hint: Some(hint.to_owned()),
        paths,
    }))
}

/// Whether a touch removes the repository itself, and that matters.
fn destroys_history(case: &Case, touch: &Placed) -> Result<bool> {
    let repo = &case.site.repo;
    let inside = case.site.in_git_directory(&touch.path);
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
    if !removes_history && !unlinks_worktree || case.site.is_home {
        return Ok(removes_history || unlinks_worktree);
    }
    let shell = &case.caller.shell;
    let is_temporary = |path: &std::path::Path| {
        [&*shell.temporary, "/tmp".as_ref()].iter().any(|top| path.starts_with(touch::real(top)))
    };
    if is_temporary(repo.root()) && !is_temporary(&touch::real(&shell.directory)) {
        return Ok(false);
    }
    let refs = repo.lasting_refs()?;
    let tips = |prefix| refs.iter().filter(move |(name, _)| name.starts_with(prefix)).map(|(_, id)| id);
    let has_work = !repo.is_bare() && (!repo.uncommitted(&[])?.is_empty() || repo.reference("refs/stash")?.is_some());
    Ok(has_work || repo.count_only_in(tips("refs/heads/"), tips("refs/remotes/"))? > 0)
}

fn history_objection(case: &Case) -> Objection {
    let root = text::printable(case.site.repo.root().as_os_str().as_bytes());
    Objection {
        paths: vec![RepoPath::new(".git")],
        message: format!(
            "{} would destroy the repository at {root}, with its commits, stashes and snapshots",
            case.action.label
        ),
        fix: case.git("log --oneline --branches --not --remotes"),
        hint: Some("ask a person, because no snapshot could undo it".to_owned()),
    }
}
