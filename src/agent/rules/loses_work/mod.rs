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

use super::{Case, Objection, Rescue};
use crate::agent::action::Kind;
use crate::agent::git::Operation;
use crate::model::RepoPath;

const DESTRUCTIVE_SUBCOMMANDS: [&str; 12] = [
    "checkout",
    "restore",
    "switch",
    "reset",
    "clean",
    "rm",
    "read-tree",
    "checkout-index",
    "stash",
    "-D",
    "remove",
    "--no-verify",
];

pub fn check(case: &Case, rescue: &mut Rescue) -> Result<Vec<Objection>> {
    let objection = match (&case.action.kind, case.action.operation()) {
        (Kind::Unread(text), _) => unread(case, text, rescue),
        (_, Some(Operation::Overwrite(overwrite))) => working_tree::overwrite(case, overwrite, rescue)?,
        (_, Some(Operation::Clean(clean))) => working_tree::clean(case, clean, rescue)?,
        (_, Some(Operation::Remove { selection, from_disk, forced: true })) => {
            working_tree::remove(case, selection, *from_disk, rescue)?
        }
        (_, Some(Operation::Shelve(shelve))) => working_tree::shelve(case, shelve)?,
        (_, Some(Operation::ResetSubmodules(selection))) => working_tree::reset_submodules(case, selection)?,
        (_, Some(Operation::RemoveWorktree(location))) => return working_tree::remove_worktree(case, location),
        (_, Some(Operation::Unshelve { which, applies, drops: true })) => {
            return refs::drop_stashes(case, *which, *applies);
        }
        (_, Some(Operation::DeleteRefs(names))) => return refs::delete(case, names, rescue),
        (_, Some(Operation::Upheaval)) => {
            rescue.at_risk.insert(RepoPath::default());
            None
        }
        _ => return files::check(case, rescue),
    };
    Ok(objection.into_iter().collect())
}

fn unread(case: &Case, text: &str, rescue: &mut Rescue) -> Option<Objection> {
    let is_separator = |character: char| character.is_whitespace() || ";&|()`'\"/".contains(character);
    let words: Vec<_> = text.split(is_separator).collect();
    let mut after_git = words.iter().skip_while(|word| **word != "git");
    rescue.regardless = true;
    (words.contains(&"rm") || after_git.any(|word| DESTRUCTIVE_SUBCOMMANDS.contains(word))).then(|| Objection {
        paths: Vec::new(),
        message: "guard cannot read this command, and it names one that can destroy work".to_owned(),
        fix: case.status(),
        hint: Some("check its quoting, and run the destructive part as a command of its own".to_owned()),
    })
}
