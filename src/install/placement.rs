//! Decides how each hook is reached, and installs it.
//!
//! A script in the hooks directory works with every git, so it comes first. Where that directory is someone
//! else's, git's configuration serves if git is new enough; otherwise a manager's own means, or a redirection.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::site::{Kind, Site};
use super::slot::{Occupant, Slot};
use super::{Account, chain, config_hook, exclude, files, husky, lefthook, redirect, relay, script, shown};
use crate::git::Hook;
use crate::git::Repo;

pub struct Plan<'a> {
    repo: &'a Repo,
    worktrees: &'a [Repo],
    sites: Vec<Site<'a>>,
    by_config: Vec<Hook>,
    by_file: Vec<Hook>,
    /// The site that has no room for an essential hook.
    redirected: Option<usize>,
}

impl<'a> Plan<'a> {
    pub fn make(repo: &'a Repo, worktrees: &'a [Repo]) -> Result<Self> {
        let mut sites = worktrees.iter().map(|one| Site::configured(one, worktrees)).collect::<Result<Vec<_>>>()?;
        // In a fresh clone, husky has yet to set the path that it is going to use.
        if sites[0].setting.is_none() && husky::is_used_in(worktrees[0].root()) {
            sites.push(Site::at(&worktrees[0], worktrees, Some(husky::STUBS.into())));
        }
        let mut plan = Self { repo, worktrees, sites, by_config: Vec::new(), by_file: Vec::new(), redirected: None };
        let has_config_hooks = repo.runs_config_hooks()?;
        Hook::ALL.into_iter().try_for_each(|hook| plan.route(hook, has_config_hooks))?;
        Ok(plan)
    }

    fn route(&mut self, hook: Hook, has_config_hooks: bool) -> Result<()> {
        let (mut is_contested, mut full) = (false, None);
        for (index, site) in self.sites.iter().enumerate() {
            is_contested |= site.kind != Kind::Private;
            if hook.is_essential() {
                let slot = Slot::find(&site.directory, hook.name())?;
                let has_room = site.has_room(&slot)?;
                is_contested |= !has_room || lefthook::wants(site.worktree, &slot, hook)?;
                full = full.or((!has_room && site.can_be_redirected).then_some(index));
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
        self.sites.iter().filter_map(|site| site.setting.clone())
    }

    /// What is new goes in before what is old comes out, so that commits are checked throughout.
    pub fn carry_out(&self, program: &Path, account: &mut Account) -> Result<()> {
        let mut registered = Vec::new();
        for &hook in &self.by_config {
            registered.extend(config_hook::register(self.repo, hook, program)?.then_some(hook));
        }
        report_installed(&registered, "git's configuration", account);
        if let Some(index) = self.redirected {
            redirect::install(&self.sites[index], &self.by_file, program, account)?;
        }
        for site in self.sites.iter().filter(|site| !self.is_redirected(site)) {
            self.fill(site, program, account)?;
        }
        if self.redirected.is_none() {
            redirect::undo(self.repo, account)?;
        }
        Hook::ALL.into_iter().try_for_each(|hook| self.retire_doubles(hook, account))
    }

    fn is_redirected(&self, site: &Site) -> bool {
        self.redirected.is_some() && site.can_be_redirected
    }

    fn fill(&self, site: &Site, program: &Path, account: &mut Account) -> Result<()> {
        let mut written = Vec::new();
        for &hook in &self.by_file {
            written.extend(self.place(site, hook, program, account)?.then_some(hook));
        }
        report_installed(&written, &shown(self.repo, &site.directory), account);
        Ok(())
    }

    /// Says whether it wrote guard's script into the slot.
    fn place(&self, site: &Site, hook: Hook, program: &Path, account: &mut Account) -> Result<bool> {
        let slot = Slot::find(&site.directory, hook.name())?;
        let is_lefthooks = lefthook::wants(site.worktree, &slot, hook)?;
        if !site.has_room(&slot)? || !hook.is_essential() && !slot.is_guards() && (slot.is_managers() || is_lefthooks) {
            return Ok(false);
        }
        let is_stub = matches!(slot.occupant, Occupant::Husky);
        // Other worktrees' projects are touched only where husky is already at work.
        let awaits_husky = site.directory == self.repo.root().join(husky::STUBS) && husky::HOOKS.contains(&hook);
        if is_stub || awaits_husky || is_lefthooks {
            files::write_script(&relay::script(self.repo, hook), &script::render(hook, program, None))?;
        }
        if is_stub || awaits_husky {
            husky::add_line(self.repo, &husky::script(&site.directory, hook), hook, account)?;
        }
        lefthook::clear_backup(self.repo, &slot, account)?;
        if is_stub || matches!(slot.occupant, Occupant::Lefthook) && lefthook::calls_guard(site.worktree, hook)? {
            return Ok(false);
        }
        if site.kind == Kind::InWorktree {
            exclude::add(self.worktrees, &slot.path)?;
        }
        chain::take(self.repo, &slot, hook, program, account)
    }

    /// After a change of git or of hook manager, a hook could be reached in two ways and run twice.
    fn retire_doubles(&self, hook: Hook, account: &mut Account) -> Result<()> {
        let is_by_config = self.by_config.contains(&hook);
        if !is_by_config {
            config_hook::remove(self.repo, hook)?;
        }
        let (idle, in_use): (Vec<_>, Vec<_>) =
            self.sites.iter().partition(|site| is_by_config || self.is_redirected(site));
        if in_use.is_empty() {
            files::remove(&relay::script(self.repo, hook))?;
        }
        for site in idle.iter().filter(|site| site.kind != Kind::Shared) {
            let slot = Slot::find(&site.directory, hook.name())?;
            if let Occupant::Guard(script) = &slot.occupant
                && in_use.iter().all(|other| other.directory != site.directory)
            {
                chain::give_back(self.repo, &slot.path, script, account)?;
            }
        }
        Ok(())
    }
}

fn report_installed(hooks: &[Hook], place: &str, account: &mut Account) {
    if !hooks.is_empty() {
        let names: Vec<_> = hooks.iter().map(|hook| hook.name()).collect();
        account.did(format!("installed hooks in {place}: {}", names.join(", ")));
    }
}
