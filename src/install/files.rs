//! Reads and replaces the small files that git and other tools may be running at the same moment.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Access, access};

use crate::platform::paths::real;

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    unless_absent(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// Whether anything is there, a dangling symlink included.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether nothing is there, as against something that cannot be looked at.
pub fn is_absent(path: &Path) -> bool {
    matches!(unless_absent(path.symlink_metadata()), Ok(None))
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// What a directory holds, in order. Nothing if it is missing.
pub fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let list =
        || unless_absent(fs::read_dir(directory))?.into_iter().flatten().map(|entry| Ok(entry?.path())).collect();
    let paths: io::Result<Vec<_>> = list();
    let mut paths = paths.with_context(|| format!("cannot list {}", directory.display()))?;
    paths.sort();
    Ok(paths)
}

pub fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Replaces whatever is at `path`. Says whether that changed anything.
pub fn write_script(path: &Path, text: &[u8]) -> Result<bool> {
    if is_executable(path) && read(path)?.as_deref() == Some(text) {
        return Ok(false);
    }
    replace(path, |draft| create(draft, text, Some(Permissions::from_mode(0o755))))?;
    Ok(true)
}

/// Saves a file as an editor would: through a symlink, and keeping its mode.
pub fn save(path: &Path, text: &[u8]) -> Result<()> {
    let mode = path.metadata().ok().map(|metadata| metadata.permissions());
    replace(&real(path), |draft| create(draft, text, mode))
}

/// Copies a file with its mode, or a symlink as it is.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    replace(to, |draft| match fs::read_link(from) {
        Ok(target) => symlink(target, draft),
        Err(_) => create(draft, &fs::read(from)?, Some(from.metadata()?.permissions())),
    })
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Says whether there was anything to remove.
pub fn remove(path: &Path) -> Result<bool> {
    let removed = unless_absent(fs::remove_file(path)).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(removed.is_some())
}

pub fn remove_if_empty(directory: &Path) {
    // The failure to expect is that something is still in it.
    let _ = fs::remove_dir(directory);
}

fn create(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    mode.map_or(Ok(()), |mode| file.set_permissions(mode))?;
    file.write_all(bytes)?;
    file.sync_data()
}

/// The draft's name is fixed, which is safe under the install lock, so killed runs cannot pile files up.
pub const DRAFT: &str = ".guard-draft";

fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let draft = path.with_file_name(DRAFT);
    remove(&draft)?;
    let written = fs::create_dir_all(directory_of(path)).and_then(|()| make(&draft));
    written.and_then(|()| fs::rename(&draft, path)).or_else(|error| {
        remove(&draft)?;
        Err(error).with_context(|| format!("cannot write {}", path.display()))
    })
}

/// The guard binary that hooks are to start.
pub struct Program {
    pub path: PathBuf,
    /// What the bare name `guard` starts here.
    pub on_path: Option<PathBuf>,
}

impl Program {
    pub fn is_on_path(&self) -> bool {
        self.on_path.as_ref() == Some(&self.path)
    }
}
