//! Makes versions into files aside, and then moves them into the working tree.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use serde::Serialize;
use tempfile::TempDir;

use super::opening::History;
use super::placing;
use super::record::Moment;
use super::recording::{Actor, Reach};
use super::stamp::Stamp;
use super::steps::StepId;
use super::version::{Place, Version};
use crate::git::ScratchIndex;
use crate::model::{Entry, Mode, RepoPath};

/// Larger files are data, and are neither merged nor shown.
const LARGEST_TEXT: u64 = 8 << 20;

/// What a path is to hold.
#[derive(Clone)]
pub enum Wanted {
    Nothing,
    Version(Version),
    /// With the mode and permissions of this version.
    Merged(Vec<u8>, Version),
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

impl History<'_> {
    /// The bytes of a version, as a checkout would write those that git holds. `None` for one that is too large.
    pub fn text(&self, path: &RepoPath, version: &Version) -> Result<Option<Vec<u8>>> {
        Ok(match version.place {
            Place::Store { .. } => self.store.text(version, LARGEST_TEXT)?,
            Place::Git if self.repo.blob_size(&version.id)? as u64 <= LARGEST_TEXT => {
                Some(self.repo.blob_as_checked_out(&version.id, path)?)
            }
            _ => None,
        })
    }

    /// Saves what is at these paths, and says what that is. The caller has the turn.
    pub(super) fn save_current(&self, paths: &[RepoPath]) -> Result<BTreeMap<RepoPath, Current>> {
        ensure!(
            self.coverage.is_enabled(),
            "the history is switched off, so what this would replace cannot be saved; set history.enabled in guard.toml"
        );
        self.repo.require_working_tree()?;
        // Taken first, so that a write during the scan counts as a later one.
        let stamps: Vec<_> = paths.iter().map(|path| Stamp::of(&self.repo.on_disk(path))).collect();
        self.record(Reach::All(paths), Moment::Between, || Ok(()))?;
        let head = self.last_scan()?.and_then(|last| last.head);
        let mut committed = self.versions_at(head.as_ref(), paths)?;
        let current = paths.iter().zip(stamps).map(|(path, stamp)| {
            let version = match self.store.file(self.worktree, path)? {
                Some(recorded) => recorded.version,
                None if !self.repo.is_file_on_disk(path) => None,
                None => {
                    let known = committed.remove(path).filter(|_| !self.skips(path));
                    known.or(Some(Version::unrecorded(&self.repo.empty_tree()?)))
                }
            };
            Ok((path.clone(), Current { version, stamp }))
        });
        current.collect()
    }

    /// Writes or deletes each path that is still as it was saved, and records that as one step.
    pub(super) fn write_files(
        &self,
        mut wanted: BTreeMap<RepoPath, Wanted>,
        current: &BTreeMap<RepoPath, Current>,
        actor: Option<&Actor>,
        undoes: &BTreeMap<RepoPath, Vec<i64>>,
    ) -> Result<Written> {
        let mut written = Written::default();
        let mut fail = |path: &RepoPath, reason: String| {
            written.skipped.push(Skip { path: path.clone(), reason, is_failure: true, forced_by: None });
        };
        wanted.retain(|path, wanted| {
            let lost = if let Wanted::Version(version) = wanted { version.unsaved() } else { None };
            let lost = lost.map(|why| format!("the history could not save it then: it was {}", why.describe()));
            let unsaved = current[path].version.as_ref().and_then(Version::unsaved);
            let unsaved = unsaved.map(|why| format!("the file there cannot be saved first: it is {}", why.describe()));
            lost.or(unsaved).map(|reason| fail(path, reason)).is_none()
        });
        let Some(actor) = actor else {
            written.paths = wanted.into_keys().collect();
            return Ok(written);
        };
        let drafts = Drafts::new(self, &wanted)?;
        // Deletions come first, since a file may be in a directory's way, or the other way round.
        let mut order: Vec<_> = wanted.iter().collect();
        order.sort_by_key(|(_, wanted)| !matches!(wanted, Wanted::Nothing));
        let mut paths = Vec::new();
        for (done, (path, wanted)) in order.into_iter().enumerate() {
            (self.progress)(done, current.len());
            let Current { version, stamp } = &current[path];
            let stamp = stamp.as_ref().filter(|_| version.is_some());
            let outcome = match wanted {
                Wanted::Nothing => placing::remove(self.repo, path, stamp),
                _ => drafts.make(path, wanted).and_then(|draft| placing::put(self.repo, &draft, path, stamp)),
            };
            match outcome {
                Ok(()) => paths.push(path.clone()),
                Err(error) => fail(path, format!("{error:#}")),
            }
        }
        paths.sort();
        let step = self.record_command(actor, &paths, undoes).context("the files were written, but not recorded")?;
        Ok(Written { paths, step, ..written })
    }
}

struct Drafts<'a> {
    history: &'a History<'a>,
    workspace: TempDir,
    /// Why git could not check out each version that only it holds.
    failures: HashMap<&'a RepoPath, String>,
}

impl<'a> Drafts<'a> {
    /// Has git check out its own versions, all at once.
    fn new(history: &'a History<'a>, wanted: &'a BTreeMap<RepoPath, Wanted>) -> Result<Self> {
        let (repo, workspace) = (history.repo, placing::workspace(history.repo)?);
        let (mut entries, mut failures) = (Vec::new(), HashMap::new());
        for (path, wanted) in wanted {
            match wanted {
                Wanted::Version(Version { id, place: Place::Git, .. }) if repo.blob_size(id).is_err() => {
                    failures.insert(path, "git no longer has the commit that held it".to_owned());
                }
                Wanted::Version(Version { id, mode, place: Place::Git }) => {
                    entries.push((path, Entry { mode: *mode, id: id.clone() }));
                }
                _ => {}
            }
        }
        if !entries.is_empty() {
            let index = ScratchIndex::empty(repo, workspace.path().join("index"));
            index.set(entries.iter().map(|(path, entry)| (*path, Some(entry))))?;
            index.check_out(&workspace.path().join("committed"))?;
        }
        Ok(Self { history, workspace, failures })
    }

    fn make(&self, path: &RepoPath, wanted: &Wanted) -> Result<PathBuf> {
        let (History { repo, store, .. }, mut draft) = (self.history, self.workspace.path().join("draft"));
        if draft.symlink_metadata().is_ok() {
            fs::remove_file(&draft)?;
        }
        let version = match wanted {
            Wanted::Merged(text, version) => File::create_new(&draft)?.write_all(text).map(|()| version)?,
            Wanted::Version(version @ Version { id, mode, place: Place::Store { size, .. } }) => {
                if *mode == Mode::Symlink {
                    let mut target = Vec::new();
                    store.write_content(id, *size, &mut target)?;
                    symlink(target.to_path()?, &draft)?;
                } else {
                    store.write_content(id, *size, &mut File::create_new(&draft)?)?;
                }
                version
            }
            Wanted::Version(version) if !self.failures.contains_key(path) => {
                draft = self.workspace.path().join("committed").join(path.as_path());
                version
            }
            _ => bail!(self.failures.get(path).cloned().unwrap_or_default()),
        };
        let kept = || placing::permissions_in_place_of(&repo.on_disk(path), version.mode);
        if let Some(bits) = version.permissions().or_else(kept).filter(|_| version.mode.is_file()) {
            fs::set_permissions(&draft, Permissions::from_mode(bits & 0o777))?;
        }
        Ok(draft)
    }
}
