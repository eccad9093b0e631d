//! `verifier`: an agent that only checks others' work may read, test and edit in place, whatever the state.
//!
//! Catches `git checkout src/`, `git add a`, `git fetch`, `rm a` and `mv a b`.
//! Allows `git diff`, `git stash list`, `cargo test > log`, `sed -i s/a/b/ a` and `rm /tmp/scratch`.

use anyhow::Result;

use crate::arguments::Judged;
use crate::command_check::CommandEvidence;
use crate::model::{AgentName, Finding, text};

rule!("verifier", rank: 10; command: command);

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let CommandEvidence { action, worktree, caller } = evidence;
    let deleted: Vec<_> = action.touches.iter().filter(|touch| touch.effect.removes()).collect();
    // Commands that only read never get this far.
    let changes_git = action.git().is_some_and(|call| !call.command.is(&["init", "clone"]));
    let names: Vec<_> = caller.agent.iter().map(AgentName::as_str).chain(caller.agent_type.as_deref()).collect();
    if names.is_empty()
        || !changes_git
            && deleted.is_empty()
            && action
                .guard_if(|it| matches!(it, Judged::Commit(_) | Judged::Restore(_) | Judged::Unstage | Judged::Land(_)))
                .is_none()
    {
        return Ok(Vec::new());
    }
    let policies = worktree.policies()?;
    let is_listed = |name: AgentName| policies.iter().any(|policy| policy.is_verifier(&name));
    let Some(name) = names.iter().find(|name| name.parse().is_ok_and(is_listed)) else {
        return Ok(Vec::new());
    };
    let deed = if action.git().is_none() && !deleted.is_empty() { "deletes files" } else { "changes the repository" };
    let deed =
        format!("{deed}, and {} is a verifier, which may only read, test and edit in place", text::printable(name));
    let paths = deleted.iter().filter(|touch| touch.exact).map(|touch| touch.path.clone()).collect();
    let hint = "try old code in a copy (`git archive HEAD | tar -x -C DIR`), or report what should change";
    Ok(vec![evidence.finding(RULE, paths, &deed).with_hint(hint)])
}
