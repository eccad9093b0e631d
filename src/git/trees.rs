//! Looks paths up in trees, reading only the trees on the way to them.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::Repo;
use crate::model::{Entry, Mode, ObjectId, RepoPath};

/// A tree object, whose entries are scanned in place: git2's parsed trees cost too much at thousands of entries.
pub(super) struct Tree {
    pub bytes: Vec<u8>,
    pub id_length: usize,
}

pub(super) struct RawEntry<'a> {
    mode: &'a [u8],
    pub id: &'a [u8],
}

impl RawEntry<'_> {
    pub fn mode(&self) -> Result<Mode> {
        Mode::from_bits(u32::from_str_radix(self.mode.to_str()?, 8)?).context("a tree is corrupt")
    }

    pub fn parse(&self) -> Result<Entry> {
        Ok(Entry { mode: self.mode()?, id: ObjectId::from_raw(self.id) })
    }
}

impl Tree {
    pub fn for_each<'a>(&'a self, mut visit: impl FnMut(&'a [u8], RawEntry<'a>) -> Result<()>) -> Result<()> {
        let mut rest = self.bytes.as_slice();
        while !rest.is_empty() {
            let split = || {
                let space = rest.iter().position(|&byte| byte == b' ')?;
                let end = space + rest[space..].find_byte(0)?;
                let (id, next) = rest[end + 1..].split_at_checked(self.id_length)?;
                Some((&rest[space + 1..end], RawEntry { mode: &rest[..space], id }, next))
            };
            let (name, entry, next) = split().context("a tree is corrupt")?;
            visit(name, entry)?;
            rest = next;
        }
        Ok(())
    }
}

/// A set of paths to look up, in one tree or in many. Subtrees that it has seen are not read again.
#[derive(Default)]
pub struct PathQuery<'a> {
    path: Option<&'a RepoPath>,
    children: BTreeMap<&'a [u8], PathQuery<'a>>,
    last_tree: Option<ObjectId>,
    last_entry: Option<Entry>,
}

impl<'a> PathQuery<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        let mut root = Self::default();
        for path in paths {
            let leaf =
                path.as_bytes().split_str("/").fold(&mut root, |node, name| node.children.entry(name).or_default());
            leaf.path = Some(path);
        }
        root
    }

    /// The paths that `tree` holds differently from the tree of the previous call, or at first from an empty one.
    pub fn advance(&mut self, repo: &Repo, tree: &ObjectId) -> Result<Vec<(&'a RepoPath, Option<Entry>)>> {
        let mut differences = Vec::new();
        self.visit(repo, Some(tree), &mut differences)?;
        Ok(differences)
    }

    fn visit(
        &mut self,
        repo: &Repo,
        tree: Option<&ObjectId>,
        out: &mut Vec<(&'a RepoPath, Option<Entry>)>,
    ) -> Result<()> {
        if self.children.is_empty() || self.last_tree.as_ref() == tree {
            return Ok(());
        }
        self.last_tree = tree.cloned();
        let mut found = BTreeMap::new();
        if let Some(tree) = tree {
            repo.tree(tree)?.for_each(|name, entry| {
                if let Some((&name, _)) = self.children.get_key_value(name) {
                    found.insert(name, entry.parse()?);
                }
                Ok(())
            })?;
        }
        for (name, child) in &mut self.children {
            let entry = found.remove(name);
            let subtree = entry.as_ref().filter(|entry| entry.mode == Mode::Directory);
            child.visit(repo, subtree.map(|entry| &entry.id), out)?;
            if let Some(path) = child.path.filter(|_| child.last_entry != entry) {
                out.push((path, entry.clone()));
                child.last_entry = entry;
            }
        }
        Ok(())
    }
}

impl Repo {
    pub(super) fn tree(&self, id: &ObjectId) -> Result<Tree> {
        Ok(Tree { bytes: self.object(id)?, id_length: id.as_str().len() / 2 })
    }

    /// The file or directory that a commit holds at `path`.
    pub fn entry_at(&self, commit: &ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
        Ok(self.entries_at(commit, [path])?.remove(path))
    }

    /// The files and directories that a commit holds at those of `paths` that it has.
    pub fn entries_at<'a>(
        &self,
        commit: &ObjectId,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<HashMap<&'a RepoPath, Entry>> {
        let found = PathQuery::new(paths).advance(self, &self.commit(commit)?.tree)?;
        Ok(found.into_iter().filter_map(|(path, entry)| Some((path, entry?))).collect())
    }

    /// The files that a commit or tree holds, at least those at or below `scopes`.
    pub fn files_in(&self, revision: &str, scopes: &[RepoPath]) -> Result<HashMap<RepoPath, Entry>> {
        let listing = self.git(["ls-tree", "-r", "-z", "--full-tree", revision]).within(scopes).output()?;
        let files = listing.split_str("\0").filter_map(|record| record.split_once_str("\t")).map(|(fields, path)| {
            let [mode, _, id] = fields.split_str(" ").collect::<Vec<_>>()[..] else {
                bail!("git printed an unknown kind of tree")
            };
            Ok((RepoPath::new(path), Entry::parse(mode, id)?.context("a tree is corrupt")?))
        });
        files.collect()
    }

    /// The paths that a `.gitmodules` blob lists.
    pub fn submodule_paths(&self, list: &ObjectId) -> Result<Vec<RepoPath>> {
        let git = self.git(["config", "-z", "--blob", list.as_str(), "--get-regexp", r"^submodule\..*\.path$"]);
        let settings = git.answer()?.unwrap_or_default();
        let values = settings.split_str("\0").filter_map(|setting| setting.split_once_str("\n"));
        Ok(values.filter_map(|(_, path)| RepoPath::default().join(path)).collect())
    }
}
