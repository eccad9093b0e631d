//! The gate takes the author's model from `guard run`.

use crate::sandbox::{Sandbox, project_file};

const RULE: &str = "review-required";
const COMMIT: &str = "git commit -qm edit";

fn gated() -> Sandbox {
    Sandbox::guarded("[review]\npaths = ['src/']")
}

/// Runs a script as an agent whose host names this model.
fn run(repo: &Sandbox, agent: &str, model: &str, script: &str) {
    let result = std::fs::read_to_string(project_file("fixtures/payloads/claude/result.stdout")).unwrap();
    repo.write("../result", result.replace("claude-sonnet-4-5", model));
    repo.write("../work", format!("{script}\ncat ~/result"));
    repo.sh(&format!("guard run --agent {agent} -- bash -e ~/work"));
}

#[test]
fn the_run_that_wrote_it_is_the_author_and_a_later_reviewers_is_not() {
    let repo = gated();
    run(&repo, "ant", "claude-opus-4-1", "echo x >> src/a.rs; rm src/b.rs");
    run(&repo, "ant", "gpt-5", "git diff > ~/read; echo note >> README.md");
    repo.sh("git add src/a.rs src/b.rs");
    repo.review("one", "pass", "claude-sonnet-4-5");
    repo.refused(RULE, COMMIT).says("anthropic is the author's own vendor").omits("GUARD_MODEL");
    repo.review("two", "pass", "gpt-5");
    repo.refused(RULE, &format!("GUARD_MODEL=acme {COMMIT}")).says("acme is of no known vendor");
    repo.lands(COMMIT);
}

#[test]
fn a_reviewer_must_be_independent_of_every_model_that_had_a_hand_in_it() {
    let repo = gated();
    run(&repo, "ant", "claude-opus-4-1", "echo x >> src/a.rs");
    run(&repo, "bee", "gpt-5", "echo y >> src/a.rs");
    repo.sh("git add src/a.rs");
    repo.review("one", "pass", "gpt-5");
    repo.review("two", "pass", "claude-opus-4-1");
    repo.refused(RULE, COMMIT).says("from a vendor other than anthropic and openai");
    repo.review("three", "pass", "gemini-2.5-pro");
    repo.lands(COMMIT);
}

#[test]
fn what_no_run_accounts_for_leaves_the_author_unknown() {
    let by_another = "guard run --agent bee -- sh -c 'echo y >> src/a.rs; echo Done.'";
    for (before, during, after) in [
        ("echo y >> src/a.rs", "", ""),
        ("", "", "echo y >> src/a.rs"),
        ("", "", "echo y >> src/b.rs"),
        ("", by_another, ""),
    ] {
        let repo = gated();
        repo.sh(before);
        run(&repo, "ant", "claude-opus-4-1", &format!("echo x >> src/a.rs; {during}"));
        repo.sh(&format!("{after}\ngit add src/a.rs src/b.rs"));
        repo.review("one", "pass", "gpt-5");
        repo.refused(RULE, COMMIT).says("set GUARD_MODEL");
    }
}

#[test]
fn the_stored_authors_open() {
    let repo = gated();
    repo.sh("touch src/empty && git add src/empty");
    repo.review("one", "pass", "gpt-5");
    let sample = project_file("fixtures/formats/authors-1/authors.json");
    repo.refused(RULE, &format!("echo '{{' > .git/guard/reviews/authors.json; {COMMIT}")).says("set GUARD_MODEL");
    repo.lands(&format!("cp '{}' .git/guard/reviews/ && {COMMIT}", sample.display()));
}
