//! `bypass`: turning the checks off is for people.
//!
//! Catches `git commit -nm x`, `git -c core.hooksPath=/dev/null commit`, `git config core.hooksPath x`,
//! `GUARD_OVERRIDE=x git commit`, `HUSKY=0 git commit`, `rm -r .git/guard` and `chmod -x .git/hooks/*`.
//! Allows `git commit -m -n`, `git merge -n a`, `git config core.hooksPath` and `rm .git/index.lock`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use crate::command_check::action::{GuardLine, Kind};
use crate::command_check::git::{GitCall, Operation, RefChange, Setting, Target, is_true};
use crate::command_check::{CommandEvidence, ToSave};
use crate::git::Hook;
use crate::git::argv::Commits;
use crate::history::{History, StepId};
use crate::hosts::Host;
use crate::model::{Finding, RepoPath, text};
use crate::shell::{self, UNKNOWN};
use crate::tool_call::content;
use crate::tool_call::touch::{Effect, Placed};

rule!("bypass", rank: 20; command: command);

const HOOK_MANAGER_FILES: [&str; 3] = [".pre-commit-config.yaml", "lefthook.yml", "lefthook-local.yml"];
const APPROVAL: &str = "guard-approve";

fn command(evidence: &CommandEvidence, _: &mut ToSave) -> Result<Vec<Finding>> {
    let CommandEvidence { action, caller, .. } = evidence;
    let deed = match &action.kind {
        Kind::Override => Some("overrides the commit check"),
        Kind::Guard(call) if call.line.subcommand == "uninstall" => Some("removes guard's hooks"),
        Kind::Guard(call) if call.line.subcommand == "undo" => {
            return Ok(foreign_undo(evidence, &call.line)?.into_iter().collect());
        }
        Kind::Guard(call) if has_approval(&bstr::join("\n\n", call.line.values("message"))) => Some(APPROVES),
        Kind::Git(call) if approves(call)? => Some(APPROVES),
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
        (Some(deed), Some(call)) if call.command.name == "history" => {
            let target = call.options.operands.get(1).filter(|word| shell::is_known(word));
            let fix = evidence
                .git(&format!("commit --fixup {}", text::shell_word(target.map_or(&b"HEAD"[..], Vec::as_slice))));
            vec![finding(deed, Vec::new()).with_fix(fix).with_hint("run the fix, and then `git rebase --autosquash`")]
        }
        (Some(deed), _) => vec![finding(deed, Vec::new())],
        _ if !removed.is_empty() => vec![finding("removes or disables guard's hooks or state", removed)],
        (_, Some(call)) if caller.disables_git_hooks => unchecked_commit(evidence, call)?.into_iter().collect(),
        _ => Vec::new(),
    })
}

fn foreign_undo(evidence: &CommandEvidence, line: &GuardLine) -> Result<Option<Finding>> {
    let Some(agent) = &evidence.caller.agent else { return Ok(None) };
    let is_own =
        |name: &Vec<u8>| shell::is_known(name) && name.to_str_lossy().parse().is_ok_and(|name| agent.includes(&name));
    let mut is_allowed = !line.is_partly_read && line.values("by").iter().all(is_own);
    let steps = line.values("steps").iter().filter_map(|step| step.to_str().ok()?.parse::<StepId>().ok());
    if let Some(history) = History::recorded(&evidence.worktree.repo)? {
        for step in steps {
            is_allowed &= history.step(step)?.is_only_by(agent);
        }
    }
    let found = evidence.finding(
        RULE,
        Vec::new(),
        "could take back steps that are not yours alone, which only a person may do",
    );
    let fix = evidence.guard(&format!("history --by={}", text::shell_word(agent.as_str())));
    Ok((!is_allowed).then(|| {
        found.with_fix(fix).with_hint("write out the ids of your own steps, which the fix lists, or ask a person")
    }))
}

const APPROVES: &str = "approves a change with the Guard-Approve trailer";

fn is_approval(line: &[u8]) -> bool {
    line.find_byteset(":=").is_some_and(|end| line[..end].trim().eq_ignore_ascii_case(APPROVAL.as_bytes()))
}

/// A message's subject holds no trailers.
fn has_approval(message: &[u8]) -> bool {
    message.trim_start().lines().skip(1).any(is_approval)
}

fn approves(call: &GitCall) -> Result<bool> {
    let GitCall { command, options, launch, .. } = call;
    let names_it = |setting: &Setting| {
        setting.key.to_ascii_lowercase().starts_with(b"trailer.")
            && setting.value.to_ascii_lowercase().contains_str(APPROVAL)
    };
    if options.occurrences("trailer").flatten().any(is_approval) || settings_made_by(call).iter().any(names_it) {
        return Ok(true);
    }
    let message = match options.value("file") {
        _ if command.commits() == Commits::Never => return Ok(false),
        Some(b"-" | b"/dev/stdin") => content::fed_to(launch)?.unwrap_or_default(),
        Some(file) => content::read_by(launch, &launch.directory.locate(file))?,
        None => bstr::join("\n\n", options.occurrences("message").flatten()),
    };
    Ok(has_approval(&message))
}

