//! Keeps the two halves of a rename together, so that it is committed neither as a deletion nor as a copy.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use super::Share;
use crate::history::{Authors, History, Versions};
use crate::model::RepoPath;

/// The lines of some files, all together.
#[derive(Default)]
struct Pool(HashSet<Vec<u8>>);

impl Pool {
    fn add(&mut self, text: &[u8]) {
        self.0.extend(text.lines().map(<[u8]>::to_vec));
    }

    /// Whether it has most of the text's lines, and more of them than its rival.
    fn explains(&self, text: &[u8], rival: &Self) -> bool {
        let count = |pool: &Self| text.lines().filter(|line| pool.0.contains(*line)).count();
        2 * count(self) > text.lines().count() && count(self) > count(rival)
    }
}

/// A deletion waits for a new file that has its lines and is blocked. A new file waits for someone else's deletion of
/// the file whose lines it has, unless the share `may_take` that too. `owners` has the uncommitted files that were
/// asked about.
pub fn keep_renames_whole(
    history: &History,
    owners: &BTreeMap<RepoPath, Authors>,
    may_take: impl Fn(&Authors) -> bool,
    shares: &mut BTreeMap<RepoPath, Share>,
) -> Result<()> {
    let repo = history.repo;
    let missing: Vec<_> = owners.keys().filter(|path| !repo.is_file_on_disk(path)).collect();
    let is_blocked = |share: &Share| matches!(share, Share::Blocked(_));
    if missing.is_empty() || missing.iter().all(|it| shares.contains_key(*it)) && !shares.values().any(is_blocked) {
        return Ok(());
    }
    let in_head = history.versions_at(repo.head()?.as_ref(), owners.keys())?;
    history.learn_conversions(owners.keys())?;
    let text = |path: &RepoPath| anyhow::Ok(history.recorded_text(path)?.unwrap_or_default());
    let ([mut going, mut waiting, mut others], mut blockers) = (<[Pool; 3]>::default(), Authors::default());
    for path in owners.keys().filter(|path| !in_head.contains_key(*path)) {
        match shares.get(path) {
            Some(Share::Blocked(by)) => {
                waiting.add(&text(path)?);
                blockers = blockers.and(by);
            }
            Some(Share::Whole | Share::Part(_)) => going.add(&text(path)?),
            Some(Share::Doubtful) | None => others.add(&text(path)?),
        }
    }
    let (mut left_behind, mut deleters) = (Pool::default(), Authors::default());
    for path in missing {
        let texts = history.texts(Versions { path, now: None, head: in_head.get(path) })?;
        let Some([old, _]) = texts else { continue };
        match shares.get(path) {
            Some(Share::Whole) if waiting.explains(&old, &going) => {
                shares.insert(path.clone(), Share::Blocked(blockers.clone()));
            }
            None if going.explains(&old, &others) && may_take(&owners[path]) => {
                shares.insert(path.clone(), Share::Whole);
            }
            None if going.explains(&old, &others) => {
                left_behind.add(&old);
                deleters = deleters.and(&owners[path]);
            }
            _ => {}
        }
    }
    for (path, share) in shares.iter_mut().filter(|(path, _)| !deleters.is_empty() && !in_head.contains_key(*path)) {
        if matches!(share, Share::Whole | Share::Part(_)) && left_behind.explains(&text(path)?, &Pool::default()) {
            *share = Share::Blocked(deleters.clone());
        }
    }
    Ok(())
}
