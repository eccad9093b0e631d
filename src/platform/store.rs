//! The one way guard keeps state: versioned JSON, replaced atomically under a lock.
//!
//! Locks belong to the kernel, so a killed process leaves none behind. Readers take no lock.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{ErrorKind, Write};
use std::marker::PhantomData;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::access::{self, Readers};

const ABANDONED_AFTER: Duration = Duration::from_hours(6);
const PATIENCE: Duration = Duration::from_secs(30);

/// A value that lives in a [`StateFile`]. A missing file holds the default.
pub trait Stored: Serialize + DeserializeOwned + Default + Clone + PartialEq {
    /// Raise it, and add a migration, when older releases could misread the format.
    const VERSION: u32;
    /// Whether a write must reach the disk before it counts. Only state that is safe to lose says no.
    const DURABLE: bool = true;
    /// Whether another user may have written it for their own eyes. It is then as good as damaged.
    const IS_PRIVATE: bool = false;
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    data: T,
}

/// The error for a state file that is there but makes no sense.
#[derive(Debug)]
pub struct Damaged {
    path: PathBuf,
    cause: serde_json::Error,
}

impl Damaged {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for Damaged {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} is damaged ({})", self.path.display(), self.cause)
    }
}

impl std::error::Error for Damaged {}

pub struct StateFile<T> {
    path: PathBuf,
    /// `None` for state that quotes no command.
    readers: Option<Readers>,
    holds: PhantomData<T>,
}

impl<T: Stored> StateFile<T> {
    pub fn at(path: PathBuf) -> Self {
        Self { path, readers: None, holds: PhantomData }
    }

    /// For writing state that can quote a command.
    pub fn only_for(self, readers: Readers) -> Self {
        Self { readers: Some(readers), ..self }
    }

    /// Closes the file, and what was set aside of it, if an earlier release left them open.
    pub fn conceal(&self, readers: impl Fn() -> Readers) {
        for file in [self.path.clone(), self.path.with_extension("damaged"), self.path.with_extension("draft")] {
            access::conceal(&file, &readers);
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails with [`Damaged`] for nonsense, and with a plain error for a newer format.
    pub fn load(&self) -> Result<T> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
            Err(error) if error.kind() == ErrorKind::PermissionDenied && T::IS_PRIVATE => {
                return Err(Damaged { path: self.path.clone(), cause: serde_json::Error::io(error) }.into());
            }
            other => other.with_context(|| format!("cannot read {}", self.path.display()))?,
        };
        let damaged = |cause| Damaged { path: self.path.clone(), cause };
        let Header { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        ensure!(
            version <= T::VERSION,
            "{} was written by a newer guard (format {version}; this one reads up to {}); upgrade guard",
            self.path.display(),
            T::VERSION
        );
        Ok(serde_json::from_slice::<Envelope<T>>(&bytes).map_err(damaged)?.data)
    }

    /// For state that is safe to lose: damage reads as the default. A newer format is still an error.
    pub fn load_or_reset(&self) -> Result<T> {
        self.load().or_else(|error| error.downcast::<Damaged>().map(|_| T::default()))
    }

    /// Loads, edits and, if the edit changed anything, saves, all under the file's lock.
    pub fn update<R>(&self, edit: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let _lock = self.lock()?;
        self.save_edit(&self.load()?, edit)
    }

    /// Like [`update`](Self::update), but starts afresh from a damaged file, which it keeps as `*.damaged`.
    pub fn update_or_reset<R>(&self, edit: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let _lock = self.lock()?;
        let before = self.load().or_else(|error| {
            error.downcast::<Damaged>()?;
            fs::rename(&self.path, self.path.with_extension("damaged"))?;
            anyhow::Ok(T::default())
        })?;
        self.save_edit(&before, edit)
    }

    fn lock(&self) -> Result<Lock> {
        let path = self.path.with_extension("flock");
        Lock::acquire(&path, PATIENCE)?
            .with_context(|| format!("another guard process is holding {}; try again in a moment", path.display()))
    }

    fn save_edit<R>(&self, before: &T, edit: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        self.readers.into_iter().for_each(|readers| self.conceal(|| readers));
        let mut data = before.clone();
        let result = edit(&mut data)?;
        if data != *before {
            self.save(&data).with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(result)
    }

    fn save(&self, data: &T) -> Result<()> {
        // A fixed name is safe under the lock, and killed writers cannot pile files up.
        let draft = self.path.with_extension("draft");
        // A killed writer's draft may be another user's, or open to more readers.
        let _ = fs::remove_file(&draft);
        let mode = self.readers.map_or(0o666, Readers::mode);
        let mut file = File::options().write(true).create(true).truncate(true).mode(mode).open(&draft)?;
        match self.readers {
            // The umask may have shut the group out. Failing here lets nobody in.
            Some(readers) => drop(file.set_permissions(Permissions::from_mode(readers.mode()))),
            None => access::share(&file, draft.parent().context("state has no directory")?)?,
        }
        file.write_all(&serde_json::to_vec(&Envelope { version: T::VERSION, data })?)?;
        if T::DURABLE {
            file.sync_data()?;
        }
        Ok(fs::rename(draft, &self.path)?)
    }
}

/// Fails with [`Damaged`] unless the file is whole, whatever it holds.
pub fn examine(path: &Path) -> Result<()> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let parsed = serde_json::from_slice::<Envelope<serde::de::IgnoredAny>>(&bytes);
    Ok(parsed.map(drop).map_err(|cause| Damaged { path: path.to_owned(), cause })?)
}

/// A private, temporary directory in `parent`. Those that killed processes left there long ago are cleared away.
pub fn scratch_directory(parent: &Path) -> Result<TempDir> {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(ABANDONED_AFTER) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let mut private = tempfile::Builder::new();
    private.permissions(Permissions::from_mode(0o700));
    let created = access::make_directory(parent).and_then(|()| private.tempdir_in(parent));
    created.with_context(|| format!("cannot write in {}", parent.display()))
}

/// An exclusive lock, held until dropped.
pub struct Lock {
    file: File,
}

impl Lock {
    /// `None` if someone else held it for all of `patience`.
    pub fn acquire(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let failure = || format!("cannot lock {}", path.display());
        let directory = path.parent().with_context(failure)?;
        access::make_directory(directory).with_context(failure)?;
        let file = match File::options().create(true).append(true).open(path) {
            // An earlier release made it for one user alone. Reading is enough to lock, except on NFS.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => File::open(path).or(Err(error)),
            opened => opened,
        };
        let file = file.with_context(failure)?;
        access::share(&file, directory).with_context(failure)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self { file })),
                Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error).with_context(failure),
            }
        }
    }

    /// For a child process, which then holds the lock for as long as it keeps the file open, even if guard dies.
    pub fn shared(&self) -> std::io::Result<File> {
        self.file.try_clone()
    }
}
