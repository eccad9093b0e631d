//! Reading versions of files, from the store or from git.

use std::collections::HashMap;

use anyhow::Result;
use bstr::ByteSlice;

use super::opening::History;
use super::records::{Place, Version, Versions};
use crate::git::Conversion;
use crate::model::{Entry, Mode, ObjectId, RepoPath};

/// A larger file has one owner.
pub const LARGEST_BY_LINE: u64 = 1 << 20;

/// Larger files are data, and are neither merged nor shown.
const LARGEST_TEXT: u64 = 8 << 20;

impl History<'_> {
    pub fn skips(&self, path: &RepoPath) -> bool {
        self.coverage.skips(path, false)
    }

    pub fn versions_at<'p>(
        &self,
        commit: Option<&ObjectId>,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Result<HashMap<RepoPath, Version>> {
        let entries = self.repo.entries_at(commit, paths)?.into_iter();
        Ok(entries.filter_map(|(path, entry)| Some((path.clone(), Version::committed(&entry)?))).collect())
    }

    /// The bytes of a version, as a checkout would write those that git holds. `None` for one that is too large.
    pub fn text(&self, path: &RepoPath, version: &Version) -> Result<Option<Vec<u8>>> {
        Ok(match version.place {
            Place::Store { .. } => self.store.text(version, LARGEST_TEXT)?,
            Place::Git if self.repo.blob_size(&version.id)? as u64 <= LARGEST_TEXT => {
                Some(self.repo.blob_as_checked_out(&version.id, path, &self.conversion(path)?)?)
            }
            _ => None,
        })
    }

    /// HEAD's text and the file's, as git would store it. `None` where the file is not followed by line. That is also
    /// so where either cannot be read any more, since one owner is the safe side.
    pub fn texts(&self, Versions { path, now, head }: Versions) -> Result<Option<[Vec<u8>; 2]>> {
        let read = |version: Option<&Version>| {
            let Some(version) = version else { return Some(Vec::new()) };
            let text = match version.place {
                _ if !version.mode.is_file() => return None,
                Place::Store { bytes: None, .. } => self.store.text(version, LARGEST_BY_LINE).ok()??,
                Place::Nowhere(_) => return None,
                _ if self.repo.blob_size(&version.id).ok()? as u64 > LARGEST_BY_LINE => return None,
                _ => self.repo.blob(&version.id).ok()?,
            };
            (!text.contains(&0)).then_some(text)
        };
        let Some((text, committed)) = read(now).and_then(|text| Some((text, read(head)?))) else { return Ok(None) };
        Ok(self.with_gits_line_ends(path, text, &committed)?.map(|text| [committed, text]))
    }

    /// Bytes from the disk as git would store them over HEAD's. `None` where a filter applies.
    pub fn with_gits_line_ends(&self, path: &RepoPath, text: Vec<u8>, committed: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(match self.conversion(path)? {
            Conversion::LineEndings if !committed.contains_str("\r\n") => Some(text.replace("\r\n", "\n")),
            Conversion::None | Conversion::LineEndings => Some(text),
            Conversion::Other { .. } => None,
        })
    }

    /// The bytes of a file as the last scan found it. `None` for one that is gone, ignored or too large.
    pub fn recorded_text(&self, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        let version = self.store.file(self.worktree, path)?.filter(|file| !file.is_passing).and_then(|it| it.version);
        version.map_or(Ok(None), |version| self.text(path, &version))
    }

    /// A file on disk. One that git would filter comes as it is.
    pub fn as_git_would_store(&self, path: &RepoPath, head: Option<&Entry>) -> Result<Option<(Mode, Vec<u8>)>> {
        let Some((mode, on_disk)) = self.repo.read_file(path)? else { return Ok(None) };
        let head = head.and_then(Version::committed);
        let recorded = self.store.file(self.worktree, path)?.and_then(|file| file.version);
        let texts = recorded.as_ref().map(|now| self.texts(Versions { path, now: Some(now), head: head.as_ref() }));
        let content = texts.transpose()?.flatten().map_or(on_disk, |[_, text]| text);
        Ok(Some((recorded.map_or(mode, |version| version.mode), content)))
    }
}
