use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::text;

/// A path from the repository's root, as git stores it: bytes, no trailing slash. The root is empty.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `other` is this path or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        self.is_root() || other.0.strip_prefix(self.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    /// The directories above this path, outermost first and without the root.
    pub fn directories(&self) -> impl Iterator<Item = &[u8]> {
        self.0.find_iter("/").map(|end| &self.0[..end])
    }

    /// The root, every directory above this path, and the path itself: all that [contain](Self::contains) it.
    pub fn containers(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(&self.0[..0]).chain(self.directories()).chain([self.as_bytes()])
    }

    pub fn parent(&self) -> Self {
        Self::new(self.directories().last().unwrap_or_default())
    }

    /// Follows a relative path without looking at the disk. `None` if it climbs out of the repository.
    pub fn join(&self, relative: &[u8]) -> Option<Self> {
        let mut parts = Vec::new();
        for part in self.0.split_str("/").chain(relative.split_str("/")) {
            match part {
                b"" | b"." => {}
                b".." => drop(parts.pop()?),
                name => parts.push(name),
            }
        }
        Some(Self(bstr::join("/", parts)))
    }

    /// This path as an argument of a command that runs at the root.
    pub fn shell_word(&self) -> String {
        match self.as_bytes() {
            [] => ".".to_owned(),
            [b'-' | b':', ..] => text::shell_word([b"./", self.as_bytes()].concat()),
            bytes => text::shell_word(bytes),
        }
    }
}

/// Lets sets and maps of paths be searched by [`RepoPath::containers`].
impl Borrow<[u8]> for RepoPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&text::printable(if self.is_root() { b"." } else { self.as_bytes() }))
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_bstr().fmt(formatter)
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        text::git_quoted(&path.0)
    }
}

impl TryFrom<String> for RepoPath {
    type Error = &'static str;

    fn try_from(quoted: String) -> Result<Self, Self::Error> {
        text::git_unquoted(quoted.as_bytes()).map(Self).ok_or("a path is wrongly quoted")
    }
}

/// Describes any number of paths in at most `limit` lines, as single files or as `dir/ (23 files)`.
pub fn group_by_directory(paths: &[RepoPath], limit: usize) -> Vec<String> {
    let groups_at = |depth: usize| {
        let mut groups: BTreeMap<&[u8], Vec<&RepoPath>> = BTreeMap::new();
        for path in paths {
            let directory = path.directories().take(depth).last();
            groups.entry(directory.unwrap_or(path.as_bytes())).or_default().push(path);
        }
        groups
    };
    if paths.len() <= limit {
        return paths.iter().map(RepoPath::to_string).collect();
    }
    let deepest = (2..=4).map(groups_at).take_while(|groups| groups.len() <= limit).last();
    let mut groups: Vec<_> = deepest.unwrap_or_else(|| groups_at(1)).into_iter().collect();
    groups.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
    let shown = if groups.len() > limit { limit - 1 } else { groups.len() };
    let mut lines: Vec<_> = groups[..shown]
        .iter()
        .map(|(directory, members)| match members.as_slice() {
            [only] => only.to_string(),
            _ => format!("{}/ ({} files)", text::printable(directory), members.len()),
        })
        .collect();
    let hidden: usize = groups[shown..].iter().map(|(_, members)| members.len()).sum();
    if hidden > 0 {
        lines.push(format!("and {hidden} more"));
    }
    lines
}
