//! The files that the agent was told to write: its artifacts, or else the blocker file.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result};

use super::Work;
use super::contract::Artifact;
use super::verdict::{Check, TaskVerdict};
use crate::hosts::result::Outcome;
use crate::model::{Change, RepoPath};

const READ_LIMIT: u64 = 64 << 20;
const BLOCKER_LINES: usize = 20;

pub fn check(work: &Work) -> Result<Vec<Check>> {
    let contract = work.task.contract;
    let blocker = contract.blocker.iter().map(|path| check_blocker(work, path));
    blocker.chain(contract.artifacts.iter().map(|artifact| check_artifact(work, artifact))).collect()
}

fn check_blocker(work: &Work, path: &RepoPath) -> Result<Check> {
    let check = Check::new("blocker", path);
    // One that an earlier task left is no news.
    if !work.repo.on_disk(path).is_file() || !is_new(work, path)? {
        return Ok(check);
    }
    let text = read(work, path)?;
    let output = text.lines().filter(|line| !line.trim().is_empty()).take(BLOCKER_LINES).map(str::to_owned).collect();
    Ok(Check { output, ..check.failed_as(TaskVerdict::Blocked, "was written") })
}

fn check_artifact(work: &Work, artifact: &Artifact) -> Result<Check> {
    let check = Check::new("artifact", &artifact.path);
    let Ok(found) = work.repo.on_disk(&artifact.path).symlink_metadata() else {
        return Ok(if is_in_final_message(work, artifact) {
            check.failed_as(TaskVerdict::NotWritten, "does not exist, though its content is in the final message")
        } else {
            check.failed("does not exist")
        });
    };
    if !found.is_file() {
        return Ok(check.failed("is not a regular file"));
    }
    let text = read(work, &artifact.path)?;
    let unmatched = artifact.matches.iter().filter(|pattern| !pattern.is_match(text.as_bytes()));
    let unmatched: Vec<_> = unmatched.map(|pattern| format!("`{pattern}`")).collect();
    Ok(if text.trim().is_empty() {
        check.failed("is blank")
    } else if work.by_others().contains(&artifact.path) {
        check.failed("was written by another agent")
    } else if !is_new(work, &artifact.path)? {
        check.failed("was not written since the base")
    } else if !unmatched.is_empty() {
        check.failed(format!("does not match {}", unmatched.join(", ")))
    } else {
        check
    })
}

/// A new mode alone does not make an old file new.
fn is_new(work: &Work, path: &RepoPath) -> Result<bool> {
    let change = Change::find(work.changes()?, path);
    Ok(change
        .is_some_and(|change| change.old.as_ref().zip(change.new.as_ref()).is_none_or(|(old, new)| old.id != new.id)))
}

fn read(work: &Work, path: &RepoPath) -> Result<String> {
    let mut bytes = Vec::new();
    let file = File::open(work.repo.on_disk(path));
    file.and_then(|file| file.take(READ_LIMIT).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {path}"))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// With no pattern to know the content by, a message counts if it is laid out as a document or is as long as one.
fn is_in_final_message(work: &Work, artifact: &Artifact) -> bool {
    let answer = work.task.result.filter(|result| !matches!(result.outcome, Outcome::Quota | Outcome::ApiError));
    let message = answer.map_or("", |result| result.message.trim());
    if !artifact.matches.is_empty() {
        return !message.is_empty() && artifact.matches.iter().all(|pattern| pattern.is_match(message.as_bytes()));
    }
    let lines: Vec<_> = message.lines().filter(|line| !line.trim().is_empty()).collect();
    let has_layout = lines.len() >= 3 && lines.iter().any(|line| line.starts_with('#') || line.starts_with("```"));
    has_layout || message.len() >= 500
}
