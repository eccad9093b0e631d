//! What the last scan found.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::authors::Authors;
use super::version::{Version, are_same};
use crate::history::stamp::Stamp;
use crate::model::{Entry, ObjectId, RepoPath};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    /// `None` for a file that is gone.
    pub version: Option<Version>,
    pub stamp: Option<Stamp>,
    /// Whether the stamp was old enough to stand for this version alone.
    pub is_settled: bool,
    /// What HEAD held.
    pub head: Option<Version>,
    pub authors: Authors,
    /// An ignored file, recorded only because it is small, or because a call was about to write or destroy it.
    pub is_passing: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_small: bool,
    /// For a database that a server keeps writing: when it was last read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_since: Option<Timestamp>,
}

impl Recorded {
    pub fn is_uncommitted(&self) -> bool {
        !are_same(self.version.as_ref(), self.head.as_ref())
    }

    /// What could not be brought back is nobody's to discard.
    pub fn owner(&self) -> Authors {
        let mut authors = self.authors.clone();
        authors.nobody |= self.version.as_ref().is_some_and(|version| version.unsaved().is_some());
        authors
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LastScan {
    pub head: Option<ObjectId>,
    /// `None` in a history of format 1.
    #[serde(default)]
    pub branch: Option<String>,
    /// Where the branch was before a rebase that had stopped.
    #[serde(default)]
    pub rebased_from: Option<ObjectId>,
    pub started: Timestamp,
    /// When git last listed the ignored files.
    pub listed_ignored: Timestamp,
}

/// What a scan left alone, and so cannot say was added if it comes into view later.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub unseen: BTreeSet<RepoPath>,
    /// Only where git's untracked cache is on, which git does not use while it lists ignored files. So that list is
    /// kept, and stands for as long as none of `directories` and `rules` changes. The flag marks a directory.
    pub ignored: Vec<(RepoPath, bool)>,
    pub directories: BTreeSet<RepoPath>,
    pub rules: Vec<u64>,
    /// Some of the unseen files, of which only a change is noticed.
    pub watched: BTreeMap<RepoPath, Stamp>,
    /// What only the index holds. The store has each blob.
    pub staged: BTreeMap<RepoPath, Entry>,
}

impl View {
    pub fn hides(&self, path: &RepoPath) -> bool {
        path.containers().any(|container| self.unseen.contains(container))
    }
}
