//! The commit would take another agent's work: a path that it claimed or staged, or its last commit.
//!
//! Before a command, it catches editing, moving or deleting a claimed path or a directory around one, and a subagent's `git commit` of
//! what another staged. Allows the claim's holder, a caller with no name, and `git commit FILE`.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::check::{CommitEvidence, Subject};
use crate::command_check::git::{GitCall, Operation};
use crate::command_check::{CommandEvidence, ToSave};
use crate::model::{Change, Finding, RepoPath, text, time};
use crate::ownership::Journal;
use crate::ownership::claims::Claims;
use crate::tool_call::touch::Effect;

rule!("foreign-change", rank: 40; commit: commit, command: command);

const HINT: &str = "skip the fix, and commit only your own files: `guard commit -m MESSAGE FILE...`";

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let (mut claimed, mut staged) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for change in evidence.own_changes() {
        if let Some(claim) = evidence.claims.against(evidence.agent(), &change.path) {
            claimed.entry((&claim.agent, claim.until)).or_default().push(change);
        } else if let Some(stager) = evidence.record(change).and_then(|record| record.by.agent.as_ref())
            && Some(stager) != evidence.agent()
            && !evidence.is_declared(change)
        {
            staged.entry(stager).or_default().push(change);
        }
    }
    let claimed = claimed.into_iter().filter_map(|((holder, until), changes)| {
        let left = time::rounded(until.duration_since(evidence.check.now));
        let found =
            Finding::of(RULE, changes, |files| format!("{holder} holds a claim on {files} for another {left}"))?;
        Some(found.with_hint(format!("ask {holder} to run `guard release`")))
    });
    let staged = staged.into_iter().filter_map(|(stager, changes)| {
        Some(
            Finding::of(RULE, changes, |files| format!("{stager} staged {files} that this commit would take"))?
                .with_hint(HINT),
        )
    });
    Ok(claimed.chain(staged).chain(unrecorded(evidence)).chain(foreign_amend(evidence)?).collect())
}

/// A hook runs after git has written the index, so another agent's staging is for a moment in no journal.
fn unrecorded(evidence: &CommitEvidence) -> Option<Finding> {
    let Subject::Commit { journal, is_watched: true, .. } = evidence.subject else { return None };
    evidence.agent().filter(|_| !journal.was_damaged)?;
    // `git rm` and `git mv` of a submodule stage this file in passing.
    let is_unrecorded = |change: &&Change| {
        evidence.record(change).is_none() && !evidence.is_named(change) && change.path.as_bytes() != b".gitmodules"
    };
    let message = |files: &str| {
        format!("this commit would take {files} that guard did not see you stage, and someone else may have")
    };
    let found = Finding::of(RULE, evidence.own_changes().filter(is_unrecorded), message)?;
    Some(
        found.with_hint(
            "skip the fix, and `git add` each file of yours again; or use `guard commit -m MESSAGE FILE...`",
        ),
    )
}

fn foreign_amend(evidence: &CommitEvidence) -> Result<Option<Finding>> {
    let (Subject::Commit { journal, amends: true, .. }, Some(head), Some(agent)) =
        (evidence.subject, evidence.base, evidence.agent())
    else {
        return Ok(None);
    };
    let head = evidence.repo.commit(head)?;
    let Some(maker) = journal.maker_of(evidence.repo, &head)?.filter(|maker| *maker != agent) else { return Ok(None) };
    Ok(Some(
        Finding::new(
            RULE,
            Vec::new(),
            format!("{maker} made the commit that this would amend, {head}; make a new one"),
        )
        .with_fix(format!("git -C {} commit", text::shell_word(evidence.repo.root().as_os_str().as_encoded_bytes()))),
    ))
}

fn command(evidence: &CommandEvidence, _: &mut ToSave) -> Result<Vec<Finding>> {
    let mut findings = claimed(evidence)?;
    if let Some(call) = evidence.action.git().filter(|call| call.command.name == "commit") {
        findings.extend(staged_by_others(evidence, call)?);
    }
    Ok(findings)
}

