//! The history's one file: an SQLite database that only its owner can read, outside git's refs and objects.
//!
//! Every scan is one transaction, so `kill -9` leaves all of it or none. It uses a rollback journal, which needs
//! only file locks. A write-ahead log would be quicker, but needs memory that a container may not share with its host.

mod agents;
mod calls;
mod contents;
mod erasing;
mod eviction;
mod files;
mod notices;
mod snapshots;
mod steps;
mod turns;
mod works;
mod worktrees;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, ToSql, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use calls::Calls;
pub use contents::Saver;

use crate::git::Repo;
use crate::model::{AgentName, ObjectId, RepoPath};

/// What makes each format out of the one before it. A new history goes through them all.
const FORMATS: [&str; VERSION as usize] =
    [include_str!("schema.sql"), include_str!("upgrade-2.sql"), include_str!("upgrade-3.sql")];
const VERSION: u32 = 3;
const FILE_NAME: &str = "history.db";
/// For recording what was read by the deadline.
const GRACE: Duration = Duration::from_secs(4);
/// Guard's own reads are short, so a reader that stays longer is another program, which may never leave.
const READER_PATIENCE: Duration = Duration::from_millis(1500);
/// By SQLite's manual, `NORMAL` can corrupt a rollback journal in a power cut and `FULL` can lose the last transaction,
/// and without `fullfsync` macOS leaves the data in the drive's cache.
const DURABILITY: &str = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON";

pub struct Store {
    connection: Connection,
    directory: PathBuf,
    /// After this nothing more is written, so that a hook answers in time however many files have changed.
    limit: Instant,
    /// How long to wait for other writers.
    patience: Duration,
}

pub fn directory(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("history")
}

pub fn exists(repo: &Repo) -> Result<bool> {
    let file = directory(repo).join(FILE_NAME);
    file.try_exists()
        .with_context(|| format!("cannot look at {}, which only the user who began it may read", file.display()))
}

impl Store {
    /// Makes it if it is not there. Other writers are waited for until `deadline`.
    pub fn open(repo: &Repo, deadline: Instant) -> Result<Self> {
        let directory = directory(repo);
        let file = directory.join(FILE_NAME);
        let patience = deadline.saturating_duration_since(Instant::now());
        let open = || {
            if !file.exists() {
                create(repo, &directory, &file)?;
            }
            let connection = Connection::open(&file)?;
            connection.busy_timeout(patience)?;
            connection.set_prepared_statement_cache_capacity(64);
            let is_old = version_of(&connection)? < VERSION;
            connection.execute_batch(DURABILITY)?;
            match connection.execute_batch("PRAGMA journal_mode = TRUNCATE") {
                // Format 1 had a write-ahead log, which stays until one process has the file to itself.
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
                other => other?,
            }
            let store = Self { connection, directory: directory.clone(), limit: deadline + GRACE, patience };
            if is_old {
                // Another process may have been quicker, so the version is read again.
                store.write(|| upgrade(&store.connection, version_of(&store.connection)?))?;
            }
            anyhow::Ok(store)
        };
        open().with_context(|| format!("cannot open {}", file.display()))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// False while it holds nothing but snapshots, which say nothing of who changed what.
    pub fn has_begun(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM scans UNION ALL SELECT 1 FROM agents UNION ALL SELECT 1 FROM steps LIMIT 1";
        Ok(self.row::<(i64,)>(sql, [])?.is_some())
    }

    /// Makes all of the work's writes, or none.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        // While someone reads, SQLite keeps the writes in memory. It would otherwise wait anew in each statement.
        self.connection.busy_timeout(Duration::ZERO)?;
        let done = work().and_then(|done| {
            self.connection.busy_timeout(self.patience.min(READER_PATIENCE))?;
            transaction.commit().map_err(|error| match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy) => anyhow!(error).context("another program is reading the history"),
                _ => error.into(),
            })?;
            Ok(done)
        });
        self.connection.busy_timeout(self.patience)?;
        done
    }

    /// Says how many rows it changed.
    fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        ensure!(
            Instant::now() < self.limit,
            "more has changed than a hook has time to record; `guard history` will do it"
        );
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    /// For tidying up after work that ran out of time.
    fn execute_however_late(&self, sql: &str, parameters: impl Params) -> Result<()> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters).map(drop)?)
    }

    /// Leaves nothing that has been deleted in the file.
    pub fn scrub(&self) -> Result<()> {
        Ok(self.connection.execute_batch("VACUUM")?)
    }

    /// Returns the new row's id.
    fn insert(&self, sql: &str, parameters: impl Params) -> Result<i64> {
        Ok(self.connection.prepare_cached(sql)?.insert(parameters)?)
    }

    /// A row is read as a tuple.
    fn row<T: FromRow>(&self, sql: &str, parameters: impl Params) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(parameters, |row| row.try_into()).optional()?)
    }

    fn rows<T: FromRow>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(parameters, |row| row.try_into())?.collect::<rusqlite::Result<_>>()?)
    }

    /// The rows of a query that has one column.
    fn column<T: FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        Ok(self.rows::<(T,)>(sql, parameters)?.into_iter().map(|(value,)| value).collect())
    }

    /// Reads every page, and writes one. Returns the contents that are damaged.
    pub fn check(&self) -> Result<Vec<ObjectId>> {
        // As a writer, since others wait long only for those.
        self.write(|| {
            let (answer,): (String,) = self.row("PRAGMA quick_check(1)", [])?.unwrap_or_default();
            ensure!(answer == "ok", "{} is damaged ({answer})", self.directory.join(FILE_NAME).display());
            self.connection.pragma_update(None, "user_version", VERSION)?;
            self.damaged_contents()
        })
    }
}

