//! Changes to the files that start guard or hold its state.

use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use crate::command_check::CommandEvidence;
use crate::git::Hook;
use crate::hosts::Host;
use crate::tool_call::content;
use crate::tool_call::touch::{Effect, Placed};

const HOOK_MANAGER_FILES: [&str; 3] = [".pre-commit-config.yaml", "lefthook.yml", "lefthook-local.yml"];
/// Words of the lines in git's configuration that decide whether guard runs.
const HOOK_SETTINGS: [&str; 6] = ["hookspath", "people", "[hook", "enabled", "redirect.config", "directory"];

pub fn disarms(evidence: &CommandEvidence, touch: &Placed) -> Result<bool> {
    let repo = &evidence.worktree.repo;
    let on_disk = repo.on_disk(&touch.path);
    let is_harmless = matches!(touch.effect, Effect::Create | Effect::SetMode { executable: Some(true) | None });
    if is_harmless || touch.path.is_root() {
        return Ok(false);
    }
    let git_hooks = Hook::ALL.map(Hook::name);
    let inside = evidence.worktree.in_git_directory(&touch.path);
    let names: Vec<_> = inside.iter().flatten().filter_map(|name| name.to_str()).collect();
    match names[..] {
        ["guard", ..] | ["worktrees", _, "guard", ..] | ["hooks"] => return Ok(true),
        ["hooks", name] if git_hooks.contains(&name) && !on_disk.exists() => return Ok(touch.effect.removes()),
        ["config" | "config.worktree"] => return changes_hook_settings(&on_disk, &touch.effect),
        _ => {}
    }
    let is_hook = on_disk.file_name().is_some_and(|name| git_hooks.iter().any(|hook| name == *hook));
    let hooks = is_hook
        .then(|| on_disk.clone())
        .into_iter()
        .chain(git_hooks.iter().filter(|_| on_disk.is_dir()).map(|hook| on_disk.join(hook)));
    let settings = Host::all().into_iter().flat_map(|host| host.settings_files).chain(&HOOK_MANAGER_FILES);
    let settings = settings.map(|name| repo.root().join(name)).filter(|file| file.starts_with(&on_disk));
    let mut files = hooks.chain(settings).filter(|_| touch.exact);
    let is_own = |file: &Path| inside.is_some() || file.file_stem().is_some_and(|stem| stem == "guard");
    files.try_fold(false, |so_far, file| Ok(so_far || stops_running_guard(&file, &touch.effect, is_own(&file))?))
}

fn calls_to_guard(text: &[u8]) -> usize {
    let calls = ["guard hook", "guard' hook", "guard\\\" hook", "guard check", " git-hook "];
    calls.iter().map(|call| text.find_iter(call).count()).sum()
}

/// An edit whose result is unknown counts only against a file that is all guard's own.
fn stops_running_guard(file: &Path, effect: &Effect, is_own: bool) -> Result<bool> {
    let before = content::on_disk(file)?;
    let runs_guard = calls_to_guard(&before) > 0;
    let disables_all = |text: &[u8]| text.replace(" ", "").contains_str("\"disableAllHooks\":true");
    Ok(match effect.content_after(&before) {
        _ if matches!(effect, Effect::SetMode { .. }) => runs_guard && before.starts_with(b"#!"),
        Some(after) if disables_all(&after) => !disables_all(&before),
        // An `exit` above guard's line disables it as surely as removing the line.
        Some(after) if is_own => runs_guard && !after.starts_with(&before),
        Some(after) => calls_to_guard(&after) < calls_to_guard(&before),
        None => runs_guard && (is_own || !matches!(effect, Effect::Edit(_))),
    })
}

fn changes_hook_settings(config: &Path, effect: &Effect) -> Result<bool> {
    let before = content::on_disk(config)?;
    let is_guards = |line: &Vec<u8>| HOOK_SETTINGS.iter().any(|word| line.contains_str(word));
    let settings = |text: &[u8]| text.lines().map(<[u8]>::to_ascii_lowercase).filter(is_guards).collect::<Vec<_>>();
    Ok(effect.content_after(&before).is_none_or(|after| settings(&after) != settings(&before)))
}
