//! For a hooks directory that guard may not write: `core.hooksPath` points at scripts that pass every hook on to it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::directory::{FORWARDERS, HOOKS_PATH, HooksDirectory, REPLACED, is_ours};
use super::slot::{Occupant, Slot};
use crate::git::{Hook, Repo};
use crate::install::account::{Account, shown};
use crate::install::files;
use crate::install::script::{self, Next};

/// Passed on whether or not they exist yet.
pub const USUAL: [&str; 12] = [
    "applypatch-msg",
    "commit-msg",
    "post-applypatch",
    "post-checkout",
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

pub fn install(dir: &HooksDirectory, hooks: &[Hook], program: &Path, account: &mut Account) -> Result<()> {
    let repo = dir.worktree;
    // A relative path stays relative, so that each worktree runs its own hooks as before.
    let target = dir.setting.as_ref().filter(|setting| !setting.as_os_str().is_empty()).unwrap_or(&dir.path);
    let (present, absent): (Vec<_>, Vec<_>) =
        RARE.into_iter().partition(|name| files::is_executable(&dir.path.join(name)));
    let mut changed = false;
    for name in absent {
        let slot = Slot::find(&directory(repo), name)?;
        changed |= slot.is_guards() && files::remove(&slot.path)?;
    }
    for name in Hook::ALL.map(Hook::name).into_iter().chain(USUAL).chain(present) {
        let next = Next::Forwarded(Path::new(".").join(target).join(name));
        let text = match hooks.iter().find(|hook| hook.name() == name) {
            Some(&hook) => script::render(hook, program, Some(&next)),
            None => script::render_without_guard(name, Some(&next)),
        };
        // Tools that honour the setting install here too, and what they wrote is not guard's to replace.
        let slot = Slot::find(&directory(repo), name)?;
        if matches!(slot.occupant, Occupant::Nobody | Occupant::Guard(_)) {
            changed |= files::write_script(&slot.path, &text)?;
        }
    }
    let setting = directory(repo).into_os_string();
    let before = repo.local_setting(HOOKS_PATH)?;
    if !before.as_deref().is_some_and(is_ours) {
        repo.set_local_setting(REPLACED, before.as_deref())?;
    }
    if changed || before.as_ref() != Some(&setting) {
        repo.set_local_setting(HOOKS_PATH, Some(&setting))?;
        let (ours, theirs) = (shown(repo, &directory(repo)), shown(repo, &dir.path));
        account.did(format!("pointed {HOOKS_PATH} at {ours}, whose hooks run guard and then those in {theirs}"));
    }
    Ok(())
}

pub fn undo(repo: &Repo, account: &mut Account) -> Result<()> {
    if repo.local_setting(HOOKS_PATH)?.is_some_and(|setting| is_ours(&setting)) {
        repo.set_local_setting(HOOKS_PATH, repo.local_setting(REPLACED)?.as_deref())?;
        account.did(format!("put {HOOKS_PATH} back as it was"));
    }
    repo.set_local_setting(REPLACED, None)
}
