//! Where uncommitted work would be after the earlier commands of a line.
//!
//! Only work that exists now counts as work. What the line itself writes can be had again by running the line.

mod file;
mod following;
pub mod stashes;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::git::{Clean, Overwrite, Selection, Source, StashPush};
use crate::git::argv::Staging;
use crate::git::{OnDisk, Repo};
use crate::model::{Entry, Mode, RepoPath};
use crate::policy::{Case, Patterns};
pub use file::{Content, File};
use stashes::StashEntry;

/// What a command would put in place of a file.
pub enum Replacement {
    Nothing,
    Content(Content),
    /// A file of another commit.
    Entry(Entry),
}

#[derive(Clone, Default)]
pub struct Forecast {
    /// Paths that are not here are as in HEAD.
    pub files: BTreeMap<RepoPath, File>,
    /// The work that is only safe if the line's earlier commands succeed.
    pub moved_by_line: BTreeSet<RepoPath>,
    pub staged_by_line: BTreeSet<RepoPath>,
    /// Newest first, once the line has used the stash.
    pub stashes: Option<Vec<StashEntry>>,
}

impl Forecast {
    pub fn now(repo: &Repo, scopes: &[RepoPath]) -> Result<Self> {
        let mut forecast = Self::default();
        for found in if repo.is_bare() { Vec::new() } else { repo.uncommitted(scopes)? } {
            let work = |stored| Content::Work { origin: found.path.clone(), stored };
            let file = forecast.files.entry(found.path.clone()).or_default();
            if found.head.is_some() || found.index.is_some() {
                file.in_head = found.head.is_some();
                let is_committed = found.index == found.head;
                file.index = found.index.map(|entry| if is_committed { Content::Committed } else { work(Some(entry)) });
            }
            match found.disk {
                OnDisk::AsInIndex => file.disk = file.index.clone(),
                OnDisk::Different => file.disk = Some(work(None)),
                OnDisk::Missing => {}
            }
            file.conflicted |= found.conflicted;
            file.is_repository |= found.is_repository;
            file.holds_work |= found.holds_work;
        }
        Ok(forecast)
    }

    pub fn selected<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = (&'a RepoPath, &'a File)> {
        self.files.iter().filter(|(path, _)| selection.matches(path))
    }

    pub fn below<'a>(&'a self, top: &'a RepoPath) -> impl Iterator<Item = (&'a RepoPath, &'a File)> {
        let alike =
            self.files.range::<RepoPath, _>(top..).take_while(|(path, _)| path.as_bytes().starts_with(top.as_bytes()));
        alike.filter(|(path, _)| top.contains(path))
    }

    /// The files that a command would write over or remove, with what takes their place.
    pub fn overwritten(&self, repo: &Repo, overwrite: &Overwrite) -> Result<Vec<(RepoPath, Replacement)>> {
        let is_spared = |file: &File| {
            overwrite.spares_unstaged && file.unstaged_change().is_some() || file.is_repository && !overwrite.submodules
        };
        let reached: Vec<_> = self.selected(&overwrite.selection).filter(|(_, file)| !is_spared(file)).collect();
        let around: BTreeSet<_> =
            reached.iter().flat_map(|(path, _)| path.containers().skip(1).map(RepoPath::new)).collect();
        let entries = match &overwrite.source {
            Source::Commit(commit) => repo.entries_at(commit, &around)?,
            _ => [].into(),
        };
        let version = |path: &RepoPath| match &overwrite.source {
            Source::Commit(_) => {
                entries.get(path).filter(|entry| entry.mode != Mode::Directory).cloned().map(Replacement::Entry)
            }
            Source::Index => self.files.get(path)?.index.clone().map(Replacement::Content),
            Source::Head => self.files.get(path)?.in_head.then_some(Replacement::Content(Content::Committed)),
            Source::Unknown => self.files.get(path)?.is_tracked().then_some(Replacement::Content(Content::Written)),
        };
        // Git clears the way where a file has become a directory, or a directory a file.
        let is_in_the_way = |path: &RepoPath| {
            entries.contains_key(path)
                || path.directories().any(|directory| version(&RepoPath::new(directory)).is_some())
                || self.below(path).any(|(inner, _)| version(inner).is_some())
        };
        let replaced = reached.into_iter().filter_map(|(path, file)| {
            let is_removed = || file.is_tracked() && !overwrite.overlay || overwrite.disk && is_in_the_way(path);
            Some((path.clone(), version(path).or_else(|| is_removed().then_some(Replacement::Nothing))?))
        });
        Ok(replaced.collect())
    }

    pub fn cleaned(&self, repo: &Repo, clean: &Clean) -> Result<Vec<RepoPath>> {
        let is_taken =
            |file: &File| !file.is_tracked() && file.disk.is_some() && (clean.repositories || !file.is_repository);
        let mut paths: Vec<_> =
            self.selected(&clean.selection).filter(|(_, file)| is_taken(file)).map(|(path, _)| path.clone()).collect();
        if let Ok(excluded) = Patterns::new(clean.excluded.clone(), Case::Sensitive) {
            paths.retain(|path| excluded.matches(path) == clean.only_ignored);
        }
        if clean.is_shallow && !clean.only_ignored && paths.iter().any(|path| !path.parent().is_root()) {
            let skipped: BTreeSet<_> = repo.untracked_directories()?.into_iter().collect();
            paths.retain(|path| !path.containers().any(|container| skipped.contains(container)));
        }
        Ok(paths)
    }

    pub fn stashed(&self, push: &StashPush) -> Vec<(RepoPath, File)> {
        let is_taken = |file: &File| match (file.is_tracked() || file.in_head, file.unstaged_change().is_some()) {
            _ if file.is_repository => false,
            (false, _) => push.untracked && file.disk.is_some(),
            (true, is_edited) => push.unstaged && is_edited || push.staged && file.is_staged(),
        };
        self.selected(&push.selection)
            .filter(|(_, file)| is_taken(file))
            .map(|(path, file)| (path.clone(), file.clone()))
            .collect()
    }

    /// The paths that a `git add` or `git commit` would stage.
    pub fn staged_by(&self, staging: Option<&Staging>) -> Vec<RepoPath> {
        let Some(staging @ Staging::Add { .. }) = staging else { return Vec::new() };
        let is_taken = |(path, file): &(&RepoPath, &File)| {
            file.unstaged_change().is_some_and(|kind| staging.method(path, kind).is_some())
        };
        self.files.iter().filter(is_taken).map(|(path, _)| path.clone()).collect()
    }

    pub fn stashes(&self, repo: &Repo) -> Result<Vec<StashEntry>> {
        self.stashes.clone().map_or_else(|| stashes::list(repo), Ok)
    }
}
