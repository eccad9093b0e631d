//! Compares the index with a commit by reading git's file directly, which every commit's check depends on for speed.
//!
//! Git2 copies and validates each entry, and git costs a second program. Like git, this skips each directory
//! whose tree the index remembers to be the commit's. Whatever is unusual or damaged is left to git.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;
use sha1::{Digest, Sha1};

use super::replay::ScratchObjects;
use super::{Repo, ScratchIndex};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};

/// Git2 opens no repository with longer ids.
const ID_LENGTH: usize = 20;
/// Git never verifies the checksum. Up to this size, about 1,500 files, doing so costs next to nothing.
const LARGEST_VERIFIED: usize = 128 * 1024;

impl Repo {
    /// Sorted by path. `None` where git must answer: a split or sparse index, conflicts, or a file that makes no sense.
    pub(super) fn staged_by_reading(&self, base: Option<&ObjectId>) -> Result<Option<Vec<Change>>> {
        let bytes = self.library.as_ref().and_then(|_| fs::read(self.index_file()).ok());
        if let Some((content, checksum)) = bytes
            .as_ref()
            .filter(|bytes| bytes.len() <= LARGEST_VERIFIED)
            .and_then(|bytes| bytes.split_last_chunk::<ID_LENGTH>())
        {
            // Under `index.skipHash` git writes none.
            let is_sound = *checksum == [0; ID_LENGTH] || Sha1::digest(content)[..] == checksum[..];
            ensure!(
                is_sound,
                "the index {} is corrupt; `git read-tree HEAD` makes a new one, with nothing staged",
                self.index_file().display()
            );
        }
        let Some(index) = bytes.as_deref().and_then(IndexFile::parse) else { return Ok(None) };
        let committed = base.map(|base| self.commit(base)).transpose()?.map(|commit| commit.tree);
        let mut changes = Vec::new();
        index.compare(self, committed.as_ref(), &index.files, b"", &mut changes)?;
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Some(changes))
    }

    /// Whether the tree of what is staged is in the repository, as it is once `git commit` has fixed what to commit.
    pub fn has_tree_of_index(&self) -> Result<bool> {
        let bytes = self.library.as_ref().and_then(|_| fs::read(self.index_file()).ok());
        if bytes.as_deref().and_then(IndexFile::parse).is_some_and(|index| index.trees.contains_key(&b""[..])) {
            return Ok(true);
        }
        let (directory, objects) = (tempfile::tempdir()?, ScratchObjects::new(self)?);
        let index = ScratchIndex::copy(self, directory.path().join("index"))?;
        let tree = ObjectId::parse(objects.serve(index.git(["write-tree", "--missing-ok"])).line()?)?;
        Ok(!objects.holds(&tree))
    }

    /// The tracked files that git has seen written since `time`, or cannot vouch for, and those that are `wanted`
    /// by their path and raw id. `None` where the index cannot be read here.
    pub(super) fn files_written_since(
        &self,
        time: Timestamp,
        wanted: impl Fn(&[u8], &[u8]) -> bool,
    ) -> Option<Vec<RepoPath>> {
        let bytes = self.library.as_ref().and_then(|_| fs::read(self.index_file()).ok())?;
        let (files, empty) = (IndexFile::parse(&bytes)?.files, Sha1::digest(b"blob 0\0"));
        let is_new = |file: &File| {
            let field = |start: usize| file.metadata[start..].first_chunk().copied().map_or(0, u32::from_be_bytes);
            // Git writes a size of 0 where it does not trust the rest.
            i64::from(field(0)) + 2 >= time.as_second() || field(36) == 0 && *file.id != empty[..]
        };
        let chosen = files.iter().filter(|file| is_new(file) || wanted(&file.path, file.id));
        Some(chosen.map(|file| RepoPath::new(&*file.path)).collect())
    }
}

