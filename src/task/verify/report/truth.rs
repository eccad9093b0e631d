//! Tests a report's claims. Each function returns what is untrue about one, if anything.

use std::fs;
use std::ops::{Range, RangeInclusive};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{AgentReport, Edit, Premise, PremiseKind, Status, locate};
use crate::git::{Hunk, Repo, hunks};
use crate::model::{Change, Mode, ObjectId, RepoPath};
use crate::task::verify::{Check, Task, TaskVerdict, Work};

const RANGES_SHOWN: usize = 5;

pub fn check(work: &Work) -> Result<Vec<Check>> {
    let Some(report) = work.task.report else { return Ok(Vec::new()) };
    let mut checks = Vec::new();
    for premise in report.premises() {
        let check = Check::new("premise", premise.path.display());
        checks.push(check.unless(TaskVerdict::FalseBlock, premise_fault(work, premise)?));
    }
    let fault = (report.status == Status::Blocked).then_some("says that the task is blocked");
    checks.push(Check::new("report", "").unless(TaskVerdict::Blocked, fault));
    for edit in report.edits() {
        let lines = edit.lines.map(|[first, last]| format!(":{}", span(&(first..=last)))).unwrap_or_default();
        let check = Check::new("report", format!("{}{lines}", edit.path.display()));
        checks.push(check.unless(TaskVerdict::FalseClaim, edit_fault(work, edit)?));
    }
    if let Some(commit) = &report.commit {
        checks.push(Check::new("report", commit).unless(TaskVerdict::FalseClaim, commit_fault(work, report, commit)?));
    }
    Ok(checks)
}

fn premise_fault(work: &Work, premise: &Premise) -> Result<Option<&'static str>> {
    let (repo, Task { claims, agent, .. }) = (work.repo, work.task);
    let exists = repo.root().join(&premise.path).symlink_metadata().is_ok();
    let inside = locate(repo, &premise.path);
    let (holds, fault) = match premise.kind {
        PremiseKind::Missing => (!exists, "is said to be missing, but it exists"),
        PremiseKind::Exists => (exists, "is said to exist, but it does not"),
        PremiseKind::Conflict => {
            (inside.map_or(Ok(false), |path| has_conflict(repo, &path))?, "is said to be in conflict, but it is not")
        }
        PremiseKind::Claimed => (
            inside.is_some_and(|path| {
                let mut below = claims.all.iter().filter(|claim| path.contains(&claim.path));
                claims.against(*agent, &path).is_some() || below.any(|claim| Some(&claim.agent) != *agent)
            }),
            "is said to be claimed, but no other agent holds it",
        ),
    };
    Ok((!holds).then_some(fault))
}

/// Unmerged in the index, or with the markers of a conflict that someone staged or committed.
fn has_conflict(repo: &Repo, path: &RepoPath) -> Result<bool> {
    let content = content(repo, path)?;
    let has_marker = |marker: &[u8]| content.lines().any(|line| line.starts_with(marker));
    Ok((has_marker(b"<<<<<<< ") && has_marker(b">>>>>>> "))
        || repo.staged()?.unmerged.iter().any(|unmerged| path.contains(unmerged)))
}

/// Empty for anything but a regular file.
fn content(repo: &Repo, path: &RepoPath) -> Result<Vec<u8>> {
    let file = repo.on_disk(path);
    if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(Vec::new());
    }
    fs::read(file).with_context(|| format!("cannot read {path}"))
}

