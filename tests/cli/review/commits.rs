//! The `review-required` rule.

use super::{RECORD, staged};
use crate::sandbox::Sandbox;

const RULE: &str = "review-required";
const COMMIT: &str = "GUARD_MODEL=claude-opus-4-1 git commit -qm edit";

fn hooked() -> Sandbox {
    let sandbox = staged("");
    sandbox.sh("guard init");
    sandbox
}

#[test]
fn a_commit_waits_for_a_pass_in_any_task() {
    let sandbox = hooked();
    sandbox.refused(RULE, COMMIT).says("and has 0").says(&sandbox.sh("guard review subject"));
    sandbox.refused(RULE, &format!("{COMMIT} --no-verify"));
    sandbox.sh(&format!("{} --reviewer one --verdict pass --model o3", RECORD.replace("commit", "plan")));
    sandbox.refused(RULE, COMMIT).says("it is for the stage plan");
    sandbox.review("one", "pass", "gpt-5");
    sandbox.refused(RULE, "git commit -m edit").says("set GUARD_MODEL");
    sandbox.refused(RULE, "GUARD_MODEL=gpt-5-codex git commit -m edit").says("the author's own vendor");
    assert_eq!(sandbox.lands(COMMIT).text(), "");
}

#[test]
fn green_tests_do_not_open_it() {
    let sandbox = hooked();
    sandbox.sh("printf '#!/bin/sh\\necho all tests passed' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    sandbox
        .refused(RULE, COMMIT)
        .says("all tests passed")
        .says("it needs a pass by 1 reviewer, from a vendor other than anthropic");
}

#[test]
fn a_pass_covers_nothing_that_is_added_to_it() {
    let sandbox = hooked();
    sandbox.review("one", "pass", "gpt-5");
    sandbox.refused(RULE, &format!("echo x >> README.md; git add README.md; {COMMIT}"));
    sandbox.refused(RULE, &format!("git reset -q README.md; echo x >> src/a.rs; {COMMIT} src/a.rs"));
    sandbox.lands(COMMIT);
    sandbox.refused(RULE, &format!("git add src/a.rs; {COMMIT} --amend"));
    sandbox.lands("git reset -q; git commit -q --amend -m reworded");
}

#[test]
fn every_kind_of_change_to_a_reviewed_path_needs_it() {
    let sandbox = hooked();
    for change in ["git mv src/b.rs b.rs", "git mv README.md src/", "git rm -q src/b.rs", "git add --chmod=+x src/b.rs"]
    {
        sandbox.refused(RULE, &format!("git reset -q --hard; {change}; {COMMIT}"));
    }
    sandbox.refused(RULE, &format!("echo > guard.toml; {COMMIT}"));
}

#[test]
fn guard_commit_is_gated_on_the_files_that_it_names() {
    let sandbox = staged("");
    let commit = "GUARD_MODEL=claude-opus-4-1 guard commit -m edit src/new.rs --delete docs";
    sandbox.refused(RULE, &format!("echo new > src/new.rs; rm -r docs; {commit}"));
    let record = RECORD.replace("subject)", "subject src/new.rs docs)");
    sandbox.lands(&format!("{record} --reviewer one --verdict pass --model gpt-5; {commit}"));
}

#[test]
fn other_paths_and_ranges_never_consult_the_gate() {
    let sandbox = hooked();
    sandbox.exits(2, "GUARD_REVIEW_MAX_AGE=junk guard check").says("GUARD_REVIEW_MAX_AGE");
    sandbox.lands("echo x >> README.md; GUARD_REVIEW_MAX_AGE=junk git commit -qm docs README.md");
    sandbox.sh("GUARD_OVERRIDE=urgent git commit -qm edit; guard check --range HEAD~..HEAD");
}

#[test]
fn merging_a_reviewed_commit_needs_no_second_review_but_adding_to_it_does() {
    let sandbox = hooked();
    sandbox.review("one", "pass", "gpt-5");
    sandbox.sh(&format!("git switch -qc side; {COMMIT}; git switch -q main; git merge -q --no-ff --no-commit side"));
    sandbox.refused(RULE, &format!("echo x >> src/a.rs; git add src/a.rs; {COMMIT}"));
    sandbox.lands("git checkout -q side src/a.rs; git commit -qm merge");
}
