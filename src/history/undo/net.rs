//! The two sides of a patch: what some steps changed all told, or what is on disk.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::Undoer;
use super::file::Without;
use crate::git::Sides;
use crate::history::records::{Step, StepChange, Version, are_same};
use crate::history::write::Wanted;
use crate::model::RepoPath;

impl Undoer<'_> {
    /// For steps that come the oldest first, each file's changes, the latest first. With no places, every file's.
    pub fn changes_of<'s>(
        &self,
        steps: impl IntoIterator<Item = &'s Step>,
        places: &[RepoPath],
    ) -> Result<BTreeMap<RepoPath, Vec<StepChange>>> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for step in steps {
            // A commit may have been pruned since.
            let is_kept = |id: &&_| self.history.repo.has_object(id).unwrap_or(false);
            let start = step.moved_branch().filter(|(_, end)| end.iter().all(is_kept)).and_then(|(start, _)| start);
            for change in self.history.checked_out_by(step, start.filter(is_kept))?.into_iter().chain(step.changes()) {
                by_path.entry(change.path.clone()).or_default().insert(0, change);
            }
        }
        by_path.retain(|path, changes: &mut Vec<StepChange>| {
            let is_wanted = path.is_selected_by(places);
            is_wanted && !are_same(changes[changes.len() - 1].record.before.as_ref(), changes[0].record.after.as_ref())
        });
        Ok(by_path)
    }

    /// A file without these changes and with them. What others did in between is on both sides, where it can be.
    pub fn net_change(&self, path: &RepoPath, changes: &[StepChange]) -> Result<Sides> {
        let read = |version: &Version| {
            let text =
                self.history.text(path, version)?.with_context(|| format!("{path} is too large, or was not saved"))?;
            anyhow::Ok((version.mode, text))
        };
        let (first, last) = (changes[changes.len() - 1].record.before.as_ref(), changes[0].record.after.as_ref());
        let before = match self.without(path, last, &changes.iter().collect::<Vec<_>>()) {
            Ok(Without { wanted: Wanted::Merged(text, like), has_conflict: false }) => Some((like.mode, text)),
            _ => first.map(read).transpose()?,
        };
        Ok([before, last.map(read).transpose()?])
    }
}
