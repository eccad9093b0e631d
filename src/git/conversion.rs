//! Which files git converts between the disk and its objects: line endings, encodings, `$Id$` and filters.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::Git;
use super::diff::parse_paths;
use super::repo::Repo;
use super::scratch::IndexEntry;
use crate::model::{ObjectId, RepoPath};

const WITH_ANY_CONVERSION: &str = ":(exclude,attr:!text !eol !crlf !ident !filter !working-tree-encoding)";
const WITH_OPAQUE_CONVERSION: &str = ":(exclude,attr:!filter !working-tree-encoding)";
/// Git LFS gives back exactly what it took, and its files are too large to read for nothing.
const WITHOUT_LFS: &str = ":(exclude,attr:filter=lfs)";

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

    /// The files whose bytes on disk may not be their blob's, even where git calls them unchanged.
    pub fn converted_files(&self) -> Result<BTreeSet<RepoPath>> {
        // `input` is a value too, and no boolean.
        let has_autocrlf = self.config_flag("core.autocrlf").unwrap_or(true);
        let by_attribute = (!has_autocrlf).then_some(WITH_ANY_CONVERSION);
        let listing = self.list_index(["-v", "--stage", "--", WITHOUT_LFS]).args(by_attribute).output()?;
        let mut candidates = IndexEntry::parse_all(&listing, |_| true)?;
        candidates.retain(|line| line.entry.mode.is_file());
        if candidates.is_empty() {
            return Ok(BTreeSet::new());
        }
        let opaque = parse_paths(&self.list_index(["--", WITHOUT_LFS, WITH_OPAQUE_CONVERSION]).output()?);
        let converted = opaque.into_iter().chain(self.resized(candidates)?);
        Ok(converted.filter(|path| self.is_file_on_disk(path) || self.look_at(path).is_err()).collect())
    }

    fn list_index<const N: usize>(&self, args: [&str; N]) -> Git {
        self.git(["ls-files", "-z"]).args(args).env("GIT_LITERAL_PATHSPECS", "0")
    }

    /// Converting line endings or `$Id$` always changes the size, so no file has to be read.
    fn resized(&self, candidates: Vec<IndexEntry>) -> Result<Vec<RepoPath>> {
        let mut ids = String::new();
        let mut on_disk = Vec::new();
        for line in candidates {
            // Whoever goes on to read a file that cannot be looked at reports it.
            if let Some(size) = self.look_at(&line.path).map_or(Some(u64::MAX), |found| Some(found?.len())) {
                writeln!(ids, "{}", line.entry.id)?;
                on_disk.push((line.path, size.to_string()));
            }
        }
        let sizes = self.git(["cat-file", "--buffer", "--batch-check=%(objectsize)"]).input(ids).output()?;
        ensure!(sizes.lines().count() == on_disk.len(), "git gave the sizes of only some files");
        let pairs = on_disk.into_iter().zip(sizes.lines());
        Ok(pairs.filter(|((_, size), stored)| size.as_bytes() != *stored).map(|((path, _), _)| path).collect())
    }
}
