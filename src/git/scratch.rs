//! An index of guard's own, for building trees without touching the real one.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Git, Repo};
use crate::model::{Entry, Mode, ObjectId, RepoPath};

/// Keeps git from writing beside the scratch file, and from refusing content that it could record.
const SETTINGS: [&str; 5] = [
    "core.splitIndex=false",
    "index.sparse=false",
    "index.skipHash=true",
    "core.safecrlf=false",
    "core.ignoreStat=false",
];

/// Git must notice every change to another working tree, and hooks there may read its index with any library.
const ELSEWHERE: [&str; 6] = [
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "index.skipHash=false",
    "checkout.workers=0",
];

pub struct ScratchIndex<'a> {
    pub(super) repo: &'a Repo,
    file: PathBuf,
    objects: Option<&'a Path>,
    working_tree: Option<&'a Path>,
}

/// One line of an index. Stages 1 to 3 are the sides of a conflict.
pub struct IndexEntry {
    pub path: RepoPath,
    pub entry: Entry,
    pub stage: u8,
    pub skip_worktree: bool,
    pub assume_unchanged: bool,
}

impl<'a> ScratchIndex<'a> {
    pub fn empty(repo: &'a Repo, file: PathBuf) -> Self {
        Self { repo, file, objects: None, working_tree: None }
    }

    /// Has new objects go to this directory, in place of the repository's.
    pub(super) fn storing_in(self, objects: Option<&'a Path>) -> Self {
        Self { objects, ..self }
    }

    /// Has its files be those in this directory, in place of the repository's.
    pub(super) fn of_files_in(self, directory: &'a Path) -> Self {
        Self { working_tree: Some(directory), ..self }
    }

    /// A copy of the repository's index, whose record of which files are unchanged saves reading them.
    pub fn copy(repo: &'a Repo, file: PathBuf) -> Result<Self> {
        let copy = || {
            let mut original = match File::open(repo.index_file()) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
                other => other?,
            };
            let mut copy = File::create(&file)?;
            io::copy(&mut original, &mut copy)?;
            // Git distrusts entries that are as new as the index file, and must go on doing so.
            copy.set_modified(original.metadata()?.modified()?)
        };
        copy().with_context(|| format!("cannot copy the index to {}", file.display()))?;
        Ok(Self::empty(repo, file))
    }

    pub(super) fn git<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Git {
        let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
        let mut git = self.repo.git_without_hooks(settings);
        if let Some(directory) = self.working_tree {
            git = git.args(ELSEWHERE.into_iter().flat_map(|setting| ["-c", setting]));
            git = git.arg("-C").arg(directory).env("GIT_WORK_TREE", directory);
        }
        let git = git.args(args).env("GIT_INDEX_FILE", &self.file);
        self.objects.iter().fold(git, |git, objects| git.env("GIT_OBJECT_DIRECTORY", objects))
    }

    /// Puts in these entries, in place of whatever is in their way, and takes out the paths with none.
    pub fn set<'p>(&self, entries: impl IntoIterator<Item = (&'p RepoPath, Option<&'p Entry>)>) -> Result<()> {
        self.update(&["--index-info"], self.repo.index_info(entries)?)
    }

    /// Stages these files from the working tree as `git add` would.
    pub(super) fn add<'p>(&self, paths: impl IntoIterator<Item = &'p RepoPath>) -> Result<()> {
        self.update(&["--add", "--remove", "--replace", "--stdin"], nul_terminated(paths))
    }

    /// The same, but it stores no content.
    pub(super) fn hash<'p>(&self, paths: impl IntoIterator<Item = &'p RepoPath>) -> Result<()> {
        self.update(&["--add", "--remove", "--replace", "--info-only", "--stdin"], nul_terminated(paths))
    }

    pub(super) fn tree(&self) -> Result<ObjectId> {
        // A partial clone would otherwise fetch every blob that it lacks.
        ObjectId::parse(self.git(["write-tree", "--missing-ok"]).line()?)
    }

    fn update(&self, options: &[&str], input: Vec<u8>) -> Result<()> {
        if !input.is_empty() {
            self.git(["update-index", "-z"]).args(options).input(input).output()?;
        }
        Ok(())
    }
}

impl Repo {
    /// Input for `git update-index -z --index-info`, which takes out the paths that have no entry.
    pub(super) fn index_info<'p>(
        &self,
        entries: impl IntoIterator<Item = (&'p RepoPath, Option<&'p Entry>)>,
    ) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        let mut nothing = None;
        for (path, entry) in entries {
            // Git would take a directory for an entry, and damage the index.
            let (mode, id) = match (entry.filter(|entry| entry.mode != Mode::Directory), &mut nothing) {
                (Some(entry), _) => (entry.mode.octal(), &entry.id),
                (None, Some(id)) => ("0", &*id),
                (None, unknown) => ("0", &*unknown.insert(self.empty_tree()?)),
            };
            lines.extend([format!("{mode} {id}\t").as_bytes(), path.as_bytes(), b"\0"].concat());
        }
        Ok(lines)
    }
}

pub(super) fn nul_terminated<'p>(paths: impl IntoIterator<Item = &'p RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_bytes().iter().copied().chain([0])).collect()
}

impl IndexEntry {
    /// Reads the records of `git ls-files -z -v --stage` that are `wanted`.
    pub(super) fn parse_all(listing: &[u8], wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<Self>> {
        let parse = |record: &[u8]| {
            let (header, path) = record.split_once_str("\t")?;
            let mut words = header.to_str().ok()?.split(' ');
            let (tag, mode, id, stage) = (words.next()?, words.next()?, words.next()?, words.next()?);
            let (entry, stage) = (Entry::parse(mode, id).ok()??, stage.parse().ok()?);
            let (skip_worktree, assume_unchanged) =
                (tag.eq_ignore_ascii_case("S"), tag.starts_with(char::is_lowercase));
            Some(Self { path: RepoPath::new(path), entry, stage, skip_worktree, assume_unchanged })
        };
        let records = listing.split_str("\0").filter(|record| !record.is_empty() && wanted(record));
        records.map(|record| parse(record).context("git listed an unknown kind of index entry")).collect()
    }
}
