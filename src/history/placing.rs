//! Moves a finished file into the working tree in one step, following no symlink and replacing only what was saved.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use soft_canonicalize::soft_canonicalize;
use unicode_normalization::UnicodeNormalization;

use super::records::PrivateDirectories;
use super::stamp::Stamp;
use super::{OnDisk, database};
use crate::git::Repo;
use crate::model::{Mode, RepoPath};
use crate::platform::files::are_alike;

const CHANGED: &str = "someone changed it meanwhile";

/// Whether git would refuse the path, because on some system it leads out of the working tree or into `.git`.
pub fn is_reserved(path: &RepoPath) -> bool {
    path.as_bytes().split(|byte| b"/\\".contains(byte)).any(|name| {
        let stem = name.split_str(":").next().unwrap_or(name).trim_end_with(|last| matches!(last, '.' | ' '));
        stem.eq_ignore_ascii_case(b".git") || stem.eq_ignore_ascii_case(b"git~1")
    }) || path.as_bytes().split_str("/").any(|name| matches!(name, b"" | b"." | b".."))
}

pub fn is_in_nested_repository(repo: &Repo, path: &RepoPath) -> bool {
    path.directories().any(|directory| repo.on_disk(&RepoPath::new(directory)).join(".git").exists())
}

/// Those of the paths that seem to be there only because the file system takes them for another of them, as a Mac's
/// does after a name has changed in case.
pub fn misspelt<'a>(repo: &Repo, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<HashSet<RepoPath>> {
    let mut alike = HashMap::<String, Vec<_>>::new();
    for path in paths {
        let name = path.as_bytes().to_str_lossy();
        let folded =
            if name.is_ascii() { name.to_ascii_lowercase() } else { name.nfc().flat_map(char::to_lowercase).collect() };
        let spellings = alike.entry(folded).or_default();
        spellings.extend((!spellings.contains(&path)).then_some(path));
    }
    let mut misspelt = HashSet::new();
    for path in alike.values().filter(|spellings| spellings.len() > 1).flatten().filter(|it| repo.is_file_on_disk(it)) {
        for part in path.containers().skip(1).map(RepoPath::new) {
            let mut entries = fs::read_dir(repo.on_disk(&part.parent()))?;
            if !entries.any(|entry| entry.is_ok_and(|entry| Some(&*entry.file_name()) == part.as_path().file_name())) {
                misspelt.insert((*path).clone());
            }
        }
    }
    Ok(misspelt)
}

/// Looks at each directory above many files once.
pub struct Directories<'a> {
    repo: &'a Repo,
    /// `None` where a file or a symlink is in the way.
    known: HashMap<RepoPath, Option<PrivateDirectories>>,
}

impl<'a> Directories<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        Self { repo, known: HashMap::new() }
    }

    fn above(&mut self, path: &RepoPath) -> Option<&PrivateDirectories> {
        let look = || {
            let mut private = Vec::new();
            for (depth, directory) in path.directories().enumerate() {
                let Ok(found) = self.repo.on_disk(&RepoPath::new(directory)).symlink_metadata() else { break };
                private.extend((found.mode() & 0o005 != 0o005).then_some((depth, found.mode() & 0o777)));
                found.is_dir().then_some(())?;
            }
            Some(private)
        };
        self.known.entry(path.parent()).or_insert_with(look).as_ref()
    }

    pub fn lead_to(&mut self, path: &RepoPath) -> bool {
        self.above(path).is_some()
    }

    pub fn private_above(&mut self, path: &RepoPath) -> PrivateDirectories {
        self.above(path).cloned().unwrap_or_default()
    }
}

/// Why no file can be put at `path` without deleting something or leaving the working tree.
pub fn obstacle(repo: &Repo, path: &RepoPath) -> Option<String> {
    if is_reserved(path) {
        return Some("git never checks out such a name".to_owned());
    }
    if let Some(above) = repo.obstacle_above(path) {
        return Some(format!("{above} is no longer a directory; move it away first"));
    }
    let target = repo.on_disk(path);
    let is_empty_directory = || fs::read_dir(&target).is_ok_and(|mut entries| entries.next().is_none());
    let is_replaceable = !repo.exists_on_disk(path) || repo.is_file_on_disk(path) || is_empty_directory();
    (!is_replaceable).then(|| "a directory or special file is there now; move it away first".to_owned())
}

