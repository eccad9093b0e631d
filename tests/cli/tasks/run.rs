//! `guard run`: outcomes, input, output and claims.

use std::fs;
use std::io::{self, Read};

use serde_json::Value;

use super::result;
use crate::sandbox::{Sandbox, project_file};

#[track_caller]
fn ends(repo: &Sandbox, outcome: &str, options: &str, script: &str) -> Value {
    repo.write("../agent.sh", script);
    let report = repo.json((outcome != "ok").into(), &format!("guard run --format json {options} -- sh ../agent.sh"));
    assert_eq!(report["outcome"], outcome, "`{script}`: {report:#}");
    report
}

fn kept(report: &Value, field: &str) -> String {
    fs::read_to_string(report[field].as_str().unwrap()).unwrap()
}

/// Every sample is printed by a command that exits with 0.
#[track_caller]
fn samples_end_as(outcome: &str) {
    let repo = Sandbox::new();
    for sample in fs::read_dir(project_file("fixtures/results").join(outcome)).unwrap() {
        let name = format!("{outcome}/{}", sample.unwrap().file_name().display());
        ends(&repo, outcome, "", &format!("cat {}", result(&name)));
    }
}

#[test]
fn whole_answers_are_ok() {
    samples_end_as("ok");
}

#[test]
fn exhausted_quotas_fail() {
    samples_end_as("quota");
}

#[test]
fn api_errors_fail() {
    samples_end_as("api-error");
}

#[test]
fn empty_answers_fail() {
    samples_end_as("empty-output");
    ends(&Sandbox::new(), "empty-output", "", "echo; echo 'Loading settings' >&2");
}

#[test]
fn cut_off_runs_fail() {
    samples_end_as("cut-off");
    ends(&Sandbox::new(), "cut-off", "", &format!("head -c 70 {}", result("ok/claude.json")));
}

#[test]
fn runs_without_work_fail() {
    samples_end_as("zero-work");
}

#[test]
fn a_bad_exit_fails_unless_the_result_says_more() {
    let repo = Sandbox::new();
    for (sample, outcome) in [("ok", "failed"), ("cut-off", "failed"), ("api-error", "api-error"), ("quota", "quota")] {
        let report = ends(&repo, outcome, "", &format!("cat {}; exit 3", result(&format!("{sample}/codex.jsonl"))));
        assert_eq!(report["exit_code"], 3);
    }
    assert_eq!(ends(&repo, "failed", "", "kill -s KILL $$")["cause"], "the command was ended by SIGKILL");
}

#[test]
fn fatal_errors_on_standard_error_are_read() {
    let repo = Sandbox::new();
    for outcome in ["api-error", "quota"] {
        ends(&repo, outcome, "", &format!("cat {} >&2; exit 1", result(&format!("{outcome}/gemini-fatal.txt"))));
    }
    ends(&repo, "quota", "", "echo 'ERROR: quota exceeded' >&2; exit 1");
    ends(&repo, "ok", "", "echo 'quota exceeded, retrying' >&2; echo Done.");
}

#[test]
fn only_what_a_failed_or_silent_run_logged_counts_as_quota() {
    let repo = Sandbox::new();
    for (outcome, script) in [
        ("empty-output", "true"),
        ("quota", "echo 429 quota exceeded >> ../log"),
        ("empty-output", "true"),
        ("failed", "echo crashed >> ../log; exit 1"),
        ("ok", "echo 429 quota exceeded >> ../log; echo Done."),
        ("quota", "echo RESOURCE_EXHAUSTED >> ../log; echo Sorry.; exit 1"),
        ("quota", "echo 429 quota exceeded > ../log"),
        ("quota", "echo 429 quota exceeded > ../log"),
        ("quota", "{ echo Rate limit reached; seq 99; } > ../log"),
    ] {
        ends(&repo, outcome, "--log ../log", script);
    }
}

