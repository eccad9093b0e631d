//! After a call: work that its agent will not know to have taken out, though it meant to write or discard the file.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::RULE;
use crate::command_check::HarmEvidence;
use crate::history::{Query, Step, StepChange, Version};
use crate::model::{AgentName, Finding};
use crate::ownership::AtWork;

/// How many of the latest steps are searched.
const STEPS_SEARCHED: usize = 50;

pub fn check(evidence: &HarmEvidence) -> Result<Vec<Finding>> {
    let HarmEvidence { history, call, step, changes, .. } = *evidence;
    let is_discard = |change: &StepChange| {
        let (after, head) = (change.record.after.as_ref(), change.record.head.as_ref());
        let is_as_in_head = after.zip(head).is_some_and(|(after, head)| after.id == head.id);
        let is_only_copy = !call.plan.stashes && step.moved_head().is_none();
        is_as_in_head && is_only_copy && call.plan.expected(&change.path).is_none()
    };
    let suspects: Vec<_> = changes.iter().filter(|it| is_discard(it) || call.plan.overwrites(&it.path)).collect();
    let paths: Vec<_> = suspects.iter().map(|change| change.path.clone()).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let mut steps = history.steps(&Query { paths: &paths, ..Query::default() }, STEPS_SEARCHED)?;
    steps.retain(|earlier| earlier.id < step.id);
    let at_work = AtWork::of(history, jiff::Timestamp::now())?;
    let (mut findings, mut discarded) = (Vec::new(), Vec::new());
    for change in suspects {
        let own = steps.iter().flat_map(|step| step.parts.iter().rev().map(move |part| (step, part)));
        let earlier: Vec<_> = own.filter(|(_, part)| part.path == change.path && !part.is_undone).collect();
        if is_discard(change) && spans_turns(evidence, change, &earlier) {
            discarded.push(change.path.clone());
        } else if call.plan.overwrites(&change.path)
            && let Some(colleague) = reverted_colleague(evidence, change, &earlier, &at_work)?
        {
            let deed = |files: &str| format!("wrote {files} without the lines that {colleague} has just committed");
            findings.extend(evidence.finding(RULE, vec![change.path.clone()], deed));
        }
    }
    let deed = |files: &str| format!("discarded your uncommitted work of an earlier turn too, in {files}");
    Ok(findings.into_iter().chain(evidence.finding(RULE, discarded, deed)).collect())
}

/// Whether the file held the agent's work of both this turn and an earlier one. `earlier` come the latest first.
fn spans_turns(evidence: &HarmEvidence, change: &StepChange, earlier: &[(&Step, &StepChange)]) -> bool {
    let id = |version: &Option<Version>| version.as_ref().map(|it| it.id.clone());
    let is_uncommitted = |(_, part): &&(&Step, &StepChange)| {
        part.record.head == change.record.head && id(&part.record.after) != id(&change.record.head)
    };
    let own = earlier.iter().take_while(is_uncommitted).filter(|(step, _)| step.is_only_by(&evidence.call.agent));
    let turns: HashSet<_> = own.map(|(step, _)| step.turn).collect();
    turns.len() > 1 && turns.contains(&evidence.step.turn)
}

/// The colleague at work whose committed change the write has taken back, as a copy from before that change does.
fn reverted_colleague<'s>(
    evidence: &HarmEvidence,
    change: &StepChange,
    earlier: &[(&'s Step, &StepChange)],
    at_work: &AtWork,
) -> Result<Option<&'s AgentName>> {
    let lines = |version: &Option<Version>| -> Result<HashSet<Vec<u8>>> {
        let text = version.as_ref().map(|it| evidence.history.text(&change.path, it)).transpose()?.flatten();
        let worded = text.iter().flat_map(|text| text.lines()).filter(|line| line.chars().any(char::is_alphanumeric));
        Ok(worded.map(|line| line.trim_ascii().to_vec()).collect())
    };
    for (step, theirs) in earlier.iter().filter(|(_, theirs)| theirs.record.head != change.record.head) {
        let is_colleague = |agent: &&AgentName| at_work.relation(Some(&evidence.call.agent), agent).is_in_use();
        let Some(colleague) = step.agent.as_ref().filter(is_colleague) else { continue };
        let (old, new, written) =
            (lines(&theirs.record.before)?, lines(&theirs.record.after)?, lines(&change.record.after)?);
        let (added, removed) = (&new - &old, &old - &new);
        let was_there =
            added.is_subset(&lines(&change.record.head)?) && added.is_subset(&lines(&change.record.before)?);
        if !added.is_empty() && was_there && added.is_disjoint(&written) && removed.is_subset(&written) {
            return Ok(Some(colleague));
        }
    }
    Ok(None)
}
