//! Writes versions into the working tree as one step, after saving what they replace.

pub mod drafts;
mod restore;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::attribute::{Moment, Undoes};
use super::on_disk::OnDisk;
use super::opening::History;
use super::placing;
use super::record::{Extent, Recorder};
use super::records::{Actor, StepId, Unsaved, Version};
use super::stamp::Stamp;
use crate::model::{ObjectId, RepoPath};
use drafts::{Content, Draft, Drafts};

/// What a path is to hold.
#[derive(Clone)]
pub enum Wanted {
    Nothing,
    Version(Version),
    /// With the mode and permissions of this version.
    Merged(Vec<u8>, Version),
}

impl Wanted {
    pub fn of(version: Option<Version>) -> Self {
        version.map_or(Self::Nothing, Self::Version)
    }
}

#[derive(Serialize)]
pub struct Skip {
    pub path: RepoPath,
    pub reason: String,
    /// False where the path is left alone on purpose.
    #[serde(skip)]
    pub is_failure: bool,
    /// The step to restore it from all the same.
    #[serde(skip)]
    pub forced_by: Option<StepId>,
}

impl Skip {
    pub fn failure(path: &RepoPath, reason: String) -> Self {
        Self { path: path.clone(), reason, is_failure: true, forced_by: None }
    }
}

#[derive(Default)]
pub struct Written {
    pub paths: Vec<RepoPath>,
    pub skipped: Vec<Skip>,
    /// The step that this is. `None` if it changed nothing.
    pub step: Option<StepId>,
}

/// A file as the scan just before found it.
pub struct Current {
    pub version: Option<Version>,
    stamp: Option<Stamp>,
}

/// Takes out what cannot be written, or would replace something that is saved nowhere.
pub fn take_unsafe(wanted: &mut BTreeMap<RepoPath, Wanted>, current: &BTreeMap<RepoPath, Current>) -> Vec<Skip> {
    let mut skipped = Vec::new();
    wanted.retain(|path, wanted| {
        let lost = if let Wanted::Version(version) = wanted { version.unsaved() } else { None };
        let lost = lost.map(|why| format!("the history could not save it then: it was {}", why.describe()));
        let unsaved = current[path].version.as_ref().and_then(Version::unsaved);
        let unsaved = unsaved.map(|why| format!("the file there cannot be saved first: it is {}", why.describe()));
        lost.or(unsaved).map(|reason| skipped.push(Skip::failure(path, reason))).is_none()
    });
    skipped
}

/// Writes files from the history into the worktree.
pub struct Writer<'a> {
    history: &'a History<'a>,
}

impl<'a> Writer<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        Self { history }
    }

    /// Saves what is at these paths, and says what that is. The caller holds the lock.
    pub fn save_current(&self, paths: &[RepoPath]) -> Result<BTreeMap<RepoPath, Current>> {
        ensure!(
            self.history.coverage.is_enabled(),
            "the history is switched off, so what this would replace cannot be saved; set history.enabled in guard.toml"
        );
        self.history.repo.require_working_tree()?;
        // Taken first, so that a write during the scan counts as a later one.
        let stamps: Vec<_> = paths.iter().map(|path| OnDisk::stamp_at(self.history.repo, path)).collect();
        Recorder::of(self.history).record(Extent::All(paths), Moment::Between, || Ok(()))?;
        let head = self.history.store.last_scan(self.history.worktree)?.and_then(|last| last.head);
        let mut committed = self.history.versions_at(head.as_ref(), paths)?;
        let misspelt = placing::misspelt(
            self.history.repo,
            paths.iter().chain(self.history.store.files(self.history.worktree)?.keys()),
        )?;
        let current = paths.iter().zip(stamps).map(|(path, stamp)| {
            let version = match self.history.store.file(self.history.worktree, path)? {
                Some(recorded) => recorded.version,
                None if !self.history.repo.is_file_on_disk(path) || misspelt.contains(path) => None,
                None => {
                    let known = committed.remove(path).filter(|_| !self.history.skips(path));
                    known
                        .map_or_else(
                            || self.history.repo.empty_tree().map(|id| Version::nowhere(id, Unsaved::NotRecorded)),
                            Ok,
                        )
                        .map(Some)?
                }
            };
            Ok((path.clone(), Current { version, stamp }))
        });
        current.collect()
    }

    /// Writes or deletes each path that is still as it was saved.
    pub fn place_files(
        &self,
        wanted: BTreeMap<RepoPath, Wanted>,
        current: &BTreeMap<RepoPath, Current>,
    ) -> Result<Written> {
        let (mut files, mut stamps) = (BTreeMap::new(), BTreeMap::new());
        for (path, wanted) in wanted {
            let Current { version, stamp } = &current[&path];
            stamps.insert(path.clone(), stamp.filter(|_| version.is_some()));
            files.extend(self.draft(wanted).map(|draft| (path, draft)));
        }
        let drafts = Drafts::new(self.history.repo, files, self.history.repo.head()?.as_ref())?;
        Ok(drafts.place(stamps, |done| (self.history.progress)(done, current.len())))
    }

    /// Makes files that have just been placed as they were before, since they should have been skipped.
    pub fn put_back(
        &self,
        skips: Vec<Skip>,
        current: &BTreeMap<RepoPath, Current>,
        written: &mut Written,
    ) -> Result<()> {
        if skips.is_empty() {
            return Ok(());
        }
        let (mut wanted, mut placed) = (BTreeMap::new(), BTreeMap::new());
        for Skip { path, .. } in &skips {
            let (earlier, stamp) = (current[path].version.clone(), OnDisk::stamp_at(self.history.repo, path));
            wanted.extend(earlier.clone().map(|version| (path.clone(), Wanted::Version(version))));
            placed.insert(path.clone(), Current { version: earlier, stamp });
        }
        let back = self.place_files(wanted, &placed)?.paths;
        written.paths.retain(|path| back.binary_search(path).is_err());
        written.skipped.extend(skips.into_iter().filter(|skip| back.binary_search(&skip.path).is_ok()));
        Ok(())
    }

    /// Records what was placed as one step. `moved` is where the caller has just moved HEAD, with the paths in which
    /// that differs.
    pub fn record_written(
        &self,
        written: Written,
        (actor, mut undoes): (&Actor, Undoes),
        moved: Option<(&ObjectId, &[RepoPath])>,
    ) -> Result<Written> {
        if !written.skipped.is_empty() {
            undoes.steps.clear();
        }
        let all = [&written.paths[..], moved.map_or(&[][..], |(_, paths)| paths)].concat();
        let extent = moved.map_or(Extent::Files(&all), |(head, _)| Extent::Moved(&all, head));
        let step = Recorder::of(self.history)
            .record_command(actor, extent, &undoes)
            .context("the files were written, but not recorded")?;
        Ok(Written { step, ..written })
    }

    fn draft(&self, wanted: Wanted) -> Option<Draft<'_>> {
        match wanted {
            Wanted::Nothing => None,
            Wanted::Merged(text, version) => Some(Draft::like(Content::Bytes(text), &version)),
            Wanted::Version(version) => Some(Draft::of(&self.history.store, &version)),
        }
    }
}
