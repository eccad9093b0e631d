//! Turns the git commands that hooks run under into journal records.

use anyhow::Result;
use bstr::ByteSlice;

use super::{Journal, Picked, Record, Stager};
use crate::git::argv::{GitCommand, Method, Staging};
use crate::git::{Callers, Repo};
use crate::model::{Change, ChangeKind, ObjectId};

/// These write the index only to refresh it, or to match a commit that they make.
const STAGE_NOTHING: [&str; 6] = ["status", "diff", "describe", "commit", "rebase", "write-tree"];
/// These can stage content without showing whether each path was chosen.
const STAGE_UNSEEN: [&str; 6] = ["apply", "update-index", "read-tree", "checkout", "restore", "stash"];

/// Brings the journal up to date after git wrote the index.
pub fn index_changed(repo: &Repo, callers: &Callers, by: &Stager) -> Result<()> {
    let Some(writer) = callers.nearest().filter(|writer| !writer.is(&STAGE_NOTHING)) else { return Ok(()) };
    if repo.has_temporary_index() {
        return Ok(());
    }
    // `add -p` does its writing through `apply --cached`.
    let writer = callers.find(&["add", "stage"]).filter(|_| writer.name == "apply").unwrap_or(writer);
    let staging = Staging::of(writer, repo, &callers.prefix).or(writer.is(&STAGE_UNSEEN).then_some(Staging::Unseen));
    let in_commit = callers.find(&["commit"]).is_some();
    Journal::update(repo, |journal| {
        let head = repo.head()?;
        if staging.is_some() || !journal.is_idle() {
            // Read under the journal's lock, so that an older view never overwrites a newer one.
            let mut changes = repo.staged_without_renames(head.as_ref())?;
            if in_commit {
                // A formatter changes neither owner nor intent, and what it sets aside will be back.
                changes.retain(|change| !journal.follow(change));
            } else if callers.find(&["stash"]).is_some() {
                journal.follow_stash(&changes);
            } else {
                journal.keep_only(&changes);
                journal.picked.retain(|pick| Some(&pick.onto) == head.as_ref() && !changes.is_empty());
            }
            if let Some(staging) = &staging {
                record(journal, staging, writer, by, &changes);
            }
        }
        head.map_or(Ok(()), |head| note_sources(journal, repo, writer, head))
    })
}

/// Adds what `git commit -a` or `git commit PATH` stages for itself, which no index hook sees.
pub fn preview_commit(journal: &mut Journal, repo: &Repo, callers: &Callers, by: &Stager, changes: &[Change]) {
    let Some(commit) = callers.find(&["commit"]) else { return };
    if let Some(staging) = Staging::of(commit, repo, &callers.prefix) {
        record(journal, &staging, commit, by, changes);
    }
}

fn record(journal: &mut Journal, staging: &Staging, command: &GitCommand, by: &Stager, changes: &[Change]) {
    let command = command.to_string();
    for change in changes {
        // Picking hunks says nothing about paths that were staged before.
        if matches!(staging, Staging::Interactive) && journal.staging_of(change).is_some() {
            continue;
        }
        // A file that is new since HEAD may have been in the index already, as after `add -N`.
        let kind = if change.removes_path() { ChangeKind::Delete } else { ChangeKind::Modify };
        let method = staging.method(&change.path, kind);
        let is_out_of_reach =
            staging.method(&change.path, change.kind()).is_none() && journal.staging_of(change).is_some();
        if let Some(method) = method.filter(|&method| method == Method::Named || !is_out_of_reach) {
            let record = Record { content: change.new.clone(), method, by: by.clone(), command: command.clone() };
            journal.record(&change.path, record);
        }
    }
}

/// Notes the commits that a command draws on, where git itself leaves too little to tell later.
fn note_sources(journal: &mut Journal, repo: &Repo, writer: &GitCommand, head: ObjectId) -> Result<()> {
    let options = writer.options();
    let revisions: Vec<_> = options.operands.iter().map(|word| word.to_str_lossy().into_owned()).collect();
    if writer.is(&["cherry-pick", "revert"]) && options.has("no-commit") {
        let reverted = writer.name == "revert";
        let commits = repo.commits_named(&revisions, !reverted)?;
        let picks = commits.into_iter().map(|commit| Picked { commit, onto: head.clone(), reverted });
        let fresh: Vec<_> = picks.filter(|pick| !journal.picked.contains(pick)).collect();
        journal.picked.extend(fresh);
    } else if let ("reset", [revision]) = (writer.name.as_str(), revisions.as_slice())
        && options.separator != Some(0)
        // Git moves HEAD only after it has written the index.
        && let Some(target) = repo.find_commit(revision)?.filter(|target| *target != head)
    {
        journal.index_reset = Some((head, target));
    }
    Ok(())
}
