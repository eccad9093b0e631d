//! Runs' output on disk, within a bound for each file and one for them all.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::git::Repo;
use crate::history::forgetting::Quotes;
use crate::platform::access;
use crate::platform::store::Lock;

const FILE_LIMIT: u64 = 64 << 20;
/// What stays of each end of a file that reaches the limit.
const KEPT_END: u64 = FILE_LIMIT / 4;
const GAP: &[u8] = b"\n(guard left out the output between here and the next line)\n";
const RUNS_KEPT: usize = 200;
const BYTES_KEPT: u64 = 512 << 20;

pub fn directory(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("runs")
}

/// Overwrites the quotes in every run's output, in place, since a run may still be adding to it.
pub fn mask_output(repo: &Repo, quotes: &Quotes) -> Result<()> {
    let runs = directory(repo);
    for run in runs.exists().then(|| fs::read_dir(&runs)).transpose()?.into_iter().flatten() {
        let run = run?.path();
        for path in ["stdout", "stderr"].map(|name| run.join(name)).into_iter().filter(|path| path.exists()) {
            let mask = || {
                let (output, file) = (fs::read(&path)?, File::options().write(true).open(&path)?);
                quotes
                    .find(&output)
                    .try_for_each(|range| file.write_all_at(&vec![b'*'; range.len()], range.start as u64))
            };
            mask().with_context(|| format!("cannot rewrite {}", path.display()))?;
        }
    }
    Ok(())
}

/// Locked, so that no other run prunes it while it is written.
pub struct RunDirectory {
    path: PathBuf,
    _lock: Option<Lock>,
}

impl RunDirectory {
    pub fn create(repo: &Repo, started: Timestamp) -> Result<Self> {
        let runs = directory(repo);
        prune(&runs);
        let prefix = started.strftime("%Y%m%dT%H%M%S%.3f-").to_string();
        let mut private = tempfile::Builder::new();
        private.prefix(&prefix).permissions(fs::Permissions::from_mode(0o700));
        let created = access::make_directory(&runs).and_then(|()| private.tempdir_in(&runs));
        let path = created.with_context(|| format!("cannot write in {}", runs.display()))?.keep();
        Ok(Self { _lock: lock(&path)?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

fn lock(run: &Path) -> Result<Option<Lock>> {
    Lock::acquire(&run.join("flock"), Duration::ZERO)
}

/// Makes room for one more run. What cannot be removed now goes another time.
fn prune(runs: &Path) {
    let entries = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten();
    let mut earlier: Vec<_> = entries(runs).map(|entry| entry.path()).collect();
    earlier.sort();
    let mut bytes = 0;
    for (newer, run) in earlier.iter().rev().enumerate() {
        bytes += entries(run).filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>();
        if (newer + 1 >= RUNS_KEPT || bytes > BYTES_KEPT) && matches!(lock(run), Ok(Some(_))) {
            let _ = fs::remove_dir_all(run);
        }
    }
}

/// A stream's start and its latest part, readable at any moment.
pub struct KeptFile {
    file: File,
    path: PathBuf,
    length: u64,
}

impl KeptFile {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { file, path: path.to_owned(), length: 0 })
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length + bytes.len() as u64 > FILE_LIMIT {
            self.drop_middle()?;
        }
        self.length += bytes.len() as u64;
        self.file.write_all(bytes)
    }

    fn drop_middle(&mut self) -> io::Result<()> {
        let mut latest = File::open(&self.path)?;
        latest.seek(SeekFrom::Start(self.length - KEPT_END))?;
        self.file.seek(SeekFrom::Start(KEPT_END))?;
        self.file.write_all(GAP)?;
        io::copy(&mut latest, &mut self.file)?;
        self.length = self.file.stream_position()?;
        self.file.set_len(self.length)
    }
}
