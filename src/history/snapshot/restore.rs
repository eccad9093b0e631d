//! Writes files back from a snapshot or a commit. Whatever they replace goes into a snapshot first.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::memory::Memory;
use super::{Description, Source, Taken, capture, take_including};
use crate::git::Repo;
use crate::history::drafts::{Content, Draft, Drafts};
use crate::history::placing;
use crate::history::stamp::Stamp;
use crate::model::{Entry, Mode, RepoPath};

pub struct Restored {
    /// The state before. `None` after a dry run.
    pub undo: Option<Taken>,
    pub written: Vec<RepoPath>,
    /// The paths that were left as they are, and why.
    pub skipped: BTreeMap<RepoPath, String>,
}

/// Restores what `source` holds at or below `paths`. The index is left alone. Without a description for the
/// snapshot of what it replaces, it is a dry run.
pub fn restore(
    repo: &Repo,
    source: &Source,
    paths: &[RepoPath],
    description: Option<&Description>,
) -> Result<Restored> {
    let wanted: BTreeSet<_> = paths.iter().collect();
    let is_wanted = |path: &RepoPath| path.containers().any(|container| wanted.contains(&RepoPath::new(container)));
    ensure_held(repo, source, paths)?;
    let mut entries = differing(repo, source, is_wanted)?;

    let mut skipped = BTreeMap::new();
    for left in source.left_out().iter().filter(|left| is_wanted(&left.path)) {
        entries.remove(&left.path);
        if wanted.contains(&left.path) || is_missed(repo, source, &left.path)? {
            skipped.insert(left.path.clone(), format!("the snapshot left it out: it was {}", left.reason.describe()));
        }
    }
    entries.retain(|path, _| placing::obstacle(repo, path).map(|why| skipped.insert(path.clone(), why)).is_none());

    let paths: Vec<_> = entries.keys().cloned().collect();
    let drafts = drafts(repo, source, entries)?;
    let mut plan = Vec::new();
    for path in paths {
        let stamp = Stamp::of(&repo.on_disk(&path));
        match drafts.is_in_place(&path) {
            Ok(true) => {}
            Ok(false) => plan.push((path, stamp)),
            Err(error) => drop(skipped.insert(path, format!("{error:#}"))),
        }
    }

    let replaced: Vec<_> = plan.iter().map(|(path, ..)| path.clone()).collect();
    let Some(description) = description else { return Ok(Restored { undo: None, written: replaced, skipped }) };
    let undo = take_including(repo, description, &replaced)?;
    let unsaved: BTreeMap<_, _> = undo.left_out.iter().map(|left| (&left.path, left.reason)).collect();
    let mut written = Vec::new();
    for (path, stamp) in plan {
        let outcome = match unsaved.get(&path) {
            Some(reason) => Err(format!("the file there cannot be saved first: it is {}", reason.describe())),
            None => drafts.put(&path, stamp.as_ref()).map_err(|error| format!("{error:#}")),
        };
        match outcome {
            Ok(()) => written.push(path),
            Err(why) => drop(skipped.insert(path, why)),
        }
    }
    Ok(Restored { undo: Some(undo), written, skipped })
}

/// Whether a path that the snapshot left out has gone since, or had edits that git may have undone.
fn is_missed(repo: &Repo, source: &Source, path: &RepoPath) -> Result<bool> {
    Ok(!repo.exists_on_disk(path) || repo.entry_at(&source.commit, path)?.is_some_and(|entry| entry.mode.is_file()))
}

fn ensure_held(repo: &Repo, source: &Source, paths: &[RepoPath]) -> Result<()> {
    let held = repo.entries_at(&source.commit, paths.iter().filter(|path| !path.is_root()))?;
    for path in paths {
        let is_known =
            path.is_root() || held.contains_key(path) || source.left_out().iter().any(|left| left.path == *path);
        ensure!(is_known, "{} does not hold {path}", source.commit.short());
    }
    Ok(())
}

/// What the source holds at each wanted path where the disk may hold something else.
fn differing(repo: &Repo, source: &Source, is_wanted: impl Fn(&RepoPath) -> bool) -> Result<BTreeMap<RepoPath, Entry>> {
    let now = capture::capture(repo, &[], &Memory::load(repo)?, &|_| false)?;
    let mut paths = now.edited;
    paths.extend(repo.paths_between(&now.working_tree, &source.commit)?);
    if source.last_taken.is_some() {
        paths.extend(now.extras.exact.into_keys());
        paths.extend(source.extras.exact.keys().chain(source.extras.details.permissions.keys()).cloned());
    }
    paths.retain(is_wanted);
    let mut held = repo.entries_at(&source.commit, &paths)?;
    let entries = paths.iter().filter_map(|path| {
        let entry = source.extras.exact.get(path).cloned().or_else(|| held.remove(path))?;
        (entry.mode.is_file() || entry.mode == Mode::Symlink).then(|| (path.clone(), entry))
    });
    Ok(entries.collect())
}

/// A snapshot's files are written as they were, and a commit's as git would check them out.
fn drafts<'a>(repo: &'a Repo, source: &Source, entries: BTreeMap<RepoPath, Entry>) -> Result<Drafts<'a>> {
    let (workspace, is_snapshot) = (placing::workspace(repo)?, source.last_taken.is_some());
    let paths: Vec<_> = entries.keys().filter(|_| is_snapshot).collect();
    let conversions = repo.conversions_in(&source.commit, &paths, &workspace.path().join("index"))?;
    let in_lfs: BTreeSet<_> =
        paths.iter().zip(conversions).filter(|(_, it)| it.is_lfs()).map(|(it, _)| (*it).clone()).collect();
    let draft = |(path, entry): (RepoPath, Entry)| {
        let is_verbatim = is_snapshot && (source.extras.exact.contains_key(&path) || !in_lfs.contains(&path));
        let draft =
            if is_verbatim { Draft::new(Content::Blob(entry.id), entry.mode) } else { Draft::checked_out(&entry) };
        (Draft { permissions: source.extras.details.permissions.get(&path).copied(), ..draft }, path)
    };
    let attributes = if is_snapshot { Some(source.commit.clone()) } else { repo.head()? };
    Drafts::new(repo, entries.into_iter().map(draft).map(|(draft, path)| (path, draft)).collect(), attributes.as_ref())
}
