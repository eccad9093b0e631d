//! Repositories inside ignored directories, which `git status` does not list and nothing keeps a copy of.

use std::fs;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::forecast::{Content, File};
use crate::git::Repo;
use crate::history::is_cache;
use crate::model::RepoPath;
use crate::tool_call::touch::Effect;

/// Those at or below `places` that the line has not moved out of them. An inner one comes before the one around it.
pub fn repositories(evidence: &CommandEvidence, places: &[RepoPath]) -> Result<Vec<(RepoPath, File)>> {
    let repo = &evidence.worktree.repo;
    let mut found = Vec::new();
    for place in places.iter().filter(|place| repo.obstacle_above(place).is_none()) {
        if repo.look_at(place)?.is_some_and(|it| it.is_dir()) {
            search(repo, place, &mut found)?;
        }
    }
    let earlier = evidence.worktree.earlier.iter().flat_map(|action| &action.touches);
    let is_inside = |path: RepoPath| places.iter().any(|place| place.contains(&path));
    for moved in earlier.filter(|touch| touch.exact && matches!(touch.effect, Effect::MoveTo(_))) {
        if !moved.destination(repo).is_some_and(is_inside) {
            found.retain(|path| !moved.path.contains(path));
        }
    }
    found.sort_by(|one, other| other.cmp(one));
    found.dedup();
    let untracked = |origin: RepoPath| {
        let disk = Some(Content::Work { origin: origin.clone(), stored: None });
        (origin, File { disk, is_repository: true, holds_work: true, ..File::default() })
    };
    Ok(found.into_iter().map(untracked).collect())
}

/// In a cache it looks no further than the entries, since what lies deeper is large and is a tool's own.
fn search(repo: &Repo, directory: &RepoPath, found: &mut Vec<RepoPath>) -> Result<()> {
    let root = repo.on_disk(directory);
    if !directory.is_root() && root.join(".git").exists() && is_ignored_around(repo, directory)? {
        found.push(directory.clone());
    }
    if is_cache(&directory.parent()) && repo.is_ignored(directory)? {
        return Ok(());
    }
    // What guard cannot list, the command cannot empty.
    for entry in fs::read_dir(root).into_iter().flatten() {
        let entry = entry?;
        if entry.file_type()?.is_dir() && entry.file_name() != ".git" {
            directory.join(entry.file_name().as_encoded_bytes()).map_or(Ok(()), |inner| search(repo, &inner, found))?;
        }
    }
    Ok(())
}

/// Whether the nearest repository around it ignores it. If not, that one's status lists it.
fn is_ignored_around(repo: &Repo, path: &RepoPath) -> Result<bool> {
    let Some(around) = Repo::containing(&repo.on_disk(&path.parent()))? else { return Ok(true) };
    let Some(path) = around.relative(&repo.on_disk(path)) else { return Ok(true) };
    Ok(around.is_ignored(&path)? && !around.tracks(&path)?)
}
