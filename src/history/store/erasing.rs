//! Erases what the store holds of some paths, and of some contents under any name.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use rusqlite::params;

use super::steps::below;
use super::{Json, Store};
use crate::history::records::{Call, Place, Recorded, StepId, Unsaved, Version, View, WorktreeId};
use crate::model::{ObjectId, RepoPath};

/// Tells which of the contents that paths have held are to go.
pub type IsErased<'a> = &'a dyn Fn(&RepoPath, &ObjectId) -> bool;

impl Store {
    /// Every content that a path has held, in any worktree, step or snapshot.
    pub fn contents_by_path(&self) -> Result<BTreeSet<(RepoPath, ObjectId)>> {
        let mut all = BTreeSet::from_iter(self.rows("SELECT path, content FROM files WHERE content NOT NULL", [])?);
        for change in self.changes_where("1", [])? {
            let stored = change.record.before.iter().chain(&change.record.after).filter_map(Version::stored);
            all.extend(stored.map(|(id, _)| (change.path.clone(), id.clone())));
        }
        let staged = self.views()?.into_iter().map(|(_, view)| view.staged).chain(self.all_unstaged()?);
        all.extend(staged.flatten().map(|(path, entry)| (path, entry.id)));
        for (id, _) in self.snapshots("")? {
            all.extend(self.manifest(&id)?.contents().map(|(path, id)| (path.clone(), id.clone())));
        }
        Ok(all)
    }

    fn views(&self) -> Result<Vec<(WorktreeId, View)>> {
        Ok(self
            .rows("SELECT worktree, record FROM views", [])?
            .into_iter()
            .map(|(id, Json(view))| (id, view))
            .collect())
    }

    /// The commands and prompts that led to those changes go too, since they may quote what the files held.
    pub fn forget_paths(&self, places: &[RepoPath]) -> Result<()> {
        for place in places {
            let ([first, last], within) = (below(place), "(path = ? OR path >= ? AND path < ?)");
            let steps = self.changes_where(within, params![place, first, last])?;
            for step in steps.into_iter().map(|change| change.step).collect::<BTreeSet<_>>() {
                self.edit_commands(step, &|_| Some("(forgotten)".to_owned()))?;
                let prompt = "UPDATE turns SET prompt = NULL WHERE id IN (SELECT turn FROM step_agents WHERE step = ?)";
                self.execute(prompt, [step.0])?;
            }
            for table in ["changes", "files", "works", "losses"] {
                self.execute(&format!("DELETE FROM {table} WHERE {within}"), params![place, first, last])?;
            }
        }
        self.abandon_calls(jiff::Timestamp::now(), |open| {
            open.call.plan.writes.keys().any(|path| places.iter().any(|place| place.contains(path)))
        })
    }

    /// Who wrote each line goes with the text of the lines that were since replaced. The file keeps its authors.
    pub fn forget_lines(&self, path: &RepoPath) -> Result<()> {
        self.execute("UPDATE works SET detail = NULL WHERE path = ?", [path]).map(drop)
    }

    /// `edited` gives a command, a prompt or a snapshot's name anew where it has to change.
    pub fn edit_texts(&self, edited: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        for step in self.column("SELECT id FROM steps", [])? {
            self.edit_commands(StepId(step), edited)?;
        }
        for (id, prompt) in self.rows::<(i64, String)>("SELECT id, prompt FROM turns WHERE prompt NOT NULL", [])? {
            let prompt = edited(&prompt).unwrap_or(prompt);
            self.execute("UPDATE turns SET prompt = ?2 WHERE id = ?1 AND prompt != ?2", params![id, prompt])?;
        }
        for (id, Json(call)) in self.rows::<(i64, Json<Call>)>("SELECT id, record FROM calls", [])? {
            let command = edited(&call.command).unwrap_or(call.command);
            self.execute(
                "UPDATE calls SET record = json_set(record, '$.command', ?) WHERE id = ?",
                params![command, id],
            )?;
        }
        for (id, snapshot) in self.snapshots("")? {
            let Some(reason) = edited(&snapshot.description.reason) else { continue };
            self.execute(
                "UPDATE snapshots SET record = json_set(record, '$.reason', ?) WHERE id = ?",
                params![reason, id],
            )?;
        }
        Ok(())
    }

    /// Says of each such version why it is no longer held. A file that still holds one is saved anew.
    pub fn erase_versions(&self, is_erased: IsErased, why: Unsaved) -> Result<()> {
        let erase = |path: &RepoPath, version: Option<&mut Version>| {
            let version = version.filter(|version| version.stored().is_some_and(|(id, _)| is_erased(path, id)));
            version.map(|version| version.place = Place::Nowhere(why)).is_some()
        };
        for mut change in self.changes_where("1", [])? {
            let erased =
                [&mut change.record.before, &mut change.record.after].map(|it| erase(&change.path, it.as_mut()));
            if erased.contains(&true) {
                self.execute("UPDATE changes SET record = ? WHERE id = ?", params![Json(&change.record), change.id])?;
            }
        }
        for (worktree, path, Json(mut file)) in
            self.rows::<(_, _, Json<Recorded>)>("SELECT worktree, path, record FROM files", [])?
        {
            if erase(&path, file.version.as_mut()) {
                self.set_file(worktree, &path, Some(&Recorded { is_settled: false, ..file }))?;
            }
        }
        for (worktree, mut view) in self.views()? {
            view.staged.retain(|path, entry| !is_erased(path, &entry.id));
            self.save_view(worktree, &view, &self.last_view(worktree)?)?;
        }
        for (id, snapshot) in self.snapshots("")? {
            let mut manifest = self.manifest(&id)?;
            let blobs: HashSet<_> = manifest.blobs.extract_if(.., |(path, id)| is_erased(path, id)).collect();
            let listing = manifest.listing.take_if(|id| is_erased(&RepoPath::default(), id));
            let mut has_changed = !blobs.is_empty() || listing.is_some();
            for (path, version) in manifest.files.iter_mut().filter_map(|(path, it)| Some((path, it.as_mut()?))) {
                has_changed |= erase(path, Some(version));
                if version.place == Place::Git && blobs.contains(&(path.clone(), version.id.clone())) {
                    version.place = Place::Nowhere(why);
                }
            }
            if has_changed {
                self.put_snapshot(&id, &snapshot, &manifest)?;
            }
        }
        Ok(())
    }
}
