//! What the agent hook tells the journal: the git commands that a line is about to run, and that it has ended.

use anyhow::Result;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::declaration::Declaration;
use super::journal::{Foreseen, Journal, Stager};
use crate::git::argv::{GitCommand, Method, Staging};
use crate::git::{CommitMark, Repo};
use crate::model::{Change, RepoPath, text};

/// Before a shell line that was allowed. Each of its git commands comes with the directory that it runs in.
pub fn line_begins(
    repo: &Repo,
    by: &Stager,
    line: &str,
    commands: &[(GitCommand, RepoPath)],
    now: Timestamp,
) -> Result<()> {
    let staging = commands
        .iter()
        .filter_map(|(command, directory)| Some((command, directory, Staging::of(command, repo, directory)?)));
    let staging: Vec<_> = staging.collect();
    if staging.is_empty() || repo.is_bare() {
        return Ok(());
    }
    update(repo, now, |journal, changes| {
        for (command, directory, staging) in &staging {
            // Git runs no hook for an `add` that changes nothing, though it names what a sweep or another subagent staged.
            if matches!(staging, Staging::Add { .. }) && command.name != "commit" {
                let is_named = |change: &&Change| staging.method(&change.path, change.kind()) == Some(Method::Named);
                journal.record(staging, command, by, changes.iter().filter(is_named));
            }
            let unseen = changes.iter().filter(|change| journal.staging_of(change).is_none());
            let before = unseen.map(|change| (change.path.clone(), change.new.clone())).collect();
            let words =
                [command.name.clone()].into_iter().chain(command.args.iter().map(|word| text::git_quoted(word)));
            let (by, directory, line) = (by.clone(), (*directory).clone(), digest(line));
            journal.foreseen.push(Foreseen { by, words: words.collect(), directory, line, time: now, before });
        }
    })
}

/// Where git's hooks are off, none will tell of the commit that one of these commands makes.
pub fn line_commits_unseen(repo: &Repo, by: &Stager, commands: &[(GitCommand, RepoPath)]) -> Result<()> {
    let commits = |command: &&GitCommand| command.name == "commit" || command.options().has("continue");
    let Some(commit) = commands.iter().map(|(command, _)| command).find(commits) else { return Ok(()) };
    Declaration::spend_with(repo, by.agent.as_ref(), &CommitMark::new(repo, commit.options().has("amend"), None)?)
}

/// After a shell line, whether it succeeded or not.
pub fn line_ended(repo: &Repo, by: &Stager, line: &str, now: Timestamp) -> Result<()> {
    let is_over = |one: &Foreseen| one.by == *by && one.line == digest(line);
    if !Journal::as_stored(repo)?.foreseen.iter().any(is_over) {
        return Ok(());
    }
    update(repo, now, |journal, _| journal.foreseen.retain(|one| !is_over(one)))
}

/// When an agent stops. Its subagents may run on, while a subagent hands what it staged to its parent.
pub fn agent_stopped(repo: &Repo, by: &Stager, now: Timestamp) -> Result<()> {
    let is_over = |one: &Foreseen| one.by == *by || by.subagent.is_some() && one.by.subagent == by.subagent;
    let hands_over = by.subagent.is_some() && Journal::knows_subagents(repo)?;
    if !hands_over && !Journal::as_stored(repo)?.foreseen.iter().any(is_over) {
        return Ok(());
    }
    update(repo, now, |journal, _| {
        journal.foreseen.retain(|one| !is_over(one));
        by.subagent.iter().for_each(|subagent| journal.hand_over(subagent));
    })
}

/// Catches up with the index first.
pub(super) fn update(repo: &Repo, now: Timestamp, edit: impl Fn(&mut Journal, &[Change])) -> Result<()> {
    Journal::update(repo, |journal| {
        let changes = repo.staged_changes()?;
        journal.keep_only(&changes);
        journal.settle_for_good(repo, &changes, now)?;
        edit(journal, &changes);
        Ok(())
    })
}

fn digest(line: &str) -> String {
    hex::encode(&Sha256::digest(line)[..8])
}
