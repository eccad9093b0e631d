//! Runs git as a child process.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use rustix::process::{Pid, Signal, kill_process};

use crate::model::RepoPath;

/// More paths than this are slower to match than the whole tree is to read.
pub(super) const PATHSPEC_LIMIT: usize = 100;

/// Keeps a child from inheriting the repository of the hook that guard runs in.
pub fn forget_repository(command: &mut Command) -> &mut Command {
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"] {
        command.env_remove(name);
    }
    command
}

/// One git command. Paths are literal, replace refs are ignored, and the index is never refreshed in passing.
#[must_use]
pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
}

impl Git {
    /// A command that finds its repository as git would in `directory`. Most callers want `Repo::git`.
    pub fn at<A: AsRef<OsStr>>(directory: &Path, args: impl IntoIterator<Item = A>) -> Self {
        let mut command = Command::new("git");
        command.current_dir(directory).args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs([
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("LC_ALL", "C"),
        ]);
        for name in ["GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"] {
            command.env_remove(name);
        }
        Self { command, input: None }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args<A: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.command.args(args);
        self
    }

    /// Narrows the command to these files and directories, where that is quicker. It may still list others.
    pub(super) fn within(self, scopes: &[RepoPath]) -> Self {
        let is_everything = scopes.len() > PATHSPEC_LIMIT || scopes.iter().any(RepoPath::is_root);
        self.arg("--").args(scopes.iter().filter(|_| !is_everything).map(RepoPath::as_path))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(super) fn without_inherited_repository(mut self) -> Self {
        forget_repository(&mut self.command);
        self
    }

    /// For a short command that takes git's locks, which it would leave behind if it were killed with guard's group.
    pub fn outliving_guard(mut self) -> Self {
        self.command.process_group(0);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Standard output. Any exit code but 0 is an error that quotes git.
    pub fn output(self) -> Result<Vec<u8>> {
        self.start()?.output()
    }

    /// Standard output without its final newline.
    pub fn line(self) -> Result<Vec<u8>> {
        self.output().map(chomp)
    }

    /// Like [`line`](Self::line), for commands that say "no" or "none" with exit code 1.
    pub fn answer(self) -> Result<Option<Vec<u8>>> {
        let (yes, output) = self.start()?.verdict()?;
        Ok(yes.then(|| chomp(output)))
    }

    /// Starts the command, so that guard can do other work while it runs.
    pub fn start(mut self) -> Result<Running> {
        let is_name = |word: &&str| !word.starts_with('-') && !word.contains('=');
        let name =
            format!("git {}", self.command.get_args().filter_map(OsStr::to_str).find(is_name).unwrap_or_default());
        let child = self.command.spawn().with_context(|| format!("cannot run `{name}`; is git installed?"))?;
        Ok(Running { child, name, input: self.input })
    }
}

pub struct Running {
    pub(super) child: Child,
    name: String,
    input: Option<Vec<u8>>,
}

impl Running {
    pub fn output(self) -> Result<Vec<u8>> {
        self.finish(&[0]).map(|output| output.stdout)
    }

    /// Like [`output`](Self::output), and ends the command if it has not finished by then.
    pub fn output_by(self, deadline: Instant) -> Result<Vec<u8>> {
        let (name, pid, (sender, receiver)) = (self.name.clone(), Pid::from_child(&self.child), mpsc::channel());
        thread::spawn(move || sender.send(self.output()));
        receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).unwrap_or_else(|_| {
            // It may have just ended by itself.
            let _ = kill_process(pid, Signal::TERM);
            bail!("`{name}` took too long")
        })
    }

    /// Whether the exit code was 0 rather than 1, and standard output.
    pub fn verdict(self) -> Result<(bool, Vec<u8>)> {
        self.finish(&[0, 1]).map(|output| (output.status.success(), output.stdout))
    }

    fn finish(mut self, accepted: &[i32]) -> Result<Output> {
        let feed = self.child.stdin.take().zip(self.input);
        let output = thread::scope(|scope| {
            if let Some((mut stdin, input)) = feed {
                // If git stops reading, its exit code says why.
                scope.spawn(move || stdin.write_all(&input));
            }
            self.child.wait_with_output()
        })?;
        if !output.status.code().is_some_and(|code| accepted.contains(&code)) {
            let said = output.stderr.trim().to_str_lossy().replace("fatal: ", "");
            bail!("`{}` failed: {}", self.name, if said.is_empty() { output.status.to_string() } else { said });
        }
        Ok(output)
    }
}

fn chomp(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.pop_if(|last| *last == b'\n');
    bytes
}