/// The permissions of the file at `target`, so that a private file stays private, made executable or not.
pub fn permissions_in_place_of(target: &Path, mode: Mode) -> Option<u32> {
    let bits = target.symlink_metadata().ok().filter(fs::Metadata::is_file)?.mode();
    Some(match (Mode::from_bits(bits) == Some(mode), mode) {
        (true, _) => bits,
        (false, Mode::Executable) => bits | 0o100 | (bits & 0o044) >> 2,
        (false, _) => bits & !0o111,
    })
}

/// Deletes a file that is still as it was `saved`, and the directories that this leaves empty.
pub fn remove(repo: &Repo, path: &RepoPath, saved: Option<&Stamp>) -> Result<()> {
    ensure!(repo.is_file_on_disk(path), CHANGED);
    ensure_replaceable(repo, path, saved)?;
    let file = repo.on_disk(path);
    replacing(&file, false, || fs::remove_file(&file).context("cannot delete it"))?;
    let here = std::env::current_dir().unwrap_or_default();
    let directories: Vec<_> = path.directories().map(|directory| repo.on_disk(&RepoPath::new(directory))).collect();
    // The failure to expect is that something is still in it.
    let _ = directories.iter().rev().take_while(|directory| **directory != here).try_for_each(fs::remove_dir);
    Ok(())
}

fn ensure_replaceable(repo: &Repo, path: &RepoPath, saved: Option<&Stamp>) -> Result<()> {
    database::ensure_closed(&repo.on_disk(path))?;
    ensure!(OnDisk::stamp_at(repo, path).as_ref() == saved, CHANGED);
    Ok(())
}

/// Replaces or deletes a file, and with a database also what SQLite keeps beside it.
fn replacing(file: &Path, by_database: bool, replace: impl FnOnce() -> Result<()>) -> Result<()> {
    let is_database = !file.is_symlink() && database::is_database(file);
    replace()?;
    if is_database || by_database { database::remove_side_files(file) } else { Ok(()) }
}

/// `saved` is the file that was there when it was saved. `link` is the symlink through which the draft was reached.
pub fn put(
    repo: &Repo,
    draft: &Path,
    path: &RepoPath,
    saved: Option<&Stamp>,
    private: &PrivateDirectories,
    link: Option<&RepoPath>,
) -> Result<()> {
    if let Some(why) = obstacle(repo, path) {
        bail!(why);
    }
    let (target, directory) = (repo.on_disk(path), repo.on_disk(&path.parent()));
    for (depth, above) in path.directories().enumerate() {
        let bits = private.iter().find(|(at, _)| *at == depth).map_or(0o777, |(_, bits)| bits | 0o700);
        let created = DirBuilder::new().recursive(true).mode(bits).create(repo.on_disk(&RepoPath::new(above)));
        created.context("cannot create its directory")?;
    }
    if target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        fs::remove_dir(&target)?;
    } else {
        ensure_replaceable(repo, path, saved)?;
    }
    if let Some(link) = link.map(RepoPath::as_path) {
        if let (true, Ok(real)) = (target.read_link().is_ok_and(|now| now == link), soft_canonicalize(&target)) {
            return move_into_place(draft, &real);
        }
        // Only the link has gone, as after `rm` or `sed -i`.
        let is_elsewhere = |real: &PathBuf| !real.starts_with(repo.root());
        if directory.join(link).canonicalize().ok().filter(is_elsewhere).is_some_and(|real| are_alike(draft, &real)) {
            fs::remove_file(draft)?;
            symlink(link, draft)?;
        }
    }
    move_into_place(draft, &target)
}

fn move_into_place(draft: &Path, target: &Path) -> Result<()> {
    let by_copy = || {
        let copy = |copy: &Path| match draft.read_link() {
            Ok(destination) => symlink(destination, copy),
            Err(_) => fs::copy(draft, copy).map(drop),
        };
        let beside = tempfile::Builder::new().prefix(".guard-").make_in(target.parent().unwrap_or(target), copy)?;
        Ok(beside.persist(target)?)
    };
    replacing(target, !draft.is_symlink() && database::is_database(draft), || {
        match fs::rename(draft, target) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => by_copy(),
            other => other,
        }
        .context("cannot write it")
    })
}
