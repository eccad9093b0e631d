//! Hooks named in git's configuration. They run in every worktree, before the hooks directory and whoever owns it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::{Hook, Repo};
use crate::install::files;
use crate::install::script::{self, COMMON_DIR};

pub fn directory(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("config-hooks")
}

pub fn script(repo: &Repo, hook: Hook) -> PathBuf {
    directory(repo).join(hook.name())
}

fn name(hook: Hook) -> String {
    format!("guard-{hook}")
}

fn key(hook: Hook, setting: &str) -> String {
    format!("hook.{}.{setting}", name(hook))
}

/// Asks git only in a linked worktree, since `post-index-change` fires many times in a rebase.
fn command(hook: Hook) -> String {
    format!(
        r#"guard_git=.git; [ -d .git/guard ] || guard_git={COMMON_DIR}; exec "$guard_git/guard/config-hooks/{hook}""#
    )
}

pub fn is_registered(repo: &Repo, hook: Hook) -> Result<bool> {
    Ok(repo.local_setting(&key(hook, "command"))?.is_some_and(|value| value == *command(hook)))
}

pub fn is_active(worktree: &Repo, hook: Hook) -> Result<bool> {
    Ok(is_registered(worktree, hook)? && worktree.runs_config_hook(&name(hook), hook.name())?)
}

/// Says whether that changed anything.
pub fn register(repo: &Repo, hook: Hook, program: &Path) -> Result<bool> {
    let was_active = is_active(repo, hook)?;
    let rewritten = files::write_script(&script(repo, hook), &script::render(hook, program, None))?;
    // Git dies on an event without a command, so the command comes first and goes last.
    repo.set_local_setting(&key(hook, "command"), Some(OsStr::new(&command(hook))))?;
    repo.set_local_setting(&key(hook, "event"), Some(OsStr::new(hook.name())))?;
    repo.set_local_setting(&key(hook, "enabled"), None)?;
    Ok(rewritten || !was_active)
}

/// Says whether there was anything to remove. The script stays, for a git that has read the configuration already.
pub fn remove(repo: &Repo, hook: Hook) -> Result<bool> {
    let was_registered = repo.local_setting(&key(hook, "command"))?.is_some();
    if was_registered {
        ["event", "enabled", "command"]
            .iter()
            .try_for_each(|setting| repo.set_local_setting(&key(hook, setting), None))?;
    }
    Ok(was_registered)
}
