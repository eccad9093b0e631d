//! `doctor` against what git really does.

use crate::sandbox::{POLICY, Sandbox, project_file};

fn guarded() -> Sandbox {
    let repo = Sandbox::new();
    repo.sh("guard init");
    repo
}

#[test]
fn every_way_of_losing_the_last_check_is_noticed_and_its_fix_works() {
    let repo = guarded();
    for damage in [
        "rm $hook",
        "chmod -x $hook",
        ": > $hook",
        "{ echo 'exit 0'; cat $hook; } > ~/edited && cat ~/edited > $hook",
        "cp .git/hooks/post-index-change $hook",
        "printf '#!/bin/sh\\n# guard git-hook prepare-commit-msg\\n' > $hook",
        "rm -r .git/hooks",
        "git config --global core.hooksPath ~/elsewhere",
    ] {
        repo.sh(&format!("hook=.git/hooks/prepare-commit-msg; {damage}"));
        assert!(!repo.is_in_force(), "{damage}");
        let report = repo.json(1, "guard doctor --format json");
        repo.sh(&format!("cd / && {}", report["problems"][0]["fix"].as_str().unwrap()));
        assert!(repo.is_in_force(), "{damage}");
    }
}

#[test]
fn another_program_under_guards_name_is_noticed() {
    let repo = guarded();
    repo.sh("mv ~/bin/guard ~/moved");
    repo.script("../bin/guard", "echo Guard version 2");
    repo.exits(1, "~/moved doctor").says("not this guard");
    repo.refused("protected-path", "~/moved init && git rm -qr contracts && git commit -m tidy");
}

#[test]
fn only_the_early_check_may_be_missing() {
    let repo = Sandbox::new();
    repo.noting_hook(".git/hooks/pre-commit", "mine");
    repo.sh("guard init && grep -q git-hook .git/hooks/pre-commit && rm .git/hooks/pre-commit");
    assert!(repo.is_in_force());
    repo.exits(1, "rm .git/hooks/post-index-change && guard doctor").says("cannot see how files are staged");
}

#[test]
fn the_environment_can_switch_guard_off() {
    let repo = guarded();
    repo.exits(1, "GUARD_OVERRIDE=always guard doctor").says("unset GUARD_OVERRIDE");
    let gemini = "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=";
    repo.exits(1, &format!("{gemini}; guard doctor")).says("guard commit");
    let installed = repo.listing();
    repo.exits(1, &format!("{gemini}; guard init"));
    assert_eq!(repo.listing(), installed);
}

#[test]
fn what_is_installed_under_one_git_serves_any_other() {
    let repo = Sandbox::new();
    let git = repo.sh("command -v git");
    repo.script("../new/git", &format!("case $1 in version) echo 2.54.0;; hook) ;; *) exec {git} \"$@\";; esac"));
    repo.sh("git config core.hooksPath ~/shared && PATH=~/new:$PATH guard init");
    repo.exits(1, "git config --get-regexp '^hook[.]'");
    repo.assert_guarded();
}

#[test]
fn other_configured_hooks_are_left_alone() {
    let repo = Sandbox::new();
    repo.sh("git config hook.lint.command true && git config hook.lint.event pre-commit");
    let before = repo.sh("git config core.hooksPath ~/shared && cat .git/config");
    repo.sh("guard init");
    repo.assert_guarded();
    assert_eq!(repo.sh("guard uninstall > /dev/null && cat .git/config"), before);
}

#[test]
fn a_deleted_worktree_is_no_problem() {
    let repo = guarded();
    repo.sh("git worktree add -q ../gone && git worktree add -q ../reused && rm -r ../gone ../reused");
    assert_eq!(repo.json(0, "git init -q ../reused && guard doctor --format json")["worktrees"], 1);
}

#[test]
fn warnings_do_not_fail() {
    let repo = guarded();
    assert_eq!(repo.json(0, "guard doctor --format json")["warnings"], serde_json::json!([]));
    repo.write("guard.toml", "[[protect]]\npaths = ['contracts/', 'contarcts/', '!none']\n[review]\npaths = ['auth/']");
    let doctor = repo.exits(0, "guard init && guard doctor");
    doctor.says("`contarcts/` matches no").says("`auth/`").omits("`contracts/`").omits("none");
    Sandbox::with_policy("[rules]\nprotected-path = 'warn'")
        .exits(0, "guard init; guard doctor")
        .says("refuses nothing");
}

