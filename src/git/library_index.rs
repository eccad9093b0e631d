//! Reads the index through git2, where that gives git's answer and is quicker than starting git.

use std::fs;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use git2::{DiffOptions, Index, IndexEntry, IndexEntryExtendedFlag, IndexEntryFlag, Odb};
use sha1::{Digest, Sha1};

use super::replay::ScratchObjects;
use super::trees::entry_of;
use super::{Repo, ScratchIndex};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};

/// Above this many bytes, about 2,500 files, git compares an index sooner than git2 loads it.
const LARGE_INDEX: u64 = 256 * 1024;

impl Repo {
    /// Sorted by path. `None` where git must answer.
    pub(super) fn staged_by_library(&self, base: Option<&ObjectId>) -> Result<Option<Vec<Change>>> {
        let (Some(library), Some(index)) = (&self.library, self.small_index()?) else { return Ok(None) };
        let files: Vec<_> = index.iter().collect();
        if files.iter().any(is_misread) {
            return Ok(None);
        }
        let tree = base.map(|base| self.commit(base)).transpose()?.map(|commit| commit.tree);
        // Git can fetch a tree that a partial clone lacks, and says what is wrong with a damaged one.
        Ok(compare(library, tree.as_ref(), &index, &files).ok())
    }

    /// Whether the tree of what is staged is in the repository, as it is once `git commit` has fixed what to commit.
    pub fn has_tree_of_index(&self) -> Result<bool> {
        // With nowhere to write, git2 can only give the tree that git has made and noted in the index.
        let nowhere = git2::Repository::from_odb(Odb::new()?)?;
        if self.small_index()?.is_some_and(|mut index| index.write_tree_to(&nowhere).is_ok()) {
            return Ok(true);
        }
        let (directory, objects) = (tempfile::tempdir()?, ScratchObjects::new(self)?);
        let index = ScratchIndex::copy(self, directory.path().join("index"))?;
        Ok(!objects.holds(&index.storing_in(Some(objects.path())).tree()?))
    }

    /// `None` for a large index, and for one that git2 cannot read, such as a split or sparse one.
    fn small_index(&self) -> Result<Option<Index>> {
        let file = self.index_file();
        if self.library.is_none() || !file.metadata().is_ok_and(|found| found.len() <= LARGE_INDEX) {
            return Ok(None);
        }
        let index = Index::open(file).ok();
        // Git2's errors do not tell damage from a format that it lacks, and git never verifies the checksum.
        ensure!(
            index.is_some() || has_sound_checksum(&fs::read(file)?),
            "the index {} is corrupt; `git read-tree HEAD` makes a new one, with nothing staged",
            file.display()
        );
        Ok(index)
    }
}

/// Under `index.skipHash` git writes zeros.
fn has_sound_checksum(index: &[u8]) -> bool {
    index.split_last_chunk::<20>().is_some_and(|(content, sum)| *sum == [0; 20] || Sha1::digest(content)[..] == sum[..])
}

/// Git2's diff counts `git add -N` as an addition, and leaves out a new file that is marked assume-unchanged.
/// Conflicts are left to git as well.
fn is_misread(file: &IndexEntry) -> bool {
    const STAGE: u16 = 0x3000;
    IndexEntryExtendedFlag::from_bits_truncate(file.flags_extended).is_intent_to_add()
        || IndexEntryFlag::from_bits_truncate(file.flags).is_valid()
        || file.flags & STAGE != 0
}

fn compare(
    library: &git2::Repository,
    tree: Option<&ObjectId>,
    index: &Index,
    files: &[IndexEntry],
) -> Result<Vec<Change>> {
    let tree = tree.map(|id| library.find_tree(id.as_str().parse()?)).transpose()?;
    let mut options = DiffOptions::new();
    let diff = library.diff_tree_to_index(tree.as_ref(), Some(index), Some(options.include_typechange(true)))?;
    let mut changes = Vec::new();
    for delta in diff.deltas() {
        let path = delta.new_file().path_bytes().unwrap_or_default();
        // A delta's own modes will not do: git2 panics at those that early versions of git wrote, such as 100640.
        let old = match tree.as_ref().filter(|_| delta.old_file().exists()) {
            Some(tree) => Some(entry_of(&tree.get_path(path.to_path()?)?)?),
            None => None,
        };
        let staged = files.binary_search_by(|file| file.path[..].cmp(path)).ok().map(|found| &files[found]);
        let new = staged.and_then(|file| {
            Some(Entry { mode: Mode::from_bits(file.mode)?, id: ObjectId::from_raw(file.id.as_bytes()) })
        });
        changes.extend((old != new).then(|| Change::new(RepoPath::new(path), old, new)));
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(changes)
}
