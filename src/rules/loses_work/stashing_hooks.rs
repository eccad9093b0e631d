//! A plain commit whose hooks take everyone's unstaged edits off the disk, and lose what is saved while they run.

use anyhow::Result;

use super::RULE;
use crate::command_check::CommandEvidence;
use crate::command_check::forecast::File;
use crate::command_check::git::{GitCall, Operation};
use crate::model::{Finding, RepoPath, text};

/// `guard commit` has no such options.
const ONLY_GIT_HAS: [&str; 6] = ["amend", "fixup", "squash", "allow-empty", "reuse-message", "reedit-message"];

pub fn check(evidence: &CommandEvidence, call: &GitCall) -> Result<Option<Finding>> {
    let worktree = evidence.worktree;
    let Some(agent) = evidence.caller.agent.as_ref() else { return Ok(None) };
    let tools = worktree.stashing_tools()?.join(" and ");
    let needs_git = call.options.has_any(&ONLY_GIT_HAS) || evidence.follows_merge() || evidence.unfinished()?.is_some();
    if tools.is_empty() || needs_git || worktree.repo.commit_being_squashed()?.is_some() {
        return Ok(None);
    }
    let (forecast, owners) = (worktree.forecast(&[RepoPath::default()])?, worktree.owners());
    let is_others =
        |file: &File| file.work_on_disk().is_some_and(|origin| !owners.at_work.is_own(Some(agent), &owners.of(origin)));
    let is_committed =
        |path: &RepoPath| matches!(&call.operation, Operation::Stage { selection, .. } if selection.names(path));
    let unstaged = forecast
        .files
        .iter()
        .filter(|(_, file)| file.is_tracked() && !file.is_repository && file.unstaged_change().is_some());
    let paths: Vec<_> =
        unstaged.filter(|(path, file)| is_others(file) && !is_committed(path)).map(|(path, _)| path.clone()).collect();
    let whose = match paths.len() {
        0 if !owners.at_work.may_have_company(agent) => return Ok(None),
        0 => "which can lose the edits of the other agents at work here".to_owned(),
        count => format!("which can lose someone else's edits in {}", text::count(count, "file")),
    };
    let deed = format!("would start {tools}, and so set all unstaged work aside for a while, {whose}");
    let found = evidence.finding(RULE, paths, &deed);
    let hint = "to commit whole files, use `guard commit -m MESSAGE FILE...`; both run the same hooks on a copy";
    Ok(Some(if owners.has_history {
        found.with_fix(evidence.guard(&format!("commit --mine -m {}", evidence.message()))).with_hint(hint)
    } else {
        found.with_hint("use `guard commit -m MESSAGE FILE...`, which runs the same hooks on a copy")
    }))
}
