//! The scenarios of `fixtures/tasks/`, and the examples in the manual.

use std::fs;

use serde_json::{Value, json};

use super::{failure, result};
use crate::sandbox::{Sandbox, project_file};

fn project() -> Sandbox {
    let repo = Sandbox::empty();
    std::os::unix::fs::symlink(project_file("fixtures/tasks"), repo.home.join("tasks")).unwrap();
    repo.sh("cp -R ~/tasks/project/. . && git init -q && git add . && git commit -qm start");
    repo
}

#[track_caller]
fn play(scenario: &str, outcome: &str, verdict: &str, next: &str) -> (Sandbox, Value) {
    let repo = project();
    let agent = format!("REPORT=~/report.json guard run --format json -- sh ~/tasks/{scenario}/agent.sh");
    let run = repo.json((outcome != "ok").into(), &agent);
    assert_eq!(run["outcome"], outcome);
    let account = if repo.home.join("report.json").exists() { "--report ~/report.json" } else { "" };
    let evidence = format!("--base {} --result {} {account}", run["snapshot"], run["output"]);
    let verify = format!("guard verify ~/tasks/{scenario}/task.toml --format json {evidence}");
    let report = repo.json((next != "accept").into(), &verify);
    assert_eq!((&report["verdict"], &report["next"]), (&json!(verdict), &json!(next)), "{report:#}");
    (repo, report)
}

#[test]
fn a_silent_death_leaves_a_list() {
    let (_, report) = play("silent-death", "failed", "incomplete", "resume");
    assert_eq!(failure(&report)["leftovers"], json!(["screens/cart.css:3"]));
}

#[test]
fn a_crash_after_finishing_is_accepted() {
    play("crash-after-finishing", "api-error", "done-despite-error", "accept");
}

#[test]
fn minutes_on_zero_tokens_are_no_work() {
    play("zero-tokens", "zero-work", "no-work", "restart");
}

#[test]
fn a_report_in_the_chat_is_not_transcribed() {
    let (repo, _) = play("report-in-chat", "ok", "not-written", "resume");
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn cited_lines_must_have_changed() {
    let (_, report) = play("unchanged-lines", "ok", "false-claim", "resume");
    assert_eq!(failure(&report)["message"], "is said to have changed, but the change is at 3");
}

#[test]
fn an_invented_blocker_is_exposed() {
    play("invented-blocker", "ok", "false-block", "resume");
}

#[test]
fn an_empty_success_is_a_failure() {
    play("empty-success", "empty-output", "no-work", "restart");
}

/// The first block of the manual's page in this language that holds `words`.
fn example(language: &str, words: &str) -> String {
    let page = fs::read_to_string(project_file("docs/tasks.md")).unwrap();
    let mut blocks = page.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    blocks.find(|block| block.contains(words)).unwrap().to_owned()
}

#[test]
fn the_manual_shows_what_guard_prints() {
    let repo = project();
    repo.write("../task.toml", example("toml", "must_change"));
    repo.run("sh ~/tasks/silent-death/agent.sh");
    assert_eq!(repo.exits(1, "guard verify ../task.toml").stdout, example("text", "incomplete"));
}

#[test]
fn the_manuals_whole_contract_can_be_met() {
    let repo = project();
    repo.write("../task.toml", example("toml", "fails_without"));
    repo.write("test.sh", "grep -q var screens/home.css");
    repo.sh("git add . && git commit -qm test");
    repo.sh("echo '## Findings' > report.md; ! sh ~/tasks/crash-after-finishing/agent.sh");
    repo.exits(0, "guard verify ../task.toml");
}

fn orchestrate(repo: &Sandbox, code: i32, agent: &str) {
    repo.write("../orchestrate.sh", example("bash", "guard claim"));
    repo.write("../task.toml", example("toml", "must_change"));
    repo.write("../prompt.md", "Use the theme's colours.\n");
    repo.write("../bin/claude", format!("#!/bin/sh\n{agent}\n"));
    repo.exits(code, "chmod +x ~/bin/claude; bash ../orchestrate.sh ui screens ../task.toml ../prompt.md");
    repo.exits(0, "guard claim --agent other screens");
}

#[test]
fn the_manuals_orchestrator_hands_leftovers_back_and_commits() {
    let repo = project();
    repo.sh("echo mine > notes.txt && git add notes.txt");
    let agent = "if grep -q screens/cart.css:3; then echo new > 'screens/a b.css'; rm screens/cart.css; echo Done.
        else exec sh ~/tasks/silent-death/agent.sh; fi";
    orchestrate(&repo, 0, agent);
    let committed = repo.sh("git show --format= --name-status --no-renames");
    assert_eq!(committed, "A\tscreens/a b.css\nD\tscreens/cart.css\nM\tscreens/home.css");
    assert_eq!(repo.sh("git status --porcelain"), "A  notes.txt");
}

#[test]
fn the_manuals_orchestrator_commits_nothing_for_a_failing_agent() {
    let repo = project();
    orchestrate(&repo, 1, &format!("cat {}", result("api-error/claude-overloaded.json")));
    assert_eq!(repo.sh("git rev-list --count HEAD"), "1");
}
