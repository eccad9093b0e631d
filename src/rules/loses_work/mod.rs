//! `loses-work`: a command that would destroy uncommitted work that is not its caller's own, or take it off the disk,
//! or drop commits that are nowhere else. With nothing at stake the same command passes, and what else destroys work
//! passes once that is in the history.
//!
//! Catches `git checkout src/`, `git reset --hard`, `git clean -fd`, `git stash`, `git stash drop`,
//! `git branch -D unmerged`, `git push --force`, `rm -r src` and `rm -rf "$UNSET"/*`. Allows `git checkout -b a`,
//! `git restore --staged .`, `git clean -n`, `git stash push a`, `git commit -m x a && git checkout a`,
//! `git branch -D squashed`, `git push --force-with-lease` and `rm -r target`.

mod branches;
mod elsewhere;
mod files;
mod harm;
mod ignored;
mod loss;
mod nested;
mod stashes;
mod stashing_hooks;
mod unnoticed;
mod unsaved;
mod whose;
mod wipes;
mod working_tree;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::action::Kind;
use crate::command_check::git::Operation;
use crate::model::Finding;

rule!("loses-work", rank: 50; command: command, unsaved: unsaved::check, harm: harm::check);

const DESTRUCTIVE_WORDS: &str =
    "checkout restore switch reset clean rm read-tree checkout-index stash -D remove --no-verify";

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    match (&evidence.action.kind, evidence.action.operation()) {
        (Kind::Unread(text), _) => findings.extend(unread(evidence, text)),
        (Kind::Wipe(wipe), _) => findings.push(wipes::finding(evidence, wipe)?),
        (_, Some(Operation::Overwrite(overwrite))) => findings.extend(working_tree::overwrite(evidence, overwrite)?),
        (_, Some(Operation::Clean(clean))) => findings.extend(working_tree::clean(evidence, clean)?),
        (_, Some(Operation::Remove { selection, from_disk: true, forced: true })) => {
            findings.extend(working_tree::remove(evidence, selection)?);
        }
        (_, Some(Operation::StashPush(push))) => findings.extend(stashes::push(evidence, push)?),
        (_, Some(Operation::StashTake { which, applies, drops: true })) => {
            findings.extend(stashes::drop(evidence, *which, *applies)?);
        }
        (_, Some(Operation::ResetSubmodules(selection))) => {
            findings.extend(working_tree::reset_submodules(evidence, selection)?);
        }
        (Kind::Git(call), Some(Operation::RemoveWorktree { is_forced, .. })) => {
            findings.extend(working_tree::remove_worktree(evidence, call, *is_forced)?);
        }
        (Kind::Git(call), Some(Operation::Stage { commits: true, .. })) => {
            findings.extend(stashing_hooks::check(evidence, call)?);
        }
        (Kind::Git(call), _) if call.command.name == "for-each-repo" => {
            let found =
                evidence.finding(RULE, Vec::new(), "could destroy work in repositories that guard does not see");
            findings.push(found.with_hint("run `git -C DIRECTORY …` for each of them"));
        }
        _ => findings.extend(files::check(evidence)?),
    }
    if let Some(call) = evidence.action.git() {
        findings.extend(branches::check(evidence, call)?);
    }
    Ok(findings)
}

fn unread(evidence: &CommandEvidence, text: &str) -> Option<Finding> {
    let is_separator = |character: char| character.is_whitespace() || ";&|()`'\"/".contains(character);
    let words: Vec<_> = text.split(is_separator).collect();
    let mut after_git = words.iter().skip_while(|word| **word != "git");
    let is_destructive =
        words.contains(&"rm") || after_git.any(|word| DESTRUCTIVE_WORDS.split(' ').any(|known| known == *word));
    let found =
        evidence.finding(RULE, Vec::new(), "does not parse as bash, and it names a command that can destroy work");
    is_destructive.then(|| found.with_hint("check its quoting, and run the destructive part as a command of its own"))
}
