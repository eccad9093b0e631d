//! Runs `git commit` on an index of its own, and stops it for a last word once its tree is fixed.
//!
//! Git starts the editor after it has read HEAD, run the pre-commit hooks and fixed the tree, and it does so even
//! with hooks off. So the editor here is a handshake with guard. If guard dies before answering, git stops. After
//! the answer the child finishes alone, the real index included.
//!
//! Where the project has hooks, git runs in a private checkout.
//!
//! All of a worktree's commits share one message file, so the child holds guard's turn until its git has ended. The
//! lock is the shell's standard output, which git and its hooks do not get, and the handshake runs over its input.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{IsTerminal, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use serde_json::Value;
use tempfile::TempDir;

use super::checkout::SecondTree;
use super::scratch::nul_terminated;
use super::{Repo, ScratchIndex, forget_repository};
use crate::model::{Entry, ObjectId, RepoPath};
use crate::platform::store::{self, Lock};

const DIRECTORY: &str = "commits";
const INDEX_NOT_UPDATED: i32 = 3;
/// A shell says nothing about a child that ends by SIGPIPE, and git clears its locks first.
const EDITOR: &str = "echo && read -r go || kill -s PIPE $PPID #";
/// An automatic `git gc` would see only the private index, and could prune what the real one holds.
const SCRIPT: &str = r#"
GIT_INDEX_FILE=$1/index GIT_EDITOR=$2 git $4 -c advice.waitingForEditor=false -c gc.auto=0 -c maintenance.auto=false \
    commit --quiet --edit --no-status --no-verbose --cleanup=whitespace --file "$1/message" >&0 || exit 1
unset GIT_WORK_TREE GIT_TRACE2_EVENT
cd "$3" || exit 3
tries=0
until git -c core.hooksPath=/dev/null update-index -z --index-info <"$1/entries" >/dev/null 2>&1; do
    [ $((tries += 1)) -lt 1000 ] || exit 3
    sleep 0.02
done
[ ! -s "$1/paths" ] || git -c core.hooksPath=/dev/null --literal-pathspecs \
    add --refresh --sparse --pathspec-from-file="$1/paths" --pathspec-file-nul >/dev/null 2>&1
exit 0"#;
/// The file monitor watches the real working tree.
const IN_CHECKOUT: [&str; 2] = ["-c", "core.fsmonitor=false"];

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
    /// The file through which all commits pass their messages, and this one's.
    message: (PathBuf, Vec<u8>),
}

impl Repo {
    /// Whether guard runs in a hook of a [`PrivateCommit`], whose maker does the checking.
    pub fn is_in_private_commit(&self) -> bool {
        let commits = self.index_file().parent().and_then(Path::parent);
        commits.is_some_and(|commits| commits.ends_with(Path::new("guard").join(DIRECTORY)))
    }

    /// What git does after a commit of its own. If it fails, the next commit tries again.
    pub fn collect_garbage_if_due(&self) {
        const KEY: &str = "maintenance.auto";
        if matches!(self.config_text(KEY), Ok(None)) || self.config_flag(KEY).unwrap_or(false) {
            let _ = self.git(["gc", "--auto", "--quiet"]).outliving_guard().output();
        }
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

    /// Stages paths as `git add --force` does. With `keeps_modes`, the index's modes win over the disk's.
    pub fn add(&self, paths: &[RepoPath], keeps_modes: bool) -> Result<()> {
        if !paths.is_empty() {
            let git = self.view.git_without_hooks(["-c", "core.splitIndex=false"]);
            let git = git.args(keeps_modes.then_some(["-c", "core.fileMode=false"]).into_iter().flatten());
            let git = git.args(["add", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"]);
            git.input(nul_terminated(paths)).output()?;
        }
        Ok(())
    }

    pub fn set<'p>(&self, entries: impl Iterator<Item = (&'p RepoPath, Option<&'p Entry>)>) -> Result<()> {
        self.index().set(entries)
    }

    pub fn tree(&self) -> Result<ObjectId> {
        self.index().tree()
    }

    fn index(&self) -> ScratchIndex<'_> {
        ScratchIndex::empty(&self.view, self.view.index_file().to_owned())
    }

    /// Takes over the index of a checkout that holds the same tree, which knows the files there to be unchanged.
    pub fn move_to(&self, checkout: &SecondTree) -> Result<()> {
        ScratchIndex::copy(&self.view.with_index(checkout.index.clone())?, self.view.index_file().to_owned()).map(drop)
    }

    /// `None` if git stopped early, as when a hook refuses. Hooks print to guard's standard error.
    ///
    /// `in_checkout` is a shell there, with no arguments yet.
    pub fn start(&self, message: &str, turn: &Lock, in_checkout: Option<Command>) -> Result<Option<Paused<'_>>> {
        let message = format!("{message}\n").into_bytes();
        fs::write(self.message_file(), &message)?;
        let (ours, theirs) = UnixStream::pair()?;
        let mut handshake = File::from(OwnedFd::from(ours));
        let options = if in_checkout.is_some() { IN_CHECKOUT.join(" ") } else { String::new() };
        let mut shell = Command::new("sh");
        forget_repository(&mut shell).current_dir(self.view.root());
        if let Some(there) = in_checkout {
            shell = there;
            self.adapt(shell.env("GIT_TRACE2_EVENT", self.directory.path().join("trace")))?;
        }
        shell.stdin(OwnedFd::from(theirs)).stdout(turn.shared()?);
        shell
            .args(["-c", SCRIPT, "guard-commit"])
            .arg(self.directory.path())
            .arg(EDITOR)
            .arg(self.view.root())
            .arg(options);
        // Killed with guard's group, git would leave its locks. At a terminal it must stay, for prompts and Ctrl-C.
        if !std::io::stderr().is_terminal() {
            shell.process_group(0);
        }
        let child = shell.spawn().context("cannot run `git commit`")?;
        // While this holds the child's end, the read would not see the child go.
        drop(shell);
        let signal = handshake.read(&mut [0]);
        let file = self.view.git_dir().join("COMMIT_EDITMSG");
        let paused = Paused { commit: self, child, handshake: Some(handshake), message: (file, message) };
        Ok((signal? > 0).then_some(paused))
    }

