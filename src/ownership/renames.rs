//! Keeps the two halves of a rename together, so that it is committed neither as a deletion nor as a copy.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use super::Share;
use crate::history::{Authors, History};
use crate::model::RepoPath;

type Texts<'a> = Vec<(&'a RepoPath, Vec<u8>)>;

/// The lines of some files, all together.
struct Pool<'a>(HashSet<&'a [u8]>);

impl<'a> Pool<'a> {
    fn of(files: &'a Texts, is_wanted: impl Fn(&RepoPath) -> bool) -> Self {
        Self(files.iter().filter(|(path, _)| is_wanted(path)).flat_map(|(_, text)| text.lines()).collect())
    }

    /// Whether it has more than so many quarters of the text's different lines, and more of them than its rival.
    fn explains(&self, text: &[u8], quarters: usize, rival: &Self) -> bool {
        let lines: HashSet<_> = text.lines().collect();
        let count = |pool: &Self| lines.iter().filter(|line| pool.0.contains(**line)).count();
        4 * count(self) > quarters * lines.len() && count(self) > count(rival)
    }
}

/// `owners` has the uncommitted files that were asked about. `may_take` says whose deletion can join the share.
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
    let (mut old, mut new) = (Texts::new(), Texts::new());
    for (path, version) in missing.into_iter().filter_map(|path| Some((path, in_head.get(path)?))) {
        old.extend(history.text(path, version)?.map(|text| (path, text)));
    }
    for path in owners.keys().filter(|path| !in_head.contains_key(*path)) {
        new.extend(history.recorded_text(path)?.map(|text| (path, text)));
    }
    hold_new_names([&old, &new], owners, may_take, shares);
    hold_old_names([&old, &new], shares);
    Ok(())
}

fn is_going(shares: &BTreeMap<RepoPath, Share>, path: &RepoPath) -> bool {
    matches!(shares.get(path), Some(Share::Whole | Share::Part(_)))
}

/// A new file waits for someone else's deletion of the file that it nearly is. Files of one project have many lines
/// in common, and a copy does less harm than a deletion, so this asks for more.
fn hold_new_names(
    [old, new]: [&Texts; 2],
    owners: &BTreeMap<RepoPath, Authors>,
    may_take: impl Fn(&Authors) -> bool,
    shares: &mut BTreeMap<RepoPath, Share>,
) {
    let [going, staying] = [true, false].map(|goes| Pool::of(new, |path| is_going(shares, path) == goes));
    let renamed = old.iter().filter(|(path, text)| !shares.contains_key(*path) && going.explains(text, 3, &staying));
    let (taken, left): (HashSet<_>, HashSet<_>) = renamed.map(|(path, _)| *path).partition(|it| may_take(&owners[*it]));
    shares.extend(taken.into_iter().map(|path| (path.clone(), Share::Whole)));
    let deleters: Authors = left.iter().map(|path| &owners[*path]).collect();
    let (left, own) = (Pool::of(old, |path| left.contains(path)), Pool::of(old, |path| shares.contains_key(path)));
    for (path, text) in new {
        if is_going(shares, path) && left.explains(text, 2, &own) {
            shares.insert((*path).clone(), Share::Blocked(deleters.clone()));
        }
    }
}

/// A deletion waits for a new file that is blocked, if that has most of its lines.
fn hold_old_names([old, new]: [&Texts; 2], shares: &mut BTreeMap<RepoPath, Share>) {
    let blockers_of = |path: &RepoPath| if let Share::Blocked(by) = shares.get(path)? { Some(by) } else { None };
    let blockers: Authors = new.iter().filter_map(|(path, _)| blockers_of(path)).collect();
    let waiting = Pool::of(new, |path| blockers_of(path).is_some());
    let going = Pool::of(new, |path| is_going(shares, path));
    for (path, text) in old {
        if matches!(shares.get(*path), Some(Share::Whole)) && waiting.explains(text, 2, &going) {
            shares.insert((*path).clone(), Share::Blocked(blockers.clone()));
        }
    }
}
