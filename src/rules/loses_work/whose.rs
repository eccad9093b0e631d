//! Whether the work that a command would take is its caller's to take.

use std::collections::HashSet;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::forecast::{Content, File};
use crate::command_check::git::Operation;
use crate::history::{Authors, History, Query, Step, StepChange};
use crate::model::{ObjectId, RepoPath};

/// How many of the caller's steps are searched for the one that made a stash.
const STEPS_SEARCHED: usize = 200;

/// The part of some work that its caller may not take, which is empty if it may take all. What is only probably its
/// own, it may take by naming the file.
fn barred(evidence: &CommandEvidence, authors: Authors, is_named: impl FnOnce() -> bool) -> Option<Authors> {
    let is_own = evidence.worktree.owners().at_work.is_own(evidence.caller.agent.as_ref(), &authors);
    (!is_own || authors.is_probable && !is_named()).then_some(authors)
}

/// Whether all of it is only probably the caller's.
pub fn is_probably_callers(evidence: &CommandEvidence, barred: &[Authors]) -> bool {
    let is_own = |authors| evidence.worktree.owners().at_work.is_own(evidence.caller.agent.as_ref(), authors);
    !barred.is_empty() && barred.iter().all(is_own)
}

/// Ends a sentence about the work. It is empty without a history.
pub fn clause(evidence: &CommandEvidence, barred: &[Authors]) -> String {
    let (owners, caller) = (evidence.worktree.owners(), evidence.caller.agent.as_ref());
    let (own, foreign): (Vec<_>, Vec<_>) = barred.iter().partition(|authors| owners.at_work.is_own(caller, authors));
    let (part, foreign): (_, Authors) =
        (if own.is_empty() { "it" } else { "some of it" }, foreign.into_iter().collect());
    if barred.is_empty() || !owners.has_history {
        String::new()
    } else if foreign.is_empty() {
        "; it changed while your commands ran, but may be a person's".to_owned()
    } else if foreign.agents.is_empty() {
        format!("; no agent is known to have made {part}, so it may be a person's")
    } else {
        format!("; {part} is {}", foreign.possessive(caller))
    }
}

/// For each file, the work that the caller may not take: on disk and, unless that is spared, in the index.
pub fn of_files(
    evidence: &CommandEvidence,
    files: &[(&RepoPath, &File)],
    spares_index: bool,
) -> Result<Vec<Vec<Authors>>> {
    let (worktree, owners) = (evidence.worktree, evidence.worktree.owners());
    let judge =
        |authors, path: &RepoPath| barred(evidence, authors, || is_argument(evidence, path) && worktree.spells(path));
    let (mut parts, mut versions, mut places) = (Vec::new(), Vec::new(), Vec::new());
    let present = worktree.present(&files.iter().map(|(path, _)| (*path).clone()).collect::<Vec<_>>())?;
    // What `git mv` stages is HEAD's version of a file that is now deleted.
    let deleted = present.files.iter().filter(|(_, now)| now.disk.is_none()).map(|(path, _)| path);
    let moved: HashSet<_> =
        worktree.repo.entries_at(worktree.repo.head()?.as_ref(), deleted)?.into_values().map(|it| it.id).collect();
    for (position, &(path, file)) in files.iter().enumerate() {
        let is_deleted_now = present.files.get(path).is_some_and(|now| now.disk.is_none());
        let mut found =
            Vec::from_iter((!file.has_work() && is_deleted_now).then(|| judge(owners.of(path), path)).flatten());
        for content in file.disk.iter().chain(file.index.iter().filter(|_| !spares_index)) {
            let Content::Work { origin, stored } = content else { continue };
            match stored
                .as_ref()
                .filter(|entry| !moved.contains(&entry.id))
                .filter(|_| present.files.get(origin).is_none_or(|now| now.disk.as_ref() != Some(content)))
            {
                Some(entry) => {
                    versions.push((origin, Some(&entry.id)));
                    places.push(position);
                }
                None => found.extend(judge(owners.of(origin), path)),
            }
        }
        parts.push(found);
    }
    for (authors, position) in owners.of_versions(&worktree.repo, &versions).into_iter().zip(places) {
        parts[position].extend(judge(authors, files[position].0));
    }
    Ok(parts)
}

/// Whether the command is given exactly this path, and does not merely reach it.
fn is_argument(evidence: &CommandEvidence, path: &RepoPath) -> bool {
    match evidence.action.operation() {
        Some(Operation::Overwrite(overwrite)) => overwrite.selection.names(path),
        Some(Operation::Clean(clean)) => clean.selection.names(path),
        Some(Operation::Remove { selection, .. }) => selection.names(path),
        _ => evidence.action.touches.iter().any(|touch| touch.exact && touch.path == *path),
    }
}

/// For the versions in a stash, which are the caller's to drop only if it also stashed them.
pub fn of_stashed(evidence: &CommandEvidence, versions: &[(&RepoPath, &ObjectId)]) -> Vec<Authors> {
    let (repo, caller) = (&evidence.worktree.repo, evidence.caller.agent.as_ref());
    let paths: Vec<_> = versions.iter().map(|(path, _)| (*path).clone()).take(1).collect();
    let query = Query { paths: &paths, by: caller, ..Query::default() };
    // Without a history that can be read, the stash is nobody's.
    let steps = caller.and_then(|_| History::recorded(repo, None).ok()??.steps(&query, STEPS_SEARCHED).ok());
    let own = steps.iter().flatten().filter(|step| caller.is_some_and(|caller| step.is_only_by(caller)));
    let stashes = |change: &StepChange| {
        change.record.may_have_stashed()
            && change.record.before.as_ref().is_some_and(|before| versions.contains(&(&change.path, &before.id)))
    };
    let making = own.map(Step::changes).find(|changes| changes.iter().any(stashes));
    let asked: Vec<_> = versions.iter().map(|&(path, id)| (path, Some(id))).collect();
    let answers = evidence.worktree.owners().of_versions(repo, &asked).into_iter().zip(versions);
    let judge = |(authors, (path, _)): (Authors, &(&RepoPath, _))| match &making {
        Some(changes) => barred(evidence, authors, || changes.iter().any(|it| it.path == **path && it.record.is_named)),
        None if evidence.worktree.owners().at_work.is_own(caller, &authors) => Some(authors.and(&Authors::nobody())),
        None => Some(authors),
    };
    answers.filter_map(judge).collect()
}
