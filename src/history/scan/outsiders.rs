//! Commits that are made outside any agent host, as by a person while an agent's tests run. They are not that call's.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Scanner;
use crate::git::{CommitMark, HeadMove, Repo};
use crate::history::records::OpenCall;
use crate::history::store;
use crate::model::{AgentName, ObjectId};
use crate::platform::store::{StateFile, Stored};

/// Only those since the last scan matter.
const KEPT: usize = 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Note {
    commit: CommitMark,
    agent: Option<AgentName>,
}

/// It is a file of its own, so that a commit never waits for the history.
impl Stored for Vec<Note> {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn file(repo: &Repo) -> StateFile<Vec<Note>> {
    StateFile::at(repo.worktree_state_dir().join("outside-commits.json"))
}

/// Before the commit is made. `agent` is the name that it is made under.
pub fn note_outside_commit(repo: &Repo, commit: &CommitMark, agent: Option<&AgentName>) -> Result<()> {
    if !store::exists(repo)? {
        return Ok(());
    }
    file(repo).update_or_reset(|notes| {
        notes.push(Note { commit: commit.clone(), agent: agent.cloned() });
        notes.drain(..notes.len().saturating_sub(KEPT));
        Ok(())
    })
}

impl Scanner<'_> {
    /// The commits among these moves of HEAD that none of the open calls made.
    pub fn outside_commits(&self, reflog: &[HeadMove], open: &[OpenCall]) -> Result<Vec<ObjectId>> {
        if open.is_empty() || !reflog.iter().any(HeadMove::makes_commit) {
            return Ok(Vec::new());
        }
        let mut notes = file(self.history.repo).load_or_reset()?;
        // `guard run` starts an agent with a name and no host.
        notes.retain(|note| {
            open.iter().all(|open| Some(open.call.agent.root()) != note.agent.as_ref().map(AgentName::root))
        });
        let mut outside = Vec::new();
        for moved in reflog.iter().filter(|moved| moved.makes_commit() && !notes.is_empty()) {
            let commit = self.history.repo.commit(&moved.to)?;
            let fits =
                notes.iter().map(|note| note.commit.fits(self.history.repo, &commit)).collect::<Result<Vec<_>>>()?;
            outside.extend(fits.contains(&true).then_some(commit.id));
        }
        Ok(outside)
    }
}
