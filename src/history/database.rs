//! The SQLite databases of a project. One that is in use is more than its file, and may be in mid-transaction.

use std::fs::{self, File, Metadata};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, MAIN_DB, OpenFlags};

use crate::model::RepoPath;
use crate::platform::open_files;

/// What SQLite keeps beside a database, under its name with these endings.
const SIDE_FILES: [&str; 3] = ["-wal", "-journal", "-shm"];
const HEADER: &[u8; 16] = b"SQLite format 3\0";
const SMALLEST_PAGE: u64 = 512;
/// For another program's transaction to end.
const PATIENCE: Duration = Duration::from_millis(250);

fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// Rules out nearly every other file without opening it.
fn has_whole_pages(found: &Metadata) -> bool {
    found.is_file() && found.len() > 0 && found.len().is_multiple_of(SMALLEST_PAGE)
}

pub fn is_database(file: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    file.metadata().is_ok_and(|found| has_whole_pages(&found))
        && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == *HEADER)
}

/// The database beside which SQLite would keep a file of this name.
pub fn owner_of(path: &RepoPath) -> Option<RepoPath> {
    SIDE_FILES.iter().find_map(|ending| path.as_bytes().strip_suffix(ending.as_bytes())).map(RepoPath::new)
}

/// The write-ahead log, if it holds anything. The database can then change while its own file does not.
pub fn log_of(file: &Path, found: &Metadata) -> Option<Metadata> {
    has_whole_pages(found).then(|| beside(file, "-wal").metadata().ok())?.filter(|log| log.len() > 0)
}

/// Whether this is a database whose file alone may not be what its last transaction left.
pub fn is_in_use(file: &Path, found: &Metadata) -> bool {
    let holds_something = |ending| beside(file, ending).metadata().is_ok_and(|found| found.len() > 0);
    has_whole_pages(found)
        && is_database(file)
        && (holds_something("-wal") || holds_something("-journal") || open_files::is_locked(file).unwrap_or(true))
}

/// Hands over the bytes that the file will have once the database is closed. A copy by SQLite's backup would differ
/// from those in its header, and so pass for a change. `None` while a transaction is in the way.
pub fn with_bytes<T>(file: &Path, take: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    connection.busy_timeout(PATIENCE).ok()?;
    let bytes = connection.serialize(MAIN_DB).ok()?;
    Some(take(&bytes))
}

/// A program that has the database open would go on with the old file, and lose what it writes there.
pub fn ensure_closed(file: &Path) -> Result<()> {
    let is_open = || Ok::<_, std::io::Error>(open_files::is_locked(file)? || open_files::is_open(file)?);
    ensure!(
        !is_database(file) || !is_open().context("cannot tell whether a program has this database open")?,
        "another program has this database open; stop that, and try again"
    );
    Ok(())
}

/// SQLite would apply them to whichever database comes to lie there.
pub fn remove_side_files(file: &Path) -> Result<()> {
    for side_file in SIDE_FILES.map(|ending| beside(file, ending)) {
        match fs::remove_file(&side_file) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => other.with_context(|| format!("cannot delete {}", side_file.display()))?,
        }
    }
    Ok(())
}
