//! Writes files back from a snapshot or a commit. Whatever they replace goes into a snapshot first.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::memory::Memory;
use super::{Description, Source, Taken, capture, take_including};
use crate::git::{Repo, ScratchIndex};
use crate::history::placing;
use crate::history::stamp::Stamp;
use crate::model::{Entry, Mode, RepoPath};

pub struct Restored {
    /// The state before.
    pub undo: Taken,
    pub written: Vec<RepoPath>,
    /// The paths that were left as they are, and why.
    pub skipped: BTreeMap<RepoPath, String>,
}

/// Restores what `source` holds at or below `paths`. The index is left alone.
pub fn restore(repo: &Repo, source: &Source, paths: &[RepoPath], description: &Description) -> Result<Restored> {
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

    let workspace = placing::workspace(repo)?;
    let drafts = workspace.path().join("drafts");
    write_drafts(repo, source, &entries, workspace.path(), &drafts)?;
    let mut plan = Vec::new();
    for path in entries.into_keys() {
        let (draft, target) = (drafts.join(path.as_path()), repo.on_disk(&path));
        let stamp = Stamp::of(&target);
        if !placing::are_alike(&draft, &target) {
            plan.push((path, draft, stamp));
        }
    }

    let replaced: Vec<_> = plan.iter().map(|(path, ..)| path.clone()).collect();
    let undo = take_including(repo, description, &replaced)?;
    let unsaved: BTreeMap<_, _> = undo.left_out.iter().map(|left| (&left.path, left.reason)).collect();
    let mut written = Vec::new();
    for (path, draft, stamp) in plan {
        let outcome = match unsaved.get(&path) {
            Some(reason) => Err(format!("the file there cannot be saved first: it is {}", reason.describe())),
            None => placing::put(repo, &draft, &path, stamp.as_ref()).map_err(|error| format!("{error:#}")),
        };
        match outcome {
            Ok(()) => written.push(path),
            Err(why) => drop(skipped.insert(path, why)),
        }
    }
    Ok(Restored { undo, written, skipped })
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
fn write_drafts(
    repo: &Repo,
    source: &Source,
    entries: &BTreeMap<RepoPath, Entry>,
    workspace: &Path,
    drafts: &Path,
) -> Result<()> {
    let index = ScratchIndex::empty(repo, workspace.join("index"));
    index.set(entries.iter().map(|(path, entry)| (path, Some(entry))))?;
    if source.last_taken.is_some() {
        let in_lfs = index.lfs_files()?;
        let is_verbatim = |path: &RepoPath| source.extras.exact.contains_key(path) || !in_lfs.contains(path);
        index.set(entries.keys().filter(|path| is_verbatim(path)).map(|path| (path, None)))?;
        for (path, entry) in entries.iter().filter(|(path, _)| is_verbatim(path)) {
            write_verbatim(repo, entry, &drafts.join(path.as_path()))
                .with_context(|| format!("cannot write {path}"))?;
        }
    }
    index.check_out(drafts)?;
    for (path, entry) in entries.iter().filter(|(_, entry)| entry.mode.is_file()) {
        let recorded = source.extras.details.permissions.get(path).copied();
        if let Some(bits) = recorded.or_else(|| placing::permissions_in_place_of(&repo.on_disk(path), entry.mode)) {
            fs::set_permissions(drafts.join(path.as_path()), Permissions::from_mode(bits & 0o777))?;
        }
    }
    Ok(())
}

fn write_verbatim(repo: &Repo, entry: &Entry, draft: &Path) -> Result<()> {
    let content = repo.blob(&entry.id)?;
    fs::create_dir_all(draft.parent().context("a draft has no directory")?)?;
    if entry.mode == Mode::Symlink {
        return Ok(symlink(content.to_path()?, draft)?);
    }
    let bits = if entry.mode == Mode::Executable { 0o755 } else { 0o644 };
    Ok(fs::File::options().write(true).create_new(true).mode(bits).open(draft)?.write_all(&content)?)
}
