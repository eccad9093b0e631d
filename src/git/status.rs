//! The one reader of `git status`: what exists only in the working tree or the index.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::repo::Repo;
use crate::model::{Entry, ObjectId, RepoPath};

/// Lists every path that is not as in HEAD, whatever the user's settings.
pub(super) const STATUS: [&str; 6] =
    ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];

#[derive(Default)]
pub struct Status {
    /// The commit that git compared with, given `--branch`. `None` before the first commit.
    pub head: Option<ObjectId>,
    /// A path that is in HEAD and untracked comes twice.
    pub uncommitted: Vec<Uncommitted>,
    /// Given `--ignored=matching`. Git does not look inside an ignored directory.
    pub ignored_files: Vec<RepoPath>,
    pub ignored_directories: Vec<RepoPath>,
}

/// A path that HEAD, the index and the disk do not agree on.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "git reports each on its own")]
pub struct Uncommitted {
    pub path: RepoPath,
    pub head: Option<Entry>,
    pub index: Option<Entry>,
    pub disk: OnDisk,
    pub conflicted: bool,
    /// After `git add -N`, which tracks a file without storing it.
    pub is_intent_to_add: bool,
    /// A submodule or an untracked repository.
    pub is_repository: bool,
    /// An untracked repository, or a submodule with uncommitted work of its own.
    pub holds_work: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnDisk {
    AsInIndex,
    #[default]
    Different,
    Missing,
}

impl Status {
    /// Each with whether it is a directory.
    pub fn ignored(&self) -> impl Iterator<Item = (RepoPath, bool)> {
        let files = self.ignored_files.iter().map(|path| (path.clone(), false));
        files.chain(self.ignored_directories.iter().map(|path| (path.clone(), true)))
    }

    /// Reads what [`STATUS`] prints.
    pub(super) fn parse(listing: &[u8]) -> Result<Self> {
        let mut status = Self::default();
        for record in listing.split_str("\0") {
            match record {
                [b'!', b' ', path @ .., b'/'] => status.ignored_directories.push(RepoPath::new(path)),
                [b'!', b' ', path @ ..] => status.ignored_files.push(RepoPath::new(path)),
                [] | [b'#', ..] => {
                    let id = record.strip_prefix(b"# branch.oid ").filter(|id| *id != b"(initial)");
                    status.head = id.map(ObjectId::parse).transpose()?.or(status.head);
                }
                _ => status.uncommitted.push(Uncommitted::parse(record)?),
            }
        }
        Ok(status)
    }
}

impl Uncommitted {
    fn parse(record: &[u8]) -> Result<Self> {
        let at = |path: &[u8]| Self { path: RepoPath::new(path), ..Self::default() };
        let count = match record[0] {
            b'1' => 9,
            b'u' => 11,
            _ => 2,
        };
        Ok(match record.splitn_str(count, " ").collect::<Vec<_>>()[..] {
            [b"?", [path @ .., b'/']] => Self { is_repository: true, holds_work: true, ..at(path) },
            [b"?", path] => at(path),
            [b"1", &[_, on_disk], submodule, head_mode, index_mode, _, head, index, path] => {
                let is_intent_to_add = on_disk == b'A';
                let index =
                    if is_intent_to_add { Entry::parse("100644", head)? } else { Entry::parse(index_mode, index)? };
                Self {
                    head: Entry::parse(head_mode, head)?,
                    disk: match on_disk {
                        b'.' if index.is_some() => OnDisk::AsInIndex,
                        b'.' | b'D' => OnDisk::Missing,
                        _ => OnDisk::Different,
                    },
                    index,
                    is_intent_to_add,
                    is_repository: submodule.starts_with(b"S"),
                    holds_work: matches!(submodule, [b'S', _, b'M', _] | [b'S', _, _, b'U']),
                    ..at(path)
                }
            }
            [b"u", _, _, _, ours_mode, _, disk_mode, _, ours, _, path] => Self {
                head: Entry::parse(ours_mode, ours)?,
                index: Entry::parse(b"100644", ours)?,
                disk: if disk_mode == b"000000" { OnDisk::Missing } else { OnDisk::Different },
                conflicted: true,
                ..at(path)
            },
            _ => bail!("git printed an unknown kind of status"),
        })
    }
}

impl Repo {
    /// At least what lies at or below `scopes`, which is everything if there are none.
    pub fn status(&self, scopes: &[RepoPath], with_ignored: bool) -> Result<Status> {
        let git = self.git(STATUS).args(["--branch", "--no-ahead-behind"]);
        Status::parse(&git.args(with_ignored.then_some("--ignored=matching")).within(scopes).output()?)
    }

    pub fn uncommitted(&self, scopes: &[RepoPath]) -> Result<Vec<Uncommitted>> {
        Ok(self.status(scopes, false)?.uncommitted)
    }
}
