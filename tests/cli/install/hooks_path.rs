//! `core.hooksPath`, and hooks directories that are not guard's to write.

use super::EDIT;
use crate::sandbox::Sandbox;

/// Installs, checks that `expected` hooks still run once each and that nothing shows in `git status`, and uninstalls.
#[track_caller]
fn round_trip(repo: &Sandbox, expected: &str) {
    let before = repo.listing();
    let outside = || repo.listing().lines().filter(|line| line.contains("./shared")).collect::<String>();
    let shared = outside();
    repo.sh("guard init");
    repo.exits(0, "guard init").says("Already installed");
    assert_eq!(repo.sh("git status --short"), "");
    assert_eq!(outside(), shared);
    repo.lands(EDIT);
    assert_eq!(repo.ran(), expected);
    repo.assert_guarded();
    repo.sh("guard uninstall");
    assert_eq!(repo.listing(), before);
    repo.ran();
}

#[test]
fn a_directory_that_others_share_is_never_written() {
    for setup in [
        "git config --global core.hooksPath ~/shared",
        "git config core.hooksPath '~/shared'",
        "git config core.hooksPath ../shared",
        "rmdir .git/hooks && ln -s ~/shared .git/hooks",
    ] {
        let repo = Sandbox::new();
        for hook in ["pre-commit", "commit-msg", "post-commit"] {
            repo.noting_hook(&format!("../shared/{hook}"), hook);
        }
        repo.sh(&format!("git worktree add -q ../wt && {setup}"));
        round_trip(&repo, "pre-commit commit-msg post-commit");
    }
}

