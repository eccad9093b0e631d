//! Keeps a rename from being committed as a deletion.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use super::Share;
use crate::history::{Authors, History};
use crate::model::RepoPath;

/// A deletion waits for a new file that is blocked, if that has most of its lines and no other new file has as many.
pub fn hold_back_old_names(history: &History, shares: &mut BTreeMap<RepoPath, Share>) -> Result<()> {
    let repo = history.repo;
    if !shares.values().any(|share| matches!(share, Share::Blocked(_))) {
        return Ok(());
    }
    let in_head = history.versions_at(repo.head()?.as_ref(), shares.keys())?;
    let (mut waiting, mut going, mut blockers) = (HashSet::new(), HashSet::new(), Authors::default());
    for (path, share) in shares.iter().filter(|(path, _)| !in_head.contains_key(*path)) {
        let Some((_, text)) = history.as_git_would_store(path, None)? else { continue };
        let lines = text.lines().map(<[u8]>::to_vec);
        if let Share::Blocked(by) = share {
            waiting.extend(lines);
            blockers = blockers.and(by);
        } else {
            going.extend(lines);
        }
    }
    for (path, share) in shares.iter_mut().filter(|_| !waiting.is_empty()) {
        let is_deletion = matches!(share, Share::Whole) && !repo.is_file_on_disk(path);
        let Some(version) = in_head.get(path).filter(|_| is_deletion) else { continue };
        let text = repo.blob(&version.id)?;
        let count = |lines: &HashSet<Vec<u8>>| text.lines().filter(|line| lines.contains(*line)).count();
        if 2 * count(&waiting) > text.lines().count() && count(&waiting) > count(&going) {
            *share = Share::Blocked(blockers.clone());
        }
    }
    Ok(())
}
