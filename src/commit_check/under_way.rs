//! One commit at a time in a worktree. Git passes every commit's message through the same file, so a second commit
//! would replace the message of the first. One of the two would fail in any case, on finding that HEAD has moved.
//!
//! A `guard commit` gives way to a plain commit, since it can try again and keeps a copy of its message.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::git::argv::GitCommand;
use crate::model::ObjectId;
use crate::platform::process::Process;
use crate::platform::store::{StateFile, Stored};

const PATIENCE: Duration = Duration::from_secs(10);

/// The latest plain `git commit` to have reached guard's hooks.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct UnderWay {
    process: u32,
    /// Once HEAD has moved on, that commit is over, though its process may still be running hooks.
    head: Option<ObjectId>,
    /// Once git has written it.
    message: Option<String>,
}

impl Stored for UnderWay {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn is_commit(process: &Process) -> bool {
    GitCommand::from_arguments(&process.arguments).is_some_and(|git| git.name == "commit")
}

/// For a commit hook. It fails if another commit is under way. `has_message` says that git has written this one's.
pub fn keep_message_apart(repo: &Repo, has_message: bool) -> Result<()> {
    let commits: Vec<_> = Process::ancestors().filter(is_commit).map(|process| process.id).collect();
    let Some(&process) = commits.first() else { return Ok(()) };
    let (file, head) = (repo.git_dir().join("COMMIT_EDITMSG"), repo.head()?);
    let message = has_message.then(|| fs::read_to_string(&file).ok()).flatten();
    let is_running = |id| Process::with_id(id).is_some_and(|process| is_commit(&process));
    let mut other = None;
    // State that cannot be written is no reason to stop a commit.
    let _ = StateFile::at(repo.worktree_state_dir().join("commit-under-way.json")).update_or_reset(
        |latest: &mut UnderWay| {
            if latest.head == head && !commits.contains(&latest.process) && is_running(latest.process) {
                other = Some(latest.clone());
            } else if !repo.is_in_private_commit() {
                *latest = UnderWay { process, head, message: message.clone() };
            }
            Ok(())
        },
    );
    let Some(other) = other else { return Ok(()) };
    // A commit that skipped the first hook has already written over it.
    if let Some(message) = other.message.filter(|_| has_message) {
        fs::write(&file, message)?;
    }
    let started = Instant::now();
    while repo.is_in_private_commit() && started.elapsed() < PATIENCE {
        if !is_running(other.process) {
            return Ok(message.map_or(Ok(()), |own| fs::write(&file, own))?);
        }
        thread::sleep(Duration::from_millis(10));
    }
    bail!("another commit is under way in this worktree, as process {}; commit again once it has ended", other.process)
}