#[test]
fn input_is_empty_unless_a_file_is_given() {
    let repo = Sandbox::new();
    assert_eq!(repo.run_with_input("guard run -- sh -c 'cat; echo end'; cat", "mine\n").stdout, "end\nmine\n");
    assert_eq!(repo.sh("guard run --stdin .gitignore -- cat"), "target/");
}

#[test]
fn output_is_passed_through_untouched_or_only_kept() {
    let repo = Sandbox::new();
    let script = "printf '\\033[1mout'; echo err >&2";
    let report = ends(&repo, "ok", "", script);
    assert_eq!([kept(&report, "output"), kept(&report, "stderr")], ["\x1b[1mout", "err\n"]);
    let passed = repo.exits(0, "guard run -- sh ../agent.sh");
    assert_eq!([passed.stdout, passed.stderr], ["\x1b[1mout", "err\n"]);
    assert_eq!(repo.sh("git status --porcelain"), "");
    repo.exits(1, "guard run -- true").says("guard: empty-output: the run gave no answer");
}

#[test]
fn output_arrives_while_the_agent_runs() {
    let agent = "printf first; until [ -e ../seen ]; do sleep 0.02; done";
    let script =
        format!("set -o pipefail; guard run --timeout 20s -- sh -c '{agent}' | (head -c 5; touch ../seen; cat)");
    assert_eq!(Sandbox::new().sh(&script), "first");
}

#[test]
fn a_child_that_fills_both_pipes_does_not_deadlock() {
    let flood = "seq 200000 >&2; seq 200000; seq 200000 >&2 & seq 200000; wait";
    let passed = Sandbox::new().exits(0, &format!("guard run --timeout 1m -- sh -c '{flood}'"));
    assert_eq!([passed.stdout.lines().count(), passed.stderr.lines().count()], [400_000; 2]);
}

#[test]
fn a_full_pipe_that_does_not_block_loses_nothing() {
    let repo = Sandbox::new();
    let (mut reader, mut writer) = io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    let filling: usize = std::iter::from_fn(|| io::Write::write(&mut writer, &[0; 512]).ok()).sum();
    let agent = "head -c 100000 /dev/zero";
    let mut guard = repo.command("guard").args(["run", "--", "sh", "-c", agent]).stdout(writer).spawn().unwrap();
    // Guard keeps what it has read just before it meets the full pipe.
    repo.sh("until [ -s .git/guard/runs/*/stdout ]; do sleep 0.02; done");
    assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap(), filling + 100_000);
    assert!(guard.wait().unwrap().success());
}

#[test]
fn the_agents_input_is_searched_like_any_file() {
    let repo = Sandbox::new();
    repo.write("../task.toml", "[[absent]]\npattern = 'a.rs 100'");
    repo.exits(1, "guard run --task ../task.toml --stdin src/a.rs -- wc").says("src/a.rs:100");
}

#[test]
fn a_closed_pipe_is_no_pass_and_does_not_stop_the_agent() {
    let repo = Sandbox::new();
    let script = "set -o pipefail; guard run -- sh -c 'seq 100000; touch finished' | true";
    repo.exits(2, script).says("cannot pass the agent's output on");
    assert!(repo.dir.join("finished").exists());
}

#[test]
fn kept_output_loses_its_middle_above_64_mebibytes() {
    let repo = Sandbox::new();
    for (filling, is_whole) in [((64 << 20) - 10, true), ((64 << 20) - 9, false)] {
        let script = format!("{{ echo first; head -c {filling} /dev/zero; echo end; }} >&2; echo Done.");
        let text = kept(&ends(&repo, "ok", "", &script), "stderr");
        assert!(text.starts_with("first\n") && text.ends_with("\0end\n") && text.len() <= 64 << 20);
        assert_eq!((text.len() == 64 << 20, text.contains("left out")), (is_whole, !is_whole));
    }
}

