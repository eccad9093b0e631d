//! Telling a commit by what was known before git made it. No hook runs after a merge's commit, and one after every
//! other commit would cost a process.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Commit, Repo};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};

/// How many commits of others may arrive on top, and a commit still be looked for below them.
const SEARCH_DEPTH: usize = 50;

/// A commit that has passed the last check. Another hook, or an empty message, may still stop it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommitMark {
    /// HEAD at the time.
    onto: Option<ObjectId>,
    /// The same, except in an amend.
    parent: Option<ObjectId>,
    /// One path that it changes, and to what.
    sample: Option<(RepoPath, Option<Entry>)>,
}

impl CommitMark {
    pub fn new(repo: &Repo, amends: bool, sample: Option<&Change>) -> Result<Self> {
        let onto = repo.head()?;
        let parent = match &onto {
            Some(head) if amends => repo.commit(head)?.parents.into_iter().next(),
            _ => onto.clone(),
        };
        Ok(Self { onto, parent, sample: sample.map(|change| (change.path.clone(), change.new.clone())) })
    }

    pub fn fits(&self, repo: &Repo, commit: &Commit) -> Result<bool> {
        if commit.parents.first() != self.parent.as_ref() || Some(&commit.id) == self.onto.as_ref() {
            return Ok(false);
        }
        let Some((path, entry)) = &self.sample else { return Ok(true) };
        // A deleted file may have made way for a directory.
        Ok(repo.entry_at(&commit.id, path)?.filter(|found| found.mode != Mode::Directory) == *entry)
    }

    /// False only where it surely was not: HEAD has stayed, or someone else's commit took its place.
    pub fn was_made(&self, repo: &Repo) -> Result<bool> {
        let Some(head) = repo.head()?.filter(|head| Some(head) != self.onto.as_ref()) else { return Ok(false) };
        let successor = repo
            .first_parents(&head, SEARCH_DEPTH)?
            .into_iter()
            .find(|commit| commit.parents.first() == self.onto.as_ref());
        successor.map_or(Ok(true), |commit| self.fits(repo, &commit))
    }
}