fn edit_fault(work: &Work, edit: &Edit) -> Result<Option<String>> {
    let (changes, path) = (work.changes()?, locate(work.repo, &edit.path));
    let Some(change) = path.as_ref().and_then(|path| changes.iter().find(|change| path.contains(&change.path))) else {
        if path.iter().any(|path| work.by_others().iter().any(|other| path.contains(other))) {
            return Ok(Some("is said to be this agent's change, but another agent made it".to_owned()));
        }
        let hint =
            if work.task.base.is_assumed { "HEAD (if it was committed, verify with --base)" } else { "the base" };
        return Ok(Some(format!("is said to have changed, but it is the same as at {hint}")));
    };
    let Some([first, last]) = edit.lines else { return Ok(None) };
    let ranges = if path.as_ref() == Some(&change.path) { lines_of(work.repo, change)? } else { Vec::new() };
    if ranges.iter().any(|range| first <= *range.end() && *range.start() <= last) {
        return Ok(None);
    }
    let mut shown: Vec<_> = ranges.iter().take(RANGES_SHOWN).map(span).collect();
    shown.dedup();
    let truth =
        if shown.is_empty() { "no line did".to_owned() } else { format!("the change is at {}", shown.join(", ")) };
    Ok(Some(format!("is said to have changed, but {truth}")))
}

fn lines_of(repo: &Repo, change: &Change) -> Result<Vec<RangeInclusive<u32>>> {
    let old = change.old.as_ref().filter(|old| old.mode != Mode::Gitlink).map(|old| repo.blob(&old.id));
    let (old, new) = (old.transpose()?.unwrap_or_default(), content(repo, &change.path)?);
    // Git may convert line endings on the way to the disk, which changes no line.
    let ranges = changed_lines(&old.replace("\r\n", "\n"), &new.replace("\r\n", "\n"))?;
    if ranges.is_empty() && change.edit().is_some() { changed_lines(&old, &new) } else { Ok(ranges) }
}

/// The lines of `new` that differ from `old`, from 1. Lines that were only removed go by their old numbers, and by
/// that of the line which took their place.
fn changed_lines(old: &[u8], new: &[u8]) -> Result<Vec<RangeInclusive<u32>>> {
    let numbered = |lines: Range<usize>| Ok(u32::try_from(lines.start + 1)?..=u32::try_from(lines.end)?);
    let ranges = |Hunk { old, new }| if new.is_empty() { vec![old, new.start..new.start + 1] } else { vec![new] };
    hunks(old, new)?.into_iter().flat_map(ranges).map(numbered).collect()
}

fn span(lines: &RangeInclusive<u32>) -> String {
    if lines.start() == lines.end() { lines.start().to_string() } else { format!("{}-{}", lines.start(), lines.end()) }
}

fn commit_fault(work: &Work, report: &AgentReport, written: &str) -> Result<Option<&'static str>> {
    let (repo, base) = (work.repo, work.task.base);
    let is_id = written.len() >= 4 && written.bytes().all(|digit| digit.is_ascii_hexdigit());
    let Some(commit) = is_id.then(|| repo.find_commit(written)).transpose()?.flatten() else {
        return Ok(Some("is not the id of a commit in this repository"));
    };
    let leads_to = |tip: Option<&ObjectId>| {
        anyhow::Ok(tip.map(|tip| repo.merge_base(&commit, tip)).transpose()?.flatten().as_ref() == Some(&commit))
    };
    let head = repo.head()?;
    if !leads_to(head.as_ref())? {
        return Ok(Some("is not in the history of HEAD"));
    }
    // Against HEAD, a task that committed everything shows as no change at all.
    if base.is_assumed && head.as_ref() == Some(&commit) && work.own_changes()?.is_empty() {
        return Ok(None);
    } else if leads_to(base.head.as_ref())? {
        return Ok(Some("is said to be the task's commit, but the base already has it"));
    }
    let start = base.head.clone().map_or_else(|| repo.empty_tree(), Ok)?;
    let mut committed = repo.paths_between(&start, &commit)?;
    committed.retain(|path| !work.by_others().contains(path));
    let mut claimed = report.edits().iter().filter_map(|edit| locate(repo, &edit.path)).peekable();
    let holds_work = match claimed.peek() {
        Some(_) => claimed.any(|path| committed.iter().any(|file| path.contains(file))),
        None => !committed.is_empty(),
    };
    Ok((!holds_work).then_some("holds none of the task's changes"))
}
