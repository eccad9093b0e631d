//! Where a word leads on disk, though parts of it may be unknown.

use std::ffi::OsStr;
use std::fs::DirEntry;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

/// Stands in a word for a part that only running the line would tell. As a noncharacter it is in no real text, and
/// it survives being parsed again by `eval` or `bash -c`.
pub const UNKNOWN: &str = "\u{fdd0}";

/// A word for unknown paths below the directory, all of which git tracks.
pub const TRACKED_PATHS: &str = "./\u{fdd0}\u{fdd0}";

pub fn is_known(word: &[u8]) -> bool {
    !word.contains_str(UNKNOWN)
}

/// A word for people, with an ellipsis for what is unknown.
pub fn shown(word: &[u8]) -> Vec<u8> {
    word.replace(TRACKED_PATHS, "…").replace(UNKNOWN, "…")
}

/// What a command would find in a directory. `None` where guard failed to look and the command might not.
pub fn entries(directory: &Path) -> Option<Vec<DirEntry>> {
    match directory.read_dir() {
        Ok(entries) => entries.collect::<Result<_, _>>().ok(),
        Err(error) => matches!(error.kind(), NotFound | NotADirectory | PermissionDenied).then(Vec::new),
    }
}

/// Where a command runs. After `cd "$unknown"`, the path is the last one known.
#[derive(Clone, PartialEq)]
pub struct Directory {
    pub path: Rc<Path>,
    pub known: bool,
}

/// What a path argument refers to.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Exactly(PathBuf),
    /// Any path in this directory.
    Below(PathBuf),
    /// Any path in the repository around this directory.
    Anywhere(PathBuf),
}

impl Location {
    pub fn path(&self) -> &Path {
        let (Self::Exactly(path) | Self::Below(path) | Self::Anywhere(path)) = self;
        path
    }
}

impl Directory {
    pub fn at(path: &Path) -> Self {
        Self { path: path.into(), known: true }
    }

    pub fn locate(&self, word: &[u8]) -> Location {
        let joined = |word: &[u8]| self.path.join(OsStr::from_bytes(word));
        if !self.known && !word.starts_with(b"/") {
            return Location::Anywhere(self.path.to_path_buf());
        }
        match word.find(UNKNOWN).map(|end| word[..end].rfind_byte(b'/')) {
            None => Location::Exactly(joined(word)),
            Some(Some(slash)) => Location::Below(joined(&word[..=slash])),
            Some(None) if word.starts_with(UNKNOWN.as_bytes()) => Location::Anywhere(self.path.to_path_buf()),
            Some(None) => Location::Below(self.path.to_path_buf()),
        }
    }

    /// Like [`locate`](Self::locate), for a word that must name something on disk: `tmp-$n` is no file of `src`.
    pub fn existing(&self, word: &[u8]) -> Vec<Location> {
        let location = self.locate(word);
        let start = word.split_str(UNKNOWN).next().and_then(|known| known.rsplit_str("/").next()).unwrap_or_default();
        let (Location::Below(directory), [_, ..]) = (&location, start) else { return vec![location] };
        let Some(entries) = entries(directory) else { return vec![location] };
        let fitting = entries.iter().filter(|entry| entry.file_name().as_bytes().starts_with(start));
        fitting.map(|entry| Location::Below(entry.path())).collect()
    }

    /// Where `cd` leads: `..` undoes the last name, even if that was a symlink.
    pub fn enter(&self, word: &[u8]) -> Self {
        match self.locate(word) {
            Location::Exactly(path) => Self::at(&without_dots(&path)),
            Location::Below(path) => Self { path: without_dots(&path).into(), known: false },
            Location::Anywhere(_) => Self { known: false, ..self.clone() },
        }
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}
