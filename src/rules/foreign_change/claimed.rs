//! Paths that another agent has claimed.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use crate::arguments::Judged;
use crate::command_check::{CommandEvidence, HarmEvidence, Unjudged};
use crate::commit_check::CommitEvidence;
use crate::model::{Finding, RepoPath, Rule, text, time};
use crate::ownership::claims::{Claim, Claims};
use crate::tool_call::touch::Effect;

pub fn commit(evidence: &CommitEvidence, rule: Rule) -> Vec<Finding> {
    let paths = evidence.own_changes().map(|change| &change.path);
    let claimed = paths.filter_map(|path| Some((evidence.claims.against(evidence.agent(), path)?, path)));
    findings(claimed, evidence.check.now, |paths, claim| Finding::new(rule, paths, claim))
}

/// An agent that was given no name may never have heard of claims, and meets them only when it commits.
pub fn command(evidence: &CommandEvidence, rule: Rule) -> Result<Vec<Finding>> {
    let CommandEvidence { action, worktree, caller } = evidence;
    // Each path, and whether everything below it changes too.
    let touched = action.touches.iter().filter(|touch| !touch.path.is_root());
    let touched = touched.filter(|touch| touch.effect != Effect::Create || !worktree.repo.exists_on_disk(&touch.path));
    let restored = action
        .guard_if(|it| matches!(it, Judged::Restore(_)))
        .into_iter()
        .flat_map(|call| &call.paths)
        .map(|path| (path, true));
    let reached: Vec<_> =
        touched.map(|touch| (&touch.path, touch.exact && touch.effect.removes())).chain(restored).collect();
    let Some(agent) = caller.agent.as_ref().filter(|agent| !agent.is_derived() && !reached.is_empty()) else {
        return Ok(Vec::new());
    };
    let claims = Claims::load(&worktree.repo, caller.now)?;
    let mut claimed = Vec::new();
    for claim in claims.all.iter().filter(|claim| !claim.is_held_by(Some(agent))) {
        for &(path, is_deep) in &reached {
            if claims.case.contains(&claim.path, path) {
                claimed.push((claim, path));
            } else if is_deep && claims.case.contains(path, &claim.path) && worktree.repo.exists_on_disk(&claim.path) {
                claimed.push((claim, &claim.path));
            }
        }
    }
    let finding = |paths, claim| evidence.finding(rule, paths, &format!("would change another's work: {claim}"));
    Ok(findings(claimed, caller.now, finding))
}

pub fn harm(evidence: &HarmEvidence, rule: Rule) -> Result<Vec<Finding>> {
    let (agent, claims) = (&evidence.call.agent, Claims::load(evidence.history.repo, evidence.step.time)?);
    let judge = |unjudged: &Unjudged| {
        let mut by_holder = BTreeMap::<_, Vec<_>>::new();
        for change in unjudged.changes.iter().filter(|_| unjudged.commit.is_some() || !agent.is_derived()) {
            if let Some(claim) = claims.against(Some(agent), change.path) {
                by_holder.entry(&claim.agent).or_default().push(change.path.clone());
            }
        }
        let finding = |(holder, paths)| {
            evidence.finding_in(unjudged, rule, paths, |files| format!("changed {files} that {holder} has claimed"))
        };
        Ok(by_holder.into_iter().filter_map(finding).collect())
    };
    if claims.all.is_empty() { Ok(Vec::new()) } else { evidence.judge_each(judge) }
}

/// One for each holder. `finding` is given the paths, and a sentence about the claim.
fn findings<'a>(
    claimed: impl IntoIterator<Item = (&'a Claim, &'a RepoPath)>,
    now: Timestamp,
    finding: impl Fn(Vec<RepoPath>, String) -> Finding,
) -> Vec<Finding> {
    let mut by_holder = BTreeMap::<_, Vec<_>>::new();
    for (claim, path) in claimed {
        by_holder.entry((&claim.agent, claim.until)).or_default().push(path.clone());
    }
    let findings = by_holder.into_iter().map(|((holder, until), paths)| {
        let (files, left) = (text::count(paths.len(), "file"), time::rounded(until.duration_since(now)));
        finding(paths, format!("{holder} holds a claim on {files} for another {left}"))
            .with_hint(format!("ask {holder} to make the change, or to run `guard release`"))
    });
    findings.collect()
}