#[test]
fn old_output_is_pruned_but_not_that_of_a_live_run() {
    let repo = Sandbox::new();
    let nested =
        "cd .git/guard/runs; for n in $(seq 100 399); do mkdir 9$n; done; cd ../../..; guard run -- echo inner";
    assert_eq!(kept(&ends(&repo, "ok", "", nested), "output"), "inner\n");
    assert_eq!(repo.sh("ls .git/guard/runs | wc -l").trim(), "201");
    repo.sh("dd if=/dev/null of=.git/guard/runs/9398/stdout bs=1048576 seek=513 && guard run -- echo again");
    assert_eq!(repo.sh("ls .git/guard/runs | wc -l").trim(), "2");
}

#[test]
fn the_agent_has_a_name_and_the_claims_it_took_end_with_the_run() {
    let repo = Sandbox::new();
    repo.sh("guard claim --agent coder src");
    let script = "echo $GUARD_AGENT; guard claim src docs >&2; guard claim --agent writer README.md >&2; exit 1";
    assert_eq!(kept(&ends(&repo, "failed", "--agent coder", script), "output"), "coder\n");
    for (path, code) in [("docs", 0), ("src", 1), ("README.md", 1)] {
        repo.exits(code, &format!("guard claim --agent other {path}"));
    }
    ends(&repo, "ok", "", "guard claim migrations && echo Done.");
    repo.exits(0, "guard claim --agent other migrations");
}

#[test]
fn the_snapshot_holds_what_the_agent_destroys() {
    let repo = Sandbox::new();
    repo.write("notes.txt", "mine");
    let report = ends(&repo, "ok", "", "rm notes.txt; echo Done.");
    assert_eq!(repo.sh(&format!("guard restore --from {} > /dev/null; cat notes.txt", report["snapshot"])), "mine");
}

#[test]
fn with_a_task_the_verdict_against_the_snapshot_decides() {
    let repo = Sandbox::new();
    repo.sh("echo earlier | tee -a README.md >> src/a.rs && guard claim --agent writer docs");
    let neighbour =
        "echo x >> docs/guide.md; guard release --agent writer; echo x >> src/a.rs; echo x > log; echo Done.";
    for (script, outcome, verdict) in [
        ("echo Done.", "ok", "no-work"),
        ("echo \"scope = ['.']\" > ../task.toml; echo Done.", "ok", "no-work"),
        ("echo x >> src/a.rs; exit 1", "failed", "done-despite-error"),
        (neighbour, "ok", "done"),
    ] {
        repo.write("../task.toml", "scope = ['src/']\nmust_change = ['src/a.rs']");
        repo.write("../agent.sh", script);
        let run = "guard run --format json --log log --task ../task.toml -- sh ../agent.sh";
        let report = repo.json((verdict == "no-work").into(), run);
        assert_eq!([&report["outcome"], &report["verdict"]], [outcome, verdict], "{script}");
    }
}

#[test]
fn writes_that_the_host_refused_fail_a_run_that_changed_nothing() {
    let repo = Sandbox::new();
    let result = std::fs::read(crate::sandbox::project_file("fixtures/payloads/claude/result-refused.stdout")).unwrap();
    repo.write("../result.json", result);
    let write = r#"{"tool_name": "Write", "tool_input": {"file_path": "contracts/1.txt"}, "tool_use_id": "call_1"}"#;
    repo.write("../denied.json", write);
    repo.write("../another.json", write.replace("call_1", "call_2"));
    for (code, outcome, work) in [
        (1, "refused", "true"),
        (1, "refused", "guard hook < ../another.json"),
        (0, "ok", "guard hook < ../denied.json"),
        (0, "ok", "echo x >> src/a.rs"),
        (0, "ok", "git commit -qam x"),
    ] {
        let run = format!("guard run --format json -- sh -c '({work}) > /dev/null; cat ../result.json'");
        assert_eq!(repo.json(code, &run)["outcome"], outcome, "{work}");
    }
}
