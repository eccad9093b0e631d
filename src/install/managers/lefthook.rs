//! Lefthook takes the slot of every hook in its configuration, and does not run what was there.

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Hook, Repo};
use crate::install::account::Account;
use crate::install::files;
use crate::install::hooks::chain;
use crate::install::hooks::slot::{Occupant, Slot, is_lefthooks};
use crate::install::script::Script;

/// The text of all of a worktree's lefthook configuration, whatever its language.
pub fn configuration(worktree: &Repo) -> Result<Vec<u8>> {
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
    Ok(configuration.lines().any(names_hook))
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
