//! Decides how each hook is reached, and installs it.
//!
//! A script in the hooks directory works with every git, so it comes first. Where that directory is someone
//! else's, git's configuration serves if git is new enough; otherwise a manager's own means, or a redirection.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::account::{Account, shown};
use super::hooks::directory::{HooksDirectory, Kind};
use super::hooks::slot::{Occupant, Slot};
use super::hooks::{chain, config_hook, exclude, redirect, relay};
use super::managers::{husky, lefthook, lefthook_sync};
use super::{files, script};
use crate::git::{Hook, Repo};

pub struct Plan<'a> {
    repo: &'a Repo,
    worktrees: &'a [Repo],
    dirs: Vec<HooksDirectory<'a>>,
    by_config: Vec<Hook>,
    by_file: Vec<Hook>,
    /// The directory that has no room for an essential hook.
    redirected: Option<usize>,
}

impl<'a> Plan<'a> {
    pub fn make(repo: &'a Repo, worktrees: &'a [Repo]) -> Result<Self> {
        let mut dirs =
            worktrees.iter().map(|one| HooksDirectory::configured(one, worktrees)).collect::<Result<Vec<_>>>()?;
        // In a fresh clone, husky has yet to set the path that it is going to use.
        if dirs[0].setting.is_none() && husky::is_used_in(worktrees[0].root()) {
            dirs.push(HooksDirectory::at(&worktrees[0], worktrees, Some(husky::STUBS.into())));
        }
        let mut plan = Self { repo, worktrees, dirs, by_config: Vec::new(), by_file: Vec::new(), redirected: None };
        let has_config_hooks = repo.runs_config_hooks()?;
        Hook::ALL.into_iter().try_for_each(|hook| plan.route(hook, has_config_hooks))?;
        Ok(plan)
    }

    fn route(&mut self, hook: Hook, has_config_hooks: bool) -> Result<()> {
        if !is_worth_a_process(hook) {
            return Ok(());
        }
        let (mut is_contested, mut full) = (false, None);
        for (index, dir) in self.dirs.iter().enumerate() {
            is_contested |= dir.kind != Kind::Private;
            let slot = Slot::find(&dir.path, hook.name())?;
            if hook.is_needed() {
                let has_room = dir.has_room(&slot)?;
                is_contested |=
                    !has_room || lefthook::wants(dir.worktree, &slot, hook)? || lefthook::is_used_in(dir.worktree)?;
                full = full.or((!has_room && dir.can_be_redirected).then_some(index));
            }
        }
        if has_config_hooks && is_contested {
            self.by_config.push(hook);
        } else {
            self.by_file.push(hook);
            self.redirected = self.redirected.or(full);
        }
        Ok(())
    }

    pub fn hooks_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.dirs.iter().filter_map(|dir| dir.setting.clone())
    }

    /// What is new goes in before what is old comes out, so that commits are checked throughout.
    pub fn carry_out(&self, program: &Path, account: &mut Account) -> Result<()> {
        let mut registered = Vec::new();
        for &hook in &self.by_config {
            registered.extend(config_hook::register(self.repo, hook, program)?.then_some(hook));
        }
        report_installed(&registered, "git's configuration", account);
        if let Some(index) = self.redirected {
            redirect::install(&self.dirs[index], &self.by_file, program, account)?;
        }
        for dir in self.dirs.iter().filter(|dir| !self.is_redirected(dir)) {
            self.fill(dir, program, account)?;
        }
        if self.redirected.is_none() {
            redirect::undo(self.repo, account)?;
        }
        Hook::ALL.into_iter().try_for_each(|hook| self.retire_doubles(hook, account))?;
        let mut held = Vec::new();
        for hook in Hook::NEEDED {
            held.extend(Slot::find(&self.dirs[0].path, hook.name())?.is_guards().then_some(hook));
        }
        lefthook_sync::restrain(self.repo, &held)
    }

    fn is_redirected(&self, dir: &HooksDirectory) -> bool {
        self.redirected.is_some() && dir.can_be_redirected
    }

    fn fill(&self, dir: &HooksDirectory, program: &Path, account: &mut Account) -> Result<()> {
        let mut written = Vec::new();
        for &hook in &self.by_file {
            written.extend(self.place(dir, hook, program, account)?.then_some(hook));
        }
        report_installed(&written, &shown(self.repo, &dir.path), account);
        Ok(())
    }

    /// Says whether it wrote guard's script into the slot.
    fn place(&self, dir: &HooksDirectory, hook: Hook, program: &Path, account: &mut Account) -> Result<bool> {
        let slot = Slot::find(&dir.path, hook.name())?;
        let is_lefthooks = lefthook::wants(dir.worktree, &slot, hook)?;
        let is_left_to_manager = !hook.is_needed() && !slot.is_guards() && (slot.is_managers() || is_lefthooks);
        if !dir.has_room(&slot)? || is_left_to_manager {
            return Ok(false);
        }
        let is_stub = matches!(slot.occupant, Occupant::Husky);
        // Other worktrees' projects are touched only where husky is already at work.
        let awaits_husky = dir.path == self.repo.root().join(husky::STUBS) && hook == husky::HOOK;
        if is_stub || awaits_husky || is_lefthooks {
            files::write_script(&relay::script(self.repo, hook), &script::render(hook, program, None))?;
        }
        if is_stub || awaits_husky {
            husky::add_line(self.repo, &husky::script(&dir.path, hook), hook, account)?;
        }
        lefthook::clear_backup(self.repo, &slot, account)?;
        if is_stub || matches!(slot.occupant, Occupant::Lefthook) && lefthook::calls_guard(dir.worktree, hook)? {
            return Ok(false);
        }
        if dir.kind == Kind::InWorktree {
            exclude::add(self.worktrees, &slot.path)?;
        }
        let stand_in = lefthook_sync::stand_in(self.repo, &dir.path, hook)?;
        chain::take(self.repo, &slot, hook, program, stand_in, account)
    }

    /// After a change of git or of hook manager, a hook could be reached in two ways and run twice. An earlier
    /// release also installed hooks that guard no longer needs.
    fn retire_doubles(&self, hook: Hook, account: &mut Account) -> Result<()> {
        if !self.by_config.contains(&hook) {
            config_hook::remove(self.repo, hook)?;
        }
        let (idle, in_use): (Vec<_>, Vec<_>) =
            self.dirs.iter().partition(|dir| !self.by_file.contains(&hook) || self.is_redirected(dir));
        if in_use.is_empty() {
            files::remove(&relay::script(self.repo, hook))?;
        }
        for dir in idle.iter().filter(|dir| dir.kind != Kind::Shared) {
            let slot = Slot::find(&dir.path, hook.name())?;
            if let Occupant::Guard(script) = &slot.occupant
                && in_use.iter().all(|other| other.path != dir.path)
            {
                chain::give_back(self.repo, &slot.path, script, account)?;
            }
        }
        Ok(())
    }
}

/// `pre-commit` runs before slow linters, and before git writes the message file that a worktree's commits share.
fn is_worth_a_process(hook: Hook) -> bool {
    hook.is_needed() || hook == Hook::PreCommit
}

fn report_installed(hooks: &[Hook], place: &str, account: &mut Account) {
    if !hooks.is_empty() {
        let names: Vec<_> = hooks.iter().map(|hook| hook.name()).collect();
        account.did(format!("installed hooks in {place}: {}", names.join(", ")));
    }
}
