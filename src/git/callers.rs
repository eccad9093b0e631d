//! The git commands that guard is running under, read from its ancestor processes.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use super::Repo;
use super::command_line::{GitCommand, Word};
use crate::model::RepoPath;

/// Enough for a hook under a manager under a formatter under another hook.
const GENERATIONS: usize = 32;

#[derive(Debug, Default)]
pub struct Callers {
    /// Nearest first, and only those at work in this worktree.
    commands: Vec<GitCommand>,
    /// The directory that the nearest one was started in.
    pub prefix: RepoPath,
}

impl Callers {
    /// Like [`of`](Self::of), for a command that mostly runs outside any hook. Commit hooks are always told the index.
    pub fn of_commit(repo: &Repo) -> Self {
        if env::var_os("GIT_INDEX_FILE").is_some() { Self::of(repo) } else { Self::default() }
    }

    pub fn of(repo: &Repo) -> Self {
        let ancestors = std::iter::successors(Process::read(std::os::unix::process::parent_id()), |process| {
            Process::read(process.parent)
        });
        let commands = ancestors.take(GENERATIONS).filter_map(|process| {
            let mut command = GitCommand::from_arguments(&process.arguments)?;
            command.pathspec_mode.literal |= env::var_os("GIT_LITERAL_PATHSPECS").is_some_and(|value| value == "1");
            // Git moves to the root before it does anything.
            process.directory.is_none_or(|directory| directory == repo.root()).then_some(command)
        });
        let prefix = env::var_os("GIT_PREFIX").and_then(|prefix| RepoPath::default().join(prefix.as_encoded_bytes()));
        Self { commands: commands.collect(), prefix: prefix.unwrap_or_default() }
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

    /// The nearest command with one of these names.
    pub fn find(&self, names: &[&str]) -> Option<&GitCommand> {
        self.commands.iter().find(|command| command.is(names))
    }
}

struct Process {
    parent: u32,
    arguments: Vec<Word>,
    directory: Option<PathBuf>,
}

impl Process {
    /// Sysinfo's start-up costs more than a whole check, so Linux reads `/proc` directly.
    #[cfg(target_os = "linux")]
    fn read(pid: u32) -> Option<Self> {
        use bstr::ByteSlice;
        use std::io::Read;
        // The fields that matter come first, and one read is enough for them.
        let mut stat = [0; 128];
        let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
        let (name, rest) = stat[..length].rsplit_once_str(")")?;
        let parent = rest.fields().nth(1)?.to_str().ok()?.parse().ok()?;
        if !name.contains_str("(git") {
            return Some(Self { parent, arguments: Vec::new(), directory: None });
        }
        let line = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        Some(Self {
            parent,
            arguments: line.strip_suffix(b"\0").unwrap_or(&line).split_str("\0").map(<[u8]>::to_vec).collect(),
            directory: std::fs::read_link(format!("/proc/{pid}/cwd")).ok(),
        })
    }

    #[cfg(not(target_os = "linux"))]
    fn read(pid: u32) -> Option<Self> {
        use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
        let (pid, mut system) = (Pid::from_u32(pid), System::new());
        let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        let process = system.process(pid)?;
        Some(Self {
            parent: process.parent().map_or(0, Pid::as_u32),
            arguments: process.cmd().iter().map(|word| word.as_encoded_bytes().to_vec()).collect(),
            directory: process.cwd().map(PathBuf::from),
        })
    }
}
