//! What the rules and guard's commands ask of the history: whose work is where, and who is at work.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::activity::{Calls, Present};
use super::authors::{Authors, CallStates};
use super::files::Recorded;
use super::ids::StepId;
use super::opening::History;
use super::stamp::Stamp;
use super::steps::Query;
use super::version::are_same;
use crate::model::{ObjectId, RepoPath};

impl History<'_> {
    /// Whether the history holds what is in this file now.
    pub fn holds(&self, path: &RepoPath) -> Result<bool> {
        let is_current = |file: &Recorded| file.stamp == Stamp::of(&self.repo.on_disk(path));
        let recorded = self.store.file(self.worktree, path)?.filter(is_current);
        Ok(recorded.is_some_and(|file| file.version.is_some_and(|it| it.stored().is_some())))
    }

    pub fn skips(&self, path: &RepoPath) -> bool {
        self.coverage.skips(path, false)
    }

    /// What has become of each call. `own` is the key of the one in which guard runs.
    pub fn calls(&self, own: Option<&str>) -> Result<Calls<'_>> {
        self.store.calls(own, Timestamp::now())
    }

    /// Whose each uncommitted file was at the last scan.
    pub fn authors(&self, states: &impl CallStates) -> Result<BTreeMap<RepoPath, Authors>> {
        let files = self.store.files(self.worktree)?.into_iter().filter(|(_, file)| file.is_uncommitted());
        files.map(|(path, file)| Ok((path, file.owner().resolved(states)?))).collect()
    }

    /// Whose work a content was when this path last held it. `None` stands for the path's deletion.
    pub fn authors_of(&self, path: &RepoPath, content: Option<&ObjectId>, states: &impl CallStates) -> Result<Authors> {
        self.last_owner(path, content)?.unwrap_or_default().resolved(states)
    }

    /// The agents whose conversations go on, in all worktrees, each with whether it is in this one.
    pub fn present(&self, now: Timestamp) -> Result<Vec<(Present, bool)>> {
        let is_here = |agent: Present| (agent.worktree == self.worktree, agent);
        Ok(self.store.present(now)?.into_iter().map(is_here).map(|(is_here, agent)| (agent, is_here)).collect())
    }

    /// The steps that have changed each file here since `base`, a snapshot or a commit that was made at `since`.
    pub fn changed_since(
        &self,
        base: Option<&ObjectId>,
        since: Timestamp,
    ) -> Result<BTreeMap<RepoPath, Vec<(StepId, Authors)>>> {
        self.catch_up()?;
        let steps = self.steps(&Query { since: Some(since), ..Query::default() }, usize::MAX)?;
        let changes = steps.iter().flat_map(|step| step.changes().into_iter().map(move |change| (step, change)));
        // A change and its undo cancel out.
        let changes: Vec<_> =
            changes.filter(|(_, change)| !change.is_undone && change.record.undoes.is_empty()).collect();
        let in_base = self.versions_at(base, changes.iter().map(|(_, change)| &change.path))?;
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
            for path in self.repo.paths_between(from, to)?.into_iter().filter(|path| !by_path.contains_key(path)) {
                brought.entry(path).or_default().push((step.id, step.authors.clone()));
            }
        }
        by_path.extend(brought);
        Ok(by_path)
    }

    /// Whether the steps since then have left a file different.
    pub fn differs_since(&self, path: &RepoPath, since: Timestamp) -> Result<bool> {
        let query = Query { paths: std::slice::from_ref(path), since: Some(since), ..Query::default() };
        let steps = self.steps(&query, usize::MAX)?.into_iter().filter(|step| step.agent.is_some());
        let changes: Vec<_> = steps.flat_map(|step| step.changes()).filter(|change| change.path == *path).collect();
        let ends = changes.last().zip(changes.first());
        Ok(ends.is_some_and(|(first, last)| !are_same(first.record.before.as_ref(), last.record.after.as_ref())))
    }
}
