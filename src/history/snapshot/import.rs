//! Moves the snapshots of earlier releases out of git.
//!
//! Each was a commit of the working tree as `git add` would store it, with HEAD and the index as its parents. A third
//! parent had `exact/PATH`, the bytes of each file that git converts, and `details.json`.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::save_listing;
use crate::git::Repo;
use crate::history::opening::History;
use crate::history::records::{Manifest, Place, Snapshot, Unsaved, Version};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};
use crate::platform::store::{StateFile, Stored};

const REFS: &str = "refs/guard/snapshots/";

/// The last line of a snapshot's message.
#[derive(Deserialize)]
struct Label {
    version: u32,
    first: Snapshot,
}

/// The latest taking of each state that was recorded more than once.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Repeats(BTreeMap<ObjectId, Snapshot>);

impl Stored for Repeats {
    const VERSION: u32 = 1;
}

#[derive(Default, Deserialize)]
struct Details {
    left_out: Vec<LeftOut>,
    permissions: BTreeMap<RepoPath, u32>,
}

#[derive(Deserialize)]
struct LeftOut {
    path: RepoPath,
    reason: Unsaved,
}

pub fn old_refs(repo: &Repo) -> Result<Vec<(String, ObjectId)>> {
    repo.refs([REFS])
}

/// A ref goes only once the history has its snapshot, so this can be stopped anywhere, as it is at the deadline. One
/// that git cannot read whole stays.
pub fn import(repo: &Repo, deadline: Option<Instant>) -> Result<()> {
    let refs = old_refs(repo)?;
    if refs.is_empty() {
        return Ok(());
    }
    let (history, notes) = (History::for_snapshots(repo, deadline)?, repo.shared_state_dir().join("snapshots.json"));
    let Repeats(repeats) = StateFile::at(notes.clone()).load_or_reset()?;
    let lasting: Vec<_> = repo.lasting_refs()?.into_iter().map(|(_, id)| id).collect();
    let mut imported = Vec::new();
    let outcome = refs.iter().take_while(|_| Instant::now() < history.deadline).try_for_each(|(name, id)| {
        let Ok(Label { version, first }) = label(repo, id) else { return Ok(()) };
        ensure!(version == 1, "snapshot {id} was taken by a newer guard (format {version}); upgrade guard");
        let Ok(manifest) = read(repo, id, &lasting) else { return Ok(()) };
        let saved = history.store.write(|| save(&history, id, repeats.get(id).unwrap_or(&first), manifest));
        saved.with_context(|| format!("cannot move the snapshot {} into the history", id.short()))?;
        imported.push(name.clone());
        Ok(())
    });
    repo.delete_refs(&imported)?;
    if imported.len() == refs.len() {
        // It only dated what has gone.
        let _ = std::fs::remove_file(notes);
    }
    outcome
}

fn save(history: &History, id: &ObjectId, snapshot: &Snapshot, mut manifest: Manifest) -> Result<()> {
    let mut saver = history.store.saver(id.clone(), history.deadline)?;
    for (path, blob) in manifest.contents() {
        if !history.store.holds(blob)? {
            saver.save_bytes(&history.repo.blob(blob)?)?.map_err(|why| anyhow!("{path} is {}", why.describe()))?;
        }
    }
    manifest.listing = save_listing(history, manifest.head.as_ref())?;
    history.store.put_snapshot(id, snapshot, &manifest).map(drop)
}

fn label(repo: &Repo, id: &ObjectId) -> Result<Label> {
    let message = repo.own_commit(id)?.context("it is no snapshot")?;
    Ok(serde_json::from_slice(message.lines().next_back().unwrap_or_default())?)
}

/// `lasting` are the commits that git will keep.
fn read(repo: &Repo, id: &ObjectId, lasting: &[ObjectId]) -> Result<Manifest> {
    let parents = repo.commit(id)?.parents;
    let [head, index, extras @ ..] = &parents[..] else { anyhow::bail!("it lacks a parent") };
    let is_unborn = repo.own_commit(head)?.is_some_and(|message| message.starts_with(b"guard: no commit yet"));
    let mut manifest = Manifest { head: (!is_unborn).then(|| head.clone()), ..Manifest::default() };

    let (on_disk, staged) = (repo.changes_without_renames(head, id)?, repo.changes_without_renames(head, index)?);
    let only_its_own = only_kept_by(repo, head, lasting)?;
    for Change { path, new, .. } in on_disk.iter().chain(&staged).chain(&only_its_own) {
        let content = new.as_ref().filter(|entry| entry.mode != Mode::Gitlink);
        manifest.blobs.extend(content.map(|entry| (path.clone(), entry.id.clone())));
    }
    let in_git = |Entry { mode, id }| Version { id, mode, place: Place::Git };
    manifest.files = on_disk.into_iter().map(|change| (change.path, change.new.map(in_git))).collect();
    manifest.staged = staged.into_iter().map(|change| (change.path, change.new)).collect();

    let extras = extras.first().map(|extras| repo.files_in(extras.as_str(), &[])).transpose()?.unwrap_or_default();
    let details = extras.get(&b"details.json"[..]).map(|entry| repo.blob(&entry.id)).transpose()?;
    let details: Details = details.map(|json| serde_json::from_slice(&json)).transpose()?.unwrap_or_default();
    let with_permissions =
        repo.entries_at(id, details.permissions.keys())?.into_iter().map(|(path, entry)| (path.clone(), entry));
    let exact = extras
        .into_iter()
        .filter_map(|(path, entry)| Some((RepoPath::new(path.as_bytes().strip_prefix(b"exact/")?), entry)));
    for (path, Entry { mode, id }) in with_permissions.chain(exact) {
        let usual = if mode == Mode::Executable { 0o755 } else { 0o644 };
        let (size, permissions) =
            (repo.blob_size(&id)? as u64, details.permissions.get(&path).copied().unwrap_or(usual));
        let place = Place::Store { size, permissions, directories: Vec::new(), bytes: None, link: None };
        manifest.files.insert(path, Some(Version { id, mode, place }));
    }
    for LeftOut { path, reason } in details.left_out {
        let submodule = repo.entry_at(id, &path)?.filter(|entry| entry.mode == Mode::Gitlink).map(in_git);
        let version = submodule.unwrap_or_else(|| Version::nowhere(id.clone(), reason));
        manifest.files.insert(path, Some(Version { place: Place::Nowhere(reason), ..version }));
    }
    manifest.contents().try_for_each(|(_, blob)| repo.blob_size(blob).map(drop))?;
    Ok(manifest)
}

/// What a commit holds that no branch or tag does, and that git will prune once the snapshot's ref is gone.
fn only_kept_by(repo: &Repo, commit: &ObjectId, lasting: &[ObjectId]) -> Result<Vec<Change>> {
    let Some(oldest) = repo.commits_only_in([commit], lasting)?.pop() else { return Ok(Vec::new()) };
    let base = repo.commit(&oldest)?.parents.into_iter().next().map_or_else(|| repo.empty_tree(), Ok)?;
    repo.changes_without_renames(&base, commit)
}
