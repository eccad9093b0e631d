//! For a hooks directory that guard may not write, or that a new worktree would lack: `core.hooksPath` points at
//! scripts that pass every hook on to it.
//!
//! Guard's value is in a file that git's configuration includes. So the project's own value stays, and a manager that
//! sets it again, as husky does at every install, does not displace guard.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::directory::{FORWARDERS, HOOKS_PATH, HooksDirectory};
use super::slot::{Occupant, Slot};
use crate::git::Repo;
use crate::install::account::{Account, shown};
use crate::install::files;
use crate::install::script::{self, Next, Script};

/// From the common git directory.
const INCLUDED: &str = "guard/redirect.config";
/// Beside that file, which includes it in linked worktrees.
const FOR_LINKED: &str = "redirect-linked.config";

/// Passed on whether or not they exist yet.
pub const USUAL: [&str; 13] = [
    "applypatch-msg",
    "commit-msg",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-merge",
    "post-rewrite",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-merge-commit",
    "pre-push",
    "pre-rebase",
    "sendemail-validate",
];

/// Passed on only if they exist, since merely having one costs time or changes what git does.
pub const RARE: [&str; 11] = [
    "p4-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
    "p4-prepare-changelist",
    "post-receive",
    "post-update",
    "pre-receive",
    "proc-receive",
    "push-to-checkout",
    "reference-transaction",
    "update",
];

pub fn directory(repo: &Repo) -> PathBuf {
    repo.common_dir().join(FORWARDERS)
}

/// Writes the scripts for the hooks that guard itself does not use.
pub fn forward_others(dir: &HooksDirectory) -> Result<()> {
    for name in USUAL.into_iter().chain(RARE) {
        let slot = Slot::find(&directory(dir.worktree), name)?;
        // Tools that honour the setting install here too, and what they wrote is not guard's to replace.
        if !matches!(slot.occupant, Occupant::Nobody | Occupant::Guard(_)) {
            continue;
        }
        if USUAL.contains(&name) || files::is_executable(&dir.path.join(name)) {
            files::write_script(&slot.path, &script::render_without_guard(name, Some(&Next::Configured)))?;
        } else {
            files::remove(&slot.path)?;
        }
    }
    Ok(())
}

/// Whether another tool has installed hooks among guard's scripts, which only run while git looks there.
pub fn has_others_hooks(repo: &Repo) -> Result<bool> {
    let is_others = |path: &PathBuf| match Occupant::of(path) {
        Ok(Occupant::Guard(Script { next: Some(Next::Kept(_)), .. })) => true,
        Ok(Occupant::Guard(_)) => false,
        _ => !path.ends_with(files::DRAFT),
    };
    Ok(files::entries(&directory(repo))?.iter().any(is_others))
}

pub fn turn_on(dir: &HooksDirectory, worktrees: &[Repo], account: &mut Account) -> Result<()> {
    let (repo, common_dir) = (dir.worktree, dir.worktree.common_dir());
    let (included, absolute) = (common_dir.join(INCLUDED), directory(repo));
    // A relative value outlives a move of the repository, and so must guard's.
    let has_main = worktrees.iter().any(|worktree| worktree.root().join(".git") == common_dir);
    let relative = (has_main && dir.is_per_worktree()).then(|| Path::new(".git").join(FORWARDERS));
    repo.set_setting_in(&included.with_file_name(FOR_LINKED), HOOKS_PATH, &absolute)?;
    repo.set_setting_in(&included, HOOKS_PATH, relative.as_ref().unwrap_or(&absolute))?;
    repo.set_setting_in(&included, "includeIf.gitdir:**/.git/worktrees/*.path", Path::new(FOR_LINKED))?;
    if !dir.is_redirected {
        // Added afresh, it comes after the value that it has to outrank. A new worktree copies `config.worktree`.
        let is_shared_file = dir.config_file == common_dir.join("config");
        repo.remove_include(&dir.config_file, INCLUDED)?;
        repo.add_include(&dir.config_file, if is_shared_file { Path::new(INCLUDED) } else { &included })?;
        let (ours, theirs) = (shown(&worktrees[0], &absolute), shown(&worktrees[0], &dir.path));
        account.did(format!("pointed {HOOKS_PATH} at {ours}, whose hooks run guard and then those in {theirs}"));
    }
    Ok(())
}

/// In every configuration file but the `kept` ones.
pub fn turn_off(worktrees: &[Repo], kept: &[&Path], account: &mut Account) -> Result<()> {
    let repo = &worktrees[0];
    let of_worktrees = worktrees.iter().map(|worktree| worktree.git_dir().join("config.worktree"));
    for file in of_worktrees.chain([repo.common_dir().join("config")]) {
        if file.exists() && !kept.contains(&file.as_path()) && repo.remove_include(&file, INCLUDED)? {
            account.did(format!("put {HOOKS_PATH} back as it was"));
        }
    }
    Ok(())
}
