//! Lefthook takes the slot of every hook in its configuration, and does not run what was there.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Hook, Repo};
use crate::install::account::Account;
use crate::install::files;
use crate::install::hooks::slot::{Occupant, Slot, is_lefthooks};
use crate::install::hooks::{chain, relay};
use crate::install::script::Script;

/// The text of all of a worktree's lefthook configuration, whatever its language.
fn configuration(worktree: &Repo) -> Result<Vec<u8>> {
    let mut texts = Vec::new();
    for stem in ["lefthook", ".lefthook", ".config/lefthook"] {
        for scope in ["", "-local"] {
            for extension in ["yml", "yaml", "toml", "json", "jsonc"] {
                texts.extend(files::read(&worktree.root().join(format!("{stem}{scope}.{extension}")))?);
            }
        }
    }
    Ok(bstr::join("\n", texts))
}

/// Whether lefthook has the slot, had it before guard, or may take it at its next install.
pub fn wants(worktree: &Repo, slot: &Slot, hook: Hook) -> Result<bool> {
    let kept = slot.script().and_then(Script::kept).map(|kept| worktree.common_dir().join(kept));
    if is_lefthooks(&slot.path) || kept.as_deref().is_some_and(is_lefthooks) {
        return Ok(true);
    }
    let configuration = configuration(worktree)?;
    let names_hook = |line: &[u8]| !line.trim_start().starts_with(b"#") && line.contains_str(hook.name());
    // Older versions take this one unasked, and only an install shows which version is in use.
    let may_take_unasked = hook == Hook::PrepareCommitMsg
        && !configuration.is_empty()
        && !files::entries(files::directory_of(&slot.path))?.iter().any(|path| is_lefthooks(path));
    Ok(may_take_unasked || configuration.lines().any(names_hook))
}

/// Lefthook renames what it finds to NAME.old, and fails to install when that name is taken.
pub fn clear_backup(repo: &Repo, slot: &Slot, account: &mut Account) -> Result<()> {
    let backup = files::with_suffix(&slot.path, ".old");
    if let Occupant::Guard(script) = Occupant::of(&backup)?
        && matches!(slot.occupant, Occupant::Lefthook)
    {
        chain::give_back(repo, &backup, &script, account)?;
    }
    Ok(())
}

/// Its script passes the commit when it cannot find lefthook. Asked for help, it looks and runs no hook.
pub fn is_found_by(script: &Path, worktree: &Repo) -> bool {
    let answer = Command::new(script).arg("--help").current_dir(worktree.root()).output();
    answer.is_ok_and(|answer| !answer.stdout.contains_str("Can't find lefthook"))
}

pub fn calls_guard(worktree: &Repo, hook: Hook) -> Result<bool> {
    Ok(relay::is_called_in(&configuration(worktree)?, hook))
}

/// Guard does not edit YAML that people maintain, so it says what to add.
pub fn instructions(hook: Hook) -> String {
    // Lefthook would paste git's arguments in unquoted, and guard does not need them.
    // Without `use_stdin` it fakes a terminal, and guard would take an agent for a person.
    let run = relay::line(hook, "");
    format!(
        "add this to lefthook.yml and run `lefthook install`:\n\
         {hook}:\n  commands:\n    guard:\n      priority: 1\n      use_stdin: true\n      run: {run}"
    )
}
