//! Which commits a move of the branch dropped: they are on no branch or remote, and their changes are gone.

use std::collections::HashSet;

use anyhow::Result;

use super::opening::History;
use super::records::{Step, Version, Versions};
use crate::edits::is_on_the_way;
use crate::git::Commit;
use crate::model::ObjectId;

/// The commits of `tip` that are on no branch or remote, unless one of those has all their changes. The latest
/// come first.
pub(super) fn dropped_from(history: &History, tip: &ObjectId, head: &ObjectId) -> Result<Vec<ObjectId>> {
    if !history.repo.has_object(tip)? || history.repo.commits_only_in([tip], [head])?.is_empty() {
        return Ok(Vec::new());
    }
    let kept: Vec<_> = history.repo.lasting_refs()?.into_iter().map(|(_, id)| id).chain([head.clone()]).collect();
    let lost = history.repo.commits_only_in([tip], &kept)?;
    Ok(if lost.is_empty() || history.repo.has_changes_of(tip, &kept)? { Vec::new() } else { lost })
}

/// Of what a rewrite seems to have dropped, the commits that it neither made again, as when a conflict was
/// resolved, nor folded into others. It made `new` commits of its own.
pub(super) fn left_out(history: &History, lost: &[ObjectId], head: &ObjectId, new: usize) -> Result<Vec<ObjectId>> {
    let read = |ids: &[ObjectId]| ids.iter().map(|id| history.repo.commit(id)).collect::<Result<Vec<_>>>();
    let lost = read(lost)?;
    let (Some(latest), Some(oldest)) = (lost.first(), lost.last()) else { return Ok(Vec::new()) };
    if holds_changes(history, head, oldest, latest)? {
        return Ok(Vec::new());
    }
    let mut made = history.repo.commits_only_in([head], [&latest.id])?;
    made.truncate(lost.len() + new);
    let made: HashSet<_> = read(&made)?.into_iter().map(|commit| (commit.author, commit.subject)).collect();
    let mut left_out = Vec::new();
    for commit in &lost {
        let is_made_again = made.contains(&(commit.author.clone(), commit.subject.clone()));
        if !is_made_again && !holds_changes(history, head, commit, commit)? {
            left_out.push(commit.id.clone());
        }
    }
    Ok(left_out)
}

/// Whether `head` has every line that the commits from `first` to `last` changed, whatever it has beside them.
fn holds_changes(history: &History, head: &ObjectId, first: &Commit, last: &Commit) -> Result<bool> {
    let Some(base) = first.parents.first() else { return Ok(false) };
    let changes = history.repo.changes_without_renames(base, &last.id)?;
    let in_head = history.repo.entries_at(head, changes.iter().map(|change| &change.path))?;
    for change in changes.iter().filter(|change| in_head.get(&change.path) != change.new.as_ref()) {
        let [old, new, now] = [change.old.as_ref(), change.new.as_ref(), in_head.get(&change.path)]
            .map(|entry| entry.and_then(Version::committed));
        let texts = |now: &Option<Version>| {
            history.texts(Versions { path: &change.path, now: now.as_ref(), head: old.as_ref() })
        };
        match (texts(&new)?, texts(&now)?) {
            (Some([old, new]), Some([_, now])) if old != new && is_on_the_way(&new, [&old, &now])? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Those of the commits that a step dropped which nobody has brought back since.
pub fn still_dropped(history: &History, step: &Step) -> Result<Vec<ObjectId>> {
    // A history of format 1 did not note them.
    let unnoted = step.head.from.as_ref().filter(|_| step.branch.is_none() && step.moved_head().is_some());
    let (Some(tip), Some(head)) = (step.dropped().first().or(unnoted), history.repo.head()?) else {
        return Ok(Vec::new());
    };
    dropped_from(history, tip, &head)
}
