//! `loses-work`: a command that would destroy uncommitted work, or take it off the disk. With nothing at stake the
//! same command passes, and what else destroys work passes once that is in a snapshot.
//!
//! Catches `git checkout src/`, `git reset --hard`, `git clean -fd`, `git stash`, `git stash drop`,
//! `git branch -D unmerged` and `rm -r src`. Allows `git checkout -b a`, `git restore --staged .`, `git clean -n`,
//! `git stash push a`, `git commit -m x a && git checkout a` and `rm -r target`.

mod files;
mod refs;
mod working_tree;

use anyhow::Result;

use crate::command_check::action::Kind;
use crate::command_check::git::Operation;
use crate::command_check::{CommandEvidence, ToSave};
use crate::model::{Finding, RepoPath};

rule!("loses-work", rank: 50; command: command);

const DESTRUCTIVE_WORDS: &str =
    "checkout restore switch reset clean rm read-tree checkout-index stash -D remove --no-verify";

fn command(evidence: &CommandEvidence, to_save: &mut ToSave) -> Result<Vec<Finding>> {
    let finding = match (&evidence.action.kind, evidence.action.operation()) {
        (Kind::Unread(text), _) => unread(evidence, text, to_save),
        (_, Some(Operation::Overwrite(overwrite))) => working_tree::overwrite(evidence, overwrite, to_save)?,
        (_, Some(Operation::Clean(clean))) => working_tree::clean(evidence, clean, to_save)?,
        (_, Some(Operation::Remove { selection, from_disk, forced: true })) => {
            working_tree::remove(evidence, selection, *from_disk, to_save)?
        }
        (_, Some(Operation::StashPush(push))) => working_tree::stash_push(evidence, push)?,
        (_, Some(Operation::ResetSubmodules(selection))) => working_tree::reset_submodules(evidence, selection)?,
        (_, Some(Operation::RemoveWorktree(location))) => return working_tree::remove_worktree(evidence, location),
        (_, Some(Operation::StashTake { which, applies, drops: true })) => {
            return refs::drop_stashes(evidence, *which, *applies);
        }
        (_, Some(Operation::DeleteRefs(names))) => return refs::delete(evidence, names, to_save),
        (_, Some(Operation::Unforeseeable)) => {
            to_save.at_risk.insert(RepoPath::default());
            None
        }
        _ => return files::check(evidence, to_save),
    };
    Ok(finding.into_iter().collect())
}

fn unread(evidence: &CommandEvidence, text: &str, to_save: &mut ToSave) -> Option<Finding> {
    let is_separator = |character: char| character.is_whitespace() || ";&|()`'\"/".contains(character);
    let words: Vec<_> = text.split(is_separator).collect();
    let mut after_git = words.iter().skip_while(|word| **word != "git");
    to_save.regardless = true;
    (words.contains(&"rm") || after_git.any(|word| DESTRUCTIVE_WORDS.split(' ').any(|known| known == *word))).then(
        || {
            Finding::new(RULE, Vec::new(), "guard cannot read this command, and it names one that can destroy work")
                .with_fix(evidence.status())
                .with_hint("check its quoting, and run the destructive part as a command of its own")
        },
    )
}
