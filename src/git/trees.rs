//! Looks paths up in trees, reading only the trees on the way to them.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::Repo;
use crate::model::{Entry, Mode, ObjectId, RepoPath};

/// A set of paths to look up, in one tree or in many. Subtrees that it has seen are not read again.
pub struct PathQuery<'a> {
    paths: Vec<&'a RepoPath>,
    root: PathNode<'a>,
}

/// One of a query's paths, or a directory on the way to one.
#[derive(Default)]
struct PathNode<'a> {
    location: &'a [u8],
    wanted: Option<&'a RepoPath>,
    children: BTreeMap<&'a [u8], PathNode<'a>>,
    last_tree: Option<ObjectId>,
    last_entry: Option<Entry>,
}

/// One root tree, read through git2, or through one `git ls-tree` where git2 cannot or, in a partial clone, has none.
struct TreeReader<'a> {
    repo: &'a Repo,
    root: &'a ObjectId,
    paths: &'a [&'a RepoPath],
    listing: Option<HashMap<RepoPath, Entry>>,
}

impl<'a> PathQuery<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        let (paths, mut root) = (Vec::from_iter(paths), PathNode::default());
        for &path in &paths {
            let (mut node, mut start) = (&mut root, 0);
            for name in path.as_bytes().split_str("/") {
                node = node.children.entry(name).or_default();
                node.location = &path.as_bytes()[..start + name.len()];
                start += name.len() + 1;
            }
            node.wanted = Some(path);
        }
        Self { paths, root }
    }

    /// The paths that `tree` holds differently from the tree of the previous call, or at first from an empty one.
    pub fn advance(&mut self, repo: &Repo, tree: &ObjectId) -> Result<Vec<(&'a RepoPath, Option<Entry>)>> {
        let mut differences = Vec::new();
        let mut reader = TreeReader { repo, root: tree, paths: &self.paths, listing: None };
        self.root.visit(&mut reader, Some(tree), &mut differences)?;
        Ok(differences)
    }
}

impl<'a> PathNode<'a> {
    fn visit(
        &mut self,
        reader: &mut TreeReader,
        tree: Option<&ObjectId>,
        out: &mut Vec<(&'a RepoPath, Option<Entry>)>,
    ) -> Result<()> {
        if self.children.is_empty() || self.last_tree.as_ref() == tree {
            return Ok(());
        }
        self.last_tree = tree.cloned();
        let entries = tree.map_or_else(|| Ok(vec![None; self.children.len()]), |tree| reader.children(self, tree))?;
        for (child, entry) in self.children.values_mut().zip(entries) {
            let subtree = entry.as_ref().filter(|entry| entry.mode == Mode::Directory);
            child.visit(reader, subtree.map(|entry| &entry.id), out)?;
            if let Some(path) = child.wanted.filter(|_| child.last_entry != entry) {
                out.push((path, entry.clone()));
                child.last_entry = entry;
            }
        }
        Ok(())
    }
}

impl TreeReader<'_> {
    /// What the directory's tree holds for each of its children, in their order.
    fn children(&mut self, directory: &PathNode, tree: &ObjectId) -> Result<Vec<Option<Entry>>> {
        if let Some(Ok(tree)) = self.repo.library.as_ref().map(|library| library.find_tree(tree.as_str().parse()?)) {
            let entry = |name: &&[u8]| tree.get_name_bytes(name).as_ref().map(entry_of).transpose();
            return directory.children.keys().map(entry).collect();
        }
        let listing = match &mut self.listing {
            Some(listing) => listing,
            unread => {
                let git = self.repo.git(["ls-tree", "-r", "-t", "-z", "--full-tree", self.root.as_str()]);
                let paths: Vec<_> = self.paths.iter().copied().cloned().collect();
                let listing = git.within(&paths).output().with_context(|| format!("cannot read object {tree}"))?;
                unread.insert(parse_tree_listing(&listing)?)
            }
        };
        Ok(directory.children.values().map(|child| listing.get(&RepoPath::new(child.location)).cloned()).collect())
    }
}

pub(super) fn entry_of(entry: &git2::TreeEntry) -> Result<Entry> {
    let mode = Mode::from_bits(entry.filemode_raw().cast_unsigned()).context("a tree is corrupt")?;
    Ok(Entry { mode, id: ObjectId::from_raw(entry.id().as_bytes()) })
}

/// Reads what `git ls-tree -z` prints.
pub fn parse_tree_listing(listing: &[u8]) -> Result<HashMap<RepoPath, Entry>> {
    let entries = listing.split_str("\0").filter_map(|record| record.split_once_str("\t")).map(|(fields, path)| {
        let [mode, _, id] = fields.split_str(" ").collect::<Vec<_>>()[..] else {
            bail!("git printed an unknown kind of tree")
        };
        Ok((RepoPath::new(path), Entry::parse(mode, id)?.context("a tree is corrupt")?))
    });
    entries.collect()
}

impl Repo {
    /// The file or directory that a commit holds at `path`.
    pub fn entry_at(&self, commit: &ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
        Ok(self.entries_at(commit, [path])?.remove(path))
    }

    pub fn entry_in_head(&self, path: &RepoPath) -> Result<Option<Entry>> {
        Ok(self.entries_at(self.head()?.as_ref(), [path])?.remove(path))
    }

    /// The files and directories that a commit holds at those of `paths` that it has. No commit holds none.
    pub fn entries_at<'a, 'c>(
        &self,
        commit: impl Into<Option<&'c ObjectId>>,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<HashMap<&'a RepoPath, Entry>> {
        let mut paths = paths.into_iter().peekable();
        let Some(commit) = commit.into().filter(|_| paths.peek().is_some()) else { return Ok(HashMap::new()) };
        let found = PathQuery::new(paths).advance(self, &self.commit(commit)?.tree)?;
        Ok(found.into_iter().filter_map(|(path, entry)| Some((path, entry?))).collect())
    }

    /// The files that a commit or tree holds, at least those at or below `scopes`.
    pub fn files_in(&self, revision: &str, scopes: &[RepoPath]) -> Result<HashMap<RepoPath, Entry>> {
        parse_tree_listing(&self.tree_listing(revision, scopes)?)
    }

    pub fn tree_listing(&self, revision: &str, scopes: &[RepoPath]) -> Result<Vec<u8>> {
        self.git(["ls-tree", "-r", "-z", "--full-tree", revision]).within(scopes).output()
    }

    /// The paths that a `.gitmodules` blob lists.
    pub fn submodule_paths(&self, list: &ObjectId) -> Result<Vec<RepoPath>> {
        let git = self.git(["config", "-z", "--blob", list.as_str(), "--get-regexp", r"^submodule\..*\.path$"]);
        let settings = git.answer()?.unwrap_or_default();
        let values = settings.split_str("\0").filter_map(|setting| setting.split_once_str("\n"));
        Ok(values.filter_map(|(_, path)| RepoPath::default().join(path)).collect())
    }
}
