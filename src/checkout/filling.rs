//! Brings a private checkout up to date with one tree.

use std::collections::HashSet;
use std::fmt;
use std::fs;
use std::io;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::mirror::{self, Item, Items, Mirror};
use super::relocation::Relocation;
use super::survey::{Surroundings, Survey};
use super::{LeftOut, share};
use crate::git::Repo;
use crate::git::checkout::SecondTree;
use crate::model::{Mode, ObjectId, RepoPath};
use crate::policy::Case;

/// The settings that may name a directory of hooks in the working tree.
const HOOK_DIRECTORIES: [&str; 2] = ["core.hookspath", "guard.replacedhookspath"];

/// The commit that a tree records for a submodule was made in another copy of it.
#[derive(Debug)]
pub struct MissingCommit {
    pub submodule: RepoPath,
    commit: ObjectId,
}

impl fmt::Display for MissingCommit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the submodule {} lacks the commit {}; fetch it there", self.submodule, self.commit.short())
    }
}

pub struct Filling<'a> {
    top: &'a SecondTree<'a>,
    relocation: &'a Relocation,
    survey: Survey<'a>,
    is_for_hooks: bool,
    case: Case,
    /// All that the checkout is to hold.
    items: Items,
    copied: HashSet<RepoPath>,
    /// The files that are not as in HEAD in the real tree.
    edited: HashSet<RepoPath>,
}

impl<'a> Filling<'a> {
    pub fn new(
        top: &'a SecondTree<'a>,
        relocation: &'a Relocation,
        surroundings: &'a Surroundings,
        is_for_hooks: bool,
    ) -> Result<Self> {
        let (survey, case) = (Survey::new(top.repo, relocation, surroundings), Case::of(top.repo)?);
        let (items, copied, edited) = Default::default();
        Ok(Self { top, relocation, survey, is_for_hooks, case, items, copied, edited })
    }

    /// Returns the ignored paths that the checkout holds, and those that it lacks.
    pub fn carry_out(mut self, tree: &ObjectId) -> Result<(HashSet<RepoPath>, LeftOut)> {
        let (repo, root) = (self.top.repo, &self.top.root);
        let record = self.top.index.with_file_name("copied");
        if root.join(".mypy_cache").exists() {
            await_later_second_than(&record);
        }
        await_next_tick(&record.with_file_name("clock"))?;
        let is_kept = self.top.index.exists();
        self.add_repository(self.top, &RepoPath::default(), tree)?;

        // Without the record, everything is copied again.
        let mut mirror = Mirror::new(self.relocation, &fs::read(&record).unwrap_or_default());
        mirror.directory(repo.root(), root, &self.items)?;
        if is_kept && mirror.has_copied {
            self.renew_edited()?;
        }
        let (parent, name) = root.parent().zip(root.file_name()).context("the checkout has no name")?;
        let neighbours = self.relocation.neighbours().map(|(name, target)| (name, Item::Link(target)));
        mirror.directory(repo.root(), parent, &neighbours.chain([(name.to_owned(), Item::Own)]).collect())?;
        fs::write(record, mirror.record())?;
        self.survey.left_out.data.extend(mirror.unreadable.iter().filter_map(|path| repo.relative(path)));
        Ok((self.copied, self.survey.left_out))
    }

    /// An ignored file may have been built from everyone's lines, so the sources of those must be newer than its copy.
    fn renew_edited(&self) -> Result<()> {
        let mut files = if self.edited.is_empty() { Vec::new() } else { self.top.files()? };
        files.retain(|(path, entry)| entry.mode.is_file() && self.edited.contains(path));
        let differing = self.top.repo.differing_on_disk(files.iter().map(|(path, entry)| (path, entry)))?;
        if differing.is_empty() { Ok(()) } else { self.top.write_again(differing.iter()) }
    }

