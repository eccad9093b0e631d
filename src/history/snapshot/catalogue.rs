//! Which snapshots there are. Each has a ref and describes itself; only the times of repeats are kept in a file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::capture::State;
use crate::git::{OwnCommit, Repo};
use crate::model::{AgentName, ObjectId, RepoPath, text};
use crate::platform::store::{StateFile, Stored};

const REFS: &str = "refs/guard/snapshots/";
const SUBJECT: &str = "guard snapshot: ";
const VERSION: u32 = 1;
const REASON_LIMIT: usize = 200;

const ALWAYS_KEPT: usize = 20;
const MOST_KEPT: usize = 500;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Why, for whom and when a snapshot is taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub reason: String,
    pub agent: Option<AgentName>,
    pub time: Timestamp,
}

/// Each kind is bounded on its own, so that a flood of one pushes out none that matters more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// At an agent's start or stop.
    Routine,
    /// It holds work that has been destroyed since, or was about to be.
    BeforeLoss,
    #[default]
    Asked,
}

pub struct Snapshot {
    pub id: ObjectId,
    /// The latest time that this state was recorded.
    pub last: Taking,
    state: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Taking {
    #[serde(flatten)]
    pub description: Description,
    pub worktree: String,
    #[serde(default)]
    kind: Kind,
}

/// The last line of a snapshot's message.
#[derive(Serialize, Deserialize)]
struct Label {
    version: u32,
    /// A digest of everything that the snapshot holds.
    state: String,
    first: Taking,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Repeats(BTreeMap<ObjectId, Taking>);

impl Stored for Repeats {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn repeats(repo: &Repo) -> StateFile<Repeats> {
    StateFile::at(repo.shared_state_dir().join("snapshots.json"))
}

fn ref_name(id: &ObjectId) -> String {
    format!("{REFS}{id}")
}

/// Every worktree's snapshots, the latest first.
pub fn list(repo: &Repo) -> Result<Vec<Snapshot>> {
    read_all(repo, &repeats(repo).load_or_reset()?)
}

/// `None` for a commit that is no snapshot.
pub fn find(repo: &Repo, id: &ObjectId) -> Result<Option<Snapshot>> {
    let commit = repo.own_commit(id)?.filter(|commit| commit.message.starts_with(SUBJECT.as_bytes()));
    let Some(commit) = commit else { return Ok(None) };
    let snapshot = read(commit, &repeats(repo).load_or_reset()?)?;
    snapshot
        .with_context(|| format!("snapshot {id} is damaged; drop it with `git update-ref -d {}`", ref_name(id)))
        .map(Some)
}

/// The snapshot that holds this state, and whether it had to be made. `only_copy` holds a file that has gone.
pub fn add(
    repo: &Repo,
    state: &State,
    description: &Description,
    kind: Kind,
    only_copy: Option<&ObjectId>,
) -> Result<(ObjectId, bool)> {
    let parts = (&state.head, &state.working_tree, &state.index_tree, &state.extras_tree);
    let digest = hex::encode(Sha256::digest(serde_json::to_vec(&parts)?));
    let description = Description { reason: text::abridged(&description.reason, REASON_LIMIT), ..description.clone() };
    let taking = Taking { description, worktree: repo.root().display().to_string(), kind };
    repeats(repo).update_or_reset(|repeats| {
        let mut snapshots = read_all(repo, repeats)?;
        for snapshot in snapshots.iter_mut().filter(|snapshot| Some(&snapshot.id) == only_copy) {
            snapshot.last.kind = snapshot.last.kind.max(Kind::BeforeLoss);
            repeats.0.insert(snapshot.id.clone(), snapshot.last.clone());
        }
        if let Some(same) = snapshots.iter().find(|snapshot| snapshot.state == digest) {
            repeats.0.insert(same.id.clone(), Taking { kind: kind.max(same.last.kind), ..taking });
            return Ok((same.id.clone(), false));
        }
        let now = taking.description.time;
        let id = write(repo, state, &Label { version: VERSION, state: digest, first: taking })?;
        repo.set_ref(&ref_name(&id), &id)?;
        snapshots.retain(|snapshot| snapshot.last.kind == kind);
        let old = &snapshots[kept_count(&snapshots, now)..];
        // What cannot be pruned now, as while `git gc` runs, goes with the next snapshot.
        if !old.is_empty() && repo.delete_refs(old.iter().map(|snapshot| ref_name(&snapshot.id))).is_ok() {
            repeats.0.retain(|id, _| old.iter().all(|snapshot| snapshot.id != *id));
        }
        Ok((id, true))
    })
}

/// How many of the earlier snapshots of its kind stay beside a new one.
fn kept_count(latest_first: &[Snapshot], now: Timestamp) -> usize {
    let recent =
        latest_first.partition_point(|snapshot| now.duration_since(snapshot.last.description.time) <= KEPT_FOR);
    recent.clamp(ALWAYS_KEPT - 1, MOST_KEPT - 1).min(latest_first.len())
}

fn write(repo: &Repo, state: &State, label: &Label) -> Result<ObjectId> {
    let Description { reason, time, .. } = &label.first.description;
    let part = |tree: &ObjectId, subject| repo.store_commit(tree, &[], *time, subject);
    let head = state.head.clone().map_or_else(|| part(&repo.store_empty_tree()?, "guard: no commit yet"), Ok)?;
    let mut parents = vec![head, part(&state.index_tree, "guard: the index")?];
    parents.extend(state.extras_tree.as_ref().map(|tree| part(tree, "guard: extras")).transpose()?);
    let message = format!("{SUBJECT}{}\n\n{}", text::printable(reason), serde_json::to_string(label)?);
    repo.store_commit(&state.working_tree, &parents, *time, &message)
}

/// The snapshots that hold a version of these paths which no branch does, or that quote one. With `None`, all.
pub fn holding(repo: &Repo, places: Option<&[RepoPath]>) -> Result<Vec<ObjectId>> {
    let Some(places) = places else { return repo.ref_targets(REFS) };
    let lasting: Vec<_> = repo.lasting_refs()?.into_iter().map(|(_, id)| id).chain(repo.head()?).collect();
    let mut found = Vec::new();
    for Snapshot { id, last, .. } in list(repo)? {
        let parents = repo.commit(&id)?.parents;
        let [head, index, ..] = &parents[..] else { continue };
        let entries = |commit| repo.entries_at(commit, places);
        let committed = entries(head)?;
        let is_own = |entries: HashMap<_, _>| entries.iter().any(|(path, entry)| committed.get(path) != Some(entry));
        let holds = is_own(entries(&id)?)
            || is_own(entries(index)?)
            || !committed.is_empty() && !repo.commits_only_in([head], &lasting)?.is_empty()
            || places.iter().any(|place| place.is_mentioned_in(&last.description.reason));
        found.extend(holds.then_some(id));
    }
    Ok(found)
}

pub fn erase(repo: &Repo, ids: &[ObjectId]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    repeats(repo).update_or_reset(|repeats| {
        repeats.0.retain(|id, _| !ids.contains(id));
        repo.delete_refs(ids.iter().map(ref_name))
    })
}

/// The refs whose snapshot cannot be read.
pub fn damaged(repo: &Repo) -> Result<Vec<String>> {
    let sound: Vec<_> = list(repo)?.into_iter().map(|snapshot| snapshot.id).collect();
    Ok(repo.ref_targets(REFS)?.iter().filter(|id| !sound.contains(id)).map(ref_name).collect())
}

/// One that is damaged is passed over, so that it stops no other.
fn read_all(repo: &Repo, repeats: &Repeats) -> Result<Vec<Snapshot>> {
    let commits = repo.ref_targets(REFS)?.into_iter().filter_map(|id| repo.own_commit(&id).ok().flatten());
    let commits = commits.filter(|commit| commit.message.starts_with(SUBJECT.as_bytes()));
    let mut snapshots = commits.filter_map(|commit| read(commit, repeats).transpose()).collect::<Result<Vec<_>>>()?;
    snapshots.sort_by_key(|snapshot| Reverse(snapshot.last.description.time));
    Ok(snapshots)
}

/// `None` for a damaged one.
fn read(OwnCommit { id, message }: OwnCommit, repeats: &Repeats) -> Result<Option<Snapshot>> {
    let line = message.lines().next_back().unwrap_or_default();
    let label: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
    let version = label["version"].as_u64().unwrap_or_default();
    ensure!(
        version <= VERSION.into(),
        "snapshot {id} was taken by a newer guard (format {version}; this one reads up to {VERSION}); upgrade guard"
    );
    let Ok(Label { state, first, .. }) = serde_json::from_value(label) else { return Ok(None) };
    Ok(Some(Snapshot { last: repeats.0.get(&id).cloned().unwrap_or(first), id, state }))
}
