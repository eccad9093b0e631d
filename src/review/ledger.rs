//! Where verdicts are kept: one file for each content, so that a check reads no others however many there are.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Decision, Name, ReviewVerdict, Subject};
use crate::git::Repo;
use crate::platform::store::{StateFile, Stored};

const REMEMBERED_PER_TASK: usize = 10;

impl Stored for Vec<ReviewVerdict> {
    const VERSION: u32 = 1;
}

/// Copies of a task's latest verdicts. They only explain a shut gate, and never open one.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Latest(Vec<ReviewVerdict>);

impl Stored for Latest {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn content_file(repo: &Repo, subject: &Subject) -> StateFile<Vec<ReviewVerdict>> {
    StateFile::at(repo.shared_state_dir().join(format!("reviews/{}.json", subject.content())))
}

fn task_file(repo: &Repo, task: &Name) -> StateFile<Latest> {
    let digest = hex::encode(&Sha256::digest(task.as_str())[..16]);
    StateFile::at(repo.shared_state_dir().join(format!("reviews/tasks/{digest}.json")))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Recorded {
    Kept,
    /// The reviewer has already failed this content at this stage.
    FailStands,
}

/// A verdict takes the place of the same reviewer's pass on that subject, task and stage.
pub fn record(repo: &Repo, new: &ReviewVerdict) -> Result<Recorded> {
    let recorded = content_file(repo, &new.subject).update(|verdicts| {
        if verdicts.iter().any(|old| old.decision == Decision::Fail && old.has_seat_of(new)) {
            return Ok(Recorded::FailStands);
        }
        verdicts.retain(|old| !(old.has_seat_of(new) && old.task == new.task && old.subject == new.subject));
        verdicts.push(new.clone());
        Ok(Recorded::Kept)
    })?;
    if recorded == Recorded::Kept {
        // The verdict is safe, whatever becomes of its copy.
        let _ = task_file(repo, &new.task).update_or_reset(|Latest(verdicts)| {
            verdicts.retain(|old| !old.has_seat_of(new));
            verdicts.insert(0, new.clone());
            verdicts.truncate(REMEMBERED_PER_TASK);
            Ok(())
        });
    }
    Ok(recorded)
}

/// In the order in which they were recorded.
pub fn on_content(repo: &Repo, subject: &Subject) -> Result<Vec<ReviewVerdict>> {
    let file = content_file(repo, subject);
    let verdicts = file.load()?;
    let is_sound = verdicts.iter().all(|verdict| verdict.subject.content() == subject.content());
    ensure!(is_sound, "{} is damaged (it names other content)", file.path().display());
    Ok(verdicts)
}

pub fn on_other_content(repo: &Repo, task: &Name, subject: &Subject) -> Vec<ReviewVerdict> {
    let Latest(mut verdicts) = task_file(repo, task).load().unwrap_or_default();
    verdicts.retain(|verdict| verdict.subject.content() != subject.content());
    verdicts
}
