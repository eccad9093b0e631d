//! Records what happens to the branch that is checked out.

use anyhow::Result;

use super::{Extent, Recorder};
use crate::git::HeadMove;
use crate::history::attribute::{Moment, Undoes};
use crate::history::dropped;
use crate::history::records::{Actor, BranchMove, HeadChange, Query, StepId};
use crate::history::scan::Found;
use crate::model::{ObjectId, RepoPath};

/// How many of the latest steps are searched for the one that moved the branch to where it is.
const STEPS_SEARCHED: usize = 100;

impl Recorder<'_> {
    /// Records `work`, which moves the branch to `to` and writes `paths`, as a step of its own or as more of the step
    /// that it `continues`. The work is done even if it cannot be recorded.
    pub fn as_landing<T>(
        &self,
        actor: &Actor,
        continues: Option<StepId>,
        (paths, to): (&[RepoPath], &ObjectId),
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Result<Option<StepId>>)> {
        let before = || {
            let lock = self.history.lock()?;
            self.record(Extent::Files(paths), Moment::Between, || Ok(()))?;
            let (earlier, head) = (continues.map(|id| self.history.step(id)).transpose()?, self.history.repo.head()?);
            anyhow::Ok((lock, earlier.filter(|step| step.head.to == head).map(|step| step.id)))
        };
        let (before, done) = (before(), work()?);
        let step = before.and_then(|(_lock, continues)| {
            if self.history.repo.head()?.as_ref() != Some(to) {
                return Ok(None);
            }
            self.record_command(actor, Extent::Moved(paths, to), &Undoes { continues, ..Undoes::default() })
        });
        Ok((done, step))
    }

    /// An undo of the landing brings the branch back.
    pub fn note_removed_branch(&self, landing: StepId, name: &str, tip: &ObjectId) -> Result<()> {
        let store = &self.history.store;
        store.write(|| store.edit_branch_move(landing, |moved| moved.removed.push((name.to_owned(), tip.clone()))))
    }

    /// Git keeps no trace of a push to a branch that the clone does not fetch.
    pub(super) fn note_push(&self) -> Result<()> {
        let steps = self.history.steps(&Query::default(), STEPS_SEARCHED)?;
        let latest = steps.iter().find(|step| step.moved_branch().is_some());
        latest.map_or(Ok(()), |step| self.history.store.edit_branch_move(step.id, |moved| moved.is_pushed = true))
    }

    /// `None` where a scan finds the same branch at the same commit. `earlier` is unknown in an older history.
    pub fn branch_move(
        &self,
        (earlier, name): (Option<&String>, &String),
        head: &HeadChange,
        rebased_from: Option<ObjectId>,
        found: &Found,
    ) -> Result<Option<BranchMove>> {
        let switched_from = earlier.filter(|earlier| *earlier != name).cloned();
        let is_still = head.from == head.to && switched_from.is_none();
        if is_still && rebased_from.is_none() {
            return Ok(None);
        }
        let switch = found.reflog.iter().position(HeadMove::is_checkout).filter(|_| switched_from.is_some());
        let entries = &found.reflog[..switch.unwrap_or(found.reflog.len())];
        let start = switch.map(|at| found.reflog[at].to.clone()).or(head.from.clone());
        let is_made = |it: &&HeadMove| it.makes_commit() && (found.is_all_outside() || !found.outside.contains(&it.to));
        let made = entries.iter().filter(is_made).map(|it| it.to.clone()).collect();
        let left = found.left_by_head.clone();
        let mut moved =
            BranchMove { name: name.clone(), switched_from, start, rebased_from, made, left, ..BranchMove::default() };
        let only_commits = !entries.is_empty() && entries.iter().all(HeadMove::is_commit);
        let tip = moved.rebased_from.as_ref().or(moved.start.as_ref().filter(|_| !only_commits));
        if let Some((start, to)) = tip.zip(head.to.as_ref()).filter(|(start, to)| start != to) {
            moved.dropped = dropped::dropped_from(self.history, start, to)?;
            if moved.rebased_from.is_some() || !moved.made.is_empty() {
                moved.dropped = dropped::left_out(self.history, &moved.dropped, to, moved.made.len())?;
            }
            // After a soft reset, their changes are still on disk.
            let differing =
                if moved.dropped.is_empty() { Vec::new() } else { self.history.repo.paths_between(start, to)? };
            let on_disk = self.history.repo.hash_on_disk(differing.iter().filter(|path| moved.left.contains(path)))?;
            let committed = self.history.versions_at(Some(to), &differing)?;
            let is_on_disk =
                |path| moved.left.contains(path) && on_disk.get(path) != committed.get(path).map(|it| &it.id);
            if differing.iter().all(is_on_disk) {
                moved.dropped.clear();
            }
        }
        Ok(Some(moved).filter(|moved| !is_still || !moved.dropped.is_empty()))
    }
}
