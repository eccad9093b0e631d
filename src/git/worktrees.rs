//! The worktrees of a repository, and which of them would conflict if they were merged as they stand.

use std::collections::HashSet;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::Repo;
use super::operation::read_note;
use super::replay::ScratchObjects;
use super::status::{OnDisk, Uncommitted};
use crate::model::{Entry, Mode, ObjectId, RepoPath, text};

/// An untracked file that is larger is not read to see whether it is a deleted one, moved.
const LARGEST_MOVED: u64 = 1 << 20;

pub struct Worktree {
    pub root: PathBuf,
    /// The full name of the branch that is checked out.
    pub branch: Option<String>,
    pub is_locked: bool,
}

/// A worktree's last commit, and what is uncommitted there.
pub struct Work<'a> {
    pub repo: &'a Repo,
    pub head: &'a ObjectId,
    pub uncommitted: &'a [Uncommitted],
}

impl Repo {
    /// Whether another worktree of this repository has its root here. Git lists one as if it were untracked work.
    pub fn is_nested_worktree(&self, path: &RepoPath) -> bool {
        let root = self.on_disk(path);
        let is_kin = |nested: Self| nested.common_dir() == self.common_dir() && nested.root() == root;
        root.join(".git").is_file() && Self::containing(&root).is_ok_and(|nested| nested.is_some_and(is_kin))
    }

    /// Every worktree that is still on disk, the main one first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        Ok(self.registered_worktrees()?.into_iter().filter(|worktree| worktree.root.is_dir()).collect())
    }

    /// Those that are missing too.
    pub fn registered_worktrees(&self) -> Result<Vec<Worktree>> {
        let listing = self.git(["worktree", "list", "--porcelain", "-z"]).output()?;
        let worktrees = listing.split_str("\0\0").filter_map(|record| {
            let field = |name: &str| record.split_str("\0").find_map(|line| line.strip_prefix(name.as_bytes()));
            let root = field("worktree ")?.to_path().ok()?;
            // For a submodule, git lists the git directory in place of the main worktree.
            let root = if root == self.git_dir() { self.root() } else { root };
            field("bare").is_none().then(|| Worktree {
                root: root.to_owned(),
                branch: field("branch ").map(|name| name.to_str_lossy().into_owned()),
                is_locked: field("locked").is_some(),
            })
        });
        Ok(worktrees.collect())
    }

    /// The full name of the branch that a stopped rebase will move. HEAD is detached until then.
    pub fn branch_being_rebased(&self) -> Result<Option<String>> {
        let name = self.note_of_rebase("head-name")?;
        Ok(name.starts_with(b"refs/").then(|| name.trim().to_str_lossy().into_owned()))
    }

    /// Where HEAD was before the rebase that is under way.
    pub fn tip_being_rebased(&self) -> Result<Option<ObjectId>> {
        let tip = self.note_of_rebase("orig-head")?;
        (!tip.is_empty()).then(|| ObjectId::parse(tip.trim())).transpose()
    }

    fn note_of_rebase(&self, name: &str) -> Result<Vec<u8>> {
        let read = |directory: &str| read_note(&self.git_dir().join(directory).join(name));
        Ok([read("rebase-merge")?, read("rebase-apply")?].concat())
    }

    /// Each two of `works` that conflict, by position, with the paths. Nothing is written to the repository.
    pub fn conflicts_among(&self, works: &[Work]) -> Result<Vec<([usize; 2], Vec<RepoPath>)>> {
        let scratch = ScratchObjects::new(self)?;
        let tips = self.commit_all(works, &scratch)?;
        // Worktrees that share no history, such as one for published pages, will never be merged.
        let mut families: Vec<Vec<usize>> = Vec::new();
        'works: for (position, work) in works.iter().enumerate() {
            for family in &mut families {
                if self.are_related(works[family[0]].head, work.head)? {
                    family.push(position);
                    continue 'works;
                }
            }
            families.push(vec![position]);
        }
        let pairs = families
            .iter()
            .flat_map(|family| family.iter().flat_map(move |&one| family.iter().map(move |&other| [one, other])));
        let pairs: Vec<_> = pairs.filter(|&[one, other]| one < other && tips[one] != tips[other]).collect();
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let requests: String =
            pairs.iter().flat_map(|&[one, other]| [tips[one].as_str(), " ", tips[other].as_str(), "\n"]).collect();
        let merge = ["merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories"];
        let answers = scratch.serve(self.git(merge)).input(requests).output()?;
        // Each answer is a status, a tree, any conflicted paths, and an empty field.
        let mut fields = answers.split_str("\0");
        let mut conflicts = Vec::new();
        for pair in pairs {
            let answer: Vec<_> = fields.by_ref().take_while(|field| !field.is_empty()).collect();
            let original = |path: &&[u8]| ScratchObjects::original_path(path, pair.map(|side| &tips[side]));
            match &answer[..] {
                [b"1", _] => {}
                [b"0", _, paths @ ..] => conflicts.push((pair, paths.iter().map(original).collect())),
                _ => bail!("git gave an unknown answer for a merge"),
            }
        }
        Ok(conflicts)
    }

    fn are_related(&self, one: &ObjectId, other: &ObjectId) -> Result<bool> {
        let by_library =
            |library: &git2::Repository| library.merge_base(one.as_str().parse()?, other.as_str().parse()?);
        Ok(one == other
            || self.library.as_ref().is_some_and(|library| by_library(library).is_ok())
            || self.merge_base(one, other)?.is_some())
    }

    /// A commit in `scratch` for each worktree as it stands. One `git fast-import` makes them all.
    fn commit_all(&self, works: &[Work], scratch: &ScratchObjects) -> Result<Vec<ObjectId>> {
        const BRANCH: &str = "refs/guard/never-written";
        let (mut stream, mut edited) = (Vec::new(), Vec::new());
        for (position, work) in works.iter().enumerate() {
            let edits = work.edits(works, scratch)?;
            if edits.is_empty() {
                continue;
            }
            edited.push(position);
            writeln!(stream, "commit {BRANCH}\nmark :1\ncommitter guard <guard> 0 +0000\ndata 0\nfrom {}", work.head)?;
            for (path, entry) in edits {
                let path = text::git_quoted(path.as_bytes());
                match entry {
                    Some(Entry { mode, id }) => writeln!(stream, "M {} {id} {path}", mode.octal())?,
                    None => writeln!(stream, "D {path}")?,
                }
            }
            // A branch that is reset to nothing is not written.
            writeln!(stream, "\nget-mark :1\nreset {BRANCH}\n")?;
        }
        let mut tips: Vec<_> = works.iter().map(|work| work.head.clone()).collect();
        if !edited.is_empty() {
            let import = self.git_without_hooks([
                "-c",
                "fastimport.unpackLimit=0",
                "-c",
                "core.fsync=none",
                "fast-import",
                "--quiet",
            ]);
            let ids = scratch.serve(import).input(stream).output()?;
            let mut ids = ids.lines();
            for position in edited {
                tips[position] = ObjectId::parse(ids.next().context("git made too few commits")?)?;
            }
        }
        Ok(tips)
    }
}

