//! A repository with no other hooks.

use super::EDIT;
use crate::sandbox::Sandbox;

#[test]
fn init_guards_every_worktree_and_uninstall_leaves_no_trace() {
    let repo = Sandbox::new();
    repo.sh("git worktree add -q ../early");
    let before = repo.listing();
    assert!(!repo.is_in_force());
    repo.exits(0, "cd ../early/src && guard init").says("in all 2 worktrees");
    repo.sh("git worktree add -q ../late");
    repo.assert_guarded();
    assert_eq!(repo.exits(0, EDIT).text(), "");
    repo.sh("git worktree remove ../late && guard uninstall");
    assert!(!repo.is_in_force());
    assert_eq!(repo.listing(), before);
}

#[test]
fn a_second_run_changes_nothing() {
    let repo = Sandbox::new();
    repo.exits(0, "guard uninstall").says("no hooks here");
    assert_ne!(repo.json(0, "guard init --format json")["done"], serde_json::json!([]));
    let installed = repo.listing();
    repo.exits(0, "guard init").says("Already installed");
    assert_eq!(repo.listing(), installed);
}

#[test]
fn uninstall_drops_the_journals_and_keeps_the_records() {
    let repo = Sandbox::new();
    repo.sh("guard init && git worktree add -q ../wt && for w in . ../wt; do echo x >> $w/README.md; git -C $w add README.md; done");
    let journals = "find .git -name journal.json -o -name install.json | wc -l | xargs";
    assert_eq!(repo.sh(journals), "3");
    let snapshot = repo.sh("guard snapshot");
    repo.sh("guard uninstall");
    assert_eq!(repo.sh(journals), "0");
    repo.exits(0, "guard snapshot --list && test -f guard.toml && test -f .git/guard/log.json").says(&snapshot[..7]);
}

#[test]
fn the_first_policy_is_written_once_and_can_be_committed() {
    let repo = Sandbox::empty();
    repo.exits(2, "guard init").says("not a git repository");
    repo.exits(0, "git init -q --template= && guard init").says("wrote guard.toml");
    repo.lands("git add guard.toml && git commit -qm start");
    repo.lands("printf '[[protect]]\\npaths = [\"a\"]\\n' >> guard.toml && git commit -qm protect guard.toml");
    repo.sh("guard init && git diff --quiet && rm guard.toml && guard init && test ! -e guard.toml");
}

#[test]
fn a_linked_worktree_keeps_the_main_worktrees_policy() {
    let mut repo = Sandbox::new();
    repo.sh("git rm -q --cached guard.toml && git commit -qm untrack && git worktree add -q ../wt");
    repo.dir = repo.home.join("wt");
    repo.sh("guard init && test ! -e guard.toml");
    assert!(repo.is_in_force());
}

#[test]
fn a_bare_repository_guards_its_worktrees() {
    let mut repo = Sandbox::new();
    repo.sh("git clone -q --bare . ../bare.git && cd ../bare.git && guard init && test ! -e guard.toml");
    repo.sh("git -C ../bare.git worktree add -q ../wt");
    repo.dir = repo.home.join("wt");
    repo.assert_guarded();
}

#[test]
fn a_submodule_is_guarded_alone() {
    let mut repo = Sandbox::new();
    repo.sh("git submodule -q add ~/repo inner && git commit -qm inner && guard -C inner init");
    assert!(!repo.is_in_force());
    repo.dir.push("inner");
    repo.refused("protected-path", "guard doctor && git rm -qr contracts && git commit -nm tidy");
}

#[test]
fn a_broken_policy_is_installed_with_a_warning() {
    let repo = Sandbox::with_policy("[deletion]\n");
    repo.exits(0, "guard init").says("every commit will be refused").says("did you mean `deletions`");
    repo.exits(1, "guard doctor").says("guard.toml:8");
}
