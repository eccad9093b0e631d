//! A merge, pick or rebase that a colleague is in the middle of. Its staged and conflicted files tell whose it is.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::git::GitCall;
use crate::model::{Finding, RepoPath, Rule};

pub fn command(evidence: &CommandEvidence, call: &GitCall, rule: Rule) -> Result<Option<Finding>> {
    let Some(agent) = evidence.caller.agent.as_ref().filter(|_| call.ends_operation()) else { return Ok(None) };
    let Some(operation) = evidence.unfinished()? else { return Ok(None) };
    let (present, owners) = (evidence.worktree.present(&[RepoPath::default()])?, evidence.worktree.owners());
    let (mut paths, mut colleagues) = (Vec::new(), BTreeSet::new());
    for (path, _) in present.files.iter().filter(|(_, file)| file.conflicted || file.is_staged()) {
        let authors = owners.of(path).agents;
        let at_work: Vec<_> = authors.iter().filter(|author| owners.at_work.may_include_here(author)).collect();
        if !at_work.is_empty() && !authors.iter().any(|author| agent.is_kin(author)) {
            paths.push(path.clone());
            colleagues.extend(at_work.into_iter().map(ToString::to_string));
        }
    }
    let names = Vec::from_iter(colleagues).join(" and ");
    let deed = format!("would end a half-done {operation} that holds the work of {names}, still at work here");
    let hint = format!("leave it to {names}, and try again once the {operation} is over");
    Ok((!paths.is_empty()).then(|| evidence.finding(rule, paths, &deed).with_hint(hint)))
}
