//! The fix that findings print: takes changes out of the index and puts deleted files back, losing nothing.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::{Context, Result};

use crate::git::{Replay, Repo};
use crate::history::snapshot::{self, Description};
use crate::model::{Change, Mode, ObjectId, RepoPath};
use crate::ownership;

pub struct Request {
    pub paths: Vec<RepoPath>,
    pub except: Vec<RepoPath>,
    pub only_deletions: bool,
    /// Also put back files whose deletion is not staged, which `git commit -a` would take.
    pub missing: bool,
    /// Go back to this commit's content rather than HEAD's.
    pub base: Option<ObjectId>,
}

pub struct Unstaged {
    pub paths: Vec<RepoPath>,
    pub written: Vec<RepoPath>,
    /// Holds content that was only in the index.
    pub snapshot: Option<ObjectId>,
}

pub fn unstage(repo: &Repo, request: &Request, description: &Description) -> Result<Unstaged> {
    let head = repo.head()?;
    let changes = select(differences(repo, head.as_ref(), request)?, request);
    let unstaged: HashSet<_> = repo.unstaged_paths()?.into_iter().collect();
    let committed = head.as_ref().map(|head| repo.entries_at(head, changes.iter().map(|change| &change.path)));
    let committed = committed.transpose()?.unwrap_or_default();
    let is_committed = |change: &Change| committed.get(&change.path) == change.new.as_ref();

    let is_only_in_index = |change: &Change| unstaged.contains(&change.path) && !is_committed(change);
    let snapshot = changes.iter().any(is_only_in_index).then(|| snapshot::take(repo, description)).transpose()?;
    repo.set_index_entries(changes.iter().map(|change| (&change.path, change.old.as_ref())))?;
    ownership::unstaged(repo, description.time)?;

    // Where the disk holds just what HEAD does, it can follow the index: undoing a commit or a merge needs that.
    let mut written = Vec::new();
    for change in &changes {
        let is_file = change.new.as_ref().is_some_and(|entry| entry.mode != Mode::Gitlink);
        let follows =
            is_file && is_committed(change) && !unstaged.contains(&change.path) && repo.exists_on_disk(&change.path);
        if follows && change.old.is_none() {
            fs::remove_file(repo.on_disk(&change.path)).with_context(|| format!("cannot remove {}", change.path))?;
        } else if follows || change.old.is_some() && change.removes_path() && is_vacant(repo, &change.path) {
            written.push(change.path.clone());
        }
    }
    if request.missing {
        let missing = repo.missing_below(&request.paths)?.into_iter();
        written.extend(
            missing.filter(|path| is_vacant(repo, path) && !request.except.iter().any(|spared| spared.contains(path))),
        );
        written.sort();
        written.dedup();
    }
    repo.check_out(&written)?;
    let paths = changes.into_iter().map(|change| change.path).collect();
    Ok(Unstaged { paths, written, snapshot: snapshot.map(|taken| taken.id) })
}

/// The index against what it should go back to. In a merge that is the merge's own result, with HEAD's side of
/// each conflict.
fn differences(repo: &Repo, head: Option<&ObjectId>, request: &Request) -> Result<Vec<Change>> {
    let against = |base: Option<&ObjectId>| Ok(repo.start_staged(base)?.finish()?.changes);
    let merging = repo.merge_heads()?;
    let Some(head) = head.filter(|_| request.base.is_none() && !merging.is_empty()) else {
        return against(request.base.as_ref().or(head));
    };
    let mut replay = Replay::in_repository(repo, head);
    merging.iter().try_for_each(|other| replay.merge(other))?;
    let mut changes = against(Some(&replay.result))?;
    changes.retain(|change| !replay.conflicted.contains(&change.path));
    changes.extend(against(Some(head))?.into_iter().filter(|change| replay.conflicted.contains(&change.path)));
    Ok(changes)
}

/// The changes that were asked for, and those that cannot stand without them.
fn select(changes: Vec<Change>, request: &Request) -> Vec<Change> {
    let (wanted, spared): (HashSet<_>, HashSet<_>) =
        (request.paths.iter().cloned().collect(), request.except.iter().cloned().collect());
    let within =
        |places: &HashSet<RepoPath>, path: &RepoPath| path.containers().any(|container| places.contains(container));
    let (mut chosen, rest): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| {
        within(&wanted, &change.path)
            && !within(&spared, &change.path)
            && (change.removes_path() || !request.only_deletions)
    });
    let mut rest: BTreeMap<_, _> = rest.into_iter().map(|change| (change.path.clone(), change)).collect();
    // Without its target, a rename's source would become a deletion.
    let sources: Vec<_> = chosen
        .iter()
        .filter(|change| !change.removes_path())
        .filter_map(|change| rest.remove(change.rename.as_ref()?))
        .collect();
    chosen.extend(sources);
    // A file and a directory cannot share a name in the index.
    let returning: HashSet<_> =
        chosen.iter().filter(|change| change.removes_path()).map(|change| change.path.clone()).collect();
    let directories: HashSet<_> = returning.iter().flat_map(RepoPath::directories).collect();
    chosen.extend(rest.into_values().filter(|change| {
        !change.removes_path() && (within(&returning, &change.path) || directories.contains(change.path.as_bytes()))
    }));
    chosen
}

fn is_vacant(repo: &Repo, path: &RepoPath) -> bool {
    !repo.exists_on_disk(path) && repo.obstacle_above(path).is_none()
}
