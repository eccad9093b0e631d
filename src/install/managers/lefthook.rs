//! Lefthook takes the slot of every hook in its configuration, and does not run what was there.

use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Hook, Repo};
use crate::install::account::Account;
use crate::install::files;
use crate::install::hooks::slot::{Occupant, Slot, is_lefthooks};
use crate::install::hooks::{chain, relay};
use crate::install::script::Script;
use crate::platform::paths::find_program;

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

pub fn is_used_in(worktree: &Repo) -> Result<bool> {
    Ok(!configuration(worktree)?.is_empty())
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

/// Whether its script finds lefthook in a place that can be seen without running anything. If not, the commit passes.
pub fn is_found_by(script: &Path, worktree: &Repo) -> Result<bool> {
    let text = files::read(script)?.unwrap_or_default();
    let words = text.fields().filter_map(|word| word.trim_with(|edge| edge == '"').to_path().ok());
    let mut named = words.filter(|word| word.ends_with("lefthook") && word.components().count() > 1);
    let root = worktree.root();
    Ok(find_program("lefthook").is_some()
        || named.any(|program| files::is_executable(&root.join(program)))
        || ["lefthook", "@evilmartians/lefthook", "@evilmartians/lefthook-installer"]
            .iter()
            .any(|package| root.join("node_modules").join(package).is_dir()))
}

/// Whether the project gets lefthook from a tool that the script asks, such as `go tool` or `bundle exec`.
pub fn is_provided_in(worktree: &Repo) -> Result<bool> {
    for manifest in
        ["go.mod", "Gemfile", "pyproject.toml", "mise.toml", ".mise.toml", "devbox.json", "Package.swift", ".pnp.cjs"]
    {
        if files::read(&worktree.root().join(manifest))?.is_some_and(|text| text.contains_str("lefthook")) {
            return Ok(true);
        }
    }
    Ok(false)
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
