//! The private checkout: a directory of guard's own that holds exactly one tree, in which the project's hooks and
//! tests run. It is kept between uses, so that builds stay warm, and is brought up to date at each.
//!
//! Git writes the tree's files. `survey` says which ignored files go with them, and `mirror` copies those and removes
//! everything else.

mod directory;
mod filling;
mod ignored;
mod mirror;
mod relocation;
pub mod share;
mod survey;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, IsTerminal};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;

pub use directory::{remove_all, remove_unused};
pub use filling::MissingCommit;

use crate::git::checkout::SecondTree;
use crate::git::{Repo, Tree};
use crate::model::{Change, ObjectId, RepoPath};
use crate::platform::process::{Ending, Group, Interrupts, Tail};
use directory::{Directory, remove_tree};
use filling::Filling;
use ignored::Purpose;
use relocation::Relocation;
use survey::Surroundings;

/// The part of the directory that is kept between uses.
const KEPT: &str = "kept";
const PYTHON_MODULE: &str = "python";

/// Which repository a command finds in the checkout.
#[derive(Clone, Copy, PartialEq)]
pub enum Access<'a> {
    /// The real one, for hooks. They must be given an index of their own.
    Real,
    /// A separate one, with the same history.
    Separate,
    /// The same, with this commit as its HEAD.
    SeparateAt(&'a ObjectId),
}

/// The ignored paths that a checkout lacks.
#[derive(Clone, Default)]
pub struct LeftOut {
    pub output: Vec<RepoPath>,
    /// Too large, or unreadable.
    pub data: Vec<RepoPath>,
}

/// How a command ended, and the last that it printed.
pub struct Trial {
    pub ending: Ending,
    pub output: Tail,
}

impl Trial {
    /// Runs a command with no input, and ends whatever it leaves running.
    pub fn of(mut command: Command, timeout: SignedDuration, interrupts: &Interrupts) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        interrupts.hold();
        let group = Group::spawn(command)?;
        let (mut pipe, mut output) = (group.output(reader), Tail::default());
        let ending = thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut pipe, &mut output));
            group.wait(timeout, interrupts)
        })?;
        interrupts.release();
        interrupts.check()?;
        Ok(Self { ending, output })
    }

    pub fn passed(&self) -> bool {
        self.ending.code() == Some(0)
    }
}

pub struct Checkout<'a> {
    pub git: SecondTree<'a>,
    directory: Directory,
    relocation: Relocation,
    surroundings: Surroundings,
    /// The paths that it holds as copies of ignored ones, or as links to them.
    copied: HashSet<RepoPath>,
    pub left_out: LeftOut,
}

impl<'a> Checkout<'a> {
    /// It holds anything at all until it is [filled](Self::fill).
    pub fn open(repo: &'a Repo) -> Result<Self> {
        repo.require_working_tree()?;
        let surroundings = Surroundings::of(repo)?;
        let open = || {
            let directory = Directory::take(repo)?;
            let kept = directory.path().join(KEPT);
            let root = kept.join("in").join(repo.root().file_name().unwrap_or("root".as_ref()));
            // The commit that made this link was killed, and its hooks may still be writing here.
            if root.join(".git").is_symlink() {
                remove_tree(&kept)?;
            }
            let objects = directory.empty("objects")?;
            repo.lend_objects(&objects)?;
            let relocation = Relocation::new(repo.root(), root.clone())?;
            relocation.write_python_module(&directory.empty(PYTHON_MODULE)?)?;
            let git = SecondTree { repo, root, index: kept.join("index"), objects: Some(objects) };
            anyhow::Ok(Self {
                git,
                directory,
                relocation,
                surroundings,
                copied: HashSet::new(),
                left_out: LeftOut::default(),
            })
        };
        open().with_context(failure)
    }

    /// Reads the real files that a tree needs, so that later edits to them change nothing.
    pub fn store(&self, tree: &Tree) -> Result<ObjectId> {
        self.git.repo.store_tree(tree, self.git.objects.as_deref()).with_context(failure)
    }

