//! The ways in which review gates have been found open.

use super::{CHECK, RECORD, staged};

#[test]
fn repeated_failures_do_not_open_it() {
    let sandbox = staged("");
    for _ in 0..5 {
        sandbox.review("one", "fail", "gpt-5");
        sandbox.gate_is_shut();
    }
    sandbox.exits(1, &format!("{RECORD} --reviewer ONE --verdict pass --model gpt-5")).says("a fail stands");
    sandbox.review("two", "pass", "gemini-2.5-pro");
    sandbox.gate_is_shut().says("1 reviewer failed this content and 0 may");
}

#[test]
fn a_verdict_on_other_content_is_not_reused() {
    let sandbox = staged("");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.gate_is_open().says("pass by one (gpt-5) counts");
    sandbox.sh("echo more >> src/a.rs; git add src/a.rs");
    sandbox.gate_is_shut().says("pass by one (gpt-5) does not count: it is about other content");
}

#[test]
fn a_pass_for_another_task_or_stage_is_not_reused() {
    let sandbox = staged("");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.exits(1, &CHECK.replace("task t", "task t2")).says("it is for the task t");
    sandbox.exits(1, &CHECK.replace("stage commit", "stage commi")).says("it is for the stage commit");
}

#[test]
fn a_pass_from_last_week_or_next_week_is_not_used() {
    let sandbox = staged("");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.age_verdicts(239);
    sandbox.gate_is_open();
    sandbox.age_verdicts(241);
    sandbox.gate_is_shut().says("it is 4h 1m old, and a pass lasts 4h");
    sandbox.age_verdicts(-5);
    sandbox.gate_is_shut().says("dated in the future");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.gate_is_open();
}

#[test]
fn a_vendors_name_in_a_task_or_reviewer_is_no_review_by_it() {
    let sandbox = staged("quorum = 2\nvendors = 2");
    let in_task = |command: &str| command.replace("task t", "task port.gemini.google.pass");
    for reviewer in ["one", "gemini-2.5-pro"] {
        sandbox.sh(&in_task(&format!("{RECORD} --reviewer {reviewer} --verdict pass --model gpt-5")));
    }
    sandbox.exits(1, &in_task(CHECK)).says("it needs passes from 2 vendors, and has them from 1");
}

#[test]
fn no_setting_stretches_the_expiry_past_a_day() {
    let sandbox = staged("max_age = '999d'");
    sandbox.review("one", "pass", "gpt-5");
    for (minutes, code) in [(24 * 60 - 1, 0), (24 * 60 + 1, 1)] {
        sandbox.age_verdicts(minutes);
        for setting in ["", "9999h"] {
            let report = sandbox.json(code, &format!("GUARD_REVIEW_MAX_AGE={setting} {CHECK} --format json"));
            assert_eq!(report["max_age_seconds"], 86400);
        }
    }
    for bad in ["0s", "-1h", "forever", "4", "99999999999999999999h"] {
        sandbox.exits(2, &format!("GUARD_REVIEW_MAX_AGE={bad} {CHECK}")).says("GUARD_REVIEW_MAX_AGE");
    }
}

#[test]
fn a_fallback_to_the_authors_vendor_is_said_and_does_not_count() {
    let sandbox = staged("");
    sandbox.review("one", "pass", "claude-sonnet-4-5 --requested gpt-5").says("a fallback from gpt-5");
    sandbox.gate_is_shut().says("it fell back to the author's own vendor, anthropic; order another review");
    sandbox.review("two", "pass", "gemini-2.5-pro --requested gpt-5");
    sandbox.gate_is_open().says("pass by two (gemini-2.5-pro, a fallback from gpt-5) counts");
    assert_eq!(sandbox.json(0, &format!("{CHECK} --format json"))["verdicts"][1]["fallback"], true);
}

