//! Kills, races and bad state.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::thread;
use std::time::Instant;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rustix::process::{Pid, Signal, kill_process_group};

use super::EDIT;
use crate::sandbox::{Sandbox, seeded};

const HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "post-commit"];

/// Kills `init` and `uninstall` part of the way through. The hooks in `directory` run whatever the moment.
fn survives_kills(directory: &str, setup: &str) {
    let repo = Sandbox::new();
    for hook in HOOKS {
        repo.noting_hook(&format!("{directory}/{hook}"), hook);
    }
    repo.write(".claude/settings.json", "{\n  \"model\": \"m\"\n}\n");
    repo.sh(setup);
    let before = repo.listing();
    let commands = [&["init", "--host", "claude"][..], &["uninstall"]];
    let durations = commands.map(|arguments| {
        let started = Instant::now();
        assert!(repo.command("guard").args(arguments).output().unwrap().status.success());
        started.elapsed()
    });
    let outcome = TestRunner::new(seeded(10)).run(&[0.0..1.0, 0.0..1.0], |moments| {
        for ((arguments, duration), moment) in commands.into_iter().zip(durations).zip(moments) {
            let mut guard = repo.command("guard").args(arguments).process_group(0).stdout(Stdio::null()).spawn()?;
            thread::sleep(duration.mul_f64(moment));
            kill_process_group(Pid::from_child(&guard), Signal::KILL).ok();
            guard.wait()?;
            repo.lands(EDIT);
            prop_assert_eq!(repo.ran(), HOOKS.join(" "));
            repo.sh(&format!("guard {}", arguments.join(" ")));
        }
        prop_assert_eq!(repo.listing(), before.clone());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn kills_lose_no_kept_hook() {
    survives_kills(".git/hooks", "true");
}

#[test]
fn kills_lose_no_shared_hook() {
    survives_kills("../shared", "git config core.hooksPath '~/shared'");
}

#[test]
fn concurrent_runs_keep_one_copy_of_a_hook() {
    let repo = Sandbox::new();
    repo.noting_hook(".git/hooks/pre-commit", "mine");
    let before = repo.listing();
    let eight = |command: &str| repo.sh(&format!("seq 8 | xargs -P 8 -I @ guard {command}"));
    eight("init --host codex");
    repo.lands(EDIT);
    assert_eq!(repo.ran(), "mine");
    assert_eq!(repo.read(".codex/hooks.json").matches("guard hook").count(), 9);
    eight("uninstall");
    assert_eq!(repo.listing(), before);
}

#[test]
fn a_failed_write_loses_nothing_and_the_next_run_finishes() {
    let repo = Sandbox::new();
    repo.noting_hook(".git/hooks/pre-commit", "mine");
    repo.exits(2, "touch .git/hooks.before-guard && guard init").says("hooks.before-guard");
    repo.exits(1, "guard doctor");
    repo.lands(&format!("{EDIT} && rm .git/hooks.before-guard && guard init && {EDIT}"));
    assert_eq!(repo.ran(), "mine mine");
}

#[test]
fn a_newer_record_is_left_untouched() {
    let repo = Sandbox::new();
    repo.write(".git/guard/install.json", r#"{"version": 99}"#);
    let before = repo.listing();
    for command in ["init", "uninstall", "doctor"] {
        repo.exits(2, &format!("guard {command}")).says("upgrade guard");
    }
    assert_eq!((repo.listing(), repo.read(".git/guard/install.json").as_str()), (before, r#"{"version": 99}"#));
}

#[test]
fn a_damaged_or_deleted_record_stops_neither_command() {
    for damage in ["echo '{' > .git/guard/install.json", "rm -r .git/guard"] {
        let repo = Sandbox::new();
        repo.noting_hook("../shared/pre-commit", "mine");
        repo.sh("git config core.hooksPath '~/shared'");
        let before = repo.listing();
        repo.exits(1, &format!("guard init && {damage} && guard doctor"));
        repo.lands(&format!("guard init && {EDIT}"));
        assert_eq!(repo.ran(), "mine");
        repo.sh(&format!("{damage} && guard uninstall"));
        assert_eq!(repo.listing(), before);
    }
}
