//! The part of a commit that happens in a private checkout: the project's hooks, and the test.

use std::fs;
use std::io;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::carry::Plan;
use crate::checkout::{Access, Checkout, LeftOut};
use crate::git::{PrivateCommit, Repo};
use crate::history::{Actor, History, Skip};
use crate::model::{Change, Mode, ObjectId, RepoPath};
use crate::platform::process::{Ending, Interrupts};

/// What the committer must hear of, whether or not a commit was made.
#[derive(Default)]
pub struct Aftermath {
    /// `None` if nothing ran in a checkout.
    pub left_out: Option<LeftOut>,
    /// The real files that have got a hook's change.
    pub rewritten: Vec<RepoPath>,
    /// Those that have not.
    pub unwritten: Vec<Skip>,
    pub warnings: Vec<anyhow::Error>,
}

pub struct Aside<'a> {
    repo: &'a Repo,
    committer: &'a Actor,
    /// Made when first needed.
    checkout: Option<Checkout<'a>>,
    /// While hooks run there: the tree whose changes the real files already have.
    carried: Option<ObjectId>,
    interrupts: Option<Interrupts>,
    pub aftermath: Aftermath,
}

impl<'a> Aside<'a> {
    pub fn new(repo: &'a Repo, committer: &'a Actor) -> Self {
        Self { repo, committer, checkout: None, carried: None, interrupts: None, aftermath: Aftermath::default() }
    }

    fn fill(&mut self, tree: &ObjectId, access: Access) -> Result<&Checkout<'a>> {
        let checkout = self.checkout.take().map_or_else(|| Checkout::open(self.repo), Ok)?;
        let checkout = self.checkout.insert(checkout);
        checkout.fill(tree, access)?;
        self.aftermath.left_out = Some(checkout.left_out.clone());
        Ok(checkout)
    }

    /// Lays the commit out for its hooks, and returns a shell there.
    pub fn set_up(&mut self, private: &PrivateCommit) -> Result<Command> {
        let tree = private.tree()?;
        self.carried = Some(tree.clone());
        let checkout = self.fill(&tree, Access::Real)?;
        private.move_to(&checkout.git)?;
        Ok(checkout.bare_shell())
    }

    /// Ask this before anything is carried back.
    pub fn staged_by_hooks(&self, private: &PrivateCommit) -> Result<Vec<Change>> {
        self.repo.changes_without_renames(self.carried.as_ref().context("no hook has run")?, &private.tree()?)
    }

    pub fn copy_among(&self, staged: &[Change]) -> Option<RepoPath> {
        self.checkout.as_ref()?.copy_among(staged)
    }

    /// One that a hook has staged as the real tree has it, and not as the checkout does. Ask this before anything is
    /// carried back.
    pub fn real_file_among<'c>(&self, staged: impl Iterator<Item = &'c Change>) -> Result<Option<RepoPath>> {
        let Some(checkout) = &self.checkout else { return Ok(None) };
        let staged: Vec<_> = staged.filter_map(Change::new_file).collect();
        let differing = self.repo.differing_on_disk(staged.iter().copied())?;
        for (path, _) in staged.into_iter().filter(|(path, entry)| entry.mode.is_file() && !differing.contains(*path)) {
            if fs::read(checkout.root().join(path.as_path())).ok() != Some(fs::read(self.repo.on_disk(path))?) {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }

    /// Runs the test on what is staged, and then gives the checkout back to the hooks that are still to run.
    pub fn test(&mut self, private: &PrivateCommit, line: &str) -> Result<Ending> {
        let (tree, interrupts) = (private.tree()?, self.interrupts.take().map_or_else(Interrupts::new, Ok)?);
        let checkout = self.fill(&tree, Access::Separate)?;
        let mut shell = checkout.shell(line);
        shell.stdin(Stdio::null()).stdout(io::stderr());
        let ending = checkout.run(shell, &interrupts)?;
        self.interrupts = Some(interrupts);
        if ending.code() == Some(0) && self.carried.is_some() {
            self.fill(&tree, Access::Real)?;
            self.carried = Some(tree);
        }
        Ok(ending)
    }

    /// Gives the real files what hooks have changed since the last time, on disk or only among what they `staged`.
    pub fn carry_back(&mut self, head: Option<&ObjectId>, staged: &[Change]) -> Result<()> {
        let (Some(checkout), Some(carried)) = (&self.checkout, &mut self.carried) else { return Ok(()) };
        let (repo, on_disk) = (self.repo, checkout.changes_since(carried)?);
        let is_only_staged = |it: &&Change| it.edit().is_some() && Change::find(&on_disk, &it.path).is_none();
        let mut changes: Vec<_> = on_disk.iter().chain(staged.iter().filter(is_only_staged)).collect();
        // A hook that is cut short while it has work set aside leaves files as they are in HEAD.
        let in_head = repo.entries_at(head, changes.iter().map(|change| &change.path))?;
        changes.retain(|change| {
            let is_submodule = change.old.iter().chain(&change.new).any(|entry| entry.mode == Mode::Gitlink);
            change.new.as_ref() != in_head.get(&change.path) && !is_submodule
        });
        if changes.is_empty() {
            return Ok(());
        }
        let write = || Plan::make(repo, &changes, &|path, entry| checkout.git.content(path, entry))?.write(repo);
        let (carried, recorded) = match History::current(repo, None) {
            Ok(Some(history)) => history.recorder().as_step(self.committer, write, |carried| &carried.paths)?,
            other => (write()?, other.map(|_| None)),
        };
        self.aftermath.rewritten.extend(carried.paths);
        self.aftermath.unwritten.extend(carried.skipped);
        self.aftermath.warnings.extend(recorded.context("the hook's change is not in the history").err());
        Ok(())
    }

    /// The commit has been made, and its caller must hear so whatever fails now.
    pub fn carry_back_after_commit(&mut self, private: &PrivateCommit, head: Option<&ObjectId>) {
        if self.carried.is_some() {
            let carried =
                private.ended_in_order().and_then(|fine| if fine { self.carry_back(head, &[]) } else { Ok(()) });
            self.aftermath.warnings.extend(carried.context("what the last hooks changed is not on disk").err());
        }
    }
}
