//! Who is calling, and who staged, declared or claimed what.

mod at_work;
mod caller;
pub mod claims;
mod declaration;
mod foresight;
mod journal;
mod observe;
mod people;
mod relation;
mod renames;
mod share;
mod unnamed;
mod work;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

pub use at_work::AtWork;
pub use declaration::Declaration;
pub use foresight::{agent_stopped, line_begins, line_commits_unseen, line_ended};
pub use journal::{Journal, Record, Stager};
pub use observe::{index_changed, preview_commit};
pub use people::People;
pub use share::{Part, Share, Taker, reserved_by};
pub use work::{Authorship, Owners};

use crate::git::argv::Method;
use crate::git::{CommitMark, Repo};
use crate::model::{AgentName, Change, ObjectId, RepoPath};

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

/// Tells the journal that the hooks have just been installed, and saw nothing of what is staged.
pub fn hooks_arrived(repo: &Repo, now: Timestamp) -> Result<()> {
    if repo.is_bare() || repo.staged_changes()?.is_empty() {
        return Ok(());
    }
    foresight::update(repo, now, |journal, changes| journal.record_unseen(changes, "guard init"))
}

/// Like [`committed`], for a commit that git has yet to make.
pub fn committing(repo: &Repo, agent: Option<&AgentName>, commit: &CommitMark) -> Result<()> {
    Declaration::spend_with(repo, agent, commit)?;
    let Some(agent) = agent else { return Ok(()) };
    Journal::update(repo, |journal| {
        journal.mark_commit(commit, agent);
        Ok(())
    })
}

/// Makes the next `git add` of these paths write the index. Git runs no hook for one that changes nothing, so
/// naming a file that is staged already would otherwise go unseen.
pub fn await_naming(repo: &Repo, paths: &HashSet<&RepoPath>, now: Timestamp) -> Result<()> {
    // An abort needs git to know that the files are unchanged.
    if repo.has_temporary_index() || repo.unfinished()?.is_some() {
        return Ok(());
    }
    let changes = repo.staged_changes()?;
    let journal = Journal::load(repo, &changes, now)?;
    let is_unnamed = |change: &Change| journal.staging_of(change).is_none_or(|record| record.method != Method::Named);
    let files =
        changes.iter().filter(|change| !change.removes_path() && paths.contains(&change.path) && is_unnamed(change));
    let entries: Vec<_> = files.map(|change| (&change.path, change.new.as_ref())).collect();
    // An entry that is put in anew has no size or times.
    if entries.is_empty() { Ok(()) } else { repo.set_index_entries(entries) }
}

/// Spends the agent's declaration, and notes who made the commit.
pub fn committed(repo: &Repo, agent: Option<&AgentName>, commit: &ObjectId) -> Result<()> {
    let spent = Declaration::spend(repo, agent, commit);
    Journal::update(repo, |journal| journal.note_commit(repo, agent, commit)).and(spent)
}

/// Keeps who staged these paths, now that guard has added committed lines to what they staged.
pub fn restaged(repo: &Repo, changes: &[Change]) -> Result<()> {
    Journal::update(repo, |journal| {
        for change in changes {
            journal.follow(change);
        }
        Ok(())
    })
}
