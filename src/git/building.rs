//! Builds trees that git does not have yet, on an index of guard's own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::{Repo, ScratchIndex};
use crate::model::{Entry, Mode, ObjectId, RepoPath, text};

/// A commit or a tree, with some files changed.
#[derive(Clone, Default)]
pub struct Tree {
    pub base: Option<ObjectId>,
    pub files: BTreeMap<RepoPath, Source>,
}

impl Tree {
    pub fn of(base: Option<ObjectId>) -> Self {
        Self { base, files: BTreeMap::new() }
    }

    pub fn with(mut self, files: impl IntoIterator<Item = (RepoPath, Source)>) -> Self {
        self.files.extend(files);
        self
    }
}

#[derive(Clone)]
pub enum Source {
    /// The real file, or its absence.
    Disk,
    Stored(Option<Entry>),
    /// As git would store it.
    Text(Mode, Vec<u8>),
}

impl Repo {
    /// Gives the tree an id. New objects go to the directory `objects`, or else into the repository.
    pub fn store_tree(&self, tree: &Tree, objects: Option<&Path>) -> Result<ObjectId> {
        let base = tree.base.clone().map_or_else(|| self.empty_tree(), Ok)?;
        if tree.files.is_empty() {
            return Ok(base);
        }
        let workspace = self.workspace()?;
        let index = ScratchIndex::empty(self, workspace.path().join("index")).storing_in(objects);
        let (mut on_disk, mut entries, mut texts, mut drafts) = (Vec::new(), Vec::new(), Vec::new(), String::new());
        for (path, source) in &tree.files {
            match source {
                Source::Disk if self.is_file_on_disk(path) || self.on_disk(path).join(".git").exists() => {
                    on_disk.push(path);
                }
                // Git refuses to look for a file behind a symlink, or where a directory has taken its place.
                Source::Disk => entries.push((path, None)),
                Source::Stored(entry) => entries.push((path, entry.clone())),
                Source::Text(mode, content) => {
                    let draft = workspace.path().join(texts.len().to_string());
                    fs::write(&draft, content)?;
                    drafts += &(text::quoted_path(&draft) + "\n");
                    texts.push((path, *mode));
                }
            }
        }
        if !texts.is_empty() {
            let ids = index.git(["hash-object", "-w", "--no-filters", "--stdin-paths"]).input(drafts).output()?;
            ensure!(ids.lines().count() == texts.len(), "git stored only some of the files");
            for ((path, mode), id) in texts.into_iter().zip(ids.lines()) {
                entries.push((path, Some(Entry { mode, id: ObjectId::parse(id)? })));
            }
        }
        index.git(["read-tree", base.as_str()]).output()?;
        index.set(entries.iter().map(|(path, entry)| (*path, entry.as_ref())))?;
        index.add(on_disk)?;
        index.tree()
    }
}
