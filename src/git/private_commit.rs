//! Runs `git commit` on an index of its own, and stops it for a last word once its tree is fixed.
//!
//! Git starts the editor after it has read HEAD, run the pre-commit hooks and fixed the tree, and it does so even
//! with hooks off. So the editor here is a handshake with guard. If guard dies before answering, git stops. After
//! the answer the child finishes alone, the real index included.
//!
//! All of a worktree's commits share one message file, so the child holds guard's turn until its git has ended. The
//! lock is the shell's standard output, which git and its hooks do not get, and the handshake runs over its input.

use std::fs::{self, File};
use std::io::{IsTerminal, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::scratch::nul_terminated;
use super::{Repo, ScratchIndex, forget_repository};
use crate::model::{Entry, ObjectId, RepoPath};
use crate::platform::store::{self, Lock};

const DIRECTORY: &str = "commits";
const INDEX_NOT_UPDATED: i32 = 3;
/// A shell says nothing about a child that ends by SIGPIPE, and git clears its locks first.
const EDITOR: &str = "echo && read -r go || kill -s PIPE $PPID #";
const SCRIPT: &str = r#"
GIT_INDEX_FILE=$1/index GIT_EDITOR=$2 git -c advice.waitingForEditor=false \
    commit --quiet --edit --no-status --no-verbose --cleanup=whitespace --file "$1/message" >&0 || exit 1
tries=0
until git -c core.hooksPath=/dev/null update-index -z --index-info <"$1/entries" >/dev/null 2>&1; do
    [ $((tries += 1)) -lt 1000 ] || exit 3
    sleep 0.02
done"#;

pub struct PrivateCommit {
    directory: TempDir,
    /// The repository, seen through the private index.
    pub view: Repo,
}

/// A `git commit` that waits for [`finish`](Self::finish). Dropped, it stops and commits nothing.
pub struct Paused<'a> {
    commit: &'a PrivateCommit,
    child: Child,
    /// One end of a socket pair, used as a file because agents' sandboxes forbid the calls that are for sockets.
    handshake: Option<File>,
}

impl Repo {
    /// Whether guard runs in a hook of a [`PrivateCommit`], whose maker does the checking.
    pub fn is_in_private_commit(&self) -> bool {
        let commits = self.index_file().parent().and_then(Path::parent);
        commits.is_some_and(|commits| commits.ends_with(Path::new("guard").join(DIRECTORY)))
    }
}

impl PrivateCommit {
    /// Starts with an index that holds `head`.
    pub fn new(repo: &Repo, head: Option<&ObjectId>) -> Result<Self> {
        let directory = store::scratch_directory(&repo.worktree_state_dir().join(DIRECTORY))?;
        let index = directory.path().join("index");
        let reset = head.map_or(vec!["--empty"], |head| vec!["--reset", "-i", head.as_str()]);
        ScratchIndex::copy(repo, index.clone())?.git(["read-tree"]).args(reset).output()?;
        Ok(Self { directory, view: repo.with_index(index)? })
    }

    /// Stages paths as `git add` does, which refuses ignored files.
    pub fn add(&self, paths: &[RepoPath]) -> Result<()> {
        let add = ["-c", "core.splitIndex=false", "add", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"];
        if !paths.is_empty() {
            self.view.git_without_hooks(add).input(nul_terminated(paths)).output()?;
        }
        Ok(())
    }

    /// Stages entries, and tells git not to look at their files. So a hook's `git add` leaves them as they are, and a
    /// hook manager finds no unstaged edits there to set aside.
    pub fn fix<'p>(&self, entries: impl Iterator<Item = (&'p RepoPath, &'p Entry)> + Clone) -> Result<()> {
        let index = ScratchIndex::empty(&self.view, self.view.index_file().to_owned());
        index.set(entries.clone().map(|(path, entry)| (path, Some(entry))))?;
        index.assume_unchanged(entries.map(|(path, _)| path))
    }

    /// `None` if git stopped early, as when a hook refuses. Hooks print to guard's standard error.
    pub fn start(&self, message: &str, turn: &Lock) -> Result<Option<Paused<'_>>> {
        fs::write(self.directory.path().join("message"), format!("{message}\n"))?;
        let (ours, theirs) = UnixStream::pair()?;
        let mut handshake = File::from(OwnedFd::from(ours));
        let mut shell = Command::new("sh");
        forget_repository(&mut shell).current_dir(self.view.root()).stdin(OwnedFd::from(theirs)).stdout(turn.shared()?);
        shell.args(["-c", SCRIPT, "guard-commit"]).arg(self.directory.path()).arg(EDITOR);
        // Killed with guard's group, git would leave its locks. At a terminal it must stay, for prompts and Ctrl-C.
        if !std::io::stderr().is_terminal() {
            shell.process_group(0);
        }
        let child = shell.spawn().context("cannot run `git commit`")?;
        // While this holds the child's end, the read would not see the child go.
        drop(shell);
        let signal = handshake.read(&mut [0]);
        let paused = Paused { commit: self, child, handshake: Some(handshake) };
        Ok((signal? == 1).then_some(paused))
    }
}

impl Paused<'_> {
    /// Lets git commit, and then gives the real index these entries. False if git made no commit.
    pub fn finish<'p>(mut self, entries: impl IntoIterator<Item = (&'p RepoPath, Option<&'p Entry>)>) -> Result<bool> {
        fs::write(self.commit.directory.path().join("entries"), self.commit.view.index_info(entries)?)?;
        // If git has gone, its exit code says so.
        let _ = self.handshake.as_mut().context("git has no input")?.write_all(b"\n");
        match self.child.wait()?.code() {
            Some(INDEX_NOT_UPDATED) => {
                bail!("the commit was made, but the index could not be written; run `guard unstage` on the same paths")
            }
            code => Ok(code == Some(0)),
        }
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        // The editor takes the end of its input for a no.
        drop(self.handshake.take());
        let _ = self.child.wait();
    }
}
