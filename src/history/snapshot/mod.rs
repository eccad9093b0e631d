//! Snapshots: moments of the history that have a name, and outlive its steps.

mod commit;
mod import;
mod restore;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};

pub use super::records::{Description, Snapshot, SnapshotKind as Kind};
pub use import::{import, old_refs};
pub use restore::{Restored, Side, restore};

use super::opening::History;
use super::records::{Manifest, Unsaved};
use super::scan::Scanner;
use crate::git::{Objects, Repo, parse_tree_listing};
use crate::log;
use crate::model::{Entry, ObjectId, RepoPath, text};

const REASON_LIMIT: usize = 200;
/// Git, too, takes no shorter start of an id.
const SHORTEST_ID: usize = 4;
const CANNOT_OPEN: &str = "snapshots are kept in the history; if that is damaged, run `guard history --repair`";

pub struct Taken {
    pub id: ObjectId,
    /// False where an earlier snapshot held the same state, and stands for this one too.
    pub is_new: bool,
    pub left_out: BTreeMap<RepoPath, Unsaved>,
    /// The paths whose staged version it has only for as long as git does.
    pub staged_left_out: Vec<RepoPath>,
}

/// Records the index and every uncommitted file that is not ignored or is `named`. A new one is added to `guard log`.
pub fn take(repo: &Repo, kind: Kind, description: &Description, named: &[RepoPath]) -> Result<Taken> {
    let take = || {
        let history = open(repo)?;
        let _lock = history.lock()?;
        take_in(&history, kind, description, named)
    };
    take().context("cannot take a snapshot")
}

fn open(repo: &Repo) -> Result<History<'_>> {
    import(repo, None)?;
    History::for_snapshots(repo, None).context(CANNOT_OPEN)
}

/// `None` where nothing has been stored.
pub(super) fn open_existing(repo: &Repo) -> Result<Option<History<'_>>> {
    import(repo, None)?;
    History::stored(repo, None).context(CANNOT_OPEN)
}

/// The caller holds the lock.
fn take_in(history: &History, kind: Kind, description: &Description, named: &[RepoPath]) -> Result<Taken> {
    let (repo, store, scanner) = (history.repo, &history.store, Scanner::of(history));
    let description = Description { reason: text::abridged(&description.reason, REASON_LIMIT), ..description.clone() };
    let snapshot = Snapshot { description, worktree: repo.root().display().to_string(), kind };
    let listing = scanner.list_uncommitted(named)?;
    let taken = store.write(|| {
        let mut manifest = scanner.capture(listing, named)?;
        let id = ObjectId::from_raw(&blake3::hash(&serde_json::to_vec(&manifest)?).as_bytes()[..20]);
        manifest.listing = save_listing(history, manifest.head.as_ref())?;
        let is_new = store.put_snapshot(&id, &snapshot, &manifest)?;
        store.drop_old_snapshots(kind, &id, snapshot.description.time)?;
        let staged = manifest.staged.iter().filter_map(|(path, entry)| Some((path.clone(), entry.clone()?.id)));
        let staged_left_out = staged.filter(|blob| !manifest.blobs.contains(blob)).map(|(path, _)| path).collect();
        Ok(Taken { id, is_new, left_out: manifest.left_out(), staged_left_out })
    })?;
    if taken.is_new {
        let Description { reason, agent, time } = snapshot.description;
        let summary = format!("{}: {reason}", taken.id.short());
        // The work is safe, and the caller must hear so even if the log cannot.
        let _ = log::append(repo, log::Event { time, kind: log::Kind::Snapshot, agent, summary, run: None });
    }
    Ok(taken)
}

/// Saves the list of a commit's files, unless the latest snapshot has it.
fn save_listing(history: &History, head: Option<&ObjectId>) -> Result<Option<ObjectId>> {
    let Some(head) = head else { return Ok(None) };
    let latest = history.store.snapshots("")?.first().map(|(id, _)| history.store.manifest(id)).transpose()?;
    if let Some(listing) = latest.filter(|it| it.head.as_ref() == Some(head)).and_then(|it| it.listing) {
        return Ok(Some(listing));
    }
    let mut saver = history.store.saver(head.clone(), history.deadline)?;
    let outcome = saver.save_bytes(&history.repo.tree_listing(head.as_str(), &[])?)?;
    outcome.map(Some).map_err(|why| anyhow!("the list of the commit's files is {}", why.describe()))
}

