//! Which steps have changed which files since some moment.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Recorder;
use crate::history::records::{Authors, Query, StepId, are_same};
use crate::model::{ObjectId, RepoPath};

impl Recorder<'_> {
    /// The steps that have changed each file here since `base`, a snapshot or a commit that was made at `since`.
    pub fn changed_since(
        &self,
        base: Option<&ObjectId>,
        since: Timestamp,
    ) -> Result<BTreeMap<RepoPath, Vec<(StepId, Authors)>>> {
        self.catch_up()?;
        let steps = self.history.steps(&Query { since: Some(since), ..Query::default() }, usize::MAX)?;
        let changes = steps.iter().flat_map(|step| step.changes().into_iter().map(move |change| (step, change)));
        // A change and its undo cancel out.
        let changes: Vec<_> =
            changes.filter(|(_, change)| !change.is_undone && change.record.undoes.is_empty()).collect();
        let in_base = self.history.versions_at(base, changes.iter().map(|(_, change)| &change.path))?;
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (step, change) in changes {
            let (after, in_base) = (change.record.after.as_ref(), in_base.get(&change.path));
            // The base may have been taken before any scan saw what it holds.
            if step.agent.is_some() || after.map(|version| &version.id) != in_base.map(|version| &version.id) {
                by_path.entry(change.path).or_default().push((step.id, step.authors.clone()));
            }
        }
        // What no call was seen to write came with a commit, as in a pull.
        let mut brought = BTreeMap::<_, Vec<_>>::new();
        for step in &steps {
            let Some((from, to)) = step.moved_head().and_then(|head| head.from.as_ref().zip(head.to.as_ref())) else {
                continue;
            };
            for path in
                self.history.repo.paths_between(from, to)?.into_iter().filter(|path| !by_path.contains_key(path))
            {
                brought.entry(path).or_default().push((step.id, step.authors.clone()));
            }
        }
        by_path.extend(brought);
        Ok(by_path)
    }

    /// Whether the steps since then have left a file different.
    pub fn differs_since(&self, path: &RepoPath, since: Timestamp) -> Result<bool> {
        let query = Query { paths: std::slice::from_ref(path), since: Some(since), ..Query::default() };
        let steps = self.history.steps(&query, usize::MAX)?.into_iter().filter(|step| step.agent.is_some());
        let changes: Vec<_> = steps.flat_map(|step| step.changes()).filter(|change| change.path == *path).collect();
        let ends = changes.last().zip(changes.first());
        Ok(ends.is_some_and(|(first, last)| !are_same(first.record.before.as_ref(), last.record.after.as_ref())))
    }
}
