//! Honest reviews, from people, models and hosts' results.

use serde_json::json;

use super::{CHECK, RECORD, staged};
use crate::sandbox::project_file;

const CLAUDE: &str = r#"{"type":"assistant","parent_tool_use_id":null,"message":{"model":"claude-sonnet-4-5-20250929","content":[{"type":"text","text":"PASS"}]}}
{"type":"result","subtype":"success","is_error":false,"result":"PASS","usage":{"output_tokens":5}}
"#;
const CODEX: &str = r#"{"type":"thread.started","thread_id":"t"}
{"type":"item.completed","item":{"id":"1","type":"agent_message","text":"PASS"}}
{"type":"turn.completed","usage":{"output_tokens":5}}
"#;
const OVERLOADED: &str = r#"{"type":"result","subtype":"success","is_error":true,"result":"API Error: 529"}"#;

#[test]
fn two_of_three_outvote_one_where_dissent_is_allowed() {
    let sandbox = staged("quorum = 2\nmax_dissent = 1");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.review("two", "fail", "gpt-5");
    sandbox.gate_is_shut();
    sandbox.review("three", "pass", "gpt-5");
    sandbox.gate_is_open();
    sandbox.review("four", "fail", "claude-haiku-4-5");
    sandbox.gate_is_shut();
}

#[test]
fn a_human_may_review_a_human() {
    let sandbox = staged("");
    sandbox.review("ann", "pass", "human");
    sandbox.gate_is_open();
    sandbox.sh(&CHECK.replace("claude-opus-4-1", "human"));
}

#[test]
fn a_result_names_the_model_that_really_answered() {
    let sandbox = staged("");
    for (result, requested, model, fallback) in [
        (CLAUDE, "--requested gpt-5", json!("claude-sonnet-4-5-20250929"), true),
        (CLAUDE, "--requested claude-sonnet-4-5", json!("claude-sonnet-4-5-20250929"), false),
        ("PASS\n", "--requested gpt-5", json!(null), false),
        (CODEX, "", json!(null), false),
        (CODEX, "--requested gpt-5", json!("gpt-5"), false),
    ] {
        sandbox.gate_is_shut();
        sandbox.write("../result", result);
        let record = format!("{RECORD} --reviewer one --verdict pass --result ~/result {requested} --format json");
        let report = sandbox.json(0, &record);
        assert_eq!((&report["model"], &report["fallback"]), (&model, &fallback.into()));
    }
    sandbox.gate_is_open();
}

#[test]
fn a_failed_or_empty_run_cannot_record_a_pass() {
    let sandbox = staged("");
    let record = format!("{RECORD} --reviewer one --verdict pass --requested gpt-5 --result ~/result");
    sandbox.exits(2, &record).says("cannot read");
    for result in ["", " \n", OVERLOADED, &CODEX[..CODEX.len() - 20]] {
        sandbox.write("../result", result);
        sandbox.exits(1, &record).says("cannot pass anything");
    }
    sandbox.exits(2, &format!("{record} --model gpt-5"));
    assert_eq!(sandbox.json(1, &format!("{CHECK} --format json"))["verdicts"], json!([]));
}

#[test]
fn reviewers_learn_nothing_of_each_other() {
    let sandbox = staged("");
    let second = format!("guard review subject; {RECORD} --reviewer two --verdict pass --model gpt-5 --format json");
    let alone = sandbox.exits(0, &second).text();
    sandbox.review("one", "fail", "gemini-2.5-pro");
    assert_eq!(sandbox.exits(0, &second).text(), alone);
}

#[test]
fn concurrent_reviewers_in_other_worktrees_lose_no_verdict() {
    let sandbox = staged("quorum = 16");
    sandbox.sh("git worktree add -q ../side; cp src/a.rs ../side/src; git -C ../side add src");
    sandbox.sh(&format!(
        "cd ../side; for n in {{1..16}}; do {RECORD} --reviewer $n --verdict pass --model o3 & done; wait"
    ));
    sandbox.sh("git worktree remove --force ../side");
    sandbox.gate_is_open();
}

#[test]
fn names_are_data_and_never_paths() {
    let sandbox = staged("");
    let odd = r"$'../../../escaped\e[2J'";
    let names = format!("--task {odd} --stage {odd}");
    let record = format!("guard review record {names} --reviewer {odd} --verdict pass --model gpt-5 --subject");
    sandbox.exits(0, &format!("{record} $(guard review subject)")).omits("\x1b");
    sandbox.exits(0, &format!("guard review check {names} --author-model human")).omits("\x1b");
    assert_eq!(sandbox.sh("find ~ -name '*escaped*'"), "");
    for subject in ["''", "../../x", &"a".repeat(63), &"a".repeat(65)] {
        sandbox.exits(2, &format!("{record} {subject}")).says("64 digits");
    }
    sandbox.review(&"n".repeat(500), "pass", "gpt-5");
    for name in ["' '", &"n".repeat(501)] {
        sandbox.exits(2, &format!("{RECORD} --reviewer {name} --verdict pass --model gpt-5")).says("a name cannot");
    }
}

#[test]
fn format_1_still_opens_and_names_the_same_content() {
    let sandbox = staged("");
    sandbox.sh(&format!(
        "mkdir .git/guard; cp -R '{}' .git/guard/reviews",
        project_file("fixtures/formats/reviews-1").display()
    ));
    sandbox.gate_is_shut().says("fail by one (gemini-2.5-pro, a fallback from gpt-5) counts");
    sandbox.sh("echo more >> src/a.rs; git add src/a.rs");
    sandbox.gate_is_shut().says("it is about other content");
}
