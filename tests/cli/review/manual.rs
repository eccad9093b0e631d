//! Runs the manual's script, with stand-ins for the reviewers' hosts.

use super::staged;
use crate::sandbox::Sandbox;

/// Each stand-in needs the change on its input, and answers with the file that is named after its model.
const HOST: &str = r#"#!/bin/sh
grep -q '^+edit' || exit 1
while [ "$1" != --model ]; do shift; done
cat "$HOME/$2"
"#;
const RUN: &str = "GUARD_MODEL=claude-opus-4-1 bash -e ~/review.sh";

fn codex(before: &str, verdict: &str) -> String {
    format!(
        r#"{{"type":"thread.started","thread_id":"t"}}{before}
{{"type":"item.completed","item":{{"id":"1","type":"agent_message","text":"VERDICT={verdict}"}}}}
{{"type":"turn.completed","usage":{{"output_tokens":5}}}}"#
    )
}

fn prepared() -> Sandbox {
    let block = |language| crate::manual::block("docs/review.md", language);
    let sandbox = staged(block("toml").split_once("need the gate").unwrap().1);
    sandbox.write("../review.sh", block("bash"));
    sandbox.write("../bin/codex", HOST);
    sandbox.sh("chmod +x ~/bin/codex; cp ~/bin/codex ~/bin/gemini; guard init");
    sandbox.write("../gpt-5", codex("", "pass"));
    sandbox.write("../gpt-5-codex", codex("", "fail"));
    let stats = r#"{"models":{"gemini-2.5-flash":{"tokens":{"candidates":40}}},"tools":{"totalCalls":1}}"#;
    sandbox.write("../gemini-2.5-pro", format!(r#"{{"response":"VERDICT=pass","stats":{stats}}}"#));
    sandbox
}

#[test]
fn the_script_commits_what_two_of_three_pass() {
    prepared().lands(RUN).says("pass by second (gemini-2.5-flash, a fallback from gemini-2.5-pro) counts");
}

#[test]
fn the_script_stops_when_a_reviewer_falls_silent_or_back_to_the_authors_vendor() {
    let sandbox = prepared();
    let reroute = r#"
{"type":"item.completed","item":{"id":"0","type":"error","message":"model rerouted: gpt-5 -> claude-haiku-4-5"}}"#;
    sandbox.write("../gpt-5", codex(reroute, "pass"));
    sandbox.write("../gpt-5-codex", "");
    sandbox.exits(1, RUN).says("fell back to the author's own vendor").omits("by third");
    assert_eq!(sandbox.sh("git log --format=%s"), "start");
}
