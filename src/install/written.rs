//! The project's files that `init` wrote. They hold nobody's work, so a sweep may take them while they are unchanged.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::account::Account;
use super::{files, record};
use crate::git::Repo;
use crate::model::{Change, ObjectId, RepoPath, text};
use crate::platform::paths::real;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Written(BTreeMap<RepoPath, Edit>);

/// What was there before counts too, since it may have held someone's uncommitted work.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Edit {
    before: Option<ObjectId>,
    after: ObjectId,
}

impl Written {
    /// A record that cannot be read excuses nothing.
    pub fn load(repo: &Repo) -> Self {
        record::file(repo).load().map(|record| record.written).unwrap_or_default()
    }

    /// Whether the change is what `init` did, and no more.
    pub fn is_all_of(&self, change: &Change) -> bool {
        let [old, new] = [&change.old, &change.new].map(|side| side.as_ref().map(|entry| &entry.id));
        self.0.get(&change.path).is_some_and(|edit| old == edit.before.as_ref() && new == Some(&edit.after))
    }

    /// The files that differ from HEAD by what `init` did, and no more.
    pub fn intact(&self, repo: &Repo) -> Result<HashSet<RepoPath>> {
        let committed = repo.entries_at(repo.head()?.as_ref(), self.0.keys())?;
        let is_pending = |path: &&RepoPath| committed.get(path).map(|entry| &entry.id) == self.0[*path].before.as_ref();
        let on_disk = repo.hash_on_disk(self.0.keys().filter(is_pending))?;
        Ok(on_disk.into_iter().filter(|(path, id)| *id == self.0[*path].after).map(|(path, _)| path.clone()).collect())
    }

    /// An edit on top of an earlier one that is still uncommitted makes one with it.
    fn add(&mut self, path: RepoPath, edit: Edit, committed: Option<&ObjectId>) {
        let is_continued =
            |earlier: &Edit| Some(&earlier.after) == edit.before.as_ref() && earlier.before.as_ref() == committed;
        let before = self.0.remove(&path).filter(is_continued).map_or(edit.before, |earlier| earlier.before);
        self.0.insert(path, Edit { before, after: edit.after });
    }
}

/// Saves a file of the project's that every clone can use. Returns its path, unless git would not take it.
pub(super) fn save(repo: &Repo, file: &Path, text: &[u8], account: &mut Account) -> Result<Option<RepoPath>> {
    let Some(path) = repo.relative(&real(file)) else { return files::save(file, text).map(|()| None) };
    let hash = || anyhow::Ok(repo.hash_on_disk([&path])?.remove(&path));
    let before = hash()?;
    files::save(file, text)?;
    if let Some(after) = hash()? {
        let committed = repo.entry_in_head(&path)?;
        record::file(repo).update_or_reset(|record| {
            record.written.add(path.clone(), Edit { before, after }, committed.as_ref().map(|entry| &entry.id));
            Ok(())
        })?;
    }
    if repo.is_ignored(&path)? && !repo.tracks(&path)? {
        let add = format!("git -C {} add --force {}", text::path_word(repo.root()), path.shell_word());
        account.note(format!("git ignores {path}, so no other clone or worktree will have it; to share it, run {add}"));
        return Ok(None);
    }
    Ok(Some(path))
}