/// Those that it runs under, and the one that `git config` changes. One that is removed has no value.
fn settings_made_by(call: &GitCall) -> Vec<Setting> {
    let changed = call.options.setting_changed().filter(|_| call.command.name == "config");
    let changed = changed.map(|(key, value)| Setting { key: key.clone(), value: value.cloned().unwrap_or_default() });
    call.passed_settings().into_iter().chain(changed).collect()
}

fn weakens(Setting { key, value }: &Setting) -> Option<&'static str> {
    let key = key.to_ascii_lowercase();
    let turns_event_off = |hook: &Hook| {
        key == format!("hook.{}.enabled", hook.name()).as_bytes() && !(is_true(value) && shell::is_known(value))
    };
    match &key[..] {
        b"core.hookspath" | b"core" => Some("changes where git finds its hooks"),
        b"guard.agentsonly" if is_true(value) => Some("lifts the sweep rule for people"),
        _ => (key.starts_with(b"hook.guard") || Hook::ALL.iter().any(turns_event_off))
            .then_some("turns guard's hooks off"),
    }
}

fn git_deed(call: &GitCall) -> Option<&'static str> {
    let GitCall { command, options, launch, .. } = call;
    let variable = |name: &str| launch.environment.get(name).map_or(&[][..], Vec::as_slice);
    let skips_manager = variable("HUSKY") == b"0"
        || matches!(variable("LEFTHOOK"), b"0" | b"false")
        || ["SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE"].iter().any(|name| variable(name).contains_str("guard"));
    let names_state = |change: &RefChange| {
        change.name.starts_with("refs/guard/") || change.name == UNKNOWN && change.to == Target::Deleted
    };
    if options.has("no-verify") || skips_manager && (command.commits() == Commits::Checked || command.name == "am") {
        Some("skips the hooks")
    } else if command.commits() == Commits::Unchecked {
        Some("makes a commit that no hook sees")
    } else if call.refs.changes.iter().any(names_state) {
        Some("changes guard's snapshots")
    } else {
        settings_made_by(call).iter().find_map(weakens)
    }
}

/// Under a host whose shell turns git's hooks off.
fn unchecked_commit(evidence: &CommandEvidence, call: &GitCall) -> Result<Option<Finding>> {
    let staging = match &call.operation {
        Operation::Stage { staging, selection, commits: true } => Some((staging.as_ref(), selection)),
        _ if call.options.has("continue") && call.command.commits() == Commits::Checked => None,
        _ => return Ok(None),
    };
    let deed = "would go unchecked, because this host turns git's hooks off";
    // `guard commit` cannot conclude a merge or amend, so there must be a way that runs the check by itself.
    let needs_git =
        call.options.has("amend") || evidence.follows_merge() || evidence.worktree.repo.unfinished()?.is_some();
    let takes_only_index = staging.is_none_or(|(staging, selection)| staging.is_none() && !selection.is_given);
    let hint = "to amend or to conclude a merge, stage your files and run `guard check && git commit …`";
    if takes_only_index && (needs_git || staging.is_none()) {
        let words = text::shell_words(
            [call.command.name.as_bytes()].into_iter().chain(call.command.args.iter().map(Vec::as_slice)),
        );
        let is_usable = shell::is_known(words.as_bytes()) && !call.options.has("file");
        let fix =
            [evidence.guard("check")].into_iter().chain(is_usable.then(|| evidence.git(&words))).collect::<Vec<_>>();
        let found = evidence.finding(RULE, Vec::new(), deed);
        return Ok((!waits_for_check(evidence, call)).then(|| found.with_fix(evidence.in_turn(&fix)).with_hint(hint)));
    }
    let Some((staging, selection)) = staging else { return Ok(None) };
    let forecast = evidence.worktree.forecast(&[RepoPath::default()])?;
    let staged = forecast.selected(selection).filter(|(_, file)| file.is_staged()).map(|(path, _)| path.clone());
    let paths = Vec::from_iter(staged.chain(forecast.staged_by(staging)).collect::<BTreeSet<_>>());
    Ok(Some(
        evidence
            .finding(RULE, paths.clone(), &format!("{deed}; use `guard commit`"))
            .with_fix(evidence.commit(&paths))
            .with_hint(hint),
    ))
}

/// Whether the command runs only once `guard check` has passed the index as it then is.
fn waits_for_check(evidence: &CommandEvidence, call: &GitCall) -> bool {
    let checks_index = |line: &GuardLine| {
        line.subcommand == "check" && !["range", "config"].iter().any(|name| line.given.contains_key(*name))
    };
    let mut awaited = call.launch.awaited().filter(|command| command.program == "guard");
    evidence
        .worktree
        .earlier
        .last()
        .and_then(|last| last.guard(&["check"]))
        .is_some_and(|last| checks_index(&last.line))
        && awaited.any(|command| {
            (evidence.caller.read_guard_line)(&command.arguments()).is_some_and(|line| checks_index(&line))
        })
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
    let settings = |text: &[u8]| {
        text.lines()
            .map(<[u8]>::to_ascii_lowercase)
            .filter(|line| ["hookspath", "agentsonly", "[hook", "enabled"].iter().any(|key| line.contains_str(key)))
            .collect::<Vec<_>>()
    };
    Ok(effect.content_after(&before).is_none_or(|after| settings(&after) != settings(&before)))
}
