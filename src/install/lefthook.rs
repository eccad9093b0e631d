//! Lefthook takes the slot of every hook in its configuration, and does not run what was there.

use anyhow::Result;
use bstr::ByteSlice;

use super::hook::Hook;
use super::slot::{Occupant, Slot};
use super::{files, relay};
use crate::git::Repo;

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

/// Whether lefthook has the slot, had it before guard, or takes it at its next install.
pub fn wants(worktree: &Repo, slot: &Slot, hook: Hook) -> Result<bool> {
    let kept = match &slot.occupant {
        Occupant::Lefthook => return Ok(true),
        Occupant::Guard(script) => script.kept().map(|kept| worktree.common_dir().join(kept)),
        _ => None,
    };
    let names_hook = |line: &[u8]| !line.trim_start().starts_with(b"#") && line.contains_str(hook.name());
    Ok(matches!(kept.as_deref().map(Occupant::of).transpose()?, Some(Occupant::Lefthook))
        || configuration(worktree)?.lines().any(names_hook))
}

pub fn calls_guard(worktree: &Repo, hook: Hook) -> Result<bool> {
    Ok(relay::is_called_in(&configuration(worktree)?, hook))
}

/// Guard does not edit YAML that people maintain, so it says what to add.
pub fn instructions(hook: Hook) -> String {
    let run = relay::line(hook, "{0}");
    format!(
        "add this to lefthook.yml and run `lefthook install`:\n\
         {hook}:\n  commands:\n    guard:\n      priority: 1\n      run: {run}"
    )
}
