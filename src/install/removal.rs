//! Takes out whatever any `init` put in. It goes by what is on disk, so it also works without the record.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::record::Record;
use super::site::{self, Kind, Site};
use super::slot::Occupant;
use super::{Account, chain, config_hook, exclude, files, hosts, husky, lefthook, redirect, relay, shown};
use crate::git::Hook;
use crate::git::Repo;
use crate::hosts::Host;

pub fn remove_everything(repo: &Repo, record: &Record, account: &mut Account) -> Result<()> {
    let worktrees = site::worktrees(repo)?;
    redirect::undo(repo, account)?;
    for hook in Hook::ALL {
        if config_hook::remove(repo, hook)? {
            account.did("removed guard's hooks from git's configuration");
        }
        if lefthook::calls_guard(repo, hook)? {
            account.note(format!("guard's {hook} command in lefthook's configuration now does nothing, and can go"));
        }
    }
    for site in sites(&worktrees, record)? {
        clear_site(repo, &site, account)?;
    }
    for directory in [relay::directory(repo), config_hook::directory(repo), redirect::directory(repo)] {
        remove_scripts(repo, &directory, account)?;
        files::remove_if_empty(&directory);
    }
    if redirect::directory(repo).exists() {
        account.note(format!(
            "other tools' hooks in {} no longer run; install them again",
            shown(repo, &redirect::directory(repo))
        ));
    }
    exclude::remove_all(repo)?;
    for worktree in &worktrees {
        files::remove(&worktree.worktree_state_dir().join("journal.json"))?;
        for host in Host::all() {
            if may_edit(repo, worktree, &hosts::path_in(host, worktree))? {
                hosts::unregister(host, repo, worktree, record.hosts.get(host.name).copied(), account)?;
            }
        }
    }
    Ok(())
}

/// Every place of this repository's own where guard may have written, once each.
fn sites<'a>(worktrees: &'a [Repo], record: &Record) -> Result<Vec<Site<'a>>> {
    let mut sites = Vec::new();
    for worktree in worktrees {
        sites.push(Site::configured(worktree, worktrees)?);
        let earlier = record.hooks_paths.iter().map(|setting| Some(setting.0.clone()));
        sites.extend(earlier.chain([None]).map(|setting| Site::at(worktree, worktrees, setting)));
    }
    let mut seen = BTreeSet::new();
    sites.retain(|site| seen.insert(site.directory.clone()) && site.kind != Kind::Shared);
    Ok(sites)
}

/// What another worktree has committed is left for a merge to remove, rather than handed to its agent as an edit.
fn may_edit(repo: &Repo, worktree: &Repo, file: &Path) -> Result<bool> {
    let is_elsewhere = worktree.root() != repo.root() && file.is_file();
    let Some(path) = worktree.relative(file).filter(|_| is_elsewhere) else { return Ok(true) };
    let Some(entry) = worktree.head()?.map_or(Ok(None), |head| worktree.entry_at(&head, &path))? else {
        return Ok(true);
    };
    Ok(Some(worktree.blob(&entry.id)?) != files::read(file)?)
}

fn clear_site(repo: &Repo, site: &Site, account: &mut Account) -> Result<()> {
    let directory = &site.directory;
    let had_scripts = remove_scripts(repo, directory, account)?;
    if had_scripts {
        account.did(format!("removed guard's hooks from {}", shown(repo, directory)));
    }
    if site.kind == Kind::Private {
        chain::clear_siblings(repo, directory, account)?;
    } else if had_scripts {
        files::remove_if_empty(directory);
    }
    for script in Hook::ESSENTIAL.map(|hook| husky::script(directory, hook)) {
        if directory.ends_with("_") && may_edit(repo, site.worktree, &script)? && husky::remove_line(&script)? {
            account.did(format!("removed guard's line from {}", shown(repo, &script)));
        }
    }
    Ok(())
}

/// Looks at every file, since managers rename what they find. Says whether any was guard's.
fn remove_scripts(repo: &Repo, directory: &Path, account: &mut Account) -> Result<bool> {
    files::remove(&directory.join(files::DRAFT))?;
    let mut found = false;
    for path in files::entries(directory)?.iter().filter(|path| !path.is_symlink()) {
        if let Occupant::Guard(script) = Occupant::of(path)? {
            chain::give_back(repo, path, &script, account)?;
            found = true;
        }
    }
    Ok(found)
}