fn claimed(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let CommandEvidence { action, worktree, caller } = evidence;
    // Each path, and whether everything below it changes too.
    let touched = action.touches.iter().filter(|touch| !touch.path.is_root());
    let touched = touched.filter(|touch| touch.effect != Effect::Create || !worktree.repo.exists_on_disk(&touch.path));
    let restored = action.guard(&["restore"]).into_iter().flat_map(|call| &call.paths).map(|path| (path, true));
    let reached: Vec<_> =
        touched.map(|touch| (&touch.path, touch.exact && touch.effect.removes())).chain(restored).collect();
    if caller.agent.is_none() || reached.is_empty() {
        return Ok(Vec::new());
    }
    let claims = Claims::load(&worktree.repo, caller.now)?;
    let mut by_agent = BTreeMap::new();
    for claim in claims.all.iter().filter(|claim| Some(&claim.agent) != caller.agent.as_ref()) {
        for &(path, is_deep) in &reached {
            let inner = if claims.case.contains(&claim.path, path) {
                path
            } else if is_deep && claims.case.contains(path, &claim.path) && worktree.repo.exists_on_disk(&claim.path) {
                &claim.path
            } else {
                continue;
            };
            by_agent.entry(&claim.agent).or_insert((claim.until, Vec::new())).1.push(inner.clone());
        }
    }
    let findings = by_agent.into_iter().map(|(agent, (until, paths))| {
        Finding::new(
            RULE,
            paths,
            format!(
                "{} would change what {agent} has claimed for another {}",
                action.label,
                time::rounded(until.duration_since(caller.now))
            ),
        )
        .with_fix(evidence.guard("status"))
        .with_hint(format!("wait for {agent} to release it, or ask {agent} to make the change"))
    });
    Ok(findings.collect())
}

fn staged_by_others(evidence: &CommandEvidence, call: &GitCall) -> Result<Option<Finding>> {
    let CommandEvidence { worktree, caller, .. } = evidence;
    let takes_index = matches!(&call.operation, Operation::Stage { selection, .. } if !selection.is_given)
        || call.options.has("include");
    if !takes_index
        || call.options.has("only")
        || !Journal::knows_subagents(&worktree.repo)?
        || worktree.repo.unfinished()?.is_some()
    {
        return Ok(None);
    }
    let changes = worktree.repo.staged_without_renames(worktree.repo.head()?.as_ref())?;
    let journal = Journal::load(&worktree.repo, &changes, caller.now)?;
    let other_subagent = |change| {
        let record = journal.staging_of(change)?;
        let subagent = record.by.subagent.as_ref()?;
        caller.subagent.as_ref().map_or(!record.handed_over, |own| own != subagent).then_some(subagent)
    };
    let notes: BTreeMap<_, _> =
        changes.iter().filter_map(|change| Some((&change.path, other_subagent(change)?))).collect();
    if notes.is_empty() {
        return Ok(None);
    }
    let (forecast, declaration) = (worktree.forecast(&[RepoPath::default()])?, evidence.declaration()?);
    let is_foreign = |path: &RepoPath| {
        let is_own = forecast.staged_by_line.contains(path)
            || declaration.covers_edit(path)
            || declaration.covers_deletion(path);
        notes.contains_key(path) && !is_own
    };
    let staged = forecast.files.iter().filter(|(_, file)| file.is_staged()).map(|(path, _)| path.clone());
    let (foreign, own): (Vec<_>, Vec<_>) = staged.partition(is_foreign);
    Ok(foreign.first().map(|first| {
        Finding::new(
            RULE,
            foreign.clone(),
            format!(
                "{} would also commit {} that another subagent ({}) staged",
                evidence.action.label,
                text::count(foreign.len(), "file"),
                text::printable(notes[first])
            ),
        )
        .with_fix(evidence.commit(&own))
        .with_hint("stage them yourself, by name, and commit again")
    }))
}
