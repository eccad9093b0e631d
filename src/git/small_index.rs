//! Compares a small index with a commit through git2, which is quicker than starting git.
//!
//! The index is first made into trees in memory, so that a directory with the commit's id need not be read.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use bstr::ByteSlice;
use git2::{IndexEntry, IndexEntryExtendedFlag};
use sha1::{Digest, Sha1};

use super::Repo;
use super::trees::Tree;
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};

/// Above this size, about 1,500 files, git compares an index faster than git2 loads it.
const LARGEST_BYTES: u64 = 128 * 1024;

impl Repo {
    /// Sorted by path. `None` where git must answer: a large, split or sparse index, or conflicts.
    pub(super) fn staged_by_library(&self, base: Option<&ObjectId>) -> Result<Option<Vec<Change>>> {
        if self.library.is_none() || self.index_file().metadata().map_or(true, |file| file.len() > LARGEST_BYTES) {
            return Ok(None);
        }
        let index = match git2::Index::open(self.index_file()) {
            Ok(index) if index.has_conflicts() => return Ok(None),
            Ok(index) => index,
            Err(error) if error.message().contains("extension") => return Ok(None),
            Err(error) => bail!("the index {} is corrupt: {}", self.index_file().display(), error.message()),
        };
        let is_staged =
            |entry: &IndexEntry| !IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_intent_to_add();
        let mut comparison = Comparison { repo: self, staged_trees: HashMap::new(), changes: Vec::new() };
        let staged = ObjectId::from_raw(&comparison.build_tree(&index.iter().filter(is_staged).collect::<Vec<_>>(), 0));
        let committed = base.map(|base| self.commit(base)).transpose()?.map(|commit| commit.tree);
        comparison.compare(committed.as_ref(), Some(&staged), b"")?;
        comparison.changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Some(comparison.changes))
    }
}

struct Comparison<'a> {
    repo: &'a Repo,
    staged_trees: HashMap<ObjectId, Tree>,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    /// The tree of entries whose paths share their first `depth` bytes, as `git write-tree` would make it.
    fn build_tree(&mut self, entries: &[IndexEntry], depth: usize) -> [u8; 20] {
        let mut bytes = Vec::new();
        let mut rest = entries;
        while let Some(first) = rest.first() {
            let mut add = |mode: Mode, name: &[u8], id: &[u8]| {
                for part in [mode.octal().as_bytes(), b" ", name, b"\0", id] {
                    bytes.extend_from_slice(part);
                }
            };
            let taken = if let Some(end) = first.path[depth..].find_byte(b'/').map(|slash| depth + slash) {
                let inside = rest.partition_point(|entry| entry.path.starts_with(&first.path[..=end]));
                add(Mode::Directory, &first.path[depth..end], &self.build_tree(&rest[..inside], end + 1));
                inside
            } else {
                add(Mode::from_bits(first.mode).unwrap_or(Mode::File), &first.path[depth..], first.id.as_bytes());
                1
            };
            rest = &rest[taken..];
        }
        let id: [u8; 20] =
            Sha1::new().chain_update(format!("tree {}\0", bytes.len())).chain_update(&bytes).finalize().into();
        self.staged_trees.insert(ObjectId::from_raw(&id), Tree { bytes, id_length: id.len() });
        id
    }

    fn compare(&mut self, old: Option<&ObjectId>, new: Option<&ObjectId>, prefix: &[u8]) -> Result<()> {
        if old == new {
            return Ok(());
        }
        // A file and a directory of one name are different entries.
        let mut sides: BTreeMap<(Vec<u8>, bool), [Option<Entry>; 2]> = BTreeMap::new();
        let committed = old.map(|id| self.repo.tree(id)).transpose()?;
        for (side, tree) in [committed.as_ref(), new.map(|id| &self.staged_trees[id])].into_iter().enumerate() {
            let Some(tree) = tree else { continue };
            tree.for_each(|name, raw| {
                let entry = raw.parse()?;
                let key = ([prefix, name].concat(), entry.mode == Mode::Directory);
                sides.entry(key).or_default()[side] = Some(entry);
                Ok(())
            })?;
        }
        for ((path, is_directory), [old, new]) in sides.into_iter().filter(|(_, [old, new])| old != new) {
            if is_directory {
                let [old, new] = [old, new].map(|entry| entry.map(|entry| entry.id));
                self.compare(old.as_ref(), new.as_ref(), &[&path[..], b"/"].concat())?;
            } else {
                self.changes.push(Change::new(RepoPath::new(path), old, new));
            }
        }
        Ok(())
    }
}
