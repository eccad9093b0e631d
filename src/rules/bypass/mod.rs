//! `bypass`: turning the checks off is for people.
//!
//! Catches `git commit -nm x`, `git -c core.hooksPath=/dev/null commit`, `git config core.hooksPath x`,
//! `GUARD_OVERRIDE=x git commit`, `HUSKY=0 git commit`, `rm -r .git/guard` and `chmod -x .git/hooks/*`.
//! Allows `git commit -m -n`, `git merge -n a`, `git config core.hooksPath` and `rm .git/index.lock`.

mod hook_files;
mod trailer;
mod without_hooks;

use anyhow::Result;
use bstr::ByteSlice;

use crate::arguments::{GuardLine, Judged, Undo};
use crate::command_check::CommandEvidence;
use crate::command_check::action::Kind;
use crate::command_check::git::{GitCall, Setting, is_true};
use crate::git::Hook;
use crate::git::argv::Commits;
use crate::history::Chosen;
use crate::install;
use crate::model::{Finding, text};
use crate::ownership::People;
use crate::shell;

rule!("bypass", rank: 20; command: command);

const APPROVES: &str = "approves a change with the Guard-Approve trailer";

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let CommandEvidence { action, caller, .. } = evidence;
    let deed = match &action.kind {
        Kind::Override => Some("overrides the commit check"),
        Kind::Guard(call) => match &call.line.subcommand {
            Judged::Uninstall => Some("removes guard's hooks"),
            Judged::Forget(_) => Some("erases what guard has saved"),
            Judged::Init { people, .. } if people.people != Some(People::Refuse) => {
                Some("makes the rules milder for people")
            }
            Judged::Undo(undo) => return Ok(foreign_undo(evidence, &call.line, undo)?.into_iter().collect()),
            Judged::Commit(commit) => trailer::is_in(commit.message.join("\n\n").as_bytes()).then_some(APPROVES),
            _ => None,
        },
        Kind::Git(call) if trailer::is_added_by(call, &settings_made_by(call))? => Some(APPROVES),
        Kind::Git(call) => git_deed(call),
        _ => None,
    };
    let mut removed = Vec::new();
    for touch in action.plain_touches() {
        removed.extend(hook_files::disarms(evidence, touch)?.then(|| touch.path.clone()));
    }
    let finding = |deed: &str, paths| {
        let found = evidence.finding(RULE, paths, &format!("{deed}, which only a person may do"));
        found.with_hint("stop and ask a person")
    };
    Ok(match (deed, action.git()) {
        (Some(deed), Some(call)) if call.command.name == "history" => {
            let target = call.options.operands.get(1).filter(|word| shell::is_known(word));
            let fix = evidence.git(&format!("commit --fixup {}", target.map_or("HEAD".to_owned(), text::shell_word)));
            vec![finding(deed, Vec::new()).with_fix(fix).with_hint("run the fix, and then `git rebase --autosquash`")]
        }
        (Some(deed), _) => vec![finding(deed, Vec::new())],
        _ if !removed.is_empty() => vec![finding("removes or disables guard's hooks or state", removed)],
        (_, Some(call)) if caller.disables_git_hooks => without_hooks::check(evidence, call)?.into_iter().collect(),
        (_, Some(call))
            if call.command.commits() == Commits::Checked && install::is_displaced(&evidence.worktree.repo)? =>
        {
            let deed = "would go unchecked, because something has displaced guard's git hooks";
            vec![evidence.finding(RULE, Vec::new(), deed).with_fix(evidence.guard("init"))]
        }
        _ => Vec::new(),
    })
}

fn foreign_undo(evidence: &CommandEvidence, line: &GuardLine, undo: &Undo) -> Result<Option<Finding>> {
    let Some(agent) = &evidence.caller.agent else { return Ok(None) };
    let is_own = |one: &Chosen| one.agent().map_or_else(|| one.step.is_only_by(agent), |named| agent.includes(named));
    let mut names = undo.by.iter().chain(line.global.agent.iter().filter(|_| undo.turns.is_some()));
    let is_allowed = match evidence.undone()?.filter(|undone| !undone.chosen.is_empty()) {
        _ if line.is_partly_read => false,
        Some(undone) => undone.chosen.iter().all(is_own),
        // Others may have taken steps by the time that it runs.
        None => names.all(|name| shell::is_known(name.as_str().as_bytes()) && agent.includes(name)),
    };
    let deed = "could take back steps that are not yours alone, which only a person may do";
    let found = evidence.finding(RULE, Vec::new(), deed);
    let listing = evidence.guard(&format!("history --by={}", text::shell_word(agent.as_str())));
    let hint = format!("write out the ids of your own steps, which `{listing}` lists, or ask a person");
    Ok((!is_allowed).then(|| found.with_hint(hint)))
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
        b"core.hookspath" | b"core" | b"include.path" | b"include" => Some("changes where git finds its hooks"),
        b"guard.directory" => Some("changes where hosts find guard"),
        b"guard.people" if !value.is_empty() && People::named(value) != Some(People::Refuse) => {
            Some("makes the rules milder for people")
        }
        // A key without a dot is a section that is being renamed.
        _ if !key.contains(&b'.') && value.eq_ignore_ascii_case(b"guard") => Some("changes guard's settings"),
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
    if options.has("no-verify") || skips_manager && (command.commits() == Commits::Checked || command.name == "am") {
        Some("skips the hooks")
    } else if command.commits() == Commits::Unchecked {
        Some("makes a commit that no hook sees")
    } else {
        settings_made_by(call).iter().find_map(weakens)
    }
}
