//! A copy of the working tree in which a project's tests can run, with or without a change.
//!
//! Each trial gets a fresh copy at the same path, so that nothing which the first leaves behind can decide the
//! second. Sources are read once, so that neither can another agent's edit in between. They get a new time, which
//! makes build tools distrust their caches; ignored files keep theirs, so that dependencies are not built again.

mod directory;
mod relocation;
mod survey;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};

use crate::git::{Repo, ScratchIndex};
use crate::model::{Change, RepoPath};
use crate::platform::process::Interrupts;
use directory::{Directory, remove_tree};
use relocation::Relocation;
use survey::{Kind, survey};

/// The files in which tools record where a project lies are small.
const RELOCATED_SIZE: u64 = 256 << 10;

pub struct Scratch<'a> {
    repo: &'a Repo,
    interrupts: &'a Interrupts,
    directory: Directory,
    relocation: Relocation,
    /// Parents first.
    entries: Vec<(RepoPath, Kind)>,
}

impl<'a> Scratch<'a> {
    pub fn new(repo: &'a Repo, interrupts: &'a Interrupts) -> Result<Self> {
        let entries = survey(repo, interrupts)?;
        let directory = Directory::create()?;
        let name = repo.root().file_name().unwrap_or("root".as_ref());
        let relocation = Relocation::new(repo.root(), directory.path().join("copy").join(name))?;
        let scratch = Self { repo, interrupts, directory, relocation, entries };
        scratch.save_sources().map_err(|error| scratch.explain(error))?;
        Ok(scratch)
    }

    /// Makes a fresh copy, in which the `undone` changes are as at the base.
    pub fn lay_out(&self, undone: &[&Change]) -> Result<()> {
        self.copy_tree(undone).map_err(|error| self.explain(error))
    }

    pub fn shell(&self, line: &str) -> Command {
        self.relocation.shell(line)
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        error.context(format!("cannot make a scratch copy in {} (TMPDIR moves it)", self.directory.path().display()))
    }

    fn sources(&self) -> PathBuf {
        self.directory.path().join("sources")
    }

    fn save_sources(&self) -> Result<()> {
        for (path, _) in self.entries.iter().filter(|(_, kind)| *kind == Kind::Source) {
            self.interrupts.check()?;
            let (original, saved) = (self.repo.on_disk(path), self.sources().join(path.as_path()));
            fs::create_dir_all(self.sources().join(path.parent().as_path()))?;
            let copied = match original.read_link() {
                Ok(target) => symlink(target, saved),
                Err(_) => fs::copy(original, saved).map(drop),
            };
            tolerate(copied, &[ErrorKind::NotFound]).with_context(|| format!("cannot copy {path}"))?;
        }
        Ok(())
    }

    fn copy_tree(&self, undone: &[&Change]) -> Result<()> {
        let (root, sources) = (self.relocation.copy(), self.sources());
        remove_tree(&self.directory.path().join("copy"))?;
        fs::create_dir_all(root)?;
        self.relocation.link_neighbours()?;
        self.repo.lend_history(root)?;
        // Python knows a source by its size and the second in which it was written.
        let now = if undone.is_empty() { SystemTime::now() } else { self.time_after(undone) };
        for (path, kind) in &self.entries {
            self.interrupts.check()?;
            let copied = match kind {
                Kind::Directory => fs::create_dir(root.join(path.as_path())),
                Kind::Source => tolerate(self.copy_file(&sources, path, Some(now)), &[ErrorKind::NotFound]),
                Kind::Ignored => {
                    let copied = self.copy_file(self.repo.root(), path, None);
                    tolerate(copied, &[ErrorKind::NotFound, ErrorKind::PermissionDenied])
                }
            };
            copied.with_context(|| format!("cannot copy {path}"))?;
        }
        self.undo(undone, now)
    }

    /// The present, once it is a later second than that of any of these changes.
    fn time_after(&self, changes: &[&Change]) -> SystemTime {
        let second = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let written = |change: &&Change| self.repo.on_disk(&change.path).metadata().and_then(|it| it.modified()).ok();
        let latest = changes.iter().filter_map(written).max().map(second);
        while latest == Some(second(SystemTime::now())) {
            std::thread::sleep(Duration::from_millis(20));
        }
        SystemTime::now()
    }

    /// A source gets the time given. An ignored file keeps its own, and learns where the project lies now.
    fn copy_file(&self, from: &Path, path: &RepoPath, time: Option<SystemTime>) -> io::Result<()> {
        let (original, copy) = (from.join(path.as_path()), self.relocation.copy().join(path.as_path()));
        let found = original.symlink_metadata()?;
        if found.is_symlink() {
            return symlink(self.relocation.link_target(path, &original.read_link()?), copy);
        }
        let file = if time.is_none() && found.len() <= RELOCATED_SIZE {
            let (content, mut file) = (fs::read(original)?, File::create_new(copy)?);
            file.write_all(&self.relocation.text(&content))?;
            file.set_permissions(found.permissions())?;
            file
        } else {
            fs::copy(original, &copy)?;
            File::open(copy)?
        };
        file.set_modified(time.map_or_else(|| found.modified(), Ok)?)
    }

    fn undo(&self, changes: &[&Change], now: SystemTime) -> Result<()> {
        let (root, drafts) = (self.relocation.copy(), self.directory.path().join("base"));
        for change in changes {
            self.clear(&change.path, change.old.is_some())?;
        }
        let held: Vec<_> = changes.iter().filter(|change| change.old.is_some()).collect();
        if held.is_empty() {
            return Ok(());
        }
        let index = ScratchIndex::empty(self.repo, self.directory.path().join("index"));
        index.set(held.iter().map(|change| (&change.path, change.old.as_ref())))?;
        index.check_out(&drafts)?;
        for Change { path, .. } in held {
            fs::create_dir_all(root.join(path.parent().as_path()))?;
            self.copy_file(&drafts, path, Some(now)).with_context(|| format!("cannot write {path}"))?;
        }
        Ok(())
    }

    /// Removes what is at `path` in the copy, and the directories that this leaves empty. It follows no symlink,
    /// and removes one that `is_needed` as a directory.
    fn clear(&self, path: &RepoPath, is_needed: bool) -> io::Result<()> {
        let in_copy = |path: &[u8]| self.relocation.copy().join(RepoPath::new(path).as_path());
        let directories: Vec<_> = path.directories().map(in_copy).collect();
        if let Some(obstacle) = directories.iter().find(|it| it.symlink_metadata().is_ok_and(|found| !found.is_dir())) {
            return if is_needed { fs::remove_file(obstacle) } else { Ok(()) };
        }
        remove_tree(&in_copy(path.as_bytes()))?;
        let _ = directories.iter().rev().try_for_each(fs::remove_dir);
        Ok(())
    }
}

/// Others are at work in the tree, so files come and go.
fn tolerate(outcome: io::Result<()>, kinds: &[ErrorKind]) -> io::Result<()> {
    outcome.or_else(|error| if kinds.contains(&error.kind()) { Ok(()) } else { Err(error) })
}
