//! Git's ways of naming and comparing content that is not in the repository.

use std::ops::Range;

use anyhow::Result;
use sha1::Sha1;
use sha2::digest::DynDigest;
use sha2::{Digest, Sha256};

use crate::model::ObjectId;

/// Works out the id that git would give a blob.
pub struct BlobHasher(Box<dyn DynDigest>);

impl BlobHasher {
    /// `like` is any id of the same repository.
    pub fn new(like: &ObjectId, size: u64) -> Self {
        let mut hasher = Self(if like.as_str().len() == 40 { Box::new(Sha1::new()) } else { Box::new(Sha256::new()) });
        hasher.update(format!("blob {size}\0").as_bytes());
        hasher
    }

    pub fn id_of(like: &ObjectId, content: &[u8]) -> ObjectId {
        let mut hasher = Self::new(like, content.len() as u64);
        hasher.update(content);
        hasher.finish()
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> ObjectId {
        ObjectId::from_raw(&self.0.finalize())
    }
}

/// Lines of an old text, counted from 0, and those of a new one that take their place.
#[derive(Clone, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

fn patch<'a>(old: &'a [u8], new: &'a [u8], context: u32) -> Result<git2::Patch<'a>> {
    let mut options = git2::DiffOptions::new();
    options.context_lines(context).force_text(true).indent_heuristic(true);
    Ok(git2::Patch::from_buffers(old, None, new, None, Some(&mut options))?)
}

pub fn hunks(old: &[u8], new: &[u8]) -> Result<Vec<Hunk>> {
    let patch = patch(old, new, 0)?;
    // Git counts from 1, and gives an empty range as the line before it.
    let range = |start: u32, length: u32| {
        let start = (start - u32::from(length > 0)) as usize;
        start..start + length as usize
    };
    let hunk = |index| {
        let (hunk, _) = patch.hunk(index)?;
        Ok(Hunk { old: range(hunk.old_start(), hunk.old_lines()), new: range(hunk.new_start(), hunk.new_lines()) })
    };
    (0..patch.num_hunks()).map(hunk).collect()
}

/// The hunks of a unified diff, without its header.
pub fn unified_diff(old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    patch(old, new, 3)?.print(&mut |_, _, line| {
        text.extend(matches!(line.origin(), ' ' | '+' | '-').then_some(line.origin() as u8));
        text.extend(if line.origin() == 'F' { b"" } else { line.content() });
        true
    })?;
    Ok(text)
}
