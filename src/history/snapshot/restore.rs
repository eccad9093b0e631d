//! Writes files back from a snapshot, a commit or the index as it was. Whatever they replace goes into a snapshot first.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};

use super::{Description, Kind, Source, open, supply, take_in};
use crate::git::{Objects, Repo};
use crate::history::drafts::{Content, Draft, Drafts};
use crate::history::opening::History;
use crate::history::records::{Actor, Place, Step, Unsaved, Version};
use crate::history::scan::Scanner;
use crate::history::{OnDisk, Skip, Written, placing};
use crate::model::{Entry, Mode, ObjectId, RepoPath};

/// What to write back.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    Files(&'a Source),
    Staged(&'a Source),
    /// What only the index held before a step.
    Unstaged(&'a Step),
}

#[derive(Default)]
pub struct Restored {
    pub written: Written,
    /// The state before. `None` after a dry run.
    pub snapshot: Option<ObjectId>,
    /// Why the history does not have it as a step.
    pub unrecorded: Option<anyhow::Error>,
}

/// Restores what lies at or below `places`, or everything, and leaves the index alone. With no actor it is a dry run.
pub fn restore(repo: &Repo, side: Side, places: &[RepoPath], by: Option<(&Actor, &Description)>) -> Result<Restored> {
    let history = open(repo)?;
    let work = || write(&history, side, places, by.map(|(_, description)| description));
    match by {
        Some((actor, _)) if history.coverage.is_enabled() && history.store.has_begun()? => {
            let (mut restored, step) = history.recorder().as_step(actor, work, |restored| &restored.written.paths)?;
            match step {
                Ok(step) => restored.written.step = step,
                Err(error) => restored.unrecorded = Some(error),
            }
            Ok(restored)
        }
        _ => history.lock().and_then(|_lock| work()),
    }
}

fn write(history: &History, side: Side, places: &[RepoPath], description: Option<&Description>) -> Result<Restored> {
    let (repo, mut skipped, mut versions) = (history.repo, Vec::new(), BTreeMap::new());
    for (path, version) in differing(history, side.versions(history, places)?)? {
        let obstacle = match version.unsaved() {
            Some(why) if places.contains(&path) || is_missed(repo, &path, why)? => {
                Some(format!("the snapshot left it out: it was {}", why.describe()))
            }
            Some(_) => continue,
            None if version.place == Place::Git && !supply(history, Objects::Private, &version.id)? => {
                Some("git has pruned the commit that held it".to_owned())
            }
            None => placing::obstacle(repo, &path),
        };
        match obstacle {
            Some(why) => skipped.push(Skip::failure(&path, why)),
            None => _ = versions.insert(path, version),
        }
    }
    let (drafts, mut stamps) = (side.drafts(history, &versions)?, BTreeMap::new());
    for path in versions.into_keys() {
        // Taken first, so that any later write is noticed.
        let stamp = OnDisk::stamp_at(repo, &path);
        match drafts.is_in_place(&path) {
            Ok(true) => {}
            Ok(false) => _ = stamps.insert(path, stamp),
            Err(error) => skipped.push(Skip::failure(&path, format!("{error:#}"))),
        }
    }

    let paths: Vec<_> = stamps.keys().cloned().collect();
    let before = description.map(|description| take_in(history, Kind::BeforeLoss, description, &paths)).transpose()?;
    for (path, why) in before.iter().flat_map(|before| &before.left_out) {
        let why = format!("the file there cannot be saved first: it is {}", why.describe());
        skipped.extend(stamps.remove(path).map(|_| Skip::failure(path, why)));
    }
    let mut written =
        if before.is_some() { drafts.place(stamps, |_| ()) } else { Written { paths, ..Written::default() } };
    written.skipped.extend(skipped);
    written.skipped.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(Restored { written, snapshot: before.map(|taken| taken.id), unrecorded: None })
}

/// Leaves out the versions that HEAD has, and that the disk has as HEAD does.
fn differing(history: &History, mut versions: BTreeMap<RepoPath, Version>) -> Result<BTreeMap<RepoPath, Version>> {
    let now = Scanner::of(history).list_uncommitted(&[])?;
    let passed_over: HashSet<_> = now.passed_over.into_iter().map(|(path, _)| path).collect();
    let committed = history.versions_at(now.head.as_ref(), versions.keys())?;
    versions.retain(|path, version| {
        committed.get(path) != Some(version) || now.paths.contains_key(path) || path.is_within(&passed_over)
    });
    Ok(versions)
}

/// Whether a path that the snapshot left out has gone since, or had edits that git may have undone.
fn is_missed(repo: &Repo, path: &RepoPath, why: Unsaved) -> Result<bool> {
    let is_asked_for = !matches!(why, Unsaved::Forgotten | Unsaved::NotRecorded);
    Ok(is_asked_for && (!repo.exists_on_disk(path) || repo.is_file_on_disk(path) && repo.tracks(path)?))
}

impl Side<'_> {
    fn versions(self, history: &History, places: &[RepoPath]) -> Result<BTreeMap<RepoPath, Version>> {
        let as_version = |(path, entry): (RepoPath, Option<Entry>)| (path, entry.as_ref().and_then(Version::committed));
        let committed = |source: &Source| {
            anyhow::Ok(source.committed(history, places)?.map(|(path, entry)| as_version((path, Some(entry)))))
        };
        let (all, name): (BTreeMap<_, _>, _) = match self {
            Self::Files(source) => {
                (committed(source)?.chain(source.manifest.files.clone()).collect(), source.id.short().to_owned())
            }
            Self::Staged(source) => {
                ensure!(
                    source.snapshot.is_some(),
                    "--staged needs a snapshot or a step, and {} is a commit",
                    source.id.short()
                );
                let staged = source.manifest.staged.clone().into_iter().map(as_version);
                (committed(source)?.chain(staged).collect(), format!("the index of {}", source.id.short()))
            }
            Self::Unstaged(step) => {
                ensure!(!step.unstaged.is_empty(), "{} dropped nothing that only the index held", step.id);
                let unstaged =
                    step.unstaged.iter().map(|(path, entry)| as_version((path.clone(), Some(entry.clone()))));
                (unstaged.collect(), format!("what {} dropped from the index", step.id))
            }
        };
        let wanted: HashSet<_> = places.iter().cloned().collect();
        let is_restorable = |version: &Version| version.mode != Mode::Gitlink || version.unsaved().is_some();
        let versions = all.into_iter().filter_map(|(path, version)| Some((path, version.filter(is_restorable)?)));
        let versions: BTreeMap<_, _> =
            versions.filter(|(path, _)| places.is_empty() || path.is_within(&wanted)).collect();
        let held: HashSet<_> = versions.keys().flat_map(RepoPath::containers).collect();
        for place in places {
            ensure!(place.is_root() || held.contains(place.as_bytes()), "{name} does not hold {place}");
        }
        Ok(versions)
    }

    /// A snapshot's files are written as they were, and any others as git would check them out.
    fn drafts<'h>(self, history: &'h History, versions: &BTreeMap<RepoPath, Version>) -> Result<Drafts<'h>> {
        let repo = history.repo;
        let mut drafts: BTreeMap<_, _> =
            versions.iter().map(|(path, version)| (path.clone(), Draft::of(&history.store, version))).collect();
        let mut attributes = repo.head()?;
        if let Self::Files(source @ Source { snapshot: Some(_), .. }) = self {
            let then = source.head().map(|head| repo.has_object(head).map(|has| has.then(|| head.clone())));
            attributes = then.transpose()?.flatten().or(attributes);
            let in_git: Vec<_> =
                versions.iter().filter(|(_, it)| it.place == Place::Git).map(|(path, _)| path).collect();
            let conversions = match &attributes {
                Some(commit) => repo.conversions_in(commit, &in_git, &repo.workspace()?.path().join("index"))?,
                None => repo.conversions(&in_git)?,
            };
            // The snapshot has the bytes of every other file that git converted then.
            for (path, _) in in_git.into_iter().zip(conversions).filter(|(_, conversion)| !conversion.is_lfs()) {
                drafts.insert(path.clone(), Draft::like(Content::Blob(versions[path].id.clone()), &versions[path]));
            }
        }
        Drafts::new(repo, drafts, attributes.as_ref())
    }
}
