//! Paths were swept in, or too many were named by nobody. In a shared worktree such paths are often others' work.
//!
//! Before a command, it catches `git add -A`, `git add .`, `git add src`, `git add src/*.rs`, `git commit -am x` and
//! `git add $(git diff --name-only)`. Allows `git add a.rs`, `git add -A -- a.rs`, `git add -n .`, and a sweep that makes
//! the first commit or takes only what is the caller's own work, declared or conflicted.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::git::Sweep;
use crate::commit_check::{CommitEvidence, Subject};
use crate::git::argv::Method;
use crate::history::{Authors, History};
use crate::install::Written;
use crate::model::{Change, ChangeKind, Finding, RepoPath, text};
use crate::ownership::People;

rule!("blanket-staging", rank: 70; commit: commit, command: command);

const HINT: &str = "after the fix, `git add` each file of yours; or declare a directory with `guard expect DIR`";
const COMMANDS_QUOTED: usize = 3;

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    if evidence.is_range() || evidence.base.is_none() {
        return Ok(Vec::new());
    }
    let unnamed: Vec<_> = evidence
        .own_changes()
        .filter(|change| !evidence.is_left_to_person(change) && !evidence.is_named(change))
        .collect();
    let limit = evidence.policy.staging.max_unnamed;
    let is_source_of_rename = |change: &Change| change.removes_path() && !change.is_deletion();
    let is_lost = matches!(evidence.subject, Subject::Commit { journal, .. } if journal.was_damaged);
    let too_many = is_lost || unnamed.iter().filter(|change| !is_source_of_rename(change)).count() > limit;
    let (swept, unknown): (Vec<_>, Vec<_>) =
        unnamed.into_iter().partition(|change| evidence.method(change) == Method::Swept);
    let commands: BTreeSet<_> = swept.iter().filter_map(|change| Some(&evidence.record(change)?.command)).collect();
    let quoted: Vec<_> = commands.iter().take(COMMANDS_QUOTED).map(|command| format!("`{command}`")).collect();
    let findings = [
        Finding::of(RULE, swept, |files| format!("{} swept in {files}", quoted.join(" and "))),
        Finding::of(RULE, unknown.into_iter().filter(|_| too_many), |files| {
            if is_lost {
                format!("the journal was damaged, so guard no longer knows who staged {files}, or how")
            } else {
                format!("nobody named {files}, and a commit may hold at most {limit} such")
            }
        }),
    ];
    Ok(findings.into_iter().flatten().map(|found| found.with_hint(HINT)).collect())
}

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let CommandEvidence { action, worktree, caller } = evidence;
    let Some(sweep) = action.git().and_then(|call| Sweep::of(&worktree.repo, call)) else { return Ok(Vec::new()) };
    let (selection, commits) = (sweep.selection, action.is_commit());
    let swept = swept_by(&sweep, evidence)?;
    if swept.is_empty() {
        return Ok(Vec::new());
    }
    let (policies, forecast) = (worktree.policies()?, worktree.forecast(&selection.scopes)?);
    if caller.agent.is_none() && !caller.in_host && People::of(&worktree.repo)? == People::Warn {
        return Ok(Vec::new());
    }

    let owners = caller.agent.as_ref().map(|_| worktree.owners());
    // The history begins with the first call that the hook lets through, which may be this one.
    let will_begin = || {
        caller.in_host
            && policies.iter().all(|policy| policy.history.enabled)
            && matches!(History::recorded(&worktree.repo, None), Ok(None))
    };
    let owners = owners.filter(|owners| owners.has_history || will_begin());
    let present = worktree.present(&selection.scopes)?;
    // What the line itself writes or deletes is the caller's, unless there was work there before.
    let sources = |path: &RepoPath| {
        let moved = forecast.files[path].work_on_disk().cloned();
        moved.into_iter().chain(present.files.contains_key(path).then(|| path.clone()))
    };
    let agent = caller.agent.as_ref();
    let may_sweep =
        |path: &RepoPath| owners.is_some_and(|it| sources(path).all(|source| it.may_sweep(agent, &it.of(&source))));
    let may_be_own = |path: &RepoPath| {
        owners.is_some_and(|it| sources(path).all(|source| it.at_work.is_own(agent, &it.of(&source))))
    };
    let is_strict = policies.iter().any(|policy| policy.staging.strict);
    let refused: Vec<_> = swept.iter().filter(|path| is_strict || !may_sweep(path)).cloned().collect();
    if refused.is_empty() {
        return Ok(Vec::new());
    }
    // The fix names only what may be the caller's, where guard can tell.
    let owners = owners.filter(|owners| owners.has_history);
    let (offered, foreign): (Vec<_>, Vec<_>) = swept.into_iter().partition(|path| owners.is_none() || may_be_own(path));
    let foreign: Vec<_> = foreign.into_iter().filter(|path| !worktree.repo.is_nested_worktree(path)).collect();
    let others = owners.iter().flat_map(|owners| foreign.iter().flat_map(sources).map(|path| owners.of(&path)));
    let others = others.fold(Authors::default(), |all, one| all.and(&one));
    let whose = (!others.is_empty()).then(|| format!(", with {} work", others.possessive(agent)));
    let deed = format!(
        "would sweep in {} that nobody named{}; name only those that you changed",
        text::count(refused.len(), "file"),
        whose.unwrap_or_default()
    );
    let shares_a_file = agent.is_some_and(|agent| others.agents.contains(agent));
    let conflicted = forecast.selected(selection).filter(|(_, file)| file.conflicted).map(|(path, _)| path.clone());
    let offered: Vec<_> = conflicted.chain(offered).collect();
    // `guard commit` cannot amend or conclude a merge, and takes no other option of git's.
    let has = |option| action.git().is_some_and(|call| call.options.has(option));
    let needs_git =
        commits && (["amend", "file", "signoff"].into_iter().any(has) || worktree.repo.unfinished()?.is_some());
    let fix = if !commits || needs_git {
        evidence.git_naming("add", &offered).unwrap_or_default()
    } else if shares_a_file {
        evidence.guard(&format!("commit --mine -m {}", evidence.message()))
    } else {
        evidence.commit(&offered)
    };
    let deed = if shares_a_file {
        format!("{deed}, or commit your own lines with `guard commit --mine -m MESSAGE`")
    } else if needs_git {
        format!("{deed}, and then commit without -a")
    } else {
        deed
    };
    let mut hint = "declare them first with `guard expect PATH... [--delete PATH]`".to_owned();
    if let Some(all) = evidence.git_naming("add", &[&offered[..], &foreign].concat()).filter(|_| !foreign.is_empty()) {
        hint = format!("if a person asked for all of these, name them with `{all}`; or {hint}");
    }
    Ok(vec![evidence.finding(RULE, refused, &deed).with_fix(fix).with_hint(hint)])
}

/// What the command would take that it does not name, and that is neither declared nor conflicted.
fn swept_by(sweep: &Sweep, evidence: &CommandEvidence) -> Result<Vec<RepoPath>> {
    let worktree = evidence.worktree;
    if worktree.repo.head()?.is_none() {
        return Ok(Vec::new());
    }
    let (forecast, declaration) = (worktree.forecast(&sweep.selection.scopes)?, evidence.declaration()?);
    let (mut swept, as_init_wrote) = (Vec::new(), Written::load(&worktree.repo).intact(&worktree.repo)?);
    for (path, file) in forecast.files.iter().filter(|(_, file)| !file.conflicted && !file.is_as_in_head()) {
        let Some(kind) = file.unstaged_change().filter(|kind| sweep.takes(path, *kind)) else { continue };
        let is_declared = match kind {
            ChangeKind::Delete if declaration.covers_deletion(path) => true,
            ChangeKind::Delete => {
                worktree.policies()?.iter().all(|policy| policy.deletions.always_expected.matches(path))
            }
            _ => declaration.covers_edit(path) || file.work_on_disk() == Some(path) && as_init_wrote.contains(path),
        };
        swept.extend((!is_declared).then(|| path.clone()));
    }
    Ok(swept)
}
