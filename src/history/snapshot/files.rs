//! Stores files byte for byte, within the size limits, while others may be changing them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{LeftOut, Omission};
use crate::git::Repo;
use crate::model::{Entry, Mode, RepoPath};

const MIB: u64 = 1 << 20;
/// Snapshots are taken often and unasked, so a stray dump must not make each one slow.
const FILE_LIMIT: u64 = 20 * MIB;
/// For a file that is about to be destroyed. An agent host gives up on a hook that takes much longer than this needs.
const ENDANGERED_FILE_LIMIT: u64 = 200 * MIB;
const TOTAL_LIMIT: u64 = 500 * MIB;

#[derive(Default)]
pub struct Saved {
    pub entries: BTreeMap<RepoPath, Entry>,
    pub permissions: BTreeMap<RepoPath, u32>,
    pub left_out: Vec<LeftOut>,
}

/// Whether git would refuse the path, because on some system it leads out of the working tree or into `.git`.
pub fn is_reserved(path: &RepoPath) -> bool {
    path.as_bytes().split(|byte| b"/\\".contains(byte)).any(|name| {
        let stem = name.split_str(":").next().unwrap_or(name).trim_end_with(|last| matches!(last, '.' | ' '));
        stem.eq_ignore_ascii_case(b".git") || stem.eq_ignore_ascii_case(b"git~1")
    }) || path.as_bytes().split_str("/").any(|name| matches!(name, b"" | b"." | b".."))
}

/// Paths that are no file or symlink, or no longer, are passed over.
pub fn save<'a>(
    repo: &Repo,
    paths: impl IntoIterator<Item = &'a RepoPath>,
    endangered: &BTreeSet<RepoPath>,
    workspace: &Path,
) -> Result<Saved> {
    let mut saved = Saved::default();
    let mut queue = Vec::new();
    for path in paths {
        match repo.on_disk(path).symlink_metadata() {
            Ok(_) if is_reserved(path) => saved.leave_out(path, Omission::ReservedName),
            Ok(found) if found.is_file() || found.is_symlink() => {
                queue.push((path.containers().any(|container| endangered.contains(container)), path, found));
            }
            Ok(_) => {}
            Err(error) => saved.note_failure(path, &error),
        }
    }
    queue.sort_by_key(|(is_endangered, _, found)| (!is_endangered, found.len()));

    let (mut room, mut copies, mut modes) = (TOTAL_LIMIT, Vec::new(), Vec::new());
    for (is_endangered, path, found) in queue {
        if found.len() > room.min(if is_endangered { ENDANGERED_FILE_LIMIT } else { FILE_LIMIT }) {
            saved.leave_out(path, Omission::TooLarge);
            continue;
        }
        // Git gives up on the whole list when one file vanishes, so it gets copies.
        match open(&repo.on_disk(path), &found) {
            Ok(mut content) => {
                let copy = workspace.join(copies.len().to_string());
                let written = File::create(&copy).and_then(|mut file| io::copy(&mut content, &mut file));
                room = room.saturating_sub(written.with_context(|| format!("cannot copy {path}"))?);
                copies.push(copy);
                modes.push((path, found.mode()));
            }
            Err(error) => saved.note_failure(path, &error),
        }
    }
    for ((path, bits), id) in modes.into_iter().zip(repo.store_files(&copies)?) {
        let mode = Mode::from_bits(bits).context("a file has no type")?;
        if mode.is_file() && !matches!(bits & 0o777, 0o644 | 0o755) {
            saved.permissions.insert(path.clone(), bits & 0o777);
        }
        saved.entries.insert(path.clone(), Entry { mode, id });
    }
    Ok(saved)
}

/// What git stores for a file or symlink.
pub fn open(path: &Path, found: &Metadata) -> io::Result<Box<dyn Read>> {
    Ok(if found.is_symlink() {
        Box::new(io::Cursor::new(fs::read_link(path)?.as_os_str().as_bytes().to_vec()))
    } else {
        Box::new(File::open(path)?)
    })
}

impl Saved {
    pub fn leave_out(&mut self, path: &RepoPath, reason: Omission) {
        self.left_out.push(LeftOut { path: path.clone(), reason });
    }

    fn note_failure(&mut self, path: &RepoPath, error: &io::Error) {
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            self.leave_out(path, Omission::Unreadable);
        }
    }
}