fn version_of(connection: &Connection) -> Result<u32> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version > 0, "it is empty");
    ensure!(version <= VERSION, Newer(version));
    Ok(version)
}

fn upgrade(connection: &Connection, from: u32) -> Result<()> {
    connection.execute_batch(&FORMATS[from as usize..].concat())?;
    Ok(connection.pragma_update(None, "user_version", VERSION)?)
}

/// Builds it aside, so that nobody meets half a schema.
fn create(repo: &Repo, directory: &Path, file: &Path) -> Result<()> {
    fs::create_dir_all(repo.shared_state_dir())?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let workspace = tempfile::tempdir_in(directory)?;
    let draft = workspace.path().join(FILE_NAME);
    File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let connection = Connection::open(&draft)?;
    connection.execute_batch(&format!("{DURABILITY}; PRAGMA auto_vacuum = FULL; BEGIN"))?;
    upgrade(&connection, 0)?;
    connection.execute_batch("COMMIT")?;
    match tempfile::TempPath::try_from_path(draft)?.persist_noclobber(file) {
        Err(failure) if !file.exists() => return Err(failure.error.into()),
        _ => {}
    }
    // Or a power cut could take the file's name away. Not every file system can sync a directory.
    directory.ancestors().take(3).for_each(|above| drop(File::open(above).and_then(|it| it.sync_all())));
    Ok(())
}

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
}

/// Whether an error only means that another process is using the history.
pub fn is_busy(error: &anyhow::Error) -> bool {
    code_of(error) == Some(ErrorCode::DatabaseBusy)
}

/// Whether an error of opening or reading it means that the file is damaged.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let is_damage = |code| matches!(code, ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt);
    !error.is::<Newer>() && code_of(error).is_none_or(is_damage)
}

/// The error for a history that this guard must leave alone.
#[derive(Debug)]
struct Newer(u32);

impl std::fmt::Display for Newer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let version = self.0;
        write!(formatter, "a newer guard wrote it (format {version}; this one reads up to {VERSION}); upgrade guard")
    }
}

trait FromRow: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error> {}

impl<T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>> FromRow for T {}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .into_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A column that holds JSON, compressed.
struct Packed<T>(T);

impl<T: Serialize> ToSql for Packed<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let packed =
            serde_json::to_vec(&self.0).map_err(std::io::Error::from).and_then(|json| zstd::bulk::compress(&json, 1));
        packed.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.into_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Packed<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let json = zstd::decode_all(value.as_blob()?).map_err(FromSqlError::other)?;
        serde_json::from_slice(&json).map(Self).map_err(FromSqlError::other)
    }
}

/// A column that holds a time, in microseconds.
#[derive(Clone, Copy)]
struct Time(Timestamp);

/// Lets a type stand in a column, by way of one that SQLite has.
macro_rules! column {
    ($type:ty, $write:expr, $read:expr) => {
        impl ToSql for $type {
            fn to_sql<'a>(&'a self, column: Assign) -> rusqlite::Result<()> {
                let write: fn(&'a $type) -> _ = $write;
                write(self).to_sql(column)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                let read: fn(ValueRef) -> Option<Self> = $read;
                read(value).ok_or(FromSqlError::InvalidType)
            }
        }
    };
}

column!(RepoPath, RepoPath::as_bytes, |value| value.as_blob().ok().map(RepoPath::new));
column!(ObjectId, ObjectId::as_str, |value| ObjectId::parse(value.as_str().ok()?).ok());
column!(AgentName, AgentName::as_str, |value| value.as_str().ok()?.parse().ok());
column!(Time, |time| time.0.as_microsecond(), |value| Timestamp::from_microsecond(value.as_i64().ok()?).ok().map(Time));
