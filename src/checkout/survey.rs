//! Looks at the real ignored files, and says what a private checkout is to hold in their place.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::LeftOut;
use super::directory::is_checkout;
use super::ignored::Purpose;
use super::mirror::{Item, Items};
use super::relocation::Relocation;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::policy::{self, Patterns};

const LARGEST_DATA_FILE: u64 = 100 << 20;
/// For all that is neither a dependency nor a cache.
const MOST_DATA: u64 = 500 << 20;

/// What a survey needs to know of the repository, which is the same at each.
pub struct Surroundings {
    /// The roots of all worktrees, and the git directory.
    repository: Vec<PathBuf>,
    links: Vec<Patterns>,
}

impl Surroundings {
    pub fn of(repo: &Repo) -> Result<Self> {
        let mut repository: Vec<_> = repo.worktrees()?.into_iter().map(|worktree| worktree.root).collect();
        repository.push(repo.common_dir().to_owned());
        let links = policy::in_force(repo)?.into_iter().map(|policy| policy.checkout_links);
        Ok(Self { repository, links: links.filter(|patterns| !patterns.written().is_empty()).collect() })
    }
}

pub struct Survey<'a> {
    repo: &'a Repo,
    relocation: &'a Relocation,
    surroundings: &'a Surroundings,
    /// The directories whose files are copied. A symlink into one stays a symlink, so that no loop is followed.
    copied: Vec<PathBuf>,
    pub left_out: LeftOut,
}

impl<'a> Survey<'a> {
    pub fn new(repo: &'a Repo, relocation: &'a Relocation, surroundings: &'a Surroundings) -> Self {
        Self { repo, relocation, surroundings, copied: vec![repo.root().to_owned()], left_out: LeftOut::default() }
    }

    pub fn purpose(&self, path: &RepoPath) -> Purpose {
        Purpose::of(self.repo.root(), &self.repo.on_disk(path))
    }

    /// The caches among these, for a new checkout. One that would take half of the room is built again instead.
    pub fn caches(&mut self, ignored: &[RepoPath]) -> Result<Vec<(RepoPath, Item)>> {
        let disk = rustix::fs::statvfs(self.relocation.copy())?;
        let (mut room, mut caches) = (disk.f_bavail * disk.f_frsize / 2, Vec::new());
        for path in ignored {
            if self.purpose(path) == Purpose::Cache
                && let Some(item) = self.outermost(path, u64::MAX)?.filter(|item| item.size() <= room)
            {
                room -= item.size();
                caches.push((path.clone(), item));
            }
        }
        Ok(caches)
    }

    pub fn items(&mut self, ignored: &[RepoPath]) -> Result<Vec<(RepoPath, Item)>> {
        let (mut items, mut data) = (Vec::new(), Vec::new());
        for path in ignored {
            let with_path = |item| (path.clone(), item);
            match self.purpose(path) {
                _ if self.is_linked(path, self.repo.on_disk(path).is_dir()) => {
                    items.push(with_path(Item::Link(self.repo.on_disk(path))));
                }
                Purpose::Dependencies => items.extend(self.outermost(path, u64::MAX)?.map(with_path)),
                Purpose::Cache => items.push(with_path(Item::Own)),
                Purpose::Output => self.left_out.output.push(path.clone()),
                Purpose::Bytecode => {}
                Purpose::Other => data.extend(self.outermost(path, LARGEST_DATA_FILE)?.map(with_path)),
            }
        }
        data.sort_by_cached_key(|(_, item)| item.size());
        let mut total = 0;
        for (path, item) in data {
            total += item.size();
            if total <= MOST_DATA { items.push((path, item)) } else { self.left_out.data.push(path) }
        }
        Ok(items)
    }

    fn is_linked(&self, path: &RepoPath, is_directory: bool) -> bool {
        self.surroundings.links.iter().any(|patterns| patterns.matches_as(path, is_directory))
    }

    fn outermost(&mut self, path: &RepoPath, largest: u64) -> io::Result<Option<Item>> {
        self.item(path, self.repo.on_disk(path).symlink_metadata(), largest)
    }

    fn item(&mut self, path: &RepoPath, found: io::Result<Metadata>, largest: u64) -> io::Result<Option<Item>> {
        match found.and_then(|found| self.read(path, &found, largest)) {
            // Others are at work in the tree, so files come and go.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(self.leave_out(path)),
            other => other,
        }
    }

    fn read(&mut self, path: &RepoPath, found: &Metadata, largest: u64) -> io::Result<Option<Item>> {
        if self.is_linked(path, found.is_dir()) {
            return Ok(Some(Item::Link(self.repo.on_disk(path))));
        } else if found.is_file() {
            return Ok(if found.len() > largest { self.leave_out(path) } else { Some(Item::file(found)) });
        }
        let real = self.repo.on_disk(path);
        if found.is_symlink() {
            let Some(target) = real.canonicalize().ok().filter(|target| self.is_shared(target)) else {
                return Ok(Some(Item::Link(self.relocation.link_target(path, &real.read_link()?))));
            };
            let found = target.metadata()?;
            self.copied.extend(found.is_dir().then_some(target));
            return self.read(path, &found, largest);
        } else if !found.is_dir() || self.surroundings.repository.contains(&real) {
            return Ok(None);
        }
        let mut items = Items::new();
        for entry in fs::read_dir(real)? {
            let entry = entry?;
            let name = entry.file_name();
            // A `.git` that is no directory leads back to a real repository.
            if is_checkout(&name) || name == ".git" && !entry.file_type()?.is_dir() {
                continue;
            }
            let inner = RepoPath::new([path.as_bytes(), b"/", name.as_encoded_bytes()].concat());
            items.extend(self.item(&inner, entry.metadata(), largest)?.map(|item| (name, item)));
        }
        Ok(Some(Item::Directory(items)))
    }

    fn leave_out(&mut self, path: &RepoPath) -> Option<Item> {
        self.left_out.data.push(path.clone());
        None
    }

    /// Whether a symlink leads to something that worktrees or builds share, which is copied in its place.
    fn is_shared(&self, target: &Path) -> bool {
        let overlaps = |copied: &PathBuf| target.starts_with(copied) || copied.starts_with(target);
        let is_in_worktree = self.surroundings.repository.iter().any(|root| target.starts_with(root));
        let is_written_to = is_in_worktree || target.ends_with("node_modules") || target.join("CACHEDIR.TAG").exists();
        is_written_to && !self.copied.iter().any(overlaps)
    }
}
