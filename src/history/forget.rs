//! Erases what the history holds of some paths, or all of it.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use rusqlite::params;

use super::files::Recorded;
use super::opening::History;
use super::steps::{ChangeRecord, below};
use super::store::{self, Json};
use super::version::Version;
use crate::git::Repo;
use crate::model::{ObjectId, RepoPath};

/// What the history holds at or below some paths, in any worktree.
pub struct Held {
    pub paths: BTreeSet<RepoPath>,
    pub versions: usize,
    /// Other paths that have held one of those versions, and keep it.
    pub copies: BTreeSet<RepoPath>,
    /// The contents that other paths need.
    kept: HashSet<ObjectId>,
}

impl History<'_> {
    pub fn held_at(&self, places: &[RepoPath]) -> Result<Held> {
        let changes = self.store.rows::<(RepoPath, Json<ChangeRecord>)>("SELECT path, record FROM changes", [])?;
        let changes = changes.into_iter().map(|(path, Json(change))| (path, [change.before, change.after]));
        let files = self.store.rows::<(RepoPath, Json<Recorded>)>("SELECT path, record FROM files", [])?;
        let all = changes.chain(files.into_iter().map(|(path, Json(file))| (path, [file.version, None])));
        let (own, others): (Vec<_>, Vec<_>) = all.partition(|(path, _)| places.iter().any(|it| it.contains(path)));
        let contents = |versions: &[Option<Version>; 2]| -> Vec<_> {
            versions.iter().flatten().filter_map(Version::stored).map(|(id, size)| (id.clone(), size)).collect()
        };
        let erased: HashSet<_> = own.iter().flat_map(|(_, versions)| contents(versions)).collect();
        let is_copy = |versions| contents(versions).iter().any(|content| content.1 > 0 && erased.contains(content));
        Ok(Held {
            paths: own.iter().map(|(path, _)| path.clone()).collect(),
            versions: erased.len(),
            copies: others.iter().filter(|(_, versions)| is_copy(versions)).map(|(path, _)| path.clone()).collect(),
            kept: others.iter().flat_map(|(_, versions)| contents(versions)).map(|(id, _)| id).collect(),
        })
    }

    /// The commands and prompts that led to those changes go too, since they may quote what the files held.
    pub fn forget(&self, places: &[RepoPath]) -> Result<Held> {
        let (_turn, store) = (self.take_turn()?, &self.store);
        let held = store.write(|| {
            let held = self.held_at(places)?;
            for place in places {
                let ([first, last], within) = (below(place), "(path = ? OR path >= ? AND path < ?)");
                let steps = store.changes_where(within, params![place, first, last])?;
                for step in steps.into_iter().map(|change| change.step).collect::<BTreeSet<_>>() {
                    store.forget_command(step)?;
                    let prompt =
                        "UPDATE turns SET prompt = NULL WHERE id IN (SELECT turn FROM step_agents WHERE step = ?)";
                    store.execute(prompt, [step.0])?;
                }
                for table in ["changes", "files", "works", "losses"] {
                    store.execute(&format!("DELETE FROM {table} WHERE {within}"), params![place, first, last])?;
                }
            }
            store.abandon_calls(jiff::Timestamp::now(), |open| {
                open.call.plan.writes.keys().any(|path| places.iter().any(|place| place.contains(path)))
            })?;
            store.keep_only_contents(&held.kept).map(|()| held)
        })?;
        store.scrub().map(|()| held)
    }

    /// The directories of the history, and of those that were set aside as damaged.
    pub fn directories(repo: &Repo) -> Result<Vec<PathBuf>> {
        let (own, state) = (store::directory(repo), repo.shared_state_dir());
        let entries = state.try_exists()?.then(|| fs::read_dir(state)).transpose()?.into_iter().flatten();
        let all = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|path| path.is_dir() && path.with_extension("") == own).collect())
    }
}
