//! Takes out the ways in which earlier releases had git reach guard.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::directory::{HOOKS_PATH, REPLACED, is_ours};
use crate::git::Repo;
use crate::install::account::Account;
use crate::install::files;

pub const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "post-commit", "post-index-change"];
/// Ends guard's line in a script of husky's.
pub const LINE_MARK: &str = "# added by guard init";

/// Of the scripts that a line in husky's or lefthook's files calls. Without them, such a line does nothing.
pub fn called_by_lines(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("hooks")
}

/// Of the scripts that hooks in git's configuration call.
pub fn called_by_configuration(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("config-hooks")
}

pub fn is_installed(repo: &Repo) -> Result<bool> {
    Ok(called_by_lines(repo).is_dir() || repo.local_setting("hook.guard-prepare-commit-msg.event")?.is_some())
}

pub fn remove_configured_hooks(repo: &Repo, account: &mut Account) -> Result<()> {
    for hook in HOOKS {
        let key = |setting| format!("hook.guard-{hook}.{setting}");
        if repo.local_setting(&key("command"))?.is_some() {
            // Git dies on an event without a command, so the command goes last.
            for setting in ["event", "enabled", "command"] {
                repo.set_local_setting(&key(setting), None)?;
            }
            account.did("removed guard's hooks from git's configuration");
        }
    }
    Ok(())
}

/// Where guard wrote over the repository's own value.
pub fn put_back_hooks_path(repo: &Repo, account: &mut Account) -> Result<()> {
    if repo.local_setting(HOOKS_PATH)?.is_some_and(|setting| is_ours(&setting)) {
        repo.set_local_setting(HOOKS_PATH, repo.local_setting(REPLACED)?.as_deref())?;
        account.did(format!("put {HOOKS_PATH} back as it was"));
    }
    repo.set_local_setting(REPLACED, None)
}

/// Says whether the script had it.
pub fn remove_line(script: &Path) -> Result<bool> {
    let before = files::read(script)?.unwrap_or_default();
    let is_guards = |line: &&[u8]| line.trim_end().ends_with(LINE_MARK.as_bytes());
    let after = bstr::concat(before.lines_with_terminator().filter(|line| !is_guards(line)));
    if after == before {
        return Ok(false);
    }
    if after.is_empty() { files::remove(script) } else { files::save(script, &after).map(|()| true) }
}
