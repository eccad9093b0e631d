//! Decides how git reaches guard in each worktree, and installs the hooks.
//!
//! Guard's scripts go into the hooks directory if that lies in the git directory. Otherwise git is redirected to
//! guard's forwarders. Both work with every git, and in a worktree that is made later.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::account::{Account, shown};
use super::hooks::directory::HooksDirectory;
use super::hooks::slot::Slot;
use super::hooks::{chain, earlier, redirect};
use super::managers::{lefthook, lefthook_sync};
use super::script::Next;
use crate::git::{Hook, Repo};

pub struct Plan<'a> {
    repo: &'a Repo,
    worktrees: &'a [Repo],
    /// The directories that take guard's scripts.
    filled: Vec<HooksDirectory<'a>>,
    /// Those to which the forwarders lead, one for each configuration file.
    redirected: Vec<HooksDirectory<'a>>,
}

impl<'a> Plan<'a> {
    pub fn make(repo: &'a Repo, worktrees: &'a [Repo]) -> Result<Self> {
        let mut plan = Self { repo, worktrees, filled: Vec::new(), redirected: Vec::new() };
        let mut config_files = BTreeSet::new();
        for worktree in worktrees {
            let dir = HooksDirectory::configured(worktree, worktrees)?;
            if config_files.insert(dir.config_file.clone()) {
                if needs_redirection(&dir)? { plan.redirected.push(dir) } else { plan.filled.push(dir) }
            }
        }
        Ok(plan)
    }

    /// The values of `core.hooksPath` under which guard's scripts are written.
    pub fn hooks_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.filled.iter().filter_map(|dir| dir.setting.clone())
    }

    pub fn fills(&self, directory: &Path) -> bool {
        self.filled.iter().any(|dir| dir.path == directory)
    }

    pub fn carry_out(&self, program: &Path, account: &mut Account) -> Result<()> {
        for dir in &self.filled {
            self.fill(dir, program, None, account)?;
        }
        earlier::put_back_hooks_path(self.repo, account)?;
        for dir in &self.redirected {
            let forwarders = HooksDirectory::at(dir.worktree, self.worktrees, Some(redirect::directory(self.repo)));
            self.fill(&forwarders, program, Some(&Next::Configured), account)?;
            redirect::forward_others(dir)?;
            let now = HooksDirectory::configured(dir.worktree, self.worktrees)?;
            redirect::turn_on(&now, self.worktrees, account)?;
        }
        let kept: Vec<_> = self.redirected.iter().map(|dir| dir.config_file.as_path()).collect();
        redirect::turn_off(self.worktrees, &kept, account)?;
        lefthook_sync::restrain(self.repo)
    }

    /// `next` runs after each of guard's scripts that has displaced no hook.
    fn fill(&self, dir: &HooksDirectory, program: &Path, next: Option<&Next>, account: &mut Account) -> Result<()> {
        let mut written = Vec::new();
        for hook in Hook::ALL {
            let slot = Slot::find(&dir.path, hook.name())?;
            let is_managers = slot.is_legacy || lefthook::wants(dir.worktree, &slot, hook)?;
            if !dir.has_room(&slot)? || is_managers && !hook.is_needed() && !slot.is_guards() && next.is_none() {
                continue;
            }
            lefthook::clear_backup(self.repo, &slot, account)?;
            let stand_in = lefthook_sync::stand_in(self.repo, &dir.path, hook)?.map(Next::Forwarded);
            if chain::take(self.repo, &slot, hook, program, next.cloned().or(stand_in), account)? {
                written.push(hook.name());
            }
        }
        if !written.is_empty() {
            account.did(format!("installed hooks in {}: {}", shown(self.repo, &dir.path), written.join(", ")));
        }
        Ok(())
    }
}

fn needs_redirection(dir: &HooksDirectory) -> Result<bool> {
    for hook in Hook::NEEDED {
        if !dir.has_room(&Slot::find(&dir.path, hook.name())?)? {
            return Ok(true);
        }
    }
    Ok(dir.is_per_worktree() || dir.is_redirected && redirect::has_others_hooks(dir.worktree)?)
}
