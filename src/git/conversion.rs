//! Which files git converts between the disk and its objects: line endings, encodings, `$Id$` and filters.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::OsStringExt;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::command::PATHSPEC_LIMIT;
use super::diff::parse_paths;
use super::repo::Repo;
use super::scratch::IndexEntry;
use super::{Git, ScratchIndex};
use crate::model::{ObjectId, RepoPath};

const WITH_ANY_CONVERSION: &str = ":(exclude,attr:!text !eol !crlf !ident !filter !working-tree-encoding)";
const WITH_OPAQUE_CONVERSION: &str = ":(exclude,attr:!filter !working-tree-encoding)";
/// Git LFS gives back exactly what it took, and its files are too large to read for nothing.
const WITHOUT_LFS: &str = ":(exclude,attr:filter=lfs)";

/// The files that were converted or edited at some time.
pub struct Conversions<'a> {
    pub time: Timestamp,
    pub paths: HashSet<&'a [u8]>,
    /// Their raw ids, by which they are known if they have been moved.
    pub blobs: HashSet<Vec<u8>>,
}

impl Repo {
    /// A blob as a checkout would write it at this path.
    pub fn blob_as_checked_out(
        &self,
        id: &ObjectId,
        path: &RepoPath,
        conversion: &super::Conversion,
    ) -> Result<Vec<u8>> {
        if *conversion != super::Conversion::None {
            return self.git(["cat-file", "--filters", "--path"]).arg(path.as_path()).arg(id.as_str()).output();
        }
        self.blob(id)
    }
}

impl ScratchIndex<'_> {
    /// The files whose bytes on disk may not be their blob's, even where git calls them unchanged.
    ///
    /// Asking git about every file takes longer than its status. So given what was found `earlier`, only that
    /// and what has been written since is asked about.
    pub fn converted_files(&self, earlier: Option<Conversions>) -> Result<BTreeSet<RepoPath>> {
        let suspects = earlier.and_then(|Conversions { time, paths, blobs }| {
            self.repo.files_written_since(time, |path, id| paths.contains(path) || blobs.contains(id))
        });
        let suspects = suspects.filter(|paths| paths.len() <= PATHSPEC_LIMIT);
        if suspects.as_ref().is_some_and(Vec::is_empty) {
            return Ok(BTreeSet::new());
        }
        let literal = |path: &RepoPath| OsString::from_vec([b":(literal)", path.as_bytes()].concat());
        let among: Vec<_> = suspects.iter().flatten().map(literal).collect();
        let autocrlf = self.repo.git(["config", "--type=bool-or-str", "core.autocrlf"]).answer()?;
        let by_attribute = autocrlf.is_none_or(|value| value == b"false").then_some(WITH_ANY_CONVERSION);
        let listing = self.list(["-v", "--stage", "--", WITHOUT_LFS]).args(by_attribute).args(&among).output()?;
        let mut candidates = IndexEntry::parse_all(&listing, |_| true)?;
        candidates.retain(|line| line.entry.mode.is_file());
        if candidates.is_empty() {
            return Ok(BTreeSet::new());
        }
        let opaque = parse_paths(&self.list(["--", WITHOUT_LFS, WITH_OPAQUE_CONVERSION]).args(&among).output()?);
        let converted = opaque.into_iter().chain(self.resized(candidates)?);
        Ok(converted.filter(|path| self.repo.is_file_on_disk(path) || self.repo.look_at(path).is_err()).collect())
    }

    fn list<const N: usize>(&self, args: [&str; N]) -> Git {
        self.git(["ls-files", "-z"]).args(args).env("GIT_LITERAL_PATHSPECS", "0")
    }

    /// Converting line endings or `$Id$` always changes the size, so no file has to be read.
    fn resized(&self, candidates: Vec<IndexEntry>) -> Result<Vec<RepoPath>> {
        let mut ids = String::new();
        let mut on_disk = Vec::new();
        for line in candidates {
            // Whoever goes on to read a file that cannot be looked at reports it.
            if let Some(size) = self.repo.look_at(&line.path).map_or(Some(u64::MAX), |found| Some(found?.len())) {
                writeln!(ids, "{}", line.entry.id)?;
                on_disk.push((line.path, size.to_string()));
            }
        }
        let sizes = self.repo.git(["cat-file", "--buffer", "--batch-check=%(objectsize)"]).input(ids).output()?;
        ensure!(sizes.lines().count() == on_disk.len(), "git gave the sizes of only some files");
        let pairs = on_disk.into_iter().zip(sizes.lines());
        Ok(pairs.filter(|((_, size), stored)| size.as_bytes() != *stored).map(|((path, _), _)| path).collect())
    }
}
