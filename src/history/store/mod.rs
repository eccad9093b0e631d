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
mod steps;
mod turns;
mod works;
mod worktrees;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, ToSql, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use calls::Calls;
pub use contents::Saver;
pub use erasing::Held;

use crate::git::Repo;
use crate::model::{AgentName, ObjectId, RepoPath};

const VERSION: u32 = 2;
const FILE_NAME: &str = "history.db";
/// For recording what was read by the deadline.
const GRACE: Duration = Duration::from_secs(4);

pub struct Store {
    connection: Connection,
    directory: PathBuf,
    /// After this nothing more is written, so that a hook answers in time however many files have changed.
    limit: Instant,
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
        let open = || {
            if !file.exists() {
                create(repo, &directory, &file)?;
            }
            let connection = Connection::open(&file)?;
            connection.busy_timeout(deadline.saturating_duration_since(Instant::now()))?;
            connection.set_prepared_statement_cache_capacity(64);
            if version_of(&connection)? < VERSION {
                upgrade(&connection)?;
            }
            match connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = TRUNCATE") {
                // Format 1 had a write-ahead log, which stays until one process has the file to itself.
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
                other => other?,
            }
            anyhow::Ok(connection)
        };
        let connection = open().with_context(|| format!("cannot open {}", file.display()))?;
        Ok(Self { connection, directory, limit: deadline + GRACE })
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Makes all of the work's writes, or none.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let done = work()?;
        transaction.commit()?;
        Ok(done)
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

    /// Reads every page, and writes one.
    pub fn check(&self) -> Result<()> {
        let (answer,): (String,) = self.row("PRAGMA quick_check(1)", [])?.unwrap_or_default();
        ensure!(answer == "ok", "{} is damaged ({answer})", self.directory.join(FILE_NAME).display());
        self.write(|| Ok(self.connection.pragma_update(None, "user_version", VERSION)?))
    }
}

fn version_of(connection: &Connection) -> Result<u32> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version > 0, "it is empty");
    ensure!(version <= VERSION, Newer(version));
    Ok(version)
}

fn upgrade(connection: &Connection) -> Result<()> {
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    if version_of(connection)? == 1 {
        connection.execute_batch(include_str!("upgrade-2.sql"))?;
        connection.pragma_update(None, "user_version", VERSION)?;
    }
    Ok(transaction.commit()?)
}

/// Builds it aside, so that nobody meets half a schema.
fn create(repo: &Repo, directory: &Path, file: &Path) -> Result<()> {
    fs::create_dir_all(repo.shared_state_dir())?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let workspace = tempfile::tempdir_in(directory)?;
    let draft = workspace.path().join(FILE_NAME);
    File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let schema = concat!(include_str!("schema.sql"), include_str!("upgrade-2.sql"));
    Connection::open(&draft)?.execute_batch(&format!(
        "PRAGMA auto_vacuum = FULL; BEGIN; {schema} PRAGMA user_version = {VERSION}; COMMIT"
    ))?;
    match tempfile::TempPath::try_from_path(draft)?.persist_noclobber(file) {
        Err(failure) if !file.exists() => Err(failure.error.into()),
        _ => Ok(()),
    }
}

/// Whether an error of opening or reading it means that the file is damaged.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    !error.is::<Newer>() && code.is_none_or(|code| matches!(code, ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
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
