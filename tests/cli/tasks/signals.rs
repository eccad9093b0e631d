//! However guard or its child ends, no process stays.

use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Leaves a grandchild that ignores every signal that can be ignored.
const STUBBORN: &str = "sh -c 'trap \"\" HUP INT TERM; echo $$ > ~/draft; mv ~/draft ~/pid; exec sleep 100' &
    until [ -e ~/pid ]; do sleep 0.02; done";

#[track_caller]
fn eventually(repo: &Sandbox, condition: &str) {
    let started = Instant::now();
    while repo.run(condition).code != Some(0) {
        assert!(started.elapsed() < Duration::from_secs(30), "`{condition}` never held");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A zombie counts as gone, since some containers have nobody to reap it.
#[track_caller]
fn grandchild_ends(repo: &Sandbox) {
    eventually(repo, "pid=$(cat ~/pid); ! kill -0 $pid || ps -o stat= -p $pid | grep -q Z");
}

/// Returns once `agent` has made `~/pid`.
fn start(repo: &Sandbox, command: &str, agent: &str) -> Child {
    repo.write("../agent.sh", agent);
    repo.write("../task.toml", "[[command]]\nrun = 'sh ~/agent.sh'\nfails_without = ['src/']");
    repo.sh("mkdir -p ~/tmp && rm -f ~/pid && echo x >> src/a.rs");
    let mut bash = repo.command("bash");
    bash.args(["-c", &format!("exec {command}")]).env("TMPDIR", repo.home.join("tmp"));
    let child = bash.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    eventually(repo, "test -s ~/pid");
    child
}

fn signal(repo: &Sandbox, guard: Child, name: &str) -> (Option<i32>, Value) {
    repo.sh(&format!("kill -s {name} {}", guard.id()));
    let output = guard.wait_with_output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

#[test]
fn a_timeout_ends_the_whole_group_and_outranks_the_result() {
    let repo = Sandbox::new();
    repo.write("../agent.sh", format!("echo \"You've hit your limit\"; {STUBBORN}; trap 'exit 0' TERM; wait"));
    assert_eq!(repo.json(1, "guard run --format json --timeout 1s -- sh ../agent.sh")["outcome"], "timeout");
    grandchild_ends(&repo);
}

#[test]
fn a_timeout_works_while_nobody_reads_the_output() {
    let repo = Sandbox::new();
    let guard = start(&repo, "guard run --timeout 1s -- sh ../agent.sh", "echo $$ > ~/pid; exec yes");
    grandchild_ends(&repo);
    assert_eq!(guard.wait_with_output().unwrap().status.code(), Some(1));
}

#[test]
fn what_an_agent_leaves_running_ends_with_it() {
    let repo = Sandbox::new();
    repo.write("../agent.sh", format!("{STUBBORN}; echo Done."));
    assert_eq!(repo.sh("guard run -- sh ../agent.sh"), "Done.");
    grandchild_ends(&repo);
}

#[test]
fn a_daemon_that_holds_the_output_open_is_not_waited_for() {
    let repo = Sandbox::new();
    let agent = "set -m; sleep 100 & echo $! > ~/pid; echo Done.";
    assert_eq!(repo.sh(&format!("guard run -- bash -c '{agent}'; kill $(cat ~/pid)")), "Done.");
}

#[test]
fn signals_are_passed_on_and_never_end_in_success() {
    for name in ["HUP", "INT", "TERM"] {
        let repo = Sandbox::new();
        // Where the tests run under `nohup`, guard inherits that, and this would wait for ever.
        if name == "HUP" && repo.run("kill -s HUP $$").code == Some(0) {
            continue;
        }
        let agent = format!(
            "trap 'echo {name} > ~/heard; echo Done.; exit 0' {name}; guard claim docs; echo x >> src/a.rs
            echo $$ > ~/pid; while :; do sleep 0.05; done"
        );
        repo.write("../any.toml", "scope = ['.']");
        let guard = start(&repo, "guard run --format json --task ../any.toml -- sh ../agent.sh", &agent);
        let (code, report) = signal(&repo, guard, name);
        assert_eq!((code, &report["outcome"]), (Some(1), &"failed".into()));
        assert_eq!(repo.read("../heard").trim(), name);
        repo.exits(0, "guard claim --agent other docs");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn under_nohup_a_hangup_is_ignored() {
    let repo = Sandbox::new();
    let agent = "echo $$ > ~/pid; until [ -e ~/go ]; do sleep 0.02; done; echo Done.";
    let mut guard = start(&repo, "nohup guard run -- sh ../agent.sh", agent);
    repo.sh(&format!("kill -s HUP {} && touch ~/go", guard.id()));
    assert!(guard.wait().unwrap().success());
}

#[test]
fn an_interrupted_check_is_an_error() {
    let repo = Sandbox::new();
    let guard = start(&repo, "guard verify --format json ../task.toml", &format!("{STUBBORN}; wait"));
    let (code, report) = signal(&repo, guard, "INT");
    assert_eq!((code, &report["error"]), (Some(2), &"interrupted by SIGINT".into()));
    grandchild_ends(&repo);
}

#[test]
fn a_killed_guard_takes_its_command_along_and_leaves_its_checkout_to_the_next() {
    let repo = Sandbox::new();
    let guard = start(&repo, "guard verify ../task.toml", &format!("{STUBBORN}; wait"));
    repo.write("../quick.toml", "[[command]]\nrun = 'grep -qx x src/a.rs'\nfails_without = ['src/']");
    let copies = "TMPDIR=~/tmp guard verify ../quick.toml >&2; ls -A ~/tmp";
    assert_eq!(repo.sh(copies).lines().count(), 2);
    signal(&repo, guard, "KILL");
    grandchild_ends(&repo);
    assert_eq!(repo.sh(copies).lines().count(), 2);
}
