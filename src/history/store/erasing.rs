//! Erases what the store holds of some paths.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use rusqlite::params;

use super::steps::below;
use super::{Json, Store};
use crate::history::records::{ChangeRecord, Recorded, Version};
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

impl Store {
    pub fn held_at(&self, places: &[RepoPath]) -> Result<Held> {
        let changes = self.rows::<(RepoPath, Json<ChangeRecord>)>("SELECT path, record FROM changes", [])?;
        let changes = changes.into_iter().map(|(path, Json(change))| (path, [change.before, change.after]));
        let files = self.rows::<(RepoPath, Json<Recorded>)>("SELECT path, record FROM files", [])?;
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
        let held = self.write(|| {
            let held = self.held_at(places)?;
            for place in places {
                let ([first, last], within) = (below(place), "(path = ? OR path >= ? AND path < ?)");
                let steps = self.changes_where(within, params![place, first, last])?;
                for step in steps.into_iter().map(|change| change.step).collect::<BTreeSet<_>>() {
                    self.forget_command(step)?;
                    let prompt =
                        "UPDATE turns SET prompt = NULL WHERE id IN (SELECT turn FROM step_agents WHERE step = ?)";
                    self.execute(prompt, [step.0])?;
                }
                for table in ["changes", "files", "works", "losses"] {
                    self.execute(&format!("DELETE FROM {table} WHERE {within}"), params![place, first, last])?;
                }
            }
            self.abandon_calls(jiff::Timestamp::now(), |open| {
                open.call.plan.writes.keys().any(|path| places.iter().any(|place| place.contains(path)))
            })?;
            self.keep_only_contents(&held.kept).map(|()| held)
        })?;
        self.scrub().map(|()| held)
    }
}
