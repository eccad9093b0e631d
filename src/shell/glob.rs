//! Filename patterns.

use std::ffi::OsStr;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use globset::{GlobBuilder, GlobMatcher};

use super::location::{self, Directory, UNKNOWN};

/// After this many directory entries, a glob or `find` stands for every path below its start.
pub const ENTRY_LIMIT: usize = 300_000;

/// Matches as `fnmatch` does with no flags. `None` for a pattern that makes no sense.
pub fn matcher(pattern: &[u8], ignore_case: bool) -> Option<GlobMatcher> {
    let mut glob = String::new();
    let mut characters = pattern.to_str().ok()?.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => glob.extend(['\\', characters.next()?]),
            '{' | '}' => glob.extend(['\\', character]),
            _ => glob.push(character),
        }
    }
    // globset would misread a named class, and it panics on a pattern too large to compile.
    if glob.contains("[:") || glob.len() > 1000 {
        return None;
    }
    Some(GlobBuilder::new(&glob).backslash_escape(true).case_insensitive(ignore_case).build().ok()?.compile_matcher())
}

pub fn unescaped(pattern: &[u8]) -> Vec<u8> {
    let mut bytes = pattern.iter().copied();
    std::iter::from_fn(|| bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) })).collect()
}

/// The matching paths in order, or the pattern itself where there is none.
pub fn expand(pattern: &[u8], directory: &Directory) -> Vec<Vec<u8>> {
    let matches = (directory.known || pattern.starts_with(b"/")).then(|| matches(pattern, &directory.path)).flatten();
    match matches {
        Some(paths) if paths.is_empty() => vec![unescaped(pattern)],
        Some(paths) => paths,
        None => vec![somewhere(pattern)],
    }
}

/// A word that stands for any of a pattern's matches.
pub fn somewhere(pattern: &[u8]) -> Vec<u8> {
    let fixed = &pattern[..pattern.find_byteset("*?[").unwrap_or(0)];
    [&unescaped(fixed), UNKNOWN.as_bytes()].concat()
}

fn matches(pattern: &[u8], directory: &Path) -> Option<Vec<Vec<u8>>> {
    let on_disk = |path: &[u8]| directory.join(OsStr::from_bytes(path));
    let mut entries = 0;
    let mut paths = vec![Vec::new()];
    for (index, component) in pattern.split_str("/").enumerate() {
        let is_plain = component.find_byteset("*?[").is_none();
        for path in &mut paths {
            path.extend((index > 0).then_some(b'/'));
            path.extend(if is_plain { unescaped(component) } else { Vec::new() });
        }
        if is_plain {
            continue;
        }
        // In zsh, the shell of macOS, `**/` reaches any depth.
        if component == b"**" && index < pattern.find_iter("/").count() {
            paths = with_subdirectories(paths, directory)?;
            continue;
        }
        let matcher = matcher(component, false)?;
        let mut found = Vec::new();
        for parent in &paths {
            for entry in location::entries(&on_disk(parent))? {
                entries += 1;
                let name = entry.file_name();
                let hidden = name.as_bytes().starts_with(b".") && !component.starts_with(b".");
                if entries > ENTRY_LIMIT {
                    return None;
                } else if !hidden && matcher.is_match(&name) {
                    found.push([parent, name.as_bytes()].concat());
                }
            }
        }
        paths = found;
    }
    paths.retain(|path| on_disk(path).symlink_metadata().is_ok());
    paths.sort();
    Some(paths)
}

/// Each path ends in a slash, or is empty. Those that are returned are ready for one.
fn with_subdirectories(mut paths: Vec<Vec<u8>>, directory: &Path) -> Option<Vec<Vec<u8>>> {
    for index in 0..ENTRY_LIMIT {
        let Some(parent) = paths.get(index).cloned() else {
            let bare = |path: &Vec<u8>| path.strip_suffix(b"/").unwrap_or(b".").to_vec();
            return Some(paths.iter().map(bare).collect());
        };
        let mut entries = location::entries(&directory.join(OsStr::from_bytes(&parent)))?;
        entries.retain(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let names = entries.iter().map(std::fs::DirEntry::file_name).filter(|name| !name.as_bytes().starts_with(b"."));
        paths.extend(names.map(|name| [&parent, name.as_bytes(), b"/"].concat()));
    }
    None
}