/// Every worktree's snapshots, the latest first.
pub fn list(repo: &Repo) -> Result<Vec<(ObjectId, Snapshot)>> {
    open_existing(repo)?.map_or(Ok(Vec::new()), |history| history.store.snapshots(""))
}

/// What files can be restored from, or compared with.
pub struct Source {
    /// A snapshot's or a commit's.
    pub id: ObjectId,
    /// `None` for a commit.
    pub snapshot: Option<Snapshot>,
    manifest: Manifest,
}

impl Source {
    /// What `SNAPSHOT|REV` names.
    pub fn named(repo: &Repo, name: &str) -> Result<Self> {
        let may_be_id = name.len() >= SHORTEST_ID && name.bytes().all(|digit| digit.is_ascii_hexdigit());
        let history = match may_be_id.then(|| open_existing(repo)).transpose() {
            Ok(history) => history.flatten(),
            // A commit needs no history, unless it is an old snapshot.
            Err(error) => match repo.find_commit(name)? {
                Some(commit) if repo.own_commit(&commit)?.is_none() => return Ok(Self::commit_named(commit)),
                _ => return Err(error),
            },
        };
        let mut found = history.as_ref().map(|history| history.store.snapshots(name)).transpose()?.unwrap_or_default();
        let (Some(history), Some((id, snapshot))) = (history, found.pop()) else {
            if name.ends_with("^2") && repo.find_commit(name)?.is_none() {
                bail!(
                    "unknown revision `{name}`; for what a snapshot had staged, use `guard restore --from ID --staged`"
                );
            }
            return repo.resolve_commit(name).map(Self::commit_named);
        };
        // An imported one has the id of the commit that it was.
        if !found.is_empty()
            || name.len() < id.short().len() && repo.find_commit(name)?.is_some_and(|commit| commit != id)
        {
            bail!("{name} could be the snapshot {} or something else; give more of the id", id.short());
        }
        Ok(Self { manifest: history.store.manifest(&id)?, id, snapshot: Some(snapshot) })
    }

    fn commit_named(id: ObjectId) -> Self {
        Self { manifest: Manifest { head: Some(id.clone()), ..Manifest::default() }, id, snapshot: None }
    }

    /// The commit itself, or the one that was checked out when the snapshot was taken.
    pub fn head(&self) -> Option<&ObjectId> {
        self.manifest.head.as_ref()
    }

    /// What was on disk then, and could not be saved.
    pub fn left_out(&self) -> BTreeMap<RepoPath, Unsaved> {
        self.manifest.left_out()
    }

    /// The files of its commit, at least those at or below `places`.
    fn committed(
        &self,
        history: &History,
        places: &[RepoPath],
    ) -> Result<impl Iterator<Item = (RepoPath, Entry)> + use<>> {
        let listing = match (self.head(), &self.manifest.listing) {
            (None, _) => Vec::new(),
            (Some(head), _) if history.repo.has_object(head)? => history.repo.tree_listing(head.as_str(), places)?,
            (Some(_), Some(listing)) => history.store.content(listing, usize::MAX)?,
            (Some(head), None) => bail!("git has pruned the commit {}, on which that snapshot was taken", head.short()),
        };
        Ok(parse_tree_listing(&listing)?.into_iter())
    }
}

/// Whether git can read the blob, once it has been given the history's copy of one that it has pruned.
fn supply(history: &History, objects: Objects, id: &ObjectId) -> Result<bool> {
    if history.repo.has_object(id)? {
        return Ok(true);
    }
    let copy = history.store.holds(id)?.then(|| history.store.content(id, usize::MAX)).transpose()?;
    Ok(copy.map(|bytes| history.repo.store_blob_in(objects, bytes)).transpose()?.is_some())
}
