//! Notes when content that only the index held has left it.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Recorder;
use crate::history::records::{Actor, CallKind, OpenCall, StepId, View};
use crate::history::scan::Listing;

/// How many of a file's changes are searched for a version.
const CHANGES_SEARCHED: u32 = 100;

impl Recorder<'_> {
    /// Adds it to the last of the scan's `steps`. With none, it makes a step only for content that no other step has,
    /// since each `git add` of a file that was edited again drops a version.
    pub(super) fn record_unstaged(
        &self,
        earlier: &View,
        listing: &Listing,
        open: &[OpenCall],
        steps: &mut Vec<StepId>,
    ) -> Result<()> {
        let (store, worktree) = (&self.history.store, self.history.worktree);
        if listing.whole.is_none() {
            return Ok(());
        }
        let is_still_staged =
            |path, entry| listing.staged.get(path).is_some_and(|(now, _)| now.as_ref() == Some(entry));
        let left = earlier.staged.iter().filter(|(path, entry)| !is_still_staged(*path, *entry));
        let mut lost: BTreeMap<_, _> = left.map(|(path, entry)| (path.clone(), entry.clone())).collect();
        let committed = self.history.versions_at(listing.head.as_ref(), lost.keys())?;
        lost.retain(|path, entry| committed.get(path).is_none_or(|version| version.id != entry.id));
        let mut has_only_copy = false;
        for (path, entry) in &lost {
            let changes = store.latest_changes(worktree, path, CHANGES_SEARCHED)?;
            has_only_copy |= !changes.iter().flat_map(|it| &it.record.after).any(|version| version.id == entry.id);
        }
        if steps.is_empty() && has_only_copy {
            let programs = open.iter().filter(|open| matches!(open.call.kind, CallKind::Program | CallKind::Run));
            let actors: Vec<_> = programs.map(Actor::of).collect();
            steps.push(store.step_for(worktree, &actors, listing.head.as_ref(), None, Timestamp::now())?);
        }
        steps.last().filter(|_| !lost.is_empty()).map_or(Ok(()), |step| store.add_unstaged(*step, lost))
    }
}
