//! Makes a directory hold what it should and nothing else, and copies only the files that have changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::directory::remove_tree;
use super::ignored::Purpose;
use super::relocation::Relocation;
use crate::history::stamp::Stamp;
use crate::model::digest;
use crate::policy::Case;

/// The files in which tools record where a project lies are small.
const LARGEST_RELOCATED: u64 = 256 << 10;
/// A smaller file is quicker to write than to clone.
const SMALLEST_CLONED: u64 = 16 << 10;

pub type Items = BTreeMap<OsString, Item>;

pub enum Item {
    /// Git has written it.
    Tracked,
    /// It stays as it is, whether or not it is there.
    Own,
    /// A copy of the real file. Without a fingerprint, that changed too recently to notice a further change.
    File {
        size: u64,
        fingerprint: Option<u64>,
    },
    Link(PathBuf),
    Directory(Items),
}

impl Item {
    pub fn file(real: &Metadata) -> Self {
        let is_settled = Stamp::from(real).predates(Timestamp::now());
        Self::File { size: real.len(), fingerprint: is_settled.then(|| fingerprint(real, 0)) }
    }

    /// Of the files to copy.
    pub fn size(&self) -> u64 {
        match self {
            Self::File { size, .. } => *size,
            Self::Directory(items) => items.values().map(Self::size).sum(),
            _ => 0,
        }
    }
}

/// Puts an item at a path, in place of whatever is in its way.
pub fn insert(items: &mut Items, path: &Path, item: Item, case: Case) {
    let mut parts = path.iter();
    let (Some(first), rest) = (parts.next(), parts.as_path()) else { return };
    if rest.as_os_str().is_empty() {
        items.insert(first.to_owned(), item);
        return;
    }
    // Where case is ignored, git may spell one directory in two ways.
    let may_be_respelt = case == Case::Ignored && !items.contains_key(first);
    let respelt = may_be_respelt.then(|| items.keys().find(|name| name.eq_ignore_ascii_case(first))).flatten();
    let directory = items.entry(respelt.map_or(first, OsString::as_os_str).to_owned()).or_insert(Item::Own);
    if !matches!(directory, Item::Directory(_)) {
        *directory = Item::Directory(Items::new());
    }
    if let Item::Directory(inner) = directory {
        insert(inner, rest, item, case);
    }
}

/// Changes with any write to a file. No program can set the time of the last change.
fn fingerprint(file: &Metadata, seed: u64) -> u64 {
    digest((
        seed,
        [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()],
        file.ino(),
        file.len(),
        file.mode(),
    ))
}

pub struct Mirror<'a> {
    relocation: &'a Relocation,
    /// One fingerprint for each real file and its copy, as the last use left them.
    known: HashSet<u64>,
    /// The same, for the next use.
    confirmed: Vec<u8>,
    pub unreadable: Vec<PathBuf>,
    pub has_copied: bool,
}

impl<'a> Mirror<'a> {
    /// `record` is what the last use gave. If it is damaged, more files are copied again.
    pub fn new(relocation: &'a Relocation, record: &[u8]) -> Self {
        let known = record.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Self { relocation, known, confirmed: Vec::new(), unreadable: Vec::new(), has_copied: false }
    }

    pub fn record(&self) -> &[u8] {
        &self.confirmed
    }

    pub fn directory(&mut self, real: &Path, copy: &Path, items: &Items) -> Result<()> {
        let mut present = HashMap::new();
        for entry in fs::read_dir(copy).with_context(|| format!("cannot read {}", copy.display()))? {
            let entry = entry?;
            if items.contains_key(&entry.file_name()) {
                present.insert(entry.file_name(), entry);
            } else if !entry.file_type()?.is_dir() || Purpose::of_name(&entry.path()) != Some(Purpose::Cache) {
                remove_tree(&entry.path()).with_context(|| format!("cannot remove {}", entry.path().display()))?;
            }
        }
        for (name, item) in items {
            let found = present.get(name);
            match item {
                Item::Own => {}
                Item::Tracked => ensure!(
                    found.is_some() || copy.join(name).symlink_metadata().is_ok(),
                    "git did not write {}",
                    copy.join(name).display()
                ),
                Item::Directory(inner) => {
                    let copy = copy.join(name);
                    if !found.is_some_and(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
                        clear(found).and_then(|()| fs::create_dir(&copy))?;
                    }
                    self.directory(&real.join(name), &copy, inner)?;
                }
                Item::Link(target) if copy.join(name).read_link().is_ok_and(|found| found == *target) => {}
                Item::Link(target) => clear(found).and_then(|()| symlink(target, copy.join(name)))?,
                Item::File { fingerprint, .. } if self.confirm(*fingerprint, found) => {}
                Item::File { fingerprint, .. } => {
                    let real = real.join(name);
                    self.has_copied = true;
                    let copied = clear(found).and_then(|()| self.copy(&real, &copy.join(name), *fingerprint));
                    copied.with_context(|| format!("cannot copy {}", real.display()))?;
                }
            }
        }
        Ok(())
    }

    /// Whether neither the real file nor its copy has changed since the copy was made.
    fn confirm(&mut self, real: Option<u64>, copy: Option<&DirEntry>) -> bool {
        let both = real.zip(copy.and_then(|copy| copy.metadata().ok())).map(|(real, copy)| fingerprint(&copy, real));
        let Some(both) = both.filter(|both| self.known.contains(both)) else { return false };
        self.confirmed.extend(both.to_le_bytes());
        true
    }

    /// The copy keeps the real file's time, so that dependencies are not built again.
    fn copy(&mut self, real: &Path, copy: &Path, real_fingerprint: Option<u64>) -> io::Result<()> {
        let mut original = match File::open(real) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.unreadable.push(real.to_owned());
                return Ok(());
            }
            opened => opened?,
        };
        let (found, mut content) = (original.metadata()?, Vec::new());
        if found.len() <= LARGEST_RELOCATED {
            original.read_to_end(&mut content)?;
        }
        let relocated = self.relocation.text(&content);
        let file = if found.len() < SMALLEST_CLONED || *relocated != content {
            let mut file = File::create_new(copy)?;
            file.write_all(&relocated)?;
            file.set_permissions(found.permissions())?;
            file
        } else {
            fs::copy(real, copy)?;
            File::open(copy)?
        };
        file.set_modified(found.modified()?)?;
        if let Some(real) = real_fingerprint {
            self.confirmed.extend(fingerprint(&file.metadata()?, real).to_le_bytes());
        }
        Ok(())
    }
}

fn clear(found: Option<&DirEntry>) -> io::Result<()> {
    found.map_or(Ok(()), |entry| remove_tree(&entry.path()))
}
