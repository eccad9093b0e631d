//! The fix that findings print: takes changes out of the index and puts deleted files back, losing nothing.
//!
//! The files are written first and the index last, in one write. Stopped anywhere, it can be run again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;

use anyhow::{Context, Result, bail};

use crate::git::{Replay, Repo};
use crate::history::drafts::{Draft, Drafts};
use crate::history::snapshot::{self, Description, Kind};
use crate::history::stamp::Stamp;
use crate::history::{OnDisk, placing};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};
use crate::ownership;

pub struct Request {
    pub paths: HashSet<RepoPath>,
    pub except: HashSet<RepoPath>,
    pub only_deletions: bool,
    /// Also put back files whose deletion is not staged, which `git commit -a` would take.
    pub missing: bool,
    /// Go back to this commit's content rather than HEAD's.
    pub base: Option<ObjectId>,
}

impl Request {
    fn covers(&self, path: &RepoPath) -> bool {
        path.is_within(&self.paths) && !path.is_within(&self.except)
    }
}

pub struct Unstaged {
    pub paths: Vec<RepoPath>,
    pub written: Vec<RepoPath>,
    /// Holds content that was only in the index.
    pub snapshot: Option<ObjectId>,
}

/// What to put at a path, provided that the file there is still the one with this stamp.
type Writes = BTreeMap<RepoPath, (Option<Entry>, Option<Stamp>)>;

pub fn unstage(repo: &Repo, request: &Request, description: &Description) -> Result<Unstaged> {
    let head = repo.head()?;
    let mut changes = select(differences(repo, head.as_ref(), request)?, request);
    // Stamped before they are compared, so that any later write is noticed.
    let stamps: Vec<_> = changes.iter().map(|change| OnDisk::stamp_at(repo, &change.path)).collect();
    let edited = repo.differing_on_disk(changes.iter().filter_map(Change::new_file))?;
    let committed = repo.entries_at(head.as_ref(), changes.iter().map(|change| &change.path))?;
    let is_committed = |change: &Change| committed.get(&change.path) == change.new.as_ref();

    let is_only_in_index = |change: &Change| edited.contains(&change.path) && !is_committed(change);
    let only_staged: Vec<_> = changes.iter().filter(|it| is_only_in_index(it)).map(|it| it.path.clone()).collect();
    let snapshot = (!only_staged.is_empty())
        .then(|| snapshot::take(repo, Kind::BeforeLoss, description, &only_staged))
        .transpose()?;
    if let Some(path) = snapshot.iter().flat_map(|taken| &taken.staged_left_out).find(|path| only_staged.contains(path))
    {
        bail!("only the index holds that version of {path}, and it is too large to save; `git reset -- PATH` drops it");
    }

    let mut writes = Writes::new();
    if request.missing {
        let missing = repo.missing_files()?.into_iter().filter(|file| request.covers(&file.path));
        writes.extend(missing.map(|file| (file.path, (file.old, None))));
    }
    for (change, stamp) in changes.iter().zip(stamps) {
        // Where the disk holds just what HEAD does, it can follow the index: undoing a commit or a merge needs that.
        let is_file = change.new.as_ref().is_some_and(|entry| entry.mode != Mode::Gitlink);
        if is_file && is_committed(change) && !edited.contains(&change.path) {
            writes.insert(change.path.clone(), (change.old.clone(), stamp));
        } else if change.removes_path() || writes.contains_key(&change.path) {
            writes.insert(change.path.clone(), (change.old.clone(), None));
        }
    }
    let written = write(repo, &writes)?;
    if !written.is_empty() {
        // Filters can take long, and what others staged meanwhile is not for unstaging.
        let now: HashMap<_, _> =
            differences(repo, head.as_ref(), request)?.into_iter().map(|now| (now.path, now.new)).collect();
        changes.retain(|change| now.get(&change.path) == Some(&change.new));
    }
    let entries = changes.iter().map(|change| (&change.path, change.old.as_ref()));
    repo.set_index_entries(entries).context("nothing is unstaged yet, so run this again")?;
    repo.refresh_index();
    ownership::unstaged(repo, description.time)?;
    let paths = changes.into_iter().map(|change| change.path).collect();
    Ok(Unstaged { paths, written, snapshot: snapshot.map(|taken| taken.id) })
}

