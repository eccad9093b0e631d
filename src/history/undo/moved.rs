//! Where an undo cannot give a moved file its old name back, the file keeps its new one. It would be gone otherwise.

use std::collections::{BTreeSet, HashMap};

use super::unstaging::Taken;
use crate::history::write::Skip;
use crate::model::RepoPath;

/// Those of `candidates` to which the changes moved a file from a path that is skipped, each with why it stays.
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