#[test]
fn shared_hooks_keep_their_input_and_can_be_added_later() {
    let repo = Sandbox::new();
    repo.script("../shared/reference-transaction", r#"test "$1" != committed || cut -d ' ' -f 3 >> ~/ran"#);
    repo.sh("git config --global core.hooksPath ~/shared && guard init && git tag v1");
    assert_eq!(repo.ran(), "refs/tags/v1");
    repo.script("../shared/commit-msg", "echo too short; exit 1");
    repo.exits(1, EDIT).says("too short");
}

#[test]
fn global_hooks_inside_the_worktree_are_still_everyones() {
    let repo = Sandbox::new();
    repo.sh("mkdir all && git config --global core.hooksPath ~/repo/all && guard init && rmdir all");
    repo.assert_guarded();
}

#[test]
fn a_projects_own_directory_is_used_without_changing_the_project() {
    for (hook, setup) in [
        ("pre-commit", "git config core.hooksPath .githooks"),
        ("prepare-commit-msg", "git config core.hooksPath .githooks"),
        ("pre-commit", "rmdir .git/hooks && ln -s ../.githooks .git/hooks"),
        ("post-commit", "rmdir .git/hooks && ln -s ../.githooks .git/hooks"),
    ] {
        let repo = Sandbox::new();
        repo.noting_hook(&format!(".githooks/{hook}"), "tracked");
        repo.sh(&format!("git add .githooks && git commit -qm hooks && git worktree add -q ../wt && {setup}"));
        round_trip(&repo, "tracked");
    }
}

#[test]
fn a_path_that_holds_no_hooks_is_guarded_too() {
    for path in ["/dev/null", "''", "'not [there]'", ".git/hooks", ".git/other", "~/repo/.git/hooks"] {
        let repo = Sandbox::new();
        repo.sh(&format!("mkdir .git/other && git worktree add -q ../wt && git config core.hooksPath {path}"));
        round_trip(&repo, "");
    }
}

#[test]
fn a_relative_path_covers_a_new_worktree_and_a_moved_repository() {
    let mut repo = Sandbox::new();
    repo.noting_hook(".githooks/pre-commit", "$(basename \"$PWD\")");
    repo.sh("git add .githooks && git commit -qm hooks && git config core.hooksPath .githooks && guard init");
    repo.sh("git worktree add -q --no-checkout ../wt && git -C ../wt reset -q --hard && git clean -qdxf");
    repo.lands(&format!("{EDIT} && cd ../wt && {EDIT}"));
    assert_eq!(repo.ran(), "repo wt");
    assert!(repo.is_in_force());
    repo.sh("git worktree remove ../wt && mv ~/repo ~/moved");
    repo.dir = repo.home.join("moved");
    repo.lands(EDIT);
    assert_eq!(repo.ran(), "moved");
    assert!(repo.is_in_force());
}

#[test]
fn setting_the_path_again_displaces_neither_guard_nor_the_projects_hooks() {
    let repo = Sandbox::new();
    for place in [".husky/_", "other", ".git/hooks"] {
        repo.noting_hook(&format!("{place}/commit-msg"), place);
    }
    repo.sh("guard init");
    for (change, place) in [
        ("core.hooksPath .husky/_", ".husky/_"),
        ("core.hooksPath other", "other"),
        ("--unset core.hooksPath", ".git/hooks"),
    ] {
        repo.lands(&format!("git config {change} && {EDIT}"));
        assert_eq!(repo.ran(), place);
        assert!(repo.is_in_force());
    }
}

#[test]
fn hooks_that_a_tool_installs_among_the_forwarders_go_on_running() {
    let repo = Sandbox::new();
    repo.sh("git config core.hooksPath .githooks && guard init && git config --unset core.hooksPath");
    for hook in ["prepare-commit-msg", "commit-msg"] {
        repo.noting_hook(&format!("{}/{hook}", repo.sh("git rev-parse --git-path hooks")), hook);
    }
    repo.lands(&format!("guard init && {EDIT}"));
    assert_eq!(repo.ran(), "prepare-commit-msg commit-msg");
    assert!(repo.is_in_force());
    repo.exits(0, "guard uninstall").says("install them again");
}

#[test]
fn a_changed_path_is_followed_and_the_old_one_cleaned() {
    let repo = Sandbox::new();
    let before = repo.listing();
    for path in ["one", ".git/hooks", "~/shared", "two"] {
        repo.sh(&format!("git config core.hooksPath {path}"));
        repo.is_in_force();
        repo.sh("guard init");
        assert!(repo.is_in_force());
    }
    assert_eq!(repo.sh("guard uninstall > /dev/null && git config core.hooksPath"), "two");
    repo.sh("git config --unset core.hooksPath");
    assert_eq!(repo.listing(), before);
}

#[test]
fn a_worktree_can_have_a_path_of_its_own() {
    let repo = Sandbox::new();
    repo.sh("git config extensions.worktreeConfig true && git worktree add -q ../wt");
    repo.sh("git config --global core.hooksPath ~/shared");
    repo.sh("git -C ../wt config --worktree core.hooksPath ~/repo/.git/hooks && guard init");
    assert!(repo.is_in_force());
    repo.sh("git -C ../wt config --worktree core.hooksPath /dev/null");
    assert!(!repo.is_in_force());
    repo.sh("guard init && git -C ../wt worktree add -q ../later");
    assert!(repo.is_in_force());
    assert_eq!(repo.sh("guard uninstall > /dev/null && git -C ../later config core.hooksPath"), "/dev/null");
}

#[test]
fn uninstalling_a_copy_leaves_the_original_guarded() {
    let repo = Sandbox::new();
    repo.sh("git config core.hooksPath ~/repo/.git/hooks && guard init && git worktree add -q ../wt");
    repo.sh("cp -R . ../copy && guard -C ../copy init && guard -C ../copy uninstall");
    assert!(repo.is_in_force());
}

#[test]
fn hooks_from_a_submodule_are_not_written() {
    let repo = Sandbox::new();
    repo.noting_hook("../origin/pre-commit", "theirs");
    repo.sh(
        "(cd ../origin && git init -q && git add . && git commit -qm hooks) && git submodule -q add ~/origin hooks",
    );
    repo.sh("git commit -qm hooks && git config core.hooksPath hooks");
    round_trip(&repo, "theirs");
}

#[test]
fn a_commit_that_is_under_way_at_an_uninstall_lands_and_runs_its_own_hooks() {
    let repo = Sandbox::new();
    repo.script("../shared/pre-commit", "guard uninstall && git rm -qr contracts");
    repo.noting_hook("../shared/commit-msg", "commit-msg");
    repo.sh("git config --global core.hooksPath ~/shared && guard init");
    repo.lands(EDIT);
    assert_eq!(repo.ran(), "commit-msg");
}

#[test]
fn a_hook_of_an_earlier_path_is_no_longer_passed_on() {
    for between in ["true", "guard uninstall"] {
        let repo = Sandbox::new();
        repo.noting_hook("../earlier/reference-transaction", "earlier");
        repo.sh(&format!("git config --global core.hooksPath ~/earlier && guard init && {between}"));
        repo.sh("git config --global core.hooksPath ~/later && guard init");
        repo.ran();
        repo.sh("git tag v1");
        assert_eq!(repo.ran(), "");
    }
}

#[test]
fn an_agent_cannot_commit_while_a_hook_manager_has_displaced_guard() {
    for install in ["mkdir -p .husky/_; git config core.hooksPath .husky/_", "rm .git/hooks/*"] {
        let repo = Sandbox::guarded("");
        repo.sh(install);
        let bot = repo.agent("bot");
        bot.bash(bot.denied("bypass", "git commit -m x").fix());
        bot.allowed("git commit -m x");
        repo.refused("protected-path", "git rm -qr contracts; git commit -m x");
    }
}
