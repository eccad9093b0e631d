//! `bypass`: turning the checks off is for people.
//!
//! Catches `git commit -nm x`, `git -c core.hooksPath=/dev/null commit`, `git config core.hooksPath x`,
//! `GUARD_OVERRIDE=x git commit`, `HUSKY=0 git commit`, `rm -r .git/guard` and `chmod -x .git/hooks/pre-commit`.
//! Allows `git commit -m -n`, `git merge -n a`, `git config core.hooksPath` and `rm .git/index.lock`.

use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use crate::command_check::action::Kind;
use crate::command_check::git::{self, GitCall, Operation};
use crate::command_check::{CommandEvidence, ToSave};
use crate::git::Hook;
use crate::hosts::Host;
use crate::model::{Finding, RepoPath};
use crate::shell::UNKNOWN;
use crate::tool_call::touch::{self, Effect, Placed};

rule!("bypass", rank: 20; command: command);

const HOOK_MANAGER_FILES: [&str; 3] = [".pre-commit-config.yaml", "lefthook.yml", "lefthook-local.yml"];
const COMMITTERS: [&str; 7] = ["commit", "merge", "pull", "rebase", "cherry-pick", "revert", "am"];

fn command(evidence: &CommandEvidence, _: &mut ToSave) -> Result<Vec<Finding>> {
    let CommandEvidence { action, caller, .. } = evidence;
    let deed = match &action.kind {
        Kind::Override => Some("overrides the commit check"),
        Kind::Guard(call) if call.line.subcommand == "uninstall" => Some("removes guard's hooks"),
        Kind::Git(call) => git_deed(call),
        _ => None,
    };
    let mut removed = Vec::new();
    for touch in action.plain_touches() {
        removed.extend(disarms(evidence, touch)?.then(|| touch.path.clone()));
    }
    let finding = |deed: &str, paths| {
        let found = evidence.finding(RULE, paths, &format!("{deed}, which only a person may do"));
        found.with_fix(evidence.guard("check")).with_hint("stop and ask a person")
    };
    Ok(match (deed, action.git()) {
        (Some(deed), _) => vec![finding(deed, Vec::new())],
        _ if !removed.is_empty() => vec![finding("removes or disables guard's hooks or state", removed)],
        (_, Some(call)) if caller.disables_git_hooks && call.command.name == "commit" => {
            unchecked_commit(evidence, call)?
        }
        _ => Vec::new(),
    })
}

fn git_deed(call: &GitCall) -> Option<&'static str> {
    let GitCall { command, options, launch, .. } = call;
    let is_hook_setting = |setting: &Vec<u8>| {
        let key = setting.split_str("=").next().unwrap_or_default().to_ascii_lowercase();
        key == b"core.hookspath" || key == b"core" || key.starts_with(b"hook.guard")
    };
    let variable = |name: &str| launch.environment.get(name).map_or(&[][..], Vec::as_slice);
    let skips_manager = variable("HUSKY") == b"0"
        || matches!(variable("LEFTHOOK"), b"0" | b"false")
        || ["SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE"].iter().any(|name| variable(name).contains_str("guard"));
    let set = options.setting_changed().filter(|_| command.name == "config").map(|(key, _)| key);
    let names_state =
        |word: &Vec<u8>| word.starts_with(b"refs/guard/") || options.has("d") && word == UNKNOWN.as_bytes();
    if options.has("no-verify") || command.name == "am" && options.has("n") || skips_manager && command.is(&COMMITTERS)
    {
        Some("skips the hooks")
    } else if git::passed_settings(command, launch).iter().chain(set).any(is_hook_setting) {
        Some("changes where git finds its hooks")
    } else if command.name == "commit-tree" {
        Some("makes a commit that no hook sees")
    } else if command.name == "update-ref" && options.operands.first().is_some_and(names_state) {
        Some("changes guard's snapshots")
    } else {
        None
    }
}

fn unchecked_commit(evidence: &CommandEvidence, call: &GitCall) -> Result<Vec<Finding>> {
    let Operation::Stage { staging, selection, .. } = &call.operation else { return Ok(Vec::new()) };
    // `guard commit` cannot conclude a merge or amend, so there must be a way that runs the check by itself.
    let is_checked =
        evidence.worktree.earlier.last().is_some_and(|last| last.guard(&["check"]).is_some()) && staging.is_none();
    if is_checked && (call.options.has("amend") || evidence.worktree.repo.unfinished()?.is_some()) {
        return Ok(Vec::new());
    }
    let forecast = evidence.worktree.forecast(&[RepoPath::default()])?;
    let staged = forecast.selected(selection).filter(|(_, file)| file.is_staged()).map(|(path, _)| path.clone());
    let mut paths: Vec<_> = staged.chain(forecast.staged_by(staging.as_ref())).collect();
    paths.sort();
    paths.dedup();
    let message = "this host turns git's hooks off, so `git commit` would go unchecked; use `guard commit`";
    let found = Finding::new(RULE, paths.clone(), message).with_fix(evidence.commit(&paths));
    Ok(vec![found.with_hint("to amend or to conclude a merge, run `guard check && git commit …`")])
}

fn disarms(evidence: &CommandEvidence, touch: &Placed) -> Result<bool> {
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
        ["guard", ..] | ["refs", "guard", ..] | ["worktrees", _, "guard", ..] | ["hooks"] => return Ok(true),
        ["hooks", name] if git_hooks.contains(&name) && !on_disk.exists() => return Ok(touch.effect.removes()),
        ["config" | "config.worktree"] => return changes_hooks_path(&on_disk, &touch.effect),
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
    files.try_fold(false, |so_far, file| Ok(so_far || stops_running_guard(&file, &touch.effect, inside.is_some())?))
}

fn calls_to_guard(text: &[u8]) -> usize {
    let calls = ["guard hook", "guard' hook", "guard\\\" hook", "guard check", " git-hook "];
    calls.iter().map(|call| text.find_iter(call).count()).sum()
}

/// An edit whose result is unknown counts only against a file that is all guard's own.
fn stops_running_guard(file: &Path, effect: &Effect, is_own: bool) -> Result<bool> {
    let before = touch::content_of(file)?;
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

fn changes_hooks_path(config: &Path, effect: &Effect) -> Result<bool> {
    let before = touch::content_of(config)?;
    let settings = |text: &[u8]| {
        text.lines().map(<[u8]>::to_ascii_lowercase).filter(|line| line.contains_str("hookspath")).collect::<Vec<_>>()
    };
    Ok(effect.content_after(&before).is_none_or(|after| settings(&after) != settings(&before)))
}
