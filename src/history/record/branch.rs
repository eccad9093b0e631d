//! Works out what a scan says of the branch that is checked out.

use anyhow::Result;

use super::Recorder;
use crate::git::HeadMove;
use crate::history::dropped;
use crate::history::records::{BranchMove, HeadChange};
use crate::history::scan::Found;
use crate::model::ObjectId;

impl Recorder<'_> {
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