struct File<'a> {
    path: Cow<'a, [u8]>,
    mode: Mode,
    id: &'a [u8],
    /// What `stat` said, from the time of the inode's last change to the size.
    metadata: &'a [u8],
}

/// The format is in git's manual, as `gitformat-index`.
struct IndexFile<'a> {
    /// Sorted by path, without those of `git add -N`.
    files: Vec<File<'a>>,
    /// The tree of each directory in which nothing has been staged since git last made one, by its path and a slash.
    trees: HashMap<Vec<u8>, &'a [u8]>,
}

impl<'a> IndexFile<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let rest = &mut bytes.get(..bytes.len().checked_sub(ID_LENGTH)?)?.strip_prefix(b"DIRC")?;
        let (version, count) = (number::<4>(rest).filter(|version| (2..=4).contains(version))?, number::<4>(rest)?);
        let mut index = Self { files: Vec::with_capacity(count.min(rest.len() / 62)), trees: HashMap::new() };
        let mut previous = Cow::Borrowed(&b""[..]);
        for _ in 0..count {
            let (start, metadata) = (rest.len(), rest.split_off(..40)?);
            let mode = Mode::from_bits(u32::from_be_bytes(metadata[24..28].try_into().ok()?))?;
            let (id, flags) = (rest.split_off(..ID_LENGTH)?, number::<2>(rest)?);
            let is_intent_to_add = flags & 0x4000 != 0 && number::<2>(rest)? & 0x2000 != 0;
            let path = if version == 4 {
                let kept = previous.len().checked_sub(variable_number(rest)?)?;
                Cow::Owned([&previous[..kept], until(0, rest)?].concat())
            } else {
                let path = until(0, rest)?;
                rest.split_off(..(start - rest.len()).wrapping_neg() % 8)?;
                Cow::Borrowed(path)
            };
            let is_conflicted = flags & 0x3000 != 0;
            if is_conflicted || mode == Mode::Directory || path <= previous || path.len().min(0xfff) != flags & 0xfff {
                return None;
            }
            previous.clone_from(&path);
            index.files.extend((!is_intent_to_add).then_some(File { path, mode, id, metadata }));
        }
        while !rest.is_empty() {
            let (name, length) = (rest.split_off(..4)?, number::<4>(rest)?);
            match (name, rest.split_off(..length)?) {
                (b"TREE", trees) => index.parse_trees(trees)?,
                // An extension in lower case changes what the entries mean.
                ([b'A'..=b'Z', ..], _) => {}
                _ => return None,
            }
        }
        Some(index)
    }

    fn parse_trees(&mut self, mut rest: &'a [u8]) -> Option<()> {
        // The directories around the next one, each with how many of its subdirectories are still to come.
        let mut open: Vec<(Vec<u8>, usize)> = Vec::new();
        while !rest.is_empty() {
            let (name, files, subdirectories) =
                (until(0, &mut rest)?, until(b' ', &mut rest)?, until(b'\n', &mut rest)?);
            while open.pop_if(|(_, left)| *left == 0).is_some() {}
            let path = open.last_mut().map_or_else(Vec::new, |(parent, left)| {
                *left -= 1;
                [parent, name, b"/"].concat()
            });
            if !files.starts_with(b"-") {
                self.trees.insert(path.clone(), rest.split_off(..ID_LENGTH)?);
            }
            open.push((path, subdirectories.to_str().ok()?.parse().ok()?));
        }
        Some(())
    }

    /// Compares one directory, whose path and slash are `prefix`, and whose files at any depth are `files`.
    fn compare(
        &self,
        repo: &Repo,
        tree: Option<&ObjectId>,
        mut files: &[File],
        prefix: &[u8],
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        if tree.is_some() && self.trees.get(prefix).map(|id| ObjectId::from_raw(id)).as_ref() == tree {
            return Ok(());
        }
        let entry = |file: &File| Some(Entry { mode: file.mode, id: ObjectId::from_raw(file.id) });
        let added = |file: &File| Change::new(RepoPath::new(&*file.path), None, entry(file));
        if let Some(tree) = tree {
            let mut path = prefix.to_vec();
            // A tree is sorted as the index is, once each directory's name has a slash.
            repo.tree(tree)?.for_each(|name, raw| {
                let mode = raw.mode()?;
                path.truncate(prefix.len());
                path.extend(name.iter().chain((mode == Mode::Directory).then_some(&b'/')));
                while let Some(new) = files.first().filter(|file| *file.path < *path) {
                    changes.push(added(new));
                    files = &files[1..];
                }
                if mode == Mode::Directory {
                    let inside;
                    (inside, files) = files.split_at(files.partition_point(|file| file.path.starts_with(&path)));
                    return self.compare(repo, Some(&ObjectId::from_raw(raw.id)), inside, &path, changes);
                }
                let staged = files.first().filter(|file| *file.path == *path);
                files = &files[usize::from(staged.is_some())..];
                if staged.is_none_or(|file| (file.mode, file.id) != (mode, raw.id)) {
                    changes.push(Change::new(RepoPath::new(&*path), Some(raw.parse()?), staged.and_then(entry)));
                }
                Ok(())
            })?;
        }
        changes.extend(files.iter().map(added));
        Ok(())
    }
}