#[test]
fn one_reviewer_under_several_spellings_is_one() {
    let sandbox = staged("quorum = 2");
    for name in ["one", "One", "' one '", "'o\u{200b}ne'", "'one\u{3164}'", "ｏｎｅ", "$'one\\n'"] {
        sandbox.review(name, "pass", "gpt-5");
    }
    sandbox.gate_is_shut().says("and has 1");
}

#[test]
fn a_fail_is_not_shed_by_time_a_new_task_or_a_rebase() {
    let sandbox = staged("");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.review("one", "fail", "gpt-5");
    sandbox.age_verdicts(1_000_000);
    sandbox.sh("cp src/a.rs ~/a; echo base > src/a.rs; git commit -qam base; cp ~/a src/a.rs; git add src/a.rs");
    let renamed = |command: &str| command.replace("task t", "task other");
    sandbox.sh(&renamed(&format!("{RECORD} --reviewer two --verdict pass --model gpt-5")));
    sandbox.exits(1, &renamed(CHECK)).says("fail by one (gpt-5) counts");
}

#[test]
fn an_old_pass_cannot_undo_a_later_commit() {
    let sandbox = staged("");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.sh("git commit -qm reviewed; echo fix >> src/a.rs; git commit -qam fix; git checkout HEAD~ src/a.rs");
    sandbox.gate_is_shut().says("this is another change");
    sandbox.exits(1, &format!("{CHECK} src/a.rs"));
}

#[test]
fn an_unknown_vendor_counts_neither_as_reviewer_nor_as_author() {
    let sandbox = staged("vendor_of = { 'acme-*' = 'acme', 'own-*' = 'Anthropic', 'claude-s*' = 'other' }");
    sandbox.review("one", "pass", "mystery").says("this pass will not count");
    sandbox.review("two", "pass", "own-1");
    sandbox.review("three", "pass", "claude-sonnet-4-5");
    sandbox.gate_is_shut().says("no known vendor").says("anthropic is the author's own vendor");
    sandbox.exits(1, &CHECK.replace("claude-opus", "claud-opus")).says("the author's model claud-opus-4-1 is of no");
    sandbox.review("four", "pass", "acme-1");
    sandbox.gate_is_open();
}

#[test]
fn editing_the_policy_does_not_loosen_it() {
    let sandbox = staged("quorum = 2");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.sh("echo '[review]' > guard.toml");
    sandbox.gate_is_shut();
    sandbox.sh(&format!("{CHECK} --config guard.toml"));
    for (bad, cause) in [
        ("quorum = 0", "at least 1"),
        ("vendors = 0", "at least 1"),
        ("max_dissent = -1", "max_dissent"),
        ("max_age = '0s'", "more than zero"),
        ("vendor_of = { '[' = 'x' }", "bad pattern"),
        ("vendor_of = { 'x' = ' ' }", "no vendor"),
    ] {
        sandbox.write("guard.toml", format!("[review]\n{bad}"));
        sandbox.exits(2, CHECK).says(cause);
    }
}

#[test]
fn a_damaged_record_keeps_it_shut_and_is_never_overwritten() {
    let sandbox = staged("");
    sandbox.review("one", "pass", "gpt-5");
    let (file, sound) = (sandbox.ledger(), sandbox.read(&sandbox.ledger()));
    let newer = sound.replace("\"version\":1", "\"version\":2");
    for (damaged, cause) in [
        ("", "damaged"),
        (&sound[..90], "damaged"),
        (&sound.replace("pass", "pas"), "damaged"),
        (&newer, "newer guard"),
    ] {
        sandbox.write(&file, damaged);
        sandbox.gate_is_shut().says(&file).says(cause);
        sandbox.exits(2, &format!("{RECORD} --reviewer two --verdict pass --model gpt-5")).says(cause);
        assert_eq!(sandbox.read(&file), damaged);
    }
    sandbox.sh("echo more >> src/a.rs; git add src/a.rs");
    sandbox.write(&sandbox.ledger(), sound);
    sandbox.gate_is_shut().says("damaged");
}
