//! `guard review run`.

use serde_json::json;

use super::staged;
use crate::sandbox::Sandbox;

const ONE_PASS: &str = "quorum = 1\nvendors = 1";

/// A reviewer that keeps its input in `~/asked`, runs `meanwhile`, and answers as Gemini CLI does.
fn run(repo: &Sandbox, options: &str, answer: &str, meanwhile: &str) -> String {
    let stats = json!({"models": {"gemini-2.5-pro": {"tokens": {"candidates": 40}}}, "tools": {"totalCalls": 0}});
    repo.write("../answer", json!({"response": answer, "stats": stats}).to_string());
    format!("guard review run --reviewer one {options} -- sh -c 'cat > ~/asked; cat ~/answer; {meanwhile}'")
}

const OPEN: &str = "guard review check --author-model claude-opus-4-1";

#[test]
fn only_a_last_line_of_a_whole_answer_is_a_verdict() {
    let repo = staged(ONE_PASS);
    for (answer, meanwhile) in
        [("VERDICT=pass\nBut wait.", ""), ("Not VERDICT=pass", ""), ("VERDICT=pass", "exit 3"), ("", "")]
    {
        repo.exits(1, &run(&repo, "", answer, meanwhile)).says("not recorded");
    }
    repo.exits(1, "guard review run --reviewer echo -- cat").says("not recorded");
    repo.sh(&format!("test ! -e {}", repo.ledger()));
    let report = repo.json(0, &run(&repo, "--format json --requested gemini-3-pro", "Fine.\n**VERDICT=pass**\n", ""));
    assert_eq!((&report["model"], &report["fallback"]), (&json!("gemini-2.5-pro"), &json!(true)));
    repo.sh(&format!("grep -qx +edit ~/asked && {OPEN}"));
}

#[test]
fn a_fail_is_shown_as_text_recorded_and_stands() {
    let repo = staged(ONE_PASS);
    repo.exits(1, &run(&repo, "", "Wrong \x1b[2J.\nVERDICT=fail", "")).says("Wrong \\x1b[2J").says("Recorded a fail");
    repo.exits(1, &run(&repo, "", "VERDICT=pass", "")).says("a fail stands");
}

#[test]
fn a_change_during_the_review_is_not_passed() {
    let repo = staged(ONE_PASS);
    repo.sh(&run(&repo, "", "VERDICT=pass", "echo more >> src/a.rs; git add src/a.rs"));
    repo.exits(1, OPEN);
}

#[test]
fn no_reviewer_gets_an_empty_patch() {
    let repo = staged(ONE_PASS);
    repo.sh("git commit -qm edit && echo new > src/new.rs && ln -s src/a.rs link");
    for (options, line) in
        [("--range HEAD~..HEAD", "+edit"), ("src", "+new"), ("README.md", "+README.md 1"), ("link", "+src/a.rs")]
    {
        repo.sh(&format!(
            "{} && grep -qx '{line}' ~/asked && {OPEN} {options}",
            run(&repo, options, "VERDICT=pass", "")
        ));
    }
    for options in ["", "--range HEAD..HEAD", "--by nobody-here"] {
        repo.exits(2, &format!("rm -f ~/asked; {}", run(&repo, options, "VERDICT=pass", "")));
        repo.sh("test ! -e ~/asked");
    }
}

#[test]
fn a_pass_on_an_agents_share_lets_that_agent_commit() {
    let repo = Sandbox::guarded(&format!("[review]\npaths = ['src/']\n{ONE_PASS}\n"));
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    ant.edit("src/a.rs", "src/a.rs 10\n", "by ant\n");
    ant.write("src/new.rs", "new\n");
    bee.edit("src/a.rs", "src/a.rs 80\n", "by bee\n");
    let commit = "GUARD_MODEL=claude-opus-4-1 guard commit --agent ant --mine -m ant";
    repo.refused("review-required", commit);
    repo.sh(&run(&repo, "--by an", "VERDICT=pass", ""));
    assert!(repo.read("../asked").contains("+by ant") && !repo.read("../asked").contains("by bee"));
    repo.lands(commit);
}

#[test]
fn text_that_git_is_told_not_to_diff_reaches_the_reviewer_as_text() {
    let repo = staged(ONE_PASS);
    repo.sh("echo '* -diff' > .gitattributes; printf '\\0\\377' > src/image; git add src/image");
    repo.sh(&run(&repo, "", "VERDICT=pass", ""));
    repo.sh("grep -qx +edit ~/asked && grep -c 'GIT binary patch' ~/asked | grep -qx 1");
}
