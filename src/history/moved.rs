//! Where an undo cannot give a moved file its old name back, the file keeps its new one. It would be gone otherwise.

use std::collections::HashMap;

use super::unstaging::Taken;
use super::writing::Skip;
use crate::model::RepoPath;

/// Those of `candidates` to which the changes moved a file from a path that has failed, each with why it stays.
pub fn stranded<'p>(changes: &Taken, skipped: &[Skip], candidates: impl Iterator<Item = &'p RepoPath>) -> Vec<Skip> {
    let records = |path: &RepoPath| changes[path].iter().map(|(_, change)| &change.record);
    let mut failed: Vec<_> = skipped.iter().filter(|skip| skip.is_failure).map(|skip| &skip.path).collect();
    let (mut candidates, mut stranded): (Vec<_>, _) = (candidates.collect(), Vec::new());
    // A file that stays may itself be in the way of another.
    while !failed.is_empty() {
        let removed = |path| records(path).filter(|it| it.after.is_none()).flat_map(|it| &it.before);
        let origins: HashMap<_, _> =
            failed.drain(..).flat_map(|path| removed(path).map(move |version| (&version.id, path))).collect();
        candidates.retain(|path| {
            let old = records(path).find_map(|record| origins.get(&record.after.as_ref()?.id));
            let reason = old.map(|old| format!("it was moved here from {old}, which cannot be put back"));
            stranded.extend(reason.map(|reason| Skip::failure(path, reason)));
            failed.extend(old.and(Some(*path)));
            old.is_none()
        });
    }
    stranded
}
