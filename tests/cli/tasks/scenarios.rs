//! The scenarios of `fixtures/tasks/`, and the examples in the manual.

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
    crate::manual::blocks("docs/tasks.md", language).into_iter().find(|block| block.contains(words)).unwrap()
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

/// Stands in for Claude Code: `tool LINE` runs a line between the two events of a call.
const HOST: &str = r#"#!/bin/bash -e
tool() {
    event() { printf '{"hook_event_name": "%s", "session_id": "%s", "tool_name": "Bash", "tool_input": {"command": "%s"}}' $1 $$ "$2"; }
    event PreToolUse "$1" | guard hook > /dev/null; sh -c "$1"; event PostToolUse "$1" | guard hook > /dev/null
}
prompt=$(cat)
"#;

/// Runs the manual's orchestrator for these agents, each of which must change `file`, where `$name` is its name.
fn orchestrate(repo: &Sandbox, names: &str, file: &str, agent: &str) -> String {
    repo.write("../orchestrate.sh", example("bash", "orchestrate.sh"));
    repo.write("../bin/claude", format!("{HOST}{agent}\n"));
    repo.sh(&format!(r#"chmod +x ~/bin/claude; guard init > /dev/null; git add guard.toml; git commit -qm policy
        for name in {names}; do
            echo "scope = ['{file}']; must_change = ['{file}']" | tr ';' '\n' > ~/$name.toml; echo "Write {file}" > ~/$name.md
        done
        code=0; bash ~/orchestrate.sh ~ {names} > ~/outcomes 2> ~/orchestrator.out || code=$?
        sort ~/outcomes; if grep -q failed ~/outcomes; then test $code = 1; else test $code = 0; fi"#))
}

#[test]
fn the_manuals_orchestrator_runs_three_agents_in_one_worktree() {
    let repo = project();
    repo.sh("echo mine > notes.txt");
    // One is right at once, one mends its stray change when told, and one goes on straying.
    let agent = r#"tool "echo work >> $GUARD_AGENT.txt"
        case $GUARD_AGENT:$prompt in
            bee:*screens/cart.css*) tool "git show HEAD:screens/cart.css > screens/cart.css" ;;
            bee:*) tool "rm screens/cart.css" ;;
            cat:*) tool "echo stray >> screens/home.css" ;;
        esac
        echo Done."#;
    assert_eq!(
        orchestrate(&repo, "ant bee cat", "$name.txt", agent),
        "ant passed\nbee passed\ncat failed",
        "{}",
        repo.sh("tail ~/*.out")
    );
    let mut commits: Vec<_> =
        ["HEAD", "HEAD~"].map(|commit| repo.sh(&format!("git show --format=%s --name-only {commit}"))).into();
    commits.sort();
    assert_eq!(commits, ["Write ant.txt\n\nant.txt", "Write bee.txt\n\nbee.txt"]);
    assert_eq!(
        repo.sh("guard undo --by cat > /dev/null; git status --porcelain; wc -l < bee.txt | tr -d ' '"),
        "?? notes.txt\n2"
    );
}

#[test]
fn the_manuals_orchestrator_commits_three_agents_lines_from_one_file() {
    let repo = project();
    repo.sh("echo '# Changes' > CHANGELOG.md; git add CHANGELOG.md");
    // They write in turn, and none ends before all three lines are in the file.
    let agent = r#"await() { for _ in $(seq 600); do [ -e ~/$1.wrote ] && return; sleep 0.1; done; exit 1; }
        case $GUARD_AGENT in bee) await ant ;; cat) await bee ;; esac
        tool "echo by $GUARD_AGENT >> CHANGELOG.md"; touch ~/$GUARD_AGENT.wrote
        await cat; echo Done."#;
    let outcomes = orchestrate(&repo, "ant bee cat", "CHANGELOG.md", agent);
    assert_eq!(outcomes, "ant passed\nbee passed\ncat passed", "{}", repo.read("../orchestrator.out"));
    let mut changes =
        ["HEAD", "HEAD~", "HEAD~2"].map(|commit| repo.sh(&format!("git show --format= {commit} | grep '^[-+][^-+]'")));
    changes.sort();
    assert_eq!(changes, ["+by ant", "+by bee", "+by cat"]);
    assert_eq!(repo.sh("git status --porcelain; cat CHANGELOG.md"), "# Changes\nby ant\nby bee\nby cat");
}

#[test]
fn the_manuals_orchestrator_commits_nothing_for_a_failing_agent() {
    let repo = project();
    assert_eq!(
        orchestrate(&repo, "ant", "$name.txt", &format!("cat {}", result("api-error/claude-overloaded.json"))),
        "ant failed"
    );
    assert_eq!(repo.sh("git rev-list --count HEAD"), "2");
}
