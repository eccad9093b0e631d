//! A word whose expansion may need the disk, which is read only on demand.

use std::rc::Rc;

use super::find::Search;
use super::glob;
use super::location::{Directory, Location, UNKNOWN};

#[derive(Clone, PartialEq)]
pub enum Word {
    Text(Vec<u8>),
    /// A pattern, in which a backslash marks what was quoted.
    Glob(Vec<u8>),
    /// One of the paths that a pattern has matched, as the item of a loop.
    Match(Vec<u8>),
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

    pub fn of_directory(directory: &Directory) -> Self {
        if directory.known { Self::new(directory.path.as_os_str().as_encoded_bytes()) } else { Self::unknown() }
    }

    /// As much as is known without reading the disk.
    pub fn text(&self) -> Vec<u8> {
        match self {
            Self::Text(text) | Self::Match(text) => text.clone(),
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
            Self::Text(_) | Self::Match(_) | Self::Content(_) => vec![self.text()],
            Self::Glob(pattern) => glob::expand(pattern, directory),
            Self::Found(search) => search.paths(),
        }
    }
}
