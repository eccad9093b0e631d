//! The git commands that guard is running under, read from its ancestor processes.

use std::env;
use std::ffi::OsString;

use anyhow::Result;

use super::Repo;
use super::argv::GitCommand;
use crate::model::RepoPath;
use crate::platform::process::Process;

/// Enough for a hook under a manager under a formatter under another hook.
const GENERATIONS: usize = 32;

#[derive(Debug, Default)]
pub struct Callers {
    /// Nearest first, and only those at work in this worktree.
    commands: Vec<GitCommand>,
    /// The directory that the nearest one was started in, or the `git add` that it works for.
    pub prefix: RepoPath,
}

impl Callers {
    /// Like [`of`](Self::of), for a command that mostly runs outside any hook. Commit hooks are always told the index.
    pub fn of_commit(repo: &Repo) -> Self {
        if env::var_os("GIT_INDEX_FILE").is_some() { Self::of(repo) } else { Self::default() }
    }

    pub fn of(repo: &Repo) -> Self {
        let commands = Process::ancestors().take(GENERATIONS).filter_map(|process| {
            let mut command = GitCommand::from_arguments(&process.arguments)?;
            command.pathspec_mode =
                command.pathspec_mode.with_variables(|name| env::var_os(name).is_some_and(|value| value == "1"));
            // Git moves to the root before it does anything.
            process.directory.as_ref().is_none_or(|directory| directory == repo.root()).then_some((command, process))
        });
        let (commands, processes): (Vec<_>, Vec<_>) = commands.unzip();
        let prefix = match &commands[..] {
            // `git add -p` starts `git apply` at the root, which then tells hooks only that.
            [apply, add, ..] if apply.name == "apply" && add.is(&["add", "stage"]) => {
                processes[0].variable("GIT_PREFIX")
            }
            _ => env::var_os("GIT_PREFIX").map(OsString::into_encoded_bytes),
        };
        Self { commands, prefix: prefix.and_then(|prefix| RepoPath::default().join(&prefix)).unwrap_or_default() }
    }

    pub fn nearest(&self) -> Option<&GitCommand> {
        self.commands.first()
    }

    /// Whether git is committing by itself just what it has taken from existing commits, with a clean index.
    pub fn commit_only_replays(&self, repo: &Repo) -> Result<bool> {
        // Only git knows where a subtree merge puts what it brings.
        let is_subtree = |merge: &GitCommand| {
            let options = merge.options();
            let strategies = options.occurrences("strategy").chain(options.occurrences("strategy-option"));
            strategies.flatten().any(|strategy| strategy.starts_with(b"subtree"))
        };
        let Some(git) = self.nearest() else { return Ok(false) };
        Ok(match git.name.as_str() {
            "rebase" => true,
            "cherry-pick" => !repo.commit_being_picked()?.map_or(Ok(true), |id| repo.is_uncommitted_work(&id))?,
            "merge" => is_subtree(git),
            _ => false,
        })
    }

    /// In the last hook of a commit: whether someone has changed the index since git took from it what to commit.
    /// What they unstaged would be committed unseen.
    pub fn index_moved_on(&self, repo: &Repo, is_empty: bool) -> Result<bool> {
        let Some(commit) = self.nearest().filter(|git| git.name == "commit" && !repo.has_temporary_index()) else {
            return Ok(false);
        };
        let may_be_empty =
            || anyhow::Ok(commit.options().has_any(&["allow-empty", "amend", "fixup"]) || repo.unfinished()?.is_some());
        Ok(is_empty && !may_be_empty()? || !repo.has_tree_of_index()?)
    }

    /// Whether the commit replaces HEAD. A rebase amends only what it has just made.
    pub fn amends(&self) -> bool {
        self.find(&["commit"]).is_some_and(|commit| commit.options().has("amend")) && self.find(&["rebase"]).is_none()
    }

    /// The nearest command with one of these names.
    pub fn find(&self, names: &[&str]) -> Option<&GitCommand> {
        self.commands.iter().find(|command| command.is(names))
    }
}
