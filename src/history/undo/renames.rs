//! Files that changed their names, before or after the changes that an undo takes out.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::Undoer;
use super::plan::Taken;
use crate::history::records::StepId;
use crate::history::write::Skip;
use crate::model::RepoPath;

impl Undoer<'_> {
    /// Lists the changes of a file that someone has since renamed under its new name. False if there is none.
    pub(super) fn follow_renames(&self, changes: &mut Taken) -> Result<bool> {
        let history = self.history;
        let (mut renames, mut has_followed) = (HashMap::<StepId, _>::new(), false);
        let mut missing: Vec<_> = changes.keys().filter(|it| !history.repo.is_file_on_disk(it)).cloned().collect();
        while let Some(path) = missing.pop() {
            let Some((_, latest)) = changes.get(&path).and_then(|all| all.first()) else { continue };
            let removal =
                latest.record.after.as_ref().map(|_| history.store.latest_changes(history.worktree, &path, 1));
            let Some(removal) = removal.transpose()?.into_iter().flatten().find(|it| it.id > latest.id) else {
                continue;
            };
            let of_step = match renames.entry(removal.step) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(history.step(removal.step)?.renames()),
            };
            // Each is followed once, since a file may have been renamed in a circle.
            let Some(new_name) = of_step.remove(&path) else { continue };
            let earlier = changes.remove(&path).unwrap_or_default();
            changes.entry(new_name.clone()).or_default().extend(earlier);
            missing.extend((!history.repo.is_file_on_disk(&new_name)).then_some(new_name));
            has_followed = true;
        }
        Ok(has_followed)
    }
}

/// A moved file that cannot have its old name back keeps its new one, or it would be gone.
///
/// Returns those of `candidates` to which the changes moved a file from a path that is skipped, each with why it stays.
pub fn stranded<'p>(changes: &Taken, skipped: &[Skip], candidates: impl Iterator<Item = &'p RepoPath>) -> Vec<Skip> {
    let records = |path: &RepoPath| changes[path].iter().map(|(_, change)| &change.record);
    let (mut candidates, mut stranded): (BTreeSet<_>, _) = (candidates.collect(), Vec::new());
    let mut stuck: Vec<_> =
        skipped.iter().filter(|skip| !candidates.contains(&skip.path)).map(|it| (&it.path, it.is_failure)).collect();
    // A file that stays may itself be in the way of another.
    while !stuck.is_empty() {
        let removed = |path| records(path).filter(|it| it.after.is_none()).flat_map(|it| &it.before);
        let origins: HashMap<_, _> =
            stuck.drain(..).flat_map(|old| removed(old.0).map(move |version| (&version.id, old))).collect();
        candidates.retain(|path| {
            let origin = records(path).find_map(|record| origins.get(&record.after.as_ref()?.id));
            let Some(&(old, is_failure)) = origin else { return true };
            let reason = format!("it was moved here from {old}, which is not put back");
            stranded.push(Skip { is_failure, ..Skip::failure(path, reason) });
            stuck.push((*path, is_failure));
            false
        });
    }
    stranded
}