/// Leaves alone every path at which someone has put something else. Returns the files that it wrote.
fn write(repo: &Repo, writes: &Writes) -> Result<Vec<RepoPath>> {
    let is_as_seen = |path: &RepoPath, seen: &Option<Stamp>| OnDisk::stamp_at(repo, path) == *seen;
    for (path, (entry, seen)) in writes {
        if entry.is_none() && seen.is_some() && is_as_seen(path, seen) {
            fs::remove_file(repo.on_disk(path)).with_context(|| format!("cannot remove {path}"))?;
        }
    }
    let is_free =
        |path: &RepoPath, seen: &Option<Stamp>| is_as_seen(path, seen) && placing::obstacle(repo, path).is_none();
    let wanted: Vec<_> = writes.iter().filter(|(path, (entry, seen))| entry.is_some() && is_free(path, seen)).collect();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let files =
        wanted.iter().filter_map(|(path, (entry, _))| Some(((*path).clone(), Draft::checked_out(entry.as_ref()?))));
    let drafts = Drafts::new(repo, files.collect(), repo.head()?.as_ref())?;
    let mut written = Vec::new();
    for (path, (_, seen)) in wanted {
        match drafts.put(path, seen.as_ref()) {
            Ok(()) => written.push(path.clone()),
            Err(_) if !is_free(path, seen) => {}
            Err(error) => return Err(error.context(format!("cannot put back {path}, so nothing is unstaged yet"))),
        }
    }
    Ok(written)
}

/// The index against what it should go back to. In a merge that is the merge's own result, with HEAD's side of
/// each conflict.
fn differences(repo: &Repo, head: Option<&ObjectId>, request: &Request) -> Result<Vec<Change>> {
    let against = |base: Option<&ObjectId>| Ok(repo.staged_against(base)?.changes);
    let merging = repo.merge_heads()?;
    let Some(head) = head.filter(|_| request.base.is_none() && !merging.is_empty()) else {
        return against(request.base.as_ref().or(head));
    };
    let mut replay = Replay::in_repository(repo, head);
    merging.iter().try_for_each(|other| replay.merge(other))?;
    let mut changes = against(Some(&replay.result))?;
    changes.retain(|change| !replay.conflicted.contains_key(&change.path));
    changes.extend(against(Some(head))?.into_iter().filter(|change| replay.conflicted.contains_key(&change.path)));
    Ok(changes)
}

/// The changes that were asked for, and those that cannot stand without them.
fn select(changes: Vec<Change>, request: &Request) -> Vec<Change> {
    let is_asked = |change: &Change| request.covers(&change.path) && (change.removes_path() || !request.only_deletions);
    let (mut chosen, mut rest): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_asked);
    let mut followed = 0;
    while followed < chosen.len() {
        let fresh = &chosen[followed..];
        // Half of a rename is a deletion or a copy.
        let halves: HashSet<_> = fresh.iter().filter_map(|change| change.rename.as_ref()).collect();
        // A file and a directory cannot share a name in the index.
        let returning: HashSet<_> =
            fresh.iter().filter(|change| change.removes_path()).map(|change| change.path.clone()).collect();
        let directories: HashSet<_> = returning.iter().flat_map(RepoPath::directories).collect();
        let is_in_the_way = |path: &RepoPath| path.is_within(&returning) || directories.contains(path.as_bytes());
        let is_needed = |change: &mut Change| {
            halves.contains(&change.path) || !change.removes_path() && is_in_the_way(&change.path)
        };
        let needed: Vec<_> = rest.extract_if(.., is_needed).collect();
        followed = chosen.len();
        chosen.extend(needed);
    }
    chosen
}
