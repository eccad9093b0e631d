//! Paths that someone else staged, which a plain `git commit` would take along.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::git::{GitCall, Operation};
use crate::commit_check::{CommitEvidence, Subject};
use crate::git::argv::Method;
use crate::model::{AgentName, Change, Finding, RepoPath, Rule, Severity, text};
use crate::ownership::{AtWork, Journal, Record};

const COMMIT_OWN: &str = "skip the fix, and commit only your own work: `guard commit -m MESSAGE --mine`, or `guard commit -m MESSAGE FILE...`";
const STAGE_AGAIN: &str =
    "skip the fix, and `git add` each file of yours again; or use `guard commit -m MESSAGE FILE...`";

pub fn commit(evidence: &CommitEvidence, rule: Rule) -> Vec<Finding> {
    let Subject::Commit { journal, is_watched, .. } = evidence.subject else { return Vec::new() };
    let committer = evidence.agent();
    let is_other = |agent: &AgentName| !committer.is_some_and(|committer| committer.is_kin(agent));
    let at_work = LazyCell::new(|| AtWork::load(evidence.repo, evidence.check.now));
    let is_at_work = |agent: &AgentName| at_work.may_include_here(agent);
    // Whoever gave no names expects to commit what an agent has left staged.
    let is_foreign =
        |stager: &AgentName| is_other(stager) && (!stager.is_derived() || committer.is_some() && is_at_work(stager));
    // A hook runs after git has written the index, so another agent's staging is for a moment in no journal.
    let has_rivals = |agent: &AgentName| !agent.is_derived() || at_work.may_have_company(agent);
    let is_unrecorded = |change: &Change| {
        // `git rm` and `git mv` of a submodule stage this file in passing.
        let is_doubtful = is_watched && !journal.was_damaged && change.path.as_bytes() != b".gitmodules";
        is_doubtful
            && !evidence.is_named(change)
            && committer.is_some_and(has_rivals)
            && !evidence.is_written_by_committer(change)
    };

    let is_persons = |change: &Change| {
        let is_seen = |record: &Record| record.method != Method::Unknown && !record.by.is_agent();
        journal.staging_of(change).is_some_and(is_seen) && !evidence.is_written_by_committer(change)
    };

    let (mut by_stager, mut persons) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let unclaimed = evidence.own_changes().filter(|change| evidence.claims.against(committer, &change.path).is_none());
    for change in
        unclaimed.filter(|change| !evidence.is_declared(change) && !evidence.check.named.contains(&change.path))
    {
        match journal.staging_of(change).map(|record| record.by.agent.as_ref()) {
            Some(Some(stager)) if is_foreign(stager) => by_stager.entry(Some(stager)).or_default().push(change),
            Some(None) if is_persons(change) => persons.push(change),
            None if is_unrecorded(change) => by_stager.entry(None).or_default().push(change),
            _ => {}
        }
    }
    let finding = |(stager, changes): (Option<&AgentName>, Vec<&Change>)| {
        let found = Finding::of(rule, changes, |files| match stager {
            Some(stager) => format!("{stager} staged {files} that this commit would take"),
            None => {
                format!("this commit would take {files} that guard did not see you stage, and someone else may have")
            }
        });
        Some(found?.with_hint(if stager.is_some() { COMMIT_OWN } else { STAGE_AGAIN }))
    };
    let warning = Finding::of(rule, persons, |files| {
        format!("beside your own, this commit takes {files} that a person staged; say so in your answer")
    });
    // People often ask for just what they have staged to be committed.
    let has_own = || evidence.own_changes().filter_map(|it| journal.agent_that_staged(it)).any(|it| !is_other(it));
    let warning = warning.filter(|_| has_own()).map(|found| Finding { severity: Severity::Warn, ..found });
    by_stager.into_iter().filter_map(finding).chain(warning).collect()
}

/// Subagents share one environment, so only the agent hook is sure to tell them apart.
pub fn command(evidence: &CommandEvidence, call: &GitCall, rule: Rule) -> Result<Option<Finding>> {
    let CommandEvidence { worktree, caller, .. } = evidence;
    let repo = &worktree.repo;
    let names_nothing = matches!(&call.operation, Operation::Stage { selection, .. } if !selection.is_given);
    let takes_index =
        call.command.name == "commit" && (names_nothing || call.options.has("include")) && !call.options.has("only");
    if !takes_index || !Journal::knows_subagents(repo)? || repo.unfinished()?.is_some() {
        return Ok(None);
    }
    let changes = repo.staged_changes()?;
    let journal = Journal::load(repo, &changes, caller.now)?;
    let other_subagent = |change| {
        let record = journal.staging_of(change)?;
        let subagent = record.by.subagent.as_ref()?;
        caller.subagent.as_ref().map_or(!record.handed_over, |own| own != subagent).then_some(subagent)
    };
    let stagers: BTreeMap<_, _> =
        changes.iter().filter_map(|change| Some((&change.path, other_subagent(change)?))).collect();
    if stagers.is_empty() {
        return Ok(None);
    }
    let (forecast, declaration) = (worktree.forecast(&[RepoPath::default()])?, evidence.declaration()?);
    let is_adopted = |path: &RepoPath| forecast.staged_by_line.contains(path) || declaration.covers(path);
    let staged = forecast.files.iter().filter(|(_, file)| file.is_staged()).map(|(path, _)| path.clone());
    let (foreign, own): (Vec<_>, Vec<_>) = staged.partition(|path| stagers.contains_key(path) && !is_adopted(path));
    let Some(subagent) = foreign.first().map(|first| text::printable(stagers[first])) else { return Ok(None) };
    let deed =
        format!("would also commit {} that another subagent ({subagent}) staged", text::count(foreign.len(), "file"));
    let found = evidence.finding(rule, foreign, &deed).with_fix(evidence.commit(&own));
    Ok(Some(found.with_hint("stage them yourself, by name, and commit again")))
}