fn number<const BYTES: usize>(rest: &mut &[u8]) -> Option<usize> {
    Some(rest.split_off(..BYTES)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

/// Seven bits to a byte, as in a pack's offsets.
fn variable_number(rest: &mut &[u8]) -> Option<usize> {
    let mut number = 0_usize;
    loop {
        let byte = usize::from(*rest.split_off_first()?);
        number = number.checked_mul(0x80)?.checked_add(byte & 0x7f)?;
        if byte < 0x80 {
            return Some(number);
        }
        number = number.checked_add(1)?;
    }
}

fn until<'a>(end: u8, rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let found = rest.split_off(..=rest.find_byte(end)?)?;
    Some(&found[..found.len() - 1])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::git::Git;

    /// What git writes in this version of the format, for a few files and their trees.
    fn written_by_git(version: u8) -> Vec<u8> {
        let home = tempfile::tempdir().unwrap();
        let git = |args: &str| {
            let git = Git::at(home.path(), args.split(' ')).without_inherited_repository();
            git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap()
        };
        let long = "n".repeat(200);
        fs::create_dir_all(home.path().join("a/b")).unwrap();
        for path in ["a/b/c", &format!("a/{long}"), "a.x", "z"] {
            fs::write(home.path().join(path), path).unwrap();
        }
        for args in [
            "init --object-format=sha1",
            "add a a.x",
            "write-tree",
            "add -N z",
            &format!("update-index --index-version {version}"),
        ] {
            git(args);
        }
        fs::read(home.path().join(".git/index")).unwrap()
    }

    #[test]
    fn it_reads_each_version_and_no_damage_makes_it_panic() {
        for version in [3, 4] {
            let bytes = written_by_git(version);
            let index = IndexFile::parse(&bytes).unwrap();
            assert_eq!(index.files.iter().map(|file| file.path.len()).collect::<Vec<_>>(), [3, 5, 202]);
            assert!(index.trees.contains_key(&b"a/b/"[..]) && !index.trees.contains_key(&b""[..]));
            assert!(IndexFile::parse(&bytes[..bytes.len() - 1]).is_none());
            let config = ProptestConfig {
                cases: 2000,
                rng_seed: RngSeed::Fixed(1),
                failure_persistence: None,
                ..Default::default()
            };
            proptest!(config, |(at: prop::sample::Index, byte: u8)| {
                let mut damaged = bytes.clone();
                *at.get_mut(&mut damaged) = byte;
                prop_assert!(IndexFile::parse(&damaged).is_none_or(|index| index.files.len() <= 4));
            });
        }
    }
}