    /// Makes it hold a tree or a commit.
    pub fn fill(&mut self, tree: &ObjectId, access: Access) -> Result<()> {
        let kept = self.directory.path().join(KEPT);
        let is_kept = self.git.index.exists() && self.git.root.symlink_metadata().is_ok_and(|found| found.is_dir());
        // Whatever has damaged a checkout, a new one is sound.
        if is_kept && self.update(tree, access).is_ok() {
            return Ok(());
        }
        remove_tree(&kept).and_then(|()| fs::create_dir_all(&self.git.root)).with_context(failure)?;
        let filled = self.update(tree, access);
        if filled.is_err() {
            // The disk may be full.
            let _ = remove_tree(&kept);
        }
        filled.with_context(failure)
    }

    fn update(&mut self, tree: &ObjectId, access: Access) -> Result<()> {
        let filling = Filling::new(&self.git, &self.relocation, &self.surroundings, access == Access::Real)?;
        (self.copied, self.left_out) = filling.carry_out(tree)?;
        match access {
            // Git would give hooks `GIT_DIR` if this were a file, and a test's `git init` would then reach the real one.
            Access::Real => Ok(symlink(self.git.repo.git_dir(), self.git.root.join(".git"))?),
            Access::Separate => self.git.lend_history(None, &self.directory.empty("workspace")?),
            Access::SeparateAt(head) => self.git.lend_history(Some(head), &self.directory.empty("workspace")?),
        }
    }

    /// One of the additions that is only a copy of an ignored file, such as a secret that the tree's own
    /// `.gitignore` does not name yet.
    pub fn copy_among(&self, staged: &[Change]) -> Option<RepoPath> {
        staged.iter().find(|it| it.old.is_none() && it.path.is_within(&self.copied)).map(|it| it.path.clone())
    }

    /// What commands have changed there since it held `tree`, which becomes the tree that it holds now.
    pub fn changes_since(&self, tree: &mut ObjectId) -> Result<Vec<Change>> {
        self.require_whole()?;
        let [mut paths, new] = self.git.changed_and_new()?;
        let is_cache = |path: &RepoPath| Purpose::of(self.root(), &self.root().join(path.as_path())) == Purpose::Cache;
        paths.extend(new.into_iter().filter(|path| !path.is_within(&self.copied) && !is_cache(path)));
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (now, changes) = self.git.stage(&paths, tree)?;
        *tree = now;
        Ok(changes)
    }

    pub fn root(&self) -> &Path {
        &self.git.root
    }

    /// `/bin/sh` at the top of the checkout, with no arguments yet.
    pub fn bare_shell(&self) -> Command {
        self.relocation.shell(&self.directory.path().join(PYTHON_MODULE))
    }

    pub fn shell(&self, line: &str) -> Command {
        let mut shell = self.bare_shell();
        shell.arg("-c").arg(self.relocation.word(line));
        shell
    }

    /// A program with its arguments, in the checkout's copy of a directory.
    pub fn program(&self, words: &[impl AsRef<OsStr>], directory: &RepoPath) -> Command {
        let mut shell = self.shell(r#"cd "$1" && shift && exec "$@""#);
        let directory: PathBuf = self.root().join(directory.as_path());
        shell.arg("guard").arg(directory).args(words.iter().map(|word| self.relocation.word(word)));
        shell
    }

    /// Runs a command whose output is passed through.
    pub fn run(&self, mut command: Command, interrupts: &Interrupts) -> Result<Ending> {
        interrupts.hold();
        // In a process group of its own, a debugger could not read the terminal.
        let ending = if io::stdin().is_terminal() {
            Ending::Exited(command.status().context("cannot run /bin/sh")?)
        } else {
            Group::spawn(command)?.wait(SignedDuration::MAX, interrupts)?
        };
        interrupts.release();
        interrupts.check()?;
        self.require_whole().map(|()| ending)
    }

    /// Runs a shell line, and keeps its output.
    pub fn test(&self, line: &str, timeout: SignedDuration, interrupts: &Interrupts) -> Result<Trial> {
        let trial = Trial::of(self.shell(line), timeout, interrupts)?;
        self.require_whole().map(|()| trial)
    }

    /// A test that finds no files may well pass.
    pub fn require_whole(&self) -> Result<()> {
        let place = self.directory.path().display();
        ensure!(self.directory.is_whole(), "the private checkout {place} was deleted while it was in use; try again");
        Ok(())
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        // If the link stays, the next use starts afresh.
        let _ = fs::remove_file(self.git.root.join(".git"));
    }
}

fn failure() -> String {
    format!("cannot make a private checkout in {} (TMPDIR moves it)", std::env::temp_dir().display())
}
