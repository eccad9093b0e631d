//! An ignored file that an agent forces into the index. People keep secrets and local settings in such files.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::git::{GitCall, Operation};
use crate::model::{Finding, Rule, text};

pub fn command(evidence: &CommandEvidence, call: &GitCall, rule: Rule) -> Result<Option<Finding>> {
    let (repo, agent) = (&evidence.worktree.repo, evidence.caller.agent.as_ref());
    let Operation::Stage { selection, commits: false, .. } = &call.operation else { return Ok(None) };
    if agent.is_none() || !call.options.has("force") || call.options.has("update") {
        return Ok(None);
    }
    let mut taken = BTreeSet::new();
    for (ignored, _) in repo.status(&selection.scopes, true)?.ignored() {
        // Git lists an ignored directory, and nothing in it.
        for inner in selection.scopes.iter().filter(|scope| ignored.contains(scope) && repo.exists_on_disk(scope)) {
            let is_tracked_file = repo.is_file_on_disk(inner) && repo.tracks(inner)?;
            taken.extend((!is_tracked_file).then(|| inner.clone()));
        }
        taken.extend(selection.matches(&ignored).then_some(ignored));
    }
    if taken.is_empty() {
        return Ok(None);
    }
    let (owners, declaration) = (evidence.worktree.owners(), evidence.declaration()?);
    taken.retain(|path| !declaration.covers_edit(path) && !owners.may_sweep(agent, &owners.of(path)));
    let Some(first) = taken.first() else { return Ok(None) };
    let declare =
        evidence.guard(&format!("expect {}", if taken.len() == 1 { first.shell_word() } else { "PATH...".into() }));
    let deed = format!(
        "would stage {} that git ignores and you are not known to have written, which may hold a person's secrets",
        text::count(taken.len(), "path")
    );
    let found = evidence.finding(rule, Vec::from_iter(taken), &deed);
    Ok(Some(found.with_hint(format!("if a person asked for that, declare it first with `{declare}`"))))
}
