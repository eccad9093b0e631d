//! A task is judged by its own agent's changes, a retry by the whole task, and a verifier by what it leaves.

use serde_json::json;

use super::{assert_fails_with, verdict};
use crate::sandbox::{Sandbox, project_file};

const CONTRACT: &str = "scope = [\"src/a.rs\"]\nmust_change = [\"src/a.rs\"]\n";

#[test]
fn another_agents_change_neither_breaks_the_scope_nor_does_the_work() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    bee.change("README.md", 1);
    bee.bash("sleep 1; echo x >> src/b.rs; git commit -qm b src/b.rs");
    let before = repo.sh("guard snapshot");
    ant.subagent("helper").change("src/a.rs", 10);
    bee.bash("echo x >> src/c.rs; git commit -qm c src/c.rs");
    bee.write("report.md", "Findings\n");
    for base in [String::new(), format!("--base {before}"), "--base HEAD~2".to_owned()] {
        verdict(&repo, "done", CONTRACT, &format!("--agent ant {base}"));
    }
    let other = "must_change = [\"src/a.rs\"]\n";
    assert_fails_with(&verdict(&repo, "incomplete", other, "--agent bee"), "only by another agent");
    assert_fails_with(
        &verdict(&repo, "incomplete", "[[artifact]]\npath = \"report.md\"\n", "--agent ant"),
        "another agent",
    );
    repo.write("../report.json", r#"{"status": "done", "changed": [{"path": "README.md"}]}"#);
    assert_fails_with(&verdict(&repo, "false-claim", CONTRACT, "--agent ant --report ../report.json"), "another agent");
    // A name from the environment may be the orchestrator's own.
    repo.exits(1, "GUARD_AGENT=ant guard verify ../task.toml").says("README.md");
}

#[test]
fn a_shared_change_or_nobodys_still_breaks_the_scope() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.change("src/a.rs", 10);
    let build = bee.begin_line("make");
    ant.program("echo x >> src/b.rs");
    bee.end(&build);
    bee.change("src/c.rs", 1);
    repo.sh("echo person >> src/c.rs");
    let report = verdict(&repo, "incomplete", CONTRACT, "--agent ant");
    assert_eq!(super::failure(&report)["leftovers"], json!(["src/b.rs", "src/c.rs"]));
}

#[test]
fn a_retry_answers_for_the_first_try_and_every_run_is_logged() {
    let repo = Sandbox::new();
    repo.write("../task.toml", CONTRACT);
    repo.write("../agent.sh", "echo x >> src/a.rs; rm README.md; echo done");
    let first = repo.json(1, "guard run --task ../task.toml --format json -- sh ../agent.sh");
    repo.write("../agent.sh", "echo again");
    repo.exits(1, &format!("cd /; {}", first["retry"].as_str().unwrap()))
        .says("README.md")
        .says(r#""retry":"guard run"#);
    let retry = format!("guard run --task ../task.toml --base {} --format json", first["snapshot"]);
    let last = repo.json(0, &format!("{retry} -- sh -c 'git checkout -q README.md; echo done'"));
    assert_eq!((&last["agent"], &last["base"]), (&first["agent"], &first["snapshot"]));
    assert_eq!(
        repo.sh(&format!("git diff --name-only HEAD $(guard snapshot --export {})", last["end_snapshot"])),
        "src/a.rs"
    );

    let log = repo.json(0, "guard log --format json");
    let runs: Vec<_> = log["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "run").collect();
    assert_eq!(runs.iter().map(|run| &run["verdict"]).collect::<Vec<_>>(), ["incomplete", "incomplete", "done"]);
    assert_eq!((&runs[0]["command"], &runs[0]["outcome"]), (&json!("sh ../agent.sh"), &json!("ok")));
    assert_eq!(repo.sh(&format!("cat {}", runs[1]["output"])), "again");
    repo.exits(0, "guard log").says("ok, incomplete: `sh ../agent.sh`, output in ");
}

#[test]
fn a_verifier_must_leave_the_tree_as_it_found_it() {
    let repo = Sandbox::with_policy("[agents]\nverifiers = [\"QA\"]\n");
    repo.write("../task.toml", "[[artifact]]\npath = \"review.md\"\n");
    repo.sh("echo fix >> src/a.rs; head -c 21000000 /dev/zero > large");
    let run = |code, options: &str, script: &str| {
        repo.json(code, &format!("guard run --agent qa --format json {options} -- sh -c '{script}; echo PASS'"))
    };
    run(0, "", "cp src/a.rs ../a; echo probe > src/a.rs; cp ../a src/a.rs; mkdir target; touch target/x");
    run(0, "--task ../task.toml", "echo fine > review.md");
    run(0, "", "guard run --agent other -- sh -c \"echo x >> src/b.rs; echo done\"");
    let before = repo.sh("git diff; cksum large; ls");
    for (options, script) in [
        ("", "git checkout -q src/a.rs; touch new"),
        ("", "echo x >> large"),
        ("--task ../task.toml", "echo new > review.md; rm README.md"),
    ] {
        let report = run(1, options, script);
        assert_eq!(report["outcome"], "changed-tree");
        repo.sh(&format!("cd /; {}", report["undo"].as_str().unwrap()));
        assert_eq!(repo.sh("git diff; cksum large; ls"), before, "{script}");
    }
}

#[test]
fn a_report_may_come_as_models_write_it() {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs");
    for (expected, report) in [
        ("done", "DONE\n"),
        ("done", r#"{"status": "DONE"}"#),
        ("blocked", "```\n{\"status\": \"Blocked\"}\n```"),
        (
            "done",
            "I ran:\r\n```sh\r\nmake\r\n```\r\n```json\r\n{\"status\": \"done\", \"summary\": \"a ``` b\"}\r\n```\r\nBye.",
        ),
        ("false-claim", "```json\n{\"status\": \"done\", \"changed\": [{\"path\": \"README.md\"}]}\n```"),
    ] {
        repo.write("../report.json", report);
        verdict(&repo, expected, CONTRACT, "--report ../report.json");
    }
    repo.write("../report.json", "```\n{\"status\": \"done\"}\n```\n".repeat(2));
    repo.exits(2, "guard verify ../task.toml --report ../report.json").says("2 reports");
}

#[test]
fn format_2_of_the_log_still_opens() {
    let repo = Sandbox::new();
    repo.write(".git/guard/log.json", std::fs::read(project_file("fixtures/formats/v2/log.json")).unwrap());
    assert_eq!(repo.json(0, "guard log --format json")["events"][0]["outcome"], "ok");
}

#[test]
fn another_agents_lines_neither_satisfy_a_pattern_nor_break_one() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.change("src/a.rs", 10);
    bee.change("src/a.rs", 80);
    bee.write("src/new.rs", "retry\n");
    for (kind, pattern, place, expected) in [
        ("absent", "a.rs 80", "src", "incomplete"),
        ("present", "retry", "src", "incomplete"),
        ("present", "retry", "src/new.rs", "incomplete"),
        ("absent", "retry|changed 80", "src", "done"),
        ("present", "changed 10", "src", "done"),
    ] {
        verdict(&repo, expected, &format!("[[{kind}]]\npattern = '{pattern}'\nin = ['{place}']\n"), "--agent ant");
    }
}
