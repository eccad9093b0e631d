//! Stores files byte for byte, within the size limits, while others may be changing them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::extras::{LeftOut, Omission};
use super::memory::Memory;
use crate::git::Repo;
use crate::history::placing::{is_reserved, open};
use crate::history::stamp::Stamp;
use crate::model::{Entry, Mode, ObjectId, RepoPath};

const MIB: u64 = 1 << 20;
/// Snapshots are taken often and unasked, so a stray dump must not make each one slow.
const FILE_LIMIT: u64 = 20 * MIB;
/// For a file that is about to be destroyed. An agent host gives up on a hook that takes much longer than this needs.
const AT_STAKE_FILE_LIMIT: u64 = 200 * MIB;
/// Git stores each version whole, so a larger file is better left to the history where that holds it.
const SHARED_FILE_LIMIT: u64 = MIB;
const TOTAL_LIMIT: u64 = 500 * MIB;

#[derive(Default)]
pub struct Saved {
    pub entries: BTreeMap<RepoPath, Entry>,
    pub permissions: BTreeMap<RepoPath, u32>,
    pub left_out: Vec<LeftOut>,
    /// Of the files that were old enough to trust.
    pub stamps: BTreeMap<RepoPath, Stamp>,
    /// What `git add` made of the files that were not read again.
    pub added: BTreeMap<RepoPath, Entry>,
}

/// Paths that are no file or symlink, or no longer, are passed over.
pub fn save<'a>(
    repo: &Repo,
    paths: impl IntoIterator<Item = &'a RepoPath>,
    at_stake: &BTreeSet<RepoPath>,
    memory: &Memory,
    is_in_history: &dyn Fn(&RepoPath) -> bool,
    workspace: &Path,
) -> Result<Saved> {
    let (mut saved, now) = (Saved::default(), Timestamp::now());
    let mut queue = Vec::new();
    for path in paths {
        match repo.on_disk(path).symlink_metadata() {
            Ok(_) if is_reserved(path) => saved.leave_out(path, Omission::ReservedName),
            Ok(found) if found.is_file() || found.is_symlink() => {
                queue.push((path.containers().any(|container| at_stake.contains(container)), path, found));
            }
            Ok(_) => {}
            Err(error) => saved.note_failure(path, &error),
        }
    }
    queue.sort_by_key(|(is_at_stake, _, found)| (!is_at_stake, found.len()));
    // New attributes can change what `git add` makes of any file.
    let has_new_attributes = queue.iter().any(|(_, path, found)| {
        path.as_path().ends_with(".gitattributes") && memory.recall(repo, path, found.into()).is_none()
    });

    let (mut room, mut copies, mut modes) = (TOTAL_LIMIT, Vec::new(), Vec::new());
    for (is_at_stake, path, found) in queue {
        let is_too_large = found.len() > room.min(if is_at_stake { AT_STAKE_FILE_LIMIT } else { FILE_LIMIT });
        if is_too_large || found.len() > SHARED_FILE_LIMIT && is_in_history(path) {
            saved.leave_out(path, Omission::TooLarge);
            continue;
        }
        let stamp = Stamp::from(&found);
        saved.stamps.extend(stamp.predates(now).then(|| (path.clone(), stamp)));
        if let Some(read) = memory.recall(repo, path, stamp).filter(|_| !has_new_attributes) {
            room -= found.len();
            saved.added.insert(path.clone(), read.added.clone());
            saved.note(path, found.mode(), read.exact.id.clone())?;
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
        saved.note(path, bits, id)?;
    }
    Ok(saved)
}

impl Saved {
    fn note(&mut self, path: &RepoPath, bits: u32, id: ObjectId) -> Result<()> {
        let mode = Mode::from_bits(bits).context("a file has no type")?;
        if mode.is_file() && !matches!(bits & 0o777, 0o644 | 0o755) {
            self.permissions.insert(path.clone(), bits & 0o777);
        }
        self.entries.insert(path.clone(), Entry { mode, id });
        Ok(())
    }

    pub fn leave_out(&mut self, path: &RepoPath, reason: Omission) {
        self.left_out.push(LeftOut { path: path.clone(), reason });
    }

    fn note_failure(&mut self, path: &RepoPath, error: &io::Error) {
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            self.leave_out(path, Omission::Unreadable);
        }
    }
}
