//! What a run added to its host's log. Earlier runs' quota messages are no news.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};

const READ_LIMIT: u64 = 8 << 20;
const SAMPLE: u64 = 4096;

pub struct LogFile {
    path: PathBuf,
    before: Option<(u64, SystemTime)>,
    /// The end of the file before the run, which is gone from there if the file was started afresh.
    sample: Option<Vec<u8>>,
}

impl LogFile {
    /// The file need not exist yet.
    pub fn watch(path: &Path) -> Result<Self> {
        ensure!(!path.exists() || path.is_file(), "the log {} is not a regular file", path.display());
        let before = state(path);
        Ok(Self { path: path.to_owned(), before, sample: before.and_then(|(length, _)| sample(path, length)) })
    }

    pub fn appended(&self) -> String {
        let Some((length, _)) = state(&self.path).filter(|&now| Some(now) != self.before) else {
            return String::new();
        };
        let has_grown = |&earlier: &u64| earlier < length && sample(&self.path, earlier) == self.sample;
        let start = self.before.map(|(earlier, _)| earlier).filter(has_grown).unwrap_or(0);
        let bytes = read(&self.path, start.max(length.saturating_sub(READ_LIMIT)), length);
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }
}

fn state(path: &Path) -> Option<(u64, SystemTime)> {
    let found = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some((found.len(), found.modified().ok()?))
}

fn sample(path: &Path, end: u64) -> Option<Vec<u8>> {
    read(path, end.saturating_sub(SAMPLE), end)
}

fn read(path: &Path, start: u64, end: u64) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(end - start).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