#[test]
fn retired_keys_are_named_and_init_removes_them() {
    let kept = format!("# Ours.\n{POLICY}");
    for (before, after) in [
        (format!("{kept}[history]\n# Why.\nroutine_snapshots = false\n"), format!("{kept}[history]\n")),
        (format!("staging.agents_only = true\n{kept}"), kept.clone()),
        (format!("staging.agents_only = true\n{kept}").replace('\n', "\r\n"), kept.replace('\n', "\r\n")),
        (
            format!("staging = {{ agents_only = true, strict = true }}\n{kept}"),
            format!("staging = {{ strict = true }}\n{kept}"),
        ),
    ] {
        let repo = Sandbox::new();
        repo.write("guard.toml", before);
        repo.sh("git commit -qam policy && guard init && git restore guard.toml");
        repo.exits(0, "guard doctor").says("` in guard.toml no longer does anything");
        repo.lands(repo.sh("guard init").split_once("commit what was written: ").unwrap().1);
        assert_eq!(repo.read("guard.toml"), after);
        repo.exits(0, "git config guard.agentsOnly true && guard doctor").says("--people warn").omits("guard.toml");
        repo.exits(0, "guard init > /dev/null && guard doctor").omits("no longer");
    }
}

#[test]
fn snapshots_that_are_still_in_git_are_named_and_init_moves_them() {
    let repo = guarded();
    repo.sh(&format!(
        "git fast-import --quiet < '{}'",
        project_file("fixtures/formats/snapshots-1/commits.txt").display()
    ));
    repo.exits(0, "guard doctor").says("under refs/guard/");
    assert_eq!(repo.sh("guard init > /dev/null && git for-each-ref refs/guard"), "");
}

#[test]
fn damaged_state_is_noticed_and_its_fix_works() {
    let repo = guarded();
    repo.sh("git worktree add -q ../wt && mkdir -p .git/guard/reviews .git/worktrees/wt/guard");
    let files = ["claims", "declarations", "journal", "log", "reviews/1", "../worktrees/wt/guard/declarations"];
    let cases = files.map(|file| (file, "{\"vers")).into_iter().chain([("claims", r#"{"version":1,"data":7}"#)]);
    for (file, text) in cases {
        repo.write(&format!(".git/guard/{file}.json"), text);
        let problems = repo.json(1, "guard doctor --format json")["problems"].clone();
        assert_eq!(problems.as_array().unwrap().len(), 1, "{problems}");
        repo.sh(&format!("{} && guard doctor", problems[0]["fix"].as_str().unwrap()));
    }
    repo.write(".git/guard/claims.json", r#"{"version":99,"data":[]}"#);
    repo.exits(1, "guard doctor").says("newer guard");
}

#[test]
fn it_runs_nothing_that_the_repository_names() {
    let repo = guarded();
    repo.write(
        "lefthook.yml",
        "prepare-commit-msg:\n  commands:\n    guard:\n      run: .git/guard/hooks/prepare-commit-msg\n",
    );
    repo.script(".git/hooks/prepare-commit-msg", "call_lefthook() { echo lefthook >> ~/ran; }; call_lefthook");
    repo.sh("mkdir ~/other && cp ~/bin/guard ~/other/ && ~/other/guard init || true; rm ~/other/guard");
    repo.noting_hook("../other/guard", "program");
    repo.exits(1, "guard doctor").says("not this guard");
    assert_eq!(repo.ran(), "");
}

#[test]
fn a_checkout_that_is_marked_bare_is_a_problem_and_still_guarded() {
    let repo = guarded();
    repo.sh("git worktree add -q ../wt && git config core.bare true");
    repo.agent("ant").denied("protected-path", "rm -rf contracts");
    repo.exits(1, "guard doctor").says("core.bare is true");
    repo.sh(repo.json(1, "guard -C ../wt doctor --format json")["problems"][0]["fix"].as_str().unwrap());
    assert!(repo.is_in_force());
}

#[test]
fn stored_bytes_are_the_state_of_every_worktree() {
    const SIZE: u64 = 200_000;
    let repo = guarded();
    let stored = || repo.json(0, "guard doctor --format json")["stored_bytes"].as_u64().unwrap() / SIZE;
    assert_eq!(stored(), 0);
    repo.sh("git worktree add -q ../wt && mkdir -p .git/worktrees/wt/guard .git/guard/runs/1
        head -c 200000 /dev/zero | tee .git/worktrees/wt/guard/more > .git/guard/runs/1/stdout");
    assert_eq!(stored(), 2);
    repo.exits(0, "guard doctor").says("Guard stores ");
}

#[test]
fn a_file_monitor_is_suggested_only_where_calls_scan_many_files() {
    let repo = guarded();
    repo.agent("ant").change("src/a.rs", 1);
    repo.exits(0, "guard doctor").omits("file monitor");
    let blob = repo.sh("git rev-parse HEAD:src/a.rs");
    repo.write(
        "../entries",
        (0..20_000).map(|number| format!("100644 {blob}\tmany/{number}")).collect::<Vec<_>>().join("\n"),
    );
    repo.sh("git update-index --index-info < ../entries");
    repo.exits(0, "guard doctor").says("file monitor").says("core.fsmonitor");
    repo.exits(0, "git config core.fsmonitor false; guard doctor").omits("file monitor");
    repo.exits(0, "git config --unset core.fsmonitor; guard forget --all; guard doctor").omits("file monitor");
}
