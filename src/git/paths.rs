//! From paths as people give them to paths as git stores them.

use std::fs::Metadata;
use std::io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Repo;
use crate::model::{Mode, RepoPath};
use crate::platform::files;

impl Repo {
    pub fn on_disk(&self, path: &RepoPath) -> PathBuf {
        self.root().join(path.as_path())
    }

    /// What is there, without following a symlink. Only a path that is known to be absent gives `None`.
    pub fn look_at(&self, path: &RepoPath) -> Result<Option<Metadata>> {
        match self.on_disk(path).symlink_metadata() {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput) => Ok(None),
            other => other.map(Some).with_context(|| format!("cannot look at {path}")),
        }
    }

    /// A file's mode and bytes, or a symlink's and its target. `None` for anything else.
    pub fn read_file(&self, path: &RepoPath) -> Result<Option<(Mode, Vec<u8>)>> {
        let Some(found) = self.look_at(path)?.filter(|_| self.is_file_on_disk(path)) else { return Ok(None) };
        let mut content = Vec::new();
        let read = files::open(&self.on_disk(path), &found).and_then(|mut file| file.read_to_end(&mut content));
        read.with_context(|| format!("cannot read {path}"))?;
        Ok(Mode::from_bits(found.mode()).map(|mode| (mode, content)))
    }

    /// Whether anything may be there: a dangling symlink counts, and so does a place that cannot be looked at.
    pub fn exists_on_disk(&self, path: &RepoPath) -> bool {
        !matches!(self.look_at(path), Ok(None))
    }

    /// Where an absolute path lies in this working tree, if it does. It need not exist. As in git, symlinks
    /// are followed on the way to the root and not below it.
    pub fn relative(&self, absolute: &Path) -> Option<RepoPath> {
        let tidy = RepoPath::default().join(absolute.as_os_str().as_bytes())?;
        let absolute = Path::new("/").join(tidy.as_path());
        let inside = absolute.strip_prefix(self.root()).ok().map(Path::to_owned).or_else(|| {
            let ancestors: Vec<_> = absolute.ancestors().collect();
            ancestors.into_iter().rev().find_map(|ancestor| {
                let entrance = ancestor.canonicalize().ok()?.strip_prefix(self.root()).ok()?.to_owned();
                Some(entrance.join(absolute.strip_prefix(ancestor).ok()?))
            })
        })?;
        RepoPath::default().join(inside.as_os_str().as_bytes())
    }

    /// A literal path argument, relative to the current directory.
    pub fn path_argument(&self, argument: &Path) -> Result<RepoPath> {
        ensure!(!argument.as_os_str().is_empty(), "a path cannot be empty");
        self.relative(&std::path::absolute(argument)?)
            .with_context(|| format!("{} is outside the repository at {}", argument.display(), self.root().display()))
    }

    pub fn path_arguments(&self, arguments: &[PathBuf]) -> Result<Vec<RepoPath>> {
        arguments.iter().map(|argument| self.path_argument(argument)).collect()
    }
}
