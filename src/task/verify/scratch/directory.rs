//! The temporary directory of a scratch copy, which goes away whatever happens.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::platform::store::Lock;

const PREFIX: &str = "guard-scratch-";
/// Made once the lock is held. With it and a free lock, a directory is one whose process was killed.
const CLAIMED: &str = "claimed";

pub struct Directory {
    path: PathBuf,
    lock: Option<Lock>,
}

impl Directory {
    pub fn create() -> Result<Self> {
        let parent = env::temp_dir();
        remove_abandoned(&parent);
        let mut private = tempfile::Builder::new();
        private.prefix(PREFIX).permissions(Permissions::from_mode(0o700));
        let created = parent.canonicalize().and_then(|parent| private.tempdir_in(parent));
        let created = created.with_context(|| format!("cannot make a scratch copy in {}", parent.display()))?;
        let mut directory = Self { path: created.keep(), lock: None };
        directory.lock = lock(&directory.path)?;
        fs::write(directory.path.join(CLAIMED), "")?;
        Ok(directory)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let _ = remove_tree(&self.path);
    }
}

pub fn is_scratch(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

fn lock(directory: &Path) -> Result<Option<Lock>> {
    Lock::acquire(&directory.join("flock"), Duration::ZERO)
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten().filter(|entry| is_scratch(&entry.file_name())) {
        let is_own = entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw());
        if is_own && entry.path().join(CLAIMED).exists() && matches!(lock(&entry.path()), Ok(Some(_))) {
            let _ = remove_tree(&entry.path());
        }
    }
}

/// Removes whatever is there, the read-only directories that some tools leave included. It follows no symlink.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        _ => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove_tree(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}
