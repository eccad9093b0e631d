//! The stash list, as a line would change it.

use anyhow::Result;

use super::file::{Content, File};
use crate::command_check::git::Which;
use crate::git::Repo;
use crate::git::refs::Stash;
use crate::model::{Change, ObjectId, RepoPath};

#[derive(Clone)]
pub struct StashEntry {
    /// `None` for one that the line makes.
    pub id: Option<ObjectId>,
    pub branch: Option<String>,
    pub is_applied: bool,
    made_of: Vec<(RepoPath, File)>,
}

impl StashEntry {
    pub fn made_of(files: Vec<(RepoPath, File)>) -> Self {
        Self { id: None, branch: None, is_applied: false, made_of: files }
    }

    /// The files as applying it would leave them.
    pub fn files(&self, repo: &Repo) -> Result<Vec<(RepoPath, File)>> {
        let Some(id) = &self.id else { return Ok(self.made_of.clone()) };
        let parents = repo.commit(id)?.parents;
        let mut changes = parents.first().map(|base| repo.changes_between(base, id)).transpose()?.unwrap_or_default();
        let tracked = changes.len();
        if let Some(untracked) = parents.get(2) {
            let files = repo.files_in(untracked.as_str(), &[])?;
            changes.extend(files.into_iter().map(|(path, entry)| Change::new(path, None, Some(entry))));
        }
        let file = |(position, change): (usize, Change)| {
            let disk = change.new.map(|entry| Content::Work { origin: change.path.clone(), stored: Some(entry) });
            let in_head = change.old.is_some();
            let index = if in_head { Some(Content::Committed) } else { disk.clone().filter(|_| position < tracked) };
            (change.path, File { in_head, index, disk, ..File::default() })
        };
        Ok(changes.into_iter().enumerate().map(file).collect())
    }
}

pub fn list(repo: &Repo) -> Result<Vec<StashEntry>> {
    let stash = |Stash { id, branch }| StashEntry { id: Some(id), branch, is_applied: false, made_of: Vec::new() };
    Ok(if repo.is_bare() { Vec::new() } else { repo.stashes()?.into_iter().map(stash).collect() })
}

pub fn chosen(stashes: &[StashEntry], which: Which) -> impl Iterator<Item = (usize, &StashEntry)> {
    stashes.iter().enumerate().filter(move |(number, _)| which == Which::Any || which == Which::Number(*number))
}

/// Applies or drops a stash, and returns the files that would then be the only copy of its work.
pub fn take(
    repo: &Repo,
    stashes: &mut Vec<StashEntry>,
    which: Which,
    applies: bool,
    drops: bool,
) -> Result<Vec<(RepoPath, File)>> {
    let Which::Number(number) = which else { return Ok(Vec::new()) };
    let Some(stash) = stashes.get_mut(number) else { return Ok(Vec::new()) };
    stash.is_applied |= applies;
    match drops.then(|| stashes.remove(number)) {
        Some(stash) if stash.is_applied => stash.files(repo),
        _ => Ok(Vec::new()),
    }
}
