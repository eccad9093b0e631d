//! What the trees of the working tree and the index cannot say.
//!
//! It is stored as a tree: `exact/PATH`, `conflicts/STAGE/PATH` and `details.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::git::{Repo, ScratchIndex};
use crate::model::{Entry, Mode, ObjectId, RepoPath};

const EXACT: &str = "exact/";
const DETAILS: &str = "details.json";

#[derive(Default, PartialEq)]
pub struct Extras {
    /// The bytes on disk, of the files that git converts on their way into a tree.
    pub exact: BTreeMap<RepoPath, Entry>,
    /// The sides of unresolved conflicts, by stage and path. They are written for people, and not read back.
    pub conflicts: Vec<(u8, RepoPath, Entry)>,
    pub details: Details,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub left_out: Vec<LeftOut>,
    pub intent_to_add: BTreeSet<RepoPath>,
    /// Permission bits other than git's two, 644 and 755.
    pub permissions: BTreeMap<RepoPath, u32>,
}

/// Uncommitted work that a snapshot does not hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: RepoPath,
    pub reason: Omission,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Omission {
    TooLarge,
    Unreadable,
    /// A nested repository or submodule, or something inside one.
    Repository,
    /// A name such as `.git`, which no tree may hold.
    ReservedName,
}

impl Omission {
    pub fn describe(self) -> &'static str {
        match self {
            Self::TooLarge => "too large",
            Self::Unreadable => "unreadable",
            Self::Repository => "in a repository of its own",
            Self::ReservedName => "named in a way that git cannot store",
        }
    }
}

impl Extras {
    /// `None` where there is nothing to say.
    pub fn write_tree(&self, repo: &Repo, workspace: &Path) -> Result<Option<ObjectId>> {
        if *self == Self::default() {
            return Ok(None);
        }
        let below = |directory: &str, path: &RepoPath| RepoPath::new([directory.as_bytes(), path.as_bytes()].concat());
        let details = Entry { mode: Mode::File, id: repo.store_blob(serde_json::to_vec(&self.details)?)? };
        let mut entries = vec![(RepoPath::new(DETAILS), &details)];
        entries.extend(self.exact.iter().map(|(path, entry)| (below(EXACT, path), entry)));
        entries.extend(
            self.conflicts.iter().map(|(stage, path, entry)| (below(&format!("conflicts/{stage}/"), path), entry)),
        );
        let index = ScratchIndex::empty(repo, workspace.join("extras"));
        index.set(entries.iter().map(|(path, entry)| (path, Some(*entry))))?;
        index.write_tree().map(Some)
    }

    pub fn read(repo: &Repo, commit: &ObjectId) -> Result<Self> {
        let mut extras = Self::default();
        for change in repo.changes_between(&repo.empty_tree()?, commit)? {
            let Some(entry) = change.new else { continue };
            if let Some(path) = change.path.as_bytes().strip_prefix(EXACT.as_bytes()) {
                extras.exact.insert(RepoPath::new(path), entry);
            } else if change.path.as_bytes() == DETAILS.as_bytes() {
                let details = serde_json::from_slice(&repo.blob(&entry.id)?);
                extras.details = details.with_context(|| format!("{commit}:{DETAILS} is damaged"))?;
            }
        }
        Ok(extras)
    }
}
