//! Commits under a host whose shell turns git's hooks off.

use std::collections::BTreeSet;

use anyhow::Result;

use super::RULE;
use crate::arguments::{GuardLine, Judged};
use crate::command_check::CommandEvidence;
use crate::command_check::git::{GitCall, Operation};
use crate::git::argv::Commits;
use crate::model::{Finding, RepoPath, text};
use crate::shell::{self, Command};

const DEED: &str = "would go unchecked, because this host turns git's hooks off";
const HINT: &str = "to amend or to conclude a merge, stage your files and run `guard check && git commit …`";

pub fn check(evidence: &CommandEvidence, call: &GitCall) -> Result<Option<Finding>> {
    let Operation::Stage { staging, selection, commits: true } = &call.operation else {
        let continues = call.options.has("continue") && call.command.commits() == Commits::Checked;
        return Ok(continues.then(|| unless_checked(evidence, call)).flatten());
    };
    // `guard commit` cannot conclude a merge or amend, so there must be a way that runs the check by itself.
    let needs_git =
        call.options.has("amend") || evidence.follows_merge() || evidence.worktree.repo.unfinished()?.is_some();
    if needs_git && staging.is_none() && !selection.is_given {
        return Ok(unless_checked(evidence, call));
    }
    let forecast = evidence.worktree.forecast(&[RepoPath::default()])?;
    let staged = forecast.selected(selection).filter(|(_, file)| file.is_staged()).map(|(path, _)| path.clone());
    let paths = Vec::from_iter(staged.chain(forecast.staged_by(staging.as_ref())).collect::<BTreeSet<_>>());
    let found = evidence.finding(RULE, paths.clone(), &format!("{DEED}; use `guard commit`"));
    Ok(Some(found.with_fix(evidence.commit(&paths)).with_hint(HINT)))
}

/// `None` if the command runs only once `guard check` has passed the index as it then is.
fn unless_checked(evidence: &CommandEvidence, call: &GitCall) -> Option<Finding> {
    let checks_index =
        |it: &Judged| matches!(it, Judged::Check(scope) if scope.range.is_none() && scope.config.is_none());
    let is_check = |command: &Command| {
        command.program == "guard"
            && GuardLine::read(&command.arguments()).is_some_and(|line| checks_index(&line.subcommand))
    };
    let last = evidence.worktree.earlier.last().and_then(|last| last.guard_if(checks_index));
    if last.is_some() && call.launch.awaited().any(is_check) {
        return None;
    }
    let again = format!("{} {}", call.command.name, text::shell_words(&call.command.args));
    let can_repeat = shell::is_known(again.as_bytes()) && !call.options.has("file");
    let fix: Vec<_> =
        [evidence.guard("check")].into_iter().chain(can_repeat.then(|| evidence.git(again.trim_end()))).collect();
    Some(evidence.finding(RULE, Vec::new(), DEED).with_fix(fix.join(" && ")).with_hint(HINT))
}
