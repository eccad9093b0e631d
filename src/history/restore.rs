//! Writes files back as they were just before a step, whatever has happened to them since.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rusqlite::params;

use super::drafts::{Wanted, Written};
use super::opening::History;
use super::recording::Actor;
use super::steps::{Step, StepChange, below};
use super::version::{Version, are_same};
use crate::model::RepoPath;

impl History<'_> {
    /// With no places, the step's own paths. A file that was not there is deleted only if the step added it.
    pub fn restore(&self, step: &Step, places: &[RepoPath], actor: &Actor) -> Result<Written> {
        self.catch_up()?;
        let _turn = self.take_turn()?;
        let mut versions = BTreeMap::new();
        for place in places {
            let found = self.state_before(step, place)?;
            let is_known = !found.is_empty() || step.parts.iter().any(|part| place.contains(&part.path));
            ensure!(
                is_known,
                "the history does not hold {place} as it was before {}; `guard history PATH` lists the steps that changed a path",
                step.id
            );
            versions.extend(found.into_iter().map(|(path, version)| (path, Some(version))));
        }
        let is_wanted = |part: &&StepChange| places.is_empty() || places.iter().any(|place| place.contains(&part.path));
        versions.extend(
            step.parts.iter().rev().filter(is_wanted).map(|part| (part.path.clone(), part.record.before.clone())),
        );

        let current = self.save_current(&versions.keys().cloned().collect::<Vec<_>>())?;
        versions.retain(|path, version| !are_same(version.as_ref(), current[path].version.as_ref()));
        let wanted =
            versions.into_iter().map(|(path, version)| (path, version.map_or(Wanted::Nothing, Wanted::Version)));
        self.write_files(wanted.collect(), &current, Some(actor), &BTreeMap::new())
    }

    /// The files at or below a place, from HEAD as it was and the changes on either side of the step.
    fn state_before(&self, step: &Step, place: &RepoPath) -> Result<BTreeMap<RepoPath, Version>> {
        let files = step.head.from.as_ref().map(|head| self.repo.files_in(head.as_str(), std::slice::from_ref(place)));
        let files = files.transpose()?.unwrap_or_default().into_iter();
        let committed: BTreeMap<_, _> =
            files.filter_map(|(path, entry)| Some((path, Version::committed(&entry)?))).collect();
        let mut state: BTreeMap<_, _> =
            committed.iter().map(|(path, version)| (path.clone(), Some(version.clone()))).collect();

        let [first, last] = below(place);
        let condition = "(path = ? OR path >= ? AND path < ?) AND (SELECT worktree FROM steps WHERE steps.id = step) = ? ORDER BY id";
        let mut changes = self.store.changes_where(condition, params![place, first, last, step.worktree])?;
        // One that was made on top of another commit says nothing about that moment.
        changes.retain(|change| change.record.head.as_ref() == committed.get(&change.path));
        let (earlier, later): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.step < step.id);
        // What has not changed since may be older than any step that is kept.
        let recorded = self.store.files(step.worktree)?.into_iter();
        let recorded =
            recorded.filter(|(path, file)| place.contains(path) && file.head.as_ref() == committed.get(path));
        state.extend(recorded.map(|(path, file)| (path, file.version)));
        state.extend(earlier.into_iter().map(|change| (change.path, change.record.after)));
        state.extend(later.into_iter().rev().map(|change| (change.path, change.record.before)));
        Ok(state.into_iter().filter_map(|(path, version)| Some((path, version?))).collect())
    }
}