    /// Has git write the files of the repository or submodule at `place`, and notes all that belongs there.
    fn add_repository(&mut self, git: &SecondTree, place: &RepoPath, tree: &ObjectId) -> Result<()> {
        let from_top = |path: RepoPath| if place.is_root() { Some(path) } else { place.join(path.as_bytes()) };
        let early = git.index.exists().then(|| git.start_reset(tree)).transpose()?;
        let ignored = self.ignored_in(git.repo).map(|paths| paths.into_iter().filter_map(from_top).collect::<Vec<_>>());
        let (reset, items) = if let Some(reset) = early {
            (reset, ignored.and_then(|ignored| self.survey.items(&ignored)))
        } else {
            // The sources must be newer than the caches, which were built from everyone's lines.
            let ignored = ignored?;
            self.copy_caches(&ignored)?;
            (git.start_reset(tree)?, self.survey.items(&ignored))
        };
        reset.output()?;
        for (path, item) in items? {
            mirror::insert(&mut self.items, path.as_path(), item, self.case);
            self.copied.insert(path);
        }
        for (path, entry) in git.files()? {
            let Some(path) = from_top(path) else { continue };
            let item = match entry.mode {
                Mode::Gitlink => Item::Directory(Items::new()),
                // A hook could stage a symlink that has been turned around.
                Mode::Symlink if !self.is_for_hooks => match self.top.root.join(path.as_path()).read_link() {
                    Ok(target) => Item::Link(self.relocation.link_target(&path, &target)),
                    Err(_) => Item::Tracked,
                },
                _ => Item::Tracked,
            };
            mirror::insert(&mut self.items, path.as_path(), item, self.case);
            if entry.mode == Mode::Gitlink {
                self.add_submodule(&path, &entry.id)
                    .with_context(|| format!("cannot check out the submodule {path}"))?;
            }
        }
        Ok(())
    }

    /// One that is not checked out in the real tree stays empty.
    fn add_submodule(&mut self, path: &RepoPath, commit: &ObjectId) -> Result<()> {
        let real = self.top.repo.on_disk(path);
        let Some(repo) = real.join(".git").exists().then(|| Repo::containing(&real)).transpose()?.flatten() else {
            return Ok(());
        };
        ensure!(repo.has_object(commit)?, MissingCommit { submodule: path.clone(), commit: commit.clone() });
        let index = self.top.index.with_extension(blake3::hash(path.as_bytes()).to_hex().as_str());
        let root = self.top.root.join(path.as_path());
        self.add_repository(&SecondTree { repo: &repo, root, index, objects: None }, path, commit)
    }

    fn copy_caches(&mut self, ignored: &[RepoPath]) -> Result<()> {
        for (path, item) in self.survey.caches(ignored)? {
            let (real, copy) = (self.top.repo.on_disk(&path), self.top.root.join(path.as_path()));
            if let Item::Directory(items) = item {
                fs::create_dir_all(&copy)?;
                Mirror::new(self.relocation, &[]).directory(&real, &copy, &items)?;
            }
        }
        Ok(())
    }

    /// What git ignores, and what is as good as ignored. Hooks also get those of their own files
    /// that nobody has committed yet, since a hook that is missing would pass.
    fn ignored_in(&mut self, repo: &Repo) -> Result<Vec<RepoPath>> {
        let status = repo.status(&[], true)?;
        if repo.root() == self.top.repo.root() {
            self.edited = status.uncommitted.iter().map(|file| file.path.clone()).collect();
        }
        let mut hook_places = HashSet::from([RepoPath::new(".husky")]);
        if self.is_for_hooks {
            let settings = repo.settings()?;
            let named = settings.iter().filter(|(key, _)| HOOK_DIRECTORIES.iter().any(|it| it.as_bytes() == *key));
            let places = named.filter_map(|(_, path)| RepoPath::default().join(path));
            hook_places.extend(places.filter(|it| !it.is_root()));
        }
        let is_for_a_hook = |path: &RepoPath| {
            self.is_for_hooks && (path.is_within(&hook_places) || path.as_bytes().contains_str("lefthook"))
        };
        let mut paths: Vec<_> = status.ignored().map(|(path, _)| path).collect();
        for file in status.uncommitted.into_iter().filter(|file| file.head.is_none()) {
            if is_for_a_hook(&file.path) || share::is_like_ignored(repo, &file.path)? {
                paths.push(file.path);
            }
        }
        Ok(paths)
    }
}

/// Make and cargo rebuild only for a source that is newer than the last build, and the file system's clock is coarse.
/// `clock` is a file to read it by.
fn await_next_tick(clock: &Path) -> io::Result<()> {
    let now = || fs::write(clock, "\n").and_then(|()| clock.metadata()?.modified());
    let start = now()?;
    while now()? == start {
        thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// Mypy knows a source by its size and the second in which it was written.
fn await_later_second_than(file: &Path) {
    let written =
        file.metadata().and_then(|found| found.modified()).ok().and_then(|time| Timestamp::try_from(time).ok());
    while written.map(Timestamp::as_second) == Some(Timestamp::now().as_second()) {
        thread::sleep(Duration::from_millis(20));
    }
}