    /// For a git that has stopped in a checkout: whether it and its hooks all ended by themselves, and not by a signal.
    pub fn ended_in_order(&self) -> Result<bool> {
        let trace = fs::read(self.directory.path().join("trace")).context("git left no trace")?;
        let mut events = trace.lines().filter_map(|line| serde_json::from_slice::<Value>(line).ok()).peekable();
        let outermost = events.peek().map(|first| first["sid"].clone());
        let own: Vec<_> = events.filter(|event| Some(&event["sid"]) == outermost.as_ref()).collect();
        let is_killed = |event: &Value| event["event"] == "child_exit" && event["code"].as_i64() > Some(128);
        Ok(own.iter().any(|event| event["event"] == "exit") && !own.iter().any(is_killed))
    }

    pub fn message_file(&self) -> PathBuf {
        self.directory.path().join("message")
    }

    /// Makes a shell in a checkout, which has no arguments yet, run one hook on this index.
    pub fn hook(&self, mut shell: Command, name: &str, arguments: &[&OsStr]) -> Result<Command> {
        self.adapt(shell.env("GIT_INDEX_FILE", self.view.index_file()).env("GIT_EDITOR", ":"))?;
        shell.args(["-c", r#"exec git "$@""#, "guard"]).args(IN_CHECKOUT);
        shell.args(["hook", "run", "--ignore-missing", name, "--"]).args(arguments);
        Ok(shell)
    }

    fn adapt(&self, shell: &mut Command) -> Result<()> {
        // `git submodule update` would reset the real submodules, and point them at the checkout.
        let settings = self.view.settings()?;
        let submodules = settings.iter().filter(|(key, _)| key.starts_with(b"submodule."));
        let mut count = env::var("GIT_CONFIG_COUNT")
            .ok()
            .filter(|it| !it.is_empty())
            .map_or(Ok(0), |count| count.parse::<usize>())?;
        for name in submodules.filter_map(|(key, _)| key.strip_suffix(b".url")) {
            shell.env(format!("GIT_CONFIG_KEY_{count}"), OsStr::from_bytes(&[name, b".active"].concat()));
            shell.env(format!("GIT_CONFIG_VALUE_{count}"), "false");
            count += 1;
            shell.env("GIT_CONFIG_COUNT", count.to_string());
        }
        // A submodule's settings name its real working tree.
        if self.view.config_text("core.worktree")?.is_some() {
            let root = shell.get_current_dir().context("the shell has no directory")?.to_owned();
            shell.env("GIT_WORK_TREE", root);
        }
        Ok(())
    }
}

impl Paused<'_> {
    /// Takes the message as a hook has left it.
    pub fn take_edited_message(&mut self) -> Result<()> {
        self.message.1 = fs::read(&self.message.0).context("cannot read the commit message")?;
        Ok(())
    }

    /// Lets git commit, and then gives the real index these entries. False if git made no commit.
    pub fn finish<'p>(mut self, entries: impl IntoIterator<Item = (&'p RepoPath, Option<&'p Entry>)>) -> Result<bool> {
        let (directory, entries) = (self.commit.directory.path(), Vec::from_iter(entries));
        fs::write(
            directory.join("paths"),
            nul_terminated(entries.iter().filter_map(|(path, entry)| entry.and(Some(*path)))),
        )?;
        fs::write(directory.join("entries"), self.commit.view.index_info(entries)?)?;
        // Someone may have begun a plain commit meanwhile.
        let (file, message) = &self.message;
        if fs::read(file).ok().as_ref() != Some(message) {
            fs::write(file, message).context("cannot write the commit message")?;
        }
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
