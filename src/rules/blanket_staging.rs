//! Paths were swept in, or too many were named by nobody. In a shared worktree such paths are often others' work.
//!
//! Before a command, it catches `git add -A`, `git add .`, `git add src`, `git add '*.rs'`, `git add *` and `git commit -am x`.
//! Allows `git add a.rs`, `git add -A -- a.rs`, `git add -n .`, and a sweep that takes nothing, takes only what is
//! declared or conflicted, or makes the first commit.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::check::{CommitEvidence, Subject};
use crate::command_check::git::{GitCall, Operation};
use crate::command_check::{CommandEvidence, ToSave};
use crate::git::argv::{Method, Staging};
use crate::model::{Change, ChangeKind, Finding, RepoPath, text};
use crate::policy::Policy;

rule!("blanket-staging", rank: 70; commit: commit, command: command);

const HINT: &str = "after the fix, `git add` each file of yours; or declare a directory with `guard expect DIR`";
const COMMANDS_QUOTED: usize = 3;

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    if evidence.is_range() || evidence.base.is_none() {
        return Ok(Vec::new());
    }
    let unnamed: Vec<_> = evidence.own_changes().filter(|change| !evidence.is_named(change)).collect();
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

fn command(evidence: &CommandEvidence, _: &mut ToSave) -> Result<Vec<Finding>> {
    let CommandEvidence { action, worktree, caller } = evidence;
    let Some(GitCall { operation: Operation::Stage { staging: Some(staging), selection, commits }, launch, .. }) =
        action.git()
    else {
        return Ok(Vec::new());
    };
    let names_files = !launch.has_star() && selection.scopes.iter().all(|path| worktree.repo.on_disk(path).is_file());
    let has_own_index = launch.environment.contains_key("GIT_INDEX_FILE");
    if names_files || has_own_index || !matches!(staging, Staging::Add { .. }) || worktree.repo.head()?.is_none() {
        return Ok(Vec::new());
    }
    let (forecast, declaration) = (worktree.forecast(&selection.scopes)?, evidence.declaration()?);
    let is_swept =
        |path, kind| staging.method(path, kind).is_some_and(|method| method == Method::Swept || launch.has_star());
    let is_declared = |path, kind| {
        if kind == ChangeKind::Delete { declaration.covers_deletion(path) } else { declaration.covers_edit(path) }
    };
    let changes = forecast.files.iter().filter(|(_, file)| !file.conflicted && !file.is_as_in_head());
    let changes = changes.filter_map(|(path, file)| Some((path, file.unstaged_change()?)));
    let mut swept: Vec<_> = changes.filter(|&(path, kind)| is_swept(path, kind) && !is_declared(path, kind)).collect();
    if swept.is_empty() {
        return Ok(Vec::new());
    }
    let policies = worktree.policies()?;
    swept.retain(|(path, kind)| {
        *kind != ChangeKind::Delete || !policies.iter().all(|policy| policy.deletions.always_expected.matches(path))
    });
    let is_excused = |policy: &Policy| policy.staging.agents_only && swept.len() <= policy.staging.max_unnamed;
    if swept.is_empty() || caller.agent.is_none() && !caller.in_host && policies.iter().all(is_excused) {
        return Ok(Vec::new());
    }
    let paths: Vec<RepoPath> = swept.into_iter().map(|(path, _)| path.clone()).collect();
    Ok(vec![
        Finding::new(
            RULE,
            paths.clone(),
            format!(
                "{} would sweep in {} that nobody named; name only those that you changed",
                action.label,
                text::count(paths.len(), "file")
            ),
        )
        .with_fix(if *commits { evidence.commit(&paths) } else { evidence.git_on("add", &paths) })
        .with_hint("declare them first with `guard expect PATH... [--delete PATH]`"),
    ])
}
