//! Words and directories, of which parts may be unknown.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::find::Search;
use super::glob;

/// Stands in a word for a part that only running the line would tell. As a noncharacter it is in no real text, and
/// it survives being parsed again by `eval` or `bash -c`.
pub const UNKNOWN: &str = "\u{fdd0}";

pub fn is_known(word: &[u8]) -> bool {
    !word.contains_str(UNKNOWN)
}

/// A word for people, with an ellipsis for what is unknown.
pub fn shown(word: &[u8]) -> Vec<u8> {
    word.replace(UNKNOWN, "…")
}

#[derive(Clone, PartialEq)]
pub enum Word {
    Text(Vec<u8>),
    /// A pattern, in which a backslash marks what was quoted.
    Glob(Vec<u8>),
    /// The paths that a `find` would come up with.
    Found(Rc<Search>),
    /// What a file on disk holds.
    Content(Location),
}

impl Word {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self::Text(text.as_ref().to_vec())
    }

    pub fn unknown() -> Self {
        Self::new(UNKNOWN)
    }

    /// As much as is known without reading the disk.
    pub fn text(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone(),
            Self::Glob(pattern) => glob::unescaped(pattern),
            Self::Found(search) => search.somewhere(),
            Self::Content(_) => UNKNOWN.into(),
        }
    }

    pub fn is(&self, text: &str) -> bool {
        matches!(self, Self::Text(own) if own == text.as_bytes())
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + if let Self::Text(text) | Self::Glob(text) = self { text.len() } else { 0 }
    }

    pub fn expand(&self, directory: &Directory) -> Vec<Vec<u8>> {
        match self {
            Self::Text(_) | Self::Content(_) => vec![self.text()],
            Self::Glob(pattern) => glob::expand(pattern, directory),
            Self::Found(search) => search.paths(),
        }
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
        let entries = directory.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().as_bytes().starts_with(start))
            .map(|entry| Location::Below(entry.path()))
            .collect()
    }

    /// Where `cd` leads: `..` undoes the last name, even if that was a symlink.
    pub fn enter(&self, word: &[u8]) -> Self {
        match self.locate(word) {
            Location::Exactly(path) => Self::at(&without_dots(&path)),
            Location::Below(path) => Self { path: without_dots(&path).into(), known: false },
            Location::Anywhere(_) => Self { known: false, ..self.clone() },
        }
    }

    pub(super) fn word(&self) -> Word {
        if self.known { Word::new(self.path.as_os_str().as_bytes()) } else { Word::unknown() }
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