impl<'a> Work<'a> {
    /// What is on disk in place of HEAD's entries, deletions first, with the contents stored in `scratch`.
    fn edits(&self, all: &[Work], scratch: &ScratchObjects) -> Result<Vec<(&'a RepoPath, Option<Entry>)>> {
        let contested = self.contested(all)?;
        let may_have_moved = self.uncommitted.iter().any(|file| file.head.is_some() && file.disk == OnDisk::Missing);
        let (mut edits, mut files) = (Vec::new(), Vec::new());
        for file in self.uncommitted {
            let path = &file.path;
            match (file.disk, self.repo.look_at(path)?) {
                (OnDisk::AsInIndex, _) => edits.push((path, file.index.clone())),
                (OnDisk::Missing, _) | (_, None) => edits.push((path, None)),
                (_, Some(link)) if link.is_symlink() => {
                    let target = std::fs::read_link(self.repo.on_disk(path))?.into_os_string().into_encoded_bytes();
                    let id = ObjectId::parse(
                        scratch.serve(self.repo.git(["hash-object", "-w", "--stdin"])).input(target).line()?,
                    )?;
                    edits.push((path, Some(Entry { mode: Mode::Symlink, id })));
                }
                (_, Some(found)) if found.is_file() => {
                    // An untracked file that no other worktree has a use for cannot conflict, and may be huge.
                    if file.head.is_some() || contested.contains(path) || may_have_moved && found.len() <= LARGEST_MOVED
                    {
                        files.push((path, Mode::from_bits(found.mode()).unwrap_or(Mode::File)));
                    }
                }
                _ => edits.extend(file.index.clone().filter(|_| file.is_repository).map(|staged| (path, Some(staged)))),
            }
        }
        if !files.is_empty() {
            let lines: String = files.iter().map(|(path, _)| text::git_quoted(path.as_bytes()) + "\n").collect();
            let ids = scratch.serve(self.repo.git(["hash-object", "-w", "--stdin-paths"])).input(lines).output()?;
            for ((path, mode), id) in files.into_iter().zip(ids.lines()) {
                edits.push((path, Some(Entry { mode, id: ObjectId::parse(id)? })));
            }
        }
        edits.sort_by_key(|(_, entry)| entry.is_some());
        Ok(edits)
    }

    /// The new paths at which another worktree has something, or above which it has a file.
    fn contested(&self, all: &[Work]) -> Result<HashSet<&'a RepoPath>> {
        let new: Vec<_> = self.uncommitted.iter().filter(|file| file.head.is_none()).map(|file| &file.path).collect();
        if new.is_empty() {
            return Ok(HashSet::new());
        }
        let asked: HashSet<_> = new.iter().flat_map(|path| path.containers().skip(1)).map(RepoPath::new).collect();
        let (mut files, mut directories) = (HashSet::<&[u8]>::new(), HashSet::<&[u8]>::new());
        for other in all.iter().filter(|other| other.repo.root() != self.repo.root()) {
            files.extend(other.uncommitted.iter().map(|file| file.path.as_bytes()));
            directories.extend(other.uncommitted.iter().flat_map(|file| file.path.directories()));
            if other.head != self.head {
                for (path, entry) in self.repo.entries_at(other.head, &asked)? {
                    if entry.mode == Mode::Directory { &mut directories } else { &mut files }.insert(path.as_bytes());
                }
            }
        }
        let is_contested = |path: &&RepoPath| {
            directories.contains(path.as_bytes()) || path.containers().any(|place| files.contains(place))
        };
        Ok(new.into_iter().filter(is_contested).collect())
    }
}
