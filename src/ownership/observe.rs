//! Turns the git commands that hooks run under into journal records.

use anyhow::Result;
use bstr::ByteSlice;
use jiff::Timestamp;

use super::declaration::Declaration;
use super::journal::{Foreseen, Journal, Picked, Stager};
use crate::git::argv::{GitCommand, Staging};
use crate::git::{Callers, Repo, Staged};
use crate::model::{Change, ObjectId};

/// These write the index only to refresh it, or to match a commit that they make.
const STAGE_NOTHING: [&str; 6] = ["status", "diff", "describe", "commit", "rebase", "write-tree"];
/// These can stage content without showing whether each path was chosen.
const STAGE_UNSEEN: [&str; 4] = ["apply", "update-index", "read-tree", "stash"];

/// Such a command takes whatever has no record yet, which may be another's, so it must really be able to stage.
fn stages_unseen(command: &GitCommand) -> bool {
    let picks = || command.options().has_any(&["patch", "merge", "conflict", "pathspec-from-file"]);
    command.is(&STAGE_UNSEEN) || command.is(&["checkout", "switch", "restore", "reset"]) && picks()
}

/// Whether it stages only by patching the index. What another's `git add` has just staged can then be told apart.
fn patches_index(command: &GitCommand) -> bool {
    let options = command.options();
    options.has("patch")
        || command.name == "apply" && options.has("cached")
        || command.name == "add" && options.has("edit")
}

/// Brings the journal up to date after git wrote the index.
pub fn index_changed(repo: &Repo, callers: &Callers, by: &Stager, now: Timestamp) -> Result<()> {
    if repo.has_temporary_index() || callers.nearest().is_some_and(|writer| writer.is(&STAGE_NOTHING)) {
        return Ok(());
    }
    // Failing here only keeps a declaration that the next check will find spent.
    let _ = Declaration::forget_spent(repo);
    // A sandbox can hide the git process.
    let Some(writer) = callers.nearest() else {
        return Journal::update(repo, |journal| journal.settle_for_good(repo, &repo.staged_changes()?, now));
    };
    let is_patch = patches_index(writer);
    // `add -p` does its writing through `apply --cached`.
    let writer = callers.find(&["add", "stage"]).filter(|_| writer.name == "apply").unwrap_or(writer);
    let staging = Staging::of(writer, repo, &callers.prefix).or(stages_unseen(writer).then_some(Staging::Unseen));
    let in_commit = callers.find(&["commit"]).is_some();
    Journal::update(repo, |journal| {
        let head = repo.head()?;
        if staging.is_some() || !journal.is_idle() || writer.is(&["merge", "cherry-pick", "revert"]) {
            // Read under the journal's lock, so that an older view never overwrites a newer one.
            let Staged { mut changes, unmerged } = repo.staged_and_unmerged(head.as_ref())?;
            journal.note_conflicts(head.as_ref(), unmerged);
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
                let by = spend_foreseen(journal, writer, by).unwrap_or_else(|| by.clone());
                let patched = is_patch.then(|| repo.entries_without_times()).transpose()?;
                let may_be_own = |change: &&Change| {
                    change.removes_path() || patched.as_ref().is_none_or(|patched| patched.contains(&change.path))
                };
                journal.record(staging, writer, &by, changes.iter().filter(may_be_own));
            }
            journal.settle_for_good(repo, &changes, now)?;
        }
        head.map_or(Ok(()), |head| note_sources(journal, repo, writer, head))
    })
}

/// Drops the agent hook's note of a command that has now been seen to run, and returns who ran it.
fn spend_foreseen(journal: &mut Journal, seen: &GitCommand, by: &Stager) -> Option<Stager> {
    let is_same = |one: &Foreseen| {
        one.command().is_some_and(|foreseen| (&foreseen.name, &foreseen.args) == (&seen.name, &seen.args))
    };
    let position = journal.foreseen.iter().position(|one| is_same(one) && (one.by.is_kin_of(by) || by.agent.is_none()));
    // The shell may have expanded the arguments otherwise than was foreseen.
    let position = position.or_else(|| only_own(journal, &seen.name, by))?;
    Some(journal.foreseen.remove(position).by)
}

/// The one foreseen command of this name that the caller or its kin could be running.
fn only_own(journal: &Journal, name: &str, by: &Stager) -> Option<usize> {
    let fits =
        |one: &Foreseen| by.is_agent() && one.by.is_kin_of(by) && one.words.first().is_some_and(|word| word == name);
    journal.foreseen.iter().position(fits).filter(|&first| journal.foreseen.iter().rposition(fits) == Some(first))
}

/// Adds what `git commit -a` or `git commit PATH` stages for itself, which no index hook sees.
pub fn preview_commit(journal: &mut Journal, repo: &Repo, callers: &Callers, by: &Stager, changes: &[Change]) {
    let seen = callers.find(&["commit"]).map(|commit| (commit.clone(), callers.prefix.clone()));
    let foreseen = || {
        let foreseen = &journal.foreseen[only_own(journal, "commit", by)?];
        Some((foreseen.command()?, foreseen.directory.clone()))
    };
    if let Some((commit, directory)) = seen.or_else(foreseen)
        && let Some(staging) = Staging::of(&commit, repo, &directory)
    {
        // `commit -p` starts from the real index, and nobody picked what is there already.
        let real = matches!(staging, Staging::Interactive(_))
            .then(|| repo.with_index(repo.git_dir().join("index"))?.staged_changes());
        let is_own = |change: &&Change| match &real {
            Some(real) => {
                real.as_ref().is_ok_and(|real| Change::find(real, &change.path).is_none_or(|it| it.new != change.new))
            }
            None => true,
        };
        journal.record(&staging, &commit, by, changes.iter().filter(is_own));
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
