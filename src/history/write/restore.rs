//! Writes files back as they were just before a step, whatever has happened to them since.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::{Wanted, Writer, Written, take_unsafe};
use crate::history::attribute::Undoes;
use crate::history::record::Recorder;
use crate::history::records::{Actor, Step, StepChange, Version, are_same};
use crate::model::RepoPath;

impl Writer<'_> {
    /// With no actor it is a dry run.
    ///
    /// With no places, the files that the step changed. One that was not there is deleted only if the step added it.
    pub fn restore(&self, step: &Step, places: &[RepoPath], actor: Option<&Actor>) -> Result<Written> {
        Recorder::of(self.history).catch_up()?;
        let _lock = self.history.lock()?;
        let has_commits = step.head.from.iter().chain(&step.head.to).map(|id| self.history.repo.has_object(id));
        let has_commits = has_commits.collect::<Result<Vec<_>>>()?.into_iter().all(|has| has);
        ensure!(
            step.moved_head().is_none() || !places.is_empty() || has_commits && step.branch.is_some(),
            "{} moved HEAD, and the history cannot tell which files that changed; name them, or see `git reflog`",
            step.id
        );
        let mut changes = self.history.checked_out_by(step, step.head.from.as_ref().filter(|_| has_commits))?;
        changes.extend(step.parts.iter().cloned());
        let mut versions = BTreeMap::new();
        for place in places {
            let found = self.state_before(step, place)?;
            let is_known = !found.is_empty() || changes.iter().any(|part| place.contains(&part.path));
            ensure!(
                is_known,
                "the history does not hold {place} as it was before {}; `guard history PATH` lists the steps that changed a path",
                step.id
            );
            versions.extend(found.into_iter().map(|(path, version)| (path, Some(version))));
        }
        let is_wanted = |part: &&StepChange| part.path.is_selected_by(places);
        versions
            .extend(changes.iter().rev().filter(is_wanted).map(|part| (part.path.clone(), part.record.before.clone())));

        let current = self.save_current(&versions.keys().cloned().collect::<Vec<_>>())?;
        versions.retain(|path, version| !are_same(version.as_ref(), current[path].version.as_ref()));
        let wanted =
            versions.into_iter().map(|(path, version)| (path, version.map_or(Wanted::Nothing, Wanted::Version)));
        let mut wanted = wanted.collect();
        let skipped = take_unsafe(&mut wanted, &current);
        let mut written = match actor {
            Some(actor) => {
                self.record_written(self.place_files(wanted, &current)?, (actor, Undoes::default()), None)?
            }
            None => Written { paths: wanted.into_keys().collect(), ..Written::default() },
        };
        written.skipped.extend(skipped);
        Ok(written)
    }

    /// The files at or below a place, from HEAD as it was and the changes on either side of the step.
    fn state_before(&self, step: &Step, place: &RepoPath) -> Result<BTreeMap<RepoPath, Version>> {
        // The commit may have been pruned, and then only what the history holds itself is known.
        let is_pruned =
            step.head.from.as_ref().map(|head| self.history.repo.has_object(head)).transpose()? == Some(false);
        let files = step
            .head
            .from
            .as_ref()
            .filter(|_| !is_pruned)
            .map(|head| self.history.repo.files_in(head.as_str(), std::slice::from_ref(place)));
        let files = files.transpose()?.unwrap_or_default().into_iter();
        let committed: BTreeMap<_, _> =
            files.filter_map(|(path, entry)| Some((path, Version::committed(&entry)?))).collect();
        let mut state: BTreeMap<_, _> =
            committed.iter().map(|(path, version)| (path.clone(), Some(version.clone()))).collect();

        let mut changes = self.history.store.changes_within(step.worktree, place)?;
        // One that was made on top of another commit says nothing about that moment.
        changes.retain(|change| is_pruned || change.record.head.as_ref() == committed.get(&change.path));
        let (earlier, later): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.step < step.id);
        // What has not changed since may be older than any step that is kept.
        let recorded = self.history.store.files(step.worktree)?.into_iter();
        let recorded =
            recorded.filter(|(path, file)| place.contains(path) && file.head.as_ref() == committed.get(path));
        state.extend(recorded.map(|(path, file)| (path, file.version)));
        state.extend(earlier.into_iter().map(|change| (change.path, change.record.after)));
        state.extend(later.into_iter().rev().map(|change| (change.path, change.record.before)));
        Ok(state.into_iter().filter_map(|(path, version)| Some((path, version?))).collect())
    }
}
