//! Hooks that were there first.

use super::EDIT;
use crate::sandbox::Sandbox;

const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "post-commit", "post-index-change"];

#[test]
fn a_kept_hook_sees_what_it_saw_before() {
    let repo = Sandbox::new();
    repo.write(".git/hooks/lib/shared.sh", "near=neighbour\n");
    let body = r#". "$(dirname "$0")/lib/shared.sh"
echo "$(basename "$0") $# $* $near $(cat) $(head -n 1 "$(dirname "$0")/../../README.md")" >> ~/ran"#;
    for hook in HOOKS {
        repo.script(&format!(".git/hooks/{hook}"), body);
    }
    let run_all = format!("for hook in {}; do echo input | .git/hooks/$hook 1 0; done", HOOKS.join(" "));
    let before = repo.listing();
    repo.sh(&run_all);
    let expected = repo.ran();
    assert!(expected.starts_with("pre-commit 2 1 0 neighbour input README.md 1 prepare"), "{expected}");
    repo.exits(0, &format!("guard init && guard init && {run_all}"))
        .says("- kept the pre-commit hook as .git/hooks.before-guard/pre-commit, which runs after guard\n");
    assert_eq!(repo.ran(), expected);
    repo.assert_guarded();
    repo.sh("guard uninstall");
    assert_eq!(repo.listing(), before);
}

#[test]
fn a_kept_hook_still_refuses_with_its_own_code() {
    let repo = Sandbox::new();
    repo.script(".git/hooks/pre-commit", "echo lint failed; exit 7");
    repo.sh("guard init");
    repo.exits(7, ".git/hooks/pre-commit");
    repo.exits(1, EDIT).says("lint failed");
}

#[test]
fn a_kept_hook_cannot_hide_what_the_commit_holds() {
    let repo = Sandbox::new();
    repo.script(".git/hooks/prepare-commit-msg", "git reset -q");
    repo.refused("protected-path", "guard init && git rm -qr contracts && git commit -nm tidy");
}

#[test]
fn odd_hooks_behave_as_before_and_come_back_exactly() {
    let repo = Sandbox::new();
    repo.script("tools/hook", r#"basename "$0" >> ~/ran"#);
    repo.sh("cd .git/hooks && ln -s ../../tools/hook dispatch && ln -s dispatch pre-commit
        ln -s ../../tools/hook post-commit && ln -s gone post-index-change
        echo 'exit 1' > prepare-commit-msg && chmod 640 prepare-commit-msg");
    let before = repo.listing();
    repo.lands(&format!("guard init && {EDIT}"));
    assert_eq!(repo.ran(), "pre-commit post-commit");
    repo.assert_guarded();
    repo.sh("guard uninstall");
    assert_eq!(repo.listing(), before);
}

#[test]
fn a_hook_that_others_link_to_stays_where_it_is() {
    for dispatcher in ["pre-commit", "post-commit"] {
        let repo = Sandbox::new();
        repo.script(&format!(".git/hooks/{dispatcher}"), r#"basename "$0" >> ~/ran"#);
        repo.sh(&format!("ln -s {dispatcher} .git/hooks/commit-msg"));
        let before = repo.listing();
        repo.lands(&format!("guard init && {EDIT}"));
        let ran = repo.ran();
        assert!(ran.contains(dispatcher) && ran.contains("commit-msg"), "{ran}");
        repo.assert_guarded();
        repo.sh("guard uninstall");
        assert_eq!(repo.listing(), before);
    }
}

#[test]
fn a_moved_repository_keeps_both_hooks() {
    let mut repo = Sandbox::new();
    repo.noting_hook(".git/hooks/pre-commit", "mine");
    repo.sh("guard init && mv ~/repo ~/\"it's moved\" && git -C ~/it* worktree add -q ../wt");
    repo.dir = repo.home.join("wt");
    repo.lands(EDIT);
    assert_eq!(repo.ran(), "mine");
    assert!(repo.is_in_force());
}

#[test]
fn a_hook_written_over_guards_loses_neither_it_nor_the_first() {
    let repo = Sandbox::new();
    let hook = ".git/hooks/prepare-commit-msg";
    repo.noting_hook(hook, "first");
    repo.sh("guard init");
    repo.noting_hook(hook, "second");
    assert!(!repo.is_in_force());
    repo.lands(&format!("rm ~/ran && guard init && {EDIT}"));
    assert_eq!(repo.ran(), "second");
    repo.exits(0, "guard uninstall").says("left .git/hooks.before-guard/prepare-commit-msg");
    assert!(repo.read(hook).contains("second"));
    assert!(repo.read(".git/hooks.before-guard/prepare-commit-msg").contains("first"));
}

#[test]
fn a_tool_that_wraps_guards_hook_causes_no_loop() {
    let repo = Sandbox::new();
    repo.noting_hook(".git/hooks/pre-commit", "first");
    repo.sh("guard init && mv .git/hooks/pre-commit .git/hooks/pre-commit.orig");
    repo.script(".git/hooks/pre-commit", r#"test -e ~/ran && exit 1; echo wrapper >> ~/ran; exec "$0.orig""#);
    for command in ["guard init", "guard uninstall"] {
        repo.lands(&format!("{command} && {EDIT}"));
        assert_eq!(repo.ran(), "wrapper first");
    }
}

#[test]
fn the_first_hook_comes_back_when_guards_was_deleted() {
    for command in ["guard uninstall", "guard init"] {
        let repo = Sandbox::new();
        repo.noting_hook(".git/hooks/pre-commit", "mine");
        repo.lands(&format!("guard init && rm .git/hooks/pre-commit && {command} && guard uninstall && {EDIT}"));
        assert_eq!(repo.ran(), "mine");
    }
}

#[test]
fn lines_added_to_guards_hook_are_not_lost() {
    for command in ["guard init", "guard uninstall"] {
        let repo = Sandbox::new();
        repo.sh("guard init && echo 'make lint' >> .git/hooks/post-index-change");
        repo.exits(0, "guard doctor").says("never run");
        repo.exits(0, command).says(".git/guard/edited/post-index-change");
        assert!(repo.read(".git/guard/edited/post-index-change").ends_with("make lint\n"));
    }
}
