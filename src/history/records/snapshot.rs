//! A snapshot: all uncommitted work at a moment that has a name.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::version::{Unsaved, Version};
use crate::model::{AgentName, Entry, ObjectId, RepoPath};

/// Why, for whom and when a snapshot is taken.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub reason: String,
    pub agent: Option<AgentName>,
    pub time: Timestamp,
}

/// Each kind is bounded on its own, so that a flood of one pushes out none that matters more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SnapshotKind {
    /// After a run.
    Routine,
    /// It holds work that was about to be destroyed, or might have been.
    BeforeLoss,
    #[default]
    Asked,
}

/// The latest time that a state was recorded.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(flatten)]
    pub description: Description,
    pub worktree: String,
    #[serde(default)]
    pub kind: SnapshotKind,
}

/// What a snapshot holds.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// It stands for every path that is not listed. `None` before the first commit.
    pub head: Option<ObjectId>,
    /// The content that lists that commit's files, for when git has pruned it.
    pub listing: Option<ObjectId>,
    /// What was on disk. `None` for a file that had been deleted.
    pub files: BTreeMap<RepoPath, Option<Version>>,
    /// What was in the index.
    pub staged: BTreeMap<RepoPath, Option<Entry>>,
    /// The blobs that git may prune, and of which the store has a copy.
    pub blobs: BTreeSet<(RepoPath, ObjectId)>,
    /// The ignored files that it holds only because they lay in a named directory. No export has them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub private: BTreeSet<RepoPath>,
}

impl Manifest {
    /// The contents that it needs, each with the path that held it.
    pub fn contents(&self) -> impl Iterator<Item = (&RepoPath, &ObjectId)> {
        let files = self.files.iter().filter_map(|(path, version)| Some((path, version.as_ref()?.stored()?.0)));
        files.chain(self.blobs.iter().map(|(path, id)| (path, id)))
    }

    /// What was on disk and could not be saved.
    pub fn left_out(&self) -> BTreeMap<RepoPath, Unsaved> {
        self.files.iter().filter_map(|(path, version)| Some((path.clone(), version.as_ref()?.unsaved()?))).collect()
    }
}
