use std::borrow::Borrow;
use std::collections::{BTreeMap, HashSet};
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

    /// Whether a command may name it, from any directory.
    pub fn is_mentioned_in(&self, command: &str) -> bool {
        self.as_path().file_name().is_none_or(|name| command.contains(&*name.to_string_lossy()))
    }

    /// Whether `other` is this path or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        self.is_root() || other.0.strip_prefix(self.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    /// The directories above this path, outermost first and without the root.
    pub fn directories(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|(end, _)| &self.0[..end])
    }

    /// The root, every directory above this path, and the path itself: all that [contain](Self::contains) it.
    pub fn containers(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(&self.0[..0]).chain(self.directories()).chain([self.as_bytes()])
    }

    /// Whether any of these files and directories [contains](Self::contains) this path.
    pub fn is_within(&self, places: &HashSet<Self>) -> bool {
        self.containers().any(|container| places.contains(container))
    }

    /// Whether a command that was given these places means this path. With none, it means every path.
    pub fn is_selected_by(&self, places: &[Self]) -> bool {
        places.is_empty() || places.iter().any(|place| place.contains(self))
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

impl AsRef<Self> for RepoPath {
    fn as_ref(&self) -> &Self {
        self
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

/// Up to this many paths are spelt out, which reads best and touches least.
pub const FEW: usize = 4;

/// Files and directories that hold all of `paths` and none of `others`.
pub fn cover<'a>(paths: &[RepoPath], others: impl IntoIterator<Item = &'a RepoPath>) -> Vec<RepoPath> {
    if paths.len() <= FEW {
        return paths.to_vec();
    }
    let (mut paths, mut others) = (Vec::from_iter(paths), Vec::from_iter(others));
    paths.sort();
    paths.dedup();
    others.sort();
    let starts_with = |sorted: &[&RepoPath], start: &[u8]| {
        sorted.get(sorted.partition_point(|path| path.as_bytes() < start)).is_some_and(|path| path.0.starts_with(start))
    };
    let is_free = |directory: &&[u8]| {
        others.binary_search_by(|other| other.as_bytes().cmp(directory)).is_err()
            && !starts_with(&others, &[directory, &b"/"[..]].concat())
    };
    let (mut places, mut rest) = (Vec::new(), &paths[..]);
    while let Some(first) = rest.first() {
        // The paths that share the widest free directory follow each other.
        let count = match first.directories().find(is_free) {
            _ if others.is_empty() => rest.len(),
            Some(widest) => rest.partition_point(|path| path.0.starts_with(&first.0[..=widest.len()])),
            None => 1,
        };
        // The deepest directory that holds the same paths leaves least room for what is staged later.
        let holds_all = |place: &RepoPath| rest[..count].iter().all(|path| place.contains(path));
        places.extend(first.containers().map(RepoPath::new).filter(holds_all).last());
        rest = &rest[count..];
    }
    places
}

/// Describes any number of paths in at most `limit` lines, as single files or as `dir/ (23 files)`.
pub fn group_by_directory(paths: &[RepoPath], limit: usize) -> Vec<String> {
    if paths.len() <= limit {
        return paths.iter().map(RepoPath::to_string).collect();
    }
    let tops = split_below(&paths.iter().collect::<Vec<_>>(), 0);
    let mut spare_lines = limit.saturating_sub(tops.len());
    let mut groups = Vec::new();
    for top in tops {
        // A directory that holds only other directories says more as those, where there is room.
        let depth = common_directories(&top).len();
        let parts = split_below(&top, depth);
        if parts.len() > spare_lines + 1 || top.iter().any(|path| path.directories().count() == depth) {
            groups.push(top);
        } else {
            spare_lines -= parts.len() - 1;
            groups.extend(parts);
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let (shown, hidden) = groups.split_at(if groups.len() > limit { limit - 1 } else { groups.len() });
    let describe = |group: &Vec<&RepoPath>| match (group.as_slice(), common_directories(group).last()) {
        ([_, _, ..], Some(directory)) => format!("{}/ ({} files)", text::printable(directory), group.len()),
        _ => group[0].to_string(),
    };
    let rest = (!hidden.is_empty()).then(|| format!("and {} more", hidden.iter().map(Vec::len).sum::<usize>()));
    shown.iter().map(describe).chain(rest).collect()
}

/// Groups paths by the file or directory that they have `depth` levels below the root.
fn split_below<'a>(paths: &[&'a RepoPath], depth: usize) -> Vec<Vec<&'a RepoPath>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &path in paths {
        groups.entry(path.directories().nth(depth).ok_or(path)).or_default().push(path);
    }
    groups.into_values().collect()
}

fn common_directories<'a>(paths: &[&'a RepoPath]) -> Vec<&'a [u8]> {
    let is_common = |directory: &&[u8]| paths.iter().all(|path| path.0.starts_with(&paths[0].0[..=directory.len()]));
    paths[0].directories().take_while(is_common).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grouped(paths: &str, limit: usize) -> String {
        group_by_directory(&paths.split(' ').map(RepoPath::new).collect::<Vec<_>>(), limit).join(", ")
    }

    #[test]
    fn a_cover_names_the_deepest_directories_that_hold_no_other_path() {
        let list = |paths: &str| paths.split(' ').map(RepoPath::new).collect::<Vec<_>>();
        let paths = list("a/b/c/2 a.x a/b/c/1 a/d/1 a/d/2 e/f/1");
        assert_eq!(cover(&paths, &list("a/b-x/1")), list("a.x a/b/c a/d e/f/1"));
        assert_eq!(cover(&paths, &list("a/d/3 a/b")), list("a.x a/b/c a/d/1 a/d/2 e/f/1"));
        assert_eq!(cover(&paths, [&RepoPath::default()]), list("a.x a e/f/1"));
        assert_eq!(cover(&paths, []), [RepoPath::default()]);
    }

    #[test]
    fn groups_never_overlap_and_keep_to_the_limit() {
        assert_eq!(grouped("a/b/1 a/b/2", 2), "a/b/1, a/b/2");
        assert_eq!(grouped("a/b/1 a/b/c/2 a/b/c/3 top", 3), "a/b/ (3 files), top");
        assert_eq!(grouped("a/b/1 a/b/2 a/c/1 a/c/2 top", 3), "a/b/ (2 files), a/c/ (2 files), top");
        assert_eq!(grouped("a/b/1 a/b/2 a/c/1 a/c/2 top", 2), "a/ (4 files), top");
        assert_eq!(grouped("1 2 3 a/1 a/2", 3), "a/ (2 files), 1, and 2 more");
    }
}
