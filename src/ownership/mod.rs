//! Who is calling, and who staged, declared or claimed what.

pub mod claims;
mod declaration;
mod foresight;
mod journal;
mod observe;
pub mod stagers;

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

pub use declaration::Declaration;
pub use foresight::{agent_stopped, line_begins, line_ended};
pub use journal::{Journal, Record, Stager};
pub use observe::{index_changed, preview_commit};

use crate::git::Repo;
use crate::model::{AgentName, ObjectId};

/// Whether `guard init` has run. Without the hooks, how anything was staged is unknown.
pub fn hooks_installed(repo: &Repo) -> bool {
    installation_record(repo).exists()
}

pub fn installation_record(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("install.json")
}

/// Forgets what guard itself has taken out of the index.
pub fn unstaged(repo: &Repo, now: Timestamp) -> Result<()> {
    foresight::update(repo, now, |_, _| ())
}

/// Spends the agent's declaration, and notes who made the commit.
pub fn committed(repo: &Repo, agent: Option<&AgentName>, commit: &ObjectId) -> Result<()> {
    let spent = Declaration::clear(repo, agent);
    Journal::update(repo, |journal| journal.note_commit(repo, agent, commit)).and(spent)
}
