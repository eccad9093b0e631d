//! Decides how each hook is reached, and installs it.
//!
//! A script in the hooks directory works with every git, so it comes first. Where that directory is someone
//! else's, git's configuration serves if git is new enough; otherwise a manager's own means, or a redirection.

use std::path::Path;

use anyhow::Result;

use super::hook::Hook;
use super::record::{Record, Setting};
use super::site::{HOOKS_PATH, Kind, Site};
use super::slot::{Occupant, Slot};
use super::{Account, chain, config_hook, exclude, files, husky, lefthook, redirect, relay, script, shown};
use crate::git::Repo;

pub struct Plan<'a> {
    repo: &'a Repo,
    worktrees: &'a [Repo],
    sites: Vec<Site<'a>>,
    record: Record,
    by_config: Vec<Hook>,
    by_file: Vec<Hook>,
    /// The site that has no room for an essential hook.
    redirected: Option<usize>,
}

impl<'a> Plan<'a> {
    pub fn make(repo: &'a Repo, worktrees: &'a [Repo], record: Record) -> Result<Self> {
        let configured = |worktree| Site::configured(worktree, worktrees, record.replaced());
        let mut sites = worktrees.iter().map(configured).collect::<Result<Vec<_>>>()?;
        // In a fresh clone, husky has yet to set the path that it is going to use.
        if sites[0].setting.is_none() && husky::is_used_in(worktrees[0].root()) {
            sites.push(Site::at(&worktrees[0], worktrees, Some(husky::STUBS.into())));
        }
        let has_config_hooks = repo.runs_config_hooks()?;
        let (mut by_config, mut by_file, mut redirected) = (Vec::new(), Vec::new(), None);
        for hook in Hook::ALL {
            let (mut is_contested, mut full) = (false, None);
            for (index, site) in sites.iter().enumerate() {
                let slot = Slot::find(&site.directory, hook.name())?;
                if hook.is_essential() && !site.has_room(&slot)? {
                    full.get_or_insert(index);
                }
                is_contested |=
                    site.kind != Kind::Private || hook.is_essential() && lefthook::wants(site.worktree, &slot, hook)?;
            }
            if has_config_hooks && (is_contested || full.is_some()) {
                by_config.push(hook);
            } else {
                by_file.push(hook);
                redirected = redirected.or(full);
            }
        }
        Ok(Self { repo, worktrees, sites, record, by_config, by_file, redirected })
    }

    pub fn note_in(&self, record: &mut Record) -> Result<()> {
        record.hooks_paths.extend(self.sites.iter().filter_map(|site| site.setting.clone()).map(Setting));
        let own = self.repo.local_setting(HOOKS_PATH)?;
        if !own.as_deref().is_some_and(redirect::is_ours) {
            record.replaced_hooks_path = own.filter(|_| self.redirected.is_some()).map(|own| Setting(own.into()));
        }
        Ok(())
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
        } else {
            self.sites.iter().try_for_each(|site| self.fill(site, program, account))?;
            redirect::undo(self.repo, self.record.replaced(), account)?;
        }
        self.retire_doubles(account)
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
        let is_wanted = lefthook::wants(site.worktree, &slot, hook)?;
        if !hook.is_essential() && !slot.is_guards() && (slot.is_managers() || is_wanted || !site.has_room(&slot)?) {
            return Ok(false);
        }
        let write_relay = || files::write_script(&relay::script(self.repo, hook), &script::render(hook, program, None));
        let is_stub = matches!(slot.occupant, Occupant::Husky);
        // Other worktrees' projects are touched only where husky is already at work.
        let awaits_husky = site.directory == self.repo.root().join(husky::STUBS) && husky::HOOKS.contains(&hook);
        if is_stub || awaits_husky {
            write_relay()?;
            let script = husky::script(&site.directory, hook);
            if husky::add_line(&script, hook)? {
                account.did(format!("added a line to {}", shown(self.repo, &script)));
                account.note("commit the lines in husky's scripts; they do nothing where `guard init` has not run");
            }
        }
        if is_wanted && hook.is_essential() {
            write_relay()?;
            if matches!(slot.occupant, Occupant::Lefthook) && lefthook::calls_guard(site.worktree, hook)? {
                return Ok(false);
            }
        }
        if is_stub {
            return Ok(false);
        }
        if site.kind == Kind::InWorktree
            && let Some(path) = self
                .worktrees
                .iter()
                .filter_map(|worktree| worktree.relative(&slot.path))
                .min_by_key(|path| path.as_bytes().len())
        {
            exclude::add(self.repo, &path)?;
        }
        chain::take(self.repo, &slot, hook, program, account)
    }

    /// After a change of git or of hook manager, a hook could be reached in two ways and run twice.
    fn retire_doubles(&self, account: &mut Account) -> Result<()> {
        for &hook in &self.by_file {
            config_hook::remove(self.repo, hook)?;
        }
        for &hook in &self.by_config {
            files::remove(&relay::script(self.repo, hook))?;
            for site in self.sites.iter().filter(|site| site.kind != Kind::Shared) {
                let slot = Slot::find(&site.directory, hook.name())?;
                if let Occupant::Guard(script) = &slot.occupant {
                    chain::give_back(self.repo, &slot.path, script, account)?;
                }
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
