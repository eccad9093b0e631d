//! Takes out whatever any `init` put in. It goes by what is on disk, so it also works without the record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::account::{Account, shown};
use super::hooks::directory::{self, HooksDirectory, Kind};
use super::hooks::slot::Occupant;
use super::hooks::{chain, earlier, redirect};
use super::hosts::{DIRECTORY_SETTING, SettingsFile, calls};
use super::managers::lefthook_sync;
use super::record::Record;
use super::script::{self, Script};
use super::{exclude, files};
use crate::git::{Hook, Repo};
use crate::hosts::Host;

pub fn remove_everything(repo: &Repo, record: &Record, account: &mut Account) -> Result<()> {
    let worktrees = directory::worktrees(repo)?;
    earlier::put_back_hooks_path(repo, account)?;
    redirect::turn_off(&worktrees, &[], account)?;
    remove_hooks(&worktrees, record, |_| false, account)?;
    if redirect::has_others_hooks(repo)? {
        let place = shown(repo, &redirect::directory(repo));
        account.note(format!("other tools' hooks in {place} no longer run; install them again"));
    }
    disarm_scripts(repo, &redirect::directory(repo), account)?;
    for dir in dirs(&worktrees, record)?.iter().filter(|dir| dir.path.ends_with("_")) {
        for script in earlier::HOOKS.map(|hook| dir.path.with_file_name(hook)) {
            if may_edit(repo, dir.worktree, &script)? && earlier::remove_line(&script)? {
                account.did(format!("removed guard's line from {}", shown(repo, &script)));
            }
        }
    }
    lefthook_sync::release(repo)?;
    calls::forget(repo);
    for worktree in &worktrees {
        files::remove(&worktree.worktree_state_dir().join("journal.json"))?;
        for file in Host::all().into_iter().flat_map(|host| SettingsFile::in_project(host, worktree.root())) {
            let origin = record.hosts.get(file.host.name).copied().filter(|_| !file.is_local);
            if may_edit(repo, worktree, &file.path)? && file.unregister(origin, worktree.root())? {
                account.did(format!("removed `guard hook` from {}", shown(repo, &file.path)));
            }
        }
    }
    repo.set_local_setting(DIRECTORY_SETTING, None)?;
    exclude::set(repo, &[])
}

/// Leaves only this release's scripts, and only in the directories that are `in_use`. Others would run guard twice.
pub fn remove_hooks(
    worktrees: &[Repo],
    record: &Record,
    in_use: impl Fn(&Path) -> bool,
    account: &mut Account,
) -> Result<()> {
    let repo = &worktrees[0];
    for dir in dirs(worktrees, record)? {
        if !in_use(&dir.path) {
            clear_directory(repo, &dir, account)?;
            continue;
        }
        for (path, script) in scripts_in(&dir.path)?.iter().filter(|(_, it)| Hook::named(&it.name).is_none()) {
            chain::give_back(repo, path, script, account)?;
        }
    }
    earlier::remove_configured_hooks(repo, account)?;
    disarm_scripts(repo, &earlier::called_by_configuration(repo), account)?;
    remove_scripts(repo, &earlier::called_by_lines(repo), account)?;
    files::remove_if_empty(&earlier::called_by_lines(repo));
    Ok(())
}

/// Every place of this repository's own where guard may have written, once each.
fn dirs<'a>(worktrees: &'a [Repo], record: &Record) -> Result<Vec<HooksDirectory<'a>>> {
    let mut dirs = Vec::new();
    for worktree in worktrees {
        dirs.push(HooksDirectory::configured(worktree, worktrees)?);
        let earlier = record.hooks_paths.iter().map(|setting| Some(setting.0.clone()));
        dirs.extend(earlier.chain([None]).map(|setting| HooksDirectory::at(worktree, worktrees, setting)));
    }
    let mut seen = BTreeSet::new();
    dirs.retain(|dir| seen.insert(dir.path.clone()) && dir.kind != Kind::Shared);
    Ok(dirs)
}

/// What another worktree has committed is left for a merge to remove, rather than handed to its agent as an edit.
fn may_edit(repo: &Repo, worktree: &Repo, file: &Path) -> Result<bool> {
    let is_elsewhere = worktree.root() != repo.root() && file.is_file();
    let Some(path) = worktree.relative(file).filter(|_| is_elsewhere) else { return Ok(true) };
    let Some(entry) = worktree.entry_in_head(&path)? else {
        return Ok(true);
    };
    Ok(Some(worktree.blob(&entry.id)?) != files::read(file)?)
}

fn clear_directory(repo: &Repo, dir: &HooksDirectory, account: &mut Account) -> Result<()> {
    let directory = &dir.path;
    let had_scripts = remove_scripts(repo, directory, account)?;
    if had_scripts {
        account.did(format!("removed guard's hooks from {}", shown(repo, directory)));
    }
    if dir.kind == Kind::Private {
        chain::clear_siblings(repo, directory, account)?;
    } else if had_scripts {
        files::remove_if_empty(directory);
    }
    Ok(())
}

/// Says whether there were any.
fn remove_scripts(repo: &Repo, directory: &Path, account: &mut Account) -> Result<bool> {
    let scripts = scripts_in(directory)?;
    scripts.iter().try_for_each(|(path, script)| chain::give_back(repo, path, script, account))?;
    Ok(!scripts.is_empty())
}

/// A git that is running has read its configuration, and still comes here. Without the scripts it would fail, or skip
/// the hooks that they pass on. So they stay, and only stop starting guard.
fn disarm_scripts(repo: &Repo, directory: &Path, account: &mut Account) -> Result<()> {
    for (path, script) in &scripts_in(directory)? {
        chain::save_edits(repo, path, script, account)?;
        files::write_script(path, &script::render_without_guard(&script.name, script.next.as_ref()))?;
    }
    Ok(())
}

/// Looks at every file, since managers rename what they find.
fn scripts_in(directory: &Path) -> Result<Vec<(PathBuf, Script)>> {
    files::remove(&directory.join(files::DRAFT))?;
    let mut scripts = Vec::new();
    for path in files::entries(directory)?.into_iter().filter(|path| !path.is_symlink()) {
        if let Occupant::Guard(script) = Occupant::of(&path)? {
            scripts.push((path, script));
        }
    }
    Ok(scripts)
}
