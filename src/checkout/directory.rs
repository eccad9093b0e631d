//! The directories under `TMPDIR` that hold private checkouts. Each serves one caller at a time, and is kept for the next.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::git::Repo;
use crate::platform::access;
use crate::platform::store::Lock;

const PREFIX: &str = "guard-checkout-";
const LOCK: &str = "flock";
/// A symlink to the `.git` of the worktree that it serves.
const WORKTREE: &str = "worktree";
const LONGEST_IDLE: Duration = Duration::from_hours(72);
const MOST_AT_ONCE: usize = 100;

pub struct Directory {
    path: PathBuf,
    _lock: Lock,
}

impl Directory {
    /// The first of this worktree's directories that nobody is using.
    pub fn take(repo: &Repo) -> Result<Self> {
        remove_unused(repo);
        let parent = env::temp_dir().canonicalize().context("cannot find the temporary directory")?;
        let key = digest(&[repo.root().as_os_str().as_bytes(), &user().to_le_bytes()].concat());
        for number in 1..=MOST_AT_ONCE {
            let path = parent.join(format!("{PREFIX}{key}-{number}"));
            match DirBuilder::new().mode(0o700).create(&path) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                _ => {}
            }
            let Some(lock) = lock(&path)? else { continue };
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            remove_tree(&path.join(WORKTREE))?;
            symlink(repo.root().join(".git"), path.join(WORKTREE))?;
            // A sandbox may keep the git directory read-only. The checkout is then found only by way of `TMPDIR`.
            let listed = list_of(repo).join(digest(path.as_os_str().as_bytes()));
            let _ = access::make_directory(&list_of(repo)).and_then(|()| symlink(&path, listed));
            return Ok(Self { path, _lock: lock });
        }
        bail!("{MOST_AT_ONCE} checkouts are in use")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False once something has deleted it, such as a job that cleans `TMPDIR`.
    pub fn is_whole(&self) -> bool {
        self.path.join(LOCK).exists()
    }

    /// A directory in it, made anew.
    pub fn empty(&self, name: &str) -> io::Result<PathBuf> {
        let directory = self.path.join(name);
        remove_tree(&directory)?;
        fs::create_dir(&directory).map(|()| directory)
    }
}

pub fn is_checkout(name: &OsStr) -> bool {
    name.as_bytes().starts_with(PREFIX.as_bytes())
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Anyone can guess a checkout's name, and make something else there.
fn is_own(directory: &Path) -> bool {
    directory.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user())
}

fn lock(directory: &Path) -> Result<Option<Lock>> {
    if is_own(directory) { Lock::acquire(&directory.join(LOCK), Duration::ZERO) } else { Ok(None) }
}

/// Symlinks to the repository's checkouts, since each caller may have another `TMPDIR`.
fn list_of(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("checkouts")
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn listed(repo: &Repo) -> impl Iterator<Item = PathBuf> + use<> {
    let checkouts = entries(&list_of(repo)).filter_map(|link| link.read_link().ok());
    checkouts.filter(|path| path.file_name().is_some_and(is_checkout) && is_own(path))
}

/// Those of any repository.
fn in_temporary_directory() -> impl Iterator<Item = PathBuf> {
    entries(&env::temp_dir()).filter(|path| path.file_name().is_some_and(is_checkout) && is_own(path))
}

/// False if it is in use. The lock goes last, so that nobody moves in meanwhile.
fn remove(directory: &Path) -> Result<bool> {
    let Some(_lock) = lock(directory)? else { return Ok(!directory.exists()) };
    entries(directory).filter(|path| !path.ends_with(LOCK)).try_for_each(|path| remove_tree(&path))?;
    fs::remove_file(directory.join(LOCK))?;
    // This fails if the next caller has just taken it.
    let _ = fs::remove_dir(directory);
    Ok(true)
}

/// Removes the checkouts that have been idle for long, or whose worktree has gone. One that stays does no harm.
pub fn remove_unused(repo: &Repo) {
    for directory in listed(repo).chain(in_temporary_directory()) {
        let idle = directory.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        let worktree = directory.join(WORKTREE);
        if idle > Some(LONGEST_IDLE) || worktree.is_symlink() && !worktree.exists() {
            let _ = remove(&directory);
        }
    }
    for link in entries(&list_of(repo)).filter(|link| matches!(link.try_exists(), Ok(false))) {
        let _ = fs::remove_file(link);
    }
}

/// Removes the checkouts of all of the repository's worktrees.
pub fn remove_all(repo: &Repo) -> Result<()> {
    let is_ours = |directory: &PathBuf| {
        directory.join(WORKTREE).read_link().is_ok_and(|git| {
            let worktree = git.parent().and_then(|root| Repo::containing(root).ok()?);
            worktree.is_some_and(|worktree| worktree.common_dir() == repo.common_dir())
        })
    };
    for directory in listed(repo).chain(in_temporary_directory().filter(is_ours)) {
        let failure = || format!("cannot remove the private checkout {}", directory.display());
        if !remove(&directory).with_context(failure)? {
            bail!("{}, because a command is running there; try again when it has ended", failure());
        }
    }
    Ok(remove_tree(&list_of(repo))?)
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
