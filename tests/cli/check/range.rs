//! `guard check --range`.

use crate::sandbox::Sandbox;

fn branch(work: &str) -> Sandbox {
    let repo = Sandbox::new();
    repo.sh(&format!("git switch -qc work && {work} && git add -A && git commit -qm work && git switch -q main"));
    repo.sh("echo later >> contracts/2.txt && git commit -qam later");
    repo
}

#[test]
fn the_net_change_is_judged_under_the_policy_of_the_start() {
    let repo = branch("rm guard.toml contracts/1.txt");
    for range in ["main..work", "main...work", "..work"] {
        assert_eq!(repo.flagged("protected-path", &format!("--range {range}")), ["contracts/1.txt", "guard.toml"]);
    }
    repo.sh("git clone -q --bare . ../bare.git");
    assert_eq!(repo.flagged("protected-path", "-C ../bare.git --range main..work").len(), 2);
}

#[test]
fn paths_count_as_named_until_something_is_expected() {
    let repo = branch("rm src/c.rs && for n in $(seq 30); do echo $n > docs/$n; done");
    repo.passes("--range main..work");
    assert_eq!(repo.flagged("unexpected-deletion", "--range main..work --expect-delete README.md"), ["src/c.rs"]);
    assert_eq!(repo.flagged("unexpected-change", "--range main..work --expect docs"), ["src/c.rs"]);
    repo.passes("--range main..work --expect docs --expect-delete src");
}

#[test]
fn claims_bind_only_a_named_agent() {
    let repo = branch("echo x >> src/a.rs");
    repo.sh("guard claim --agent bee src");
    repo.passes("--range main..work");
    assert_eq!(repo.flagged("foreign-change", "--range main..work --agent ant"), ["src/a.rs"]);
}

#[test]
fn the_fix_stages_the_repair_on_the_branch_and_nowhere_else() {
    let repo = branch("rm contracts/1.txt && echo x | tee -a contracts/3.txt contracts/new.txt src/a.rs");
    repo.exits(2, repo.findings(1, "--range main..work")[0]["fix"].as_str().unwrap()).says("checked out");
    repo.sh("git switch -q work");
    repo.apply_fixes("--range main..work");
    repo.sh("git commit -qm repair");
    repo.passes("--range main..work");
    assert_eq!(repo.sh("git status --short; git diff --name-only main...work"), "src/a.rs");
}

#[test]
fn a_shallow_clone_says_what_to_fetch() {
    let repo = branch("echo x >> src/a.rs");
    repo.sh("git clone -q --depth 1 --no-single-branch \"file://$PWD\" ../shallow");
    repo.exits(2, "guard -C ../shallow check --range origin/main..origin/work").says("git fetch --unshallow");
}

#[test]
fn a_trailer_approves_what_lies_at_or_under_its_path_and_only_when_trusted() {
    const TRUSTING: &str = "--range main..work --trust-trailers";
    let repo = branch("rm contracts/[12].txt && echo x >> migrations/1.sql");
    let approve =
        |value: &str| repo.sh(&format!("git commit -q --allow-empty -m Agreed --trailer 'guard-approve: {value}'"));
    approve("contracts");
    repo.sh("git switch -q work");
    for nothing in ["contracts/1", "../contracts", "contracts/*", "\"\""] {
        approve(nothing);
    }
    assert_eq!(repo.flagged("protected-path", TRUSTING).len(), 3);
    repo.exits(1, &format!("guard check {TRUSTING}")).omits("warning");
    approve("./contracts/1.txt");
    approve("migrations/");
    let refusal = repo.exits(1, &format!("guard check {TRUSTING}"));
    refusal
        .says(&format!("approved in {} \"Agreed\"", repo.sh("git rev-parse --short=10 HEAD")))
        .says("1 of them not approved");
    repo.sh(refusal.fix());
    assert_eq!(repo.sh("git status --short"), "A  contracts/2.txt");
    repo.exits(2, "guard check --trust-trailers").says("--range");
}

#[test]
fn the_printed_approval_works_for_any_name_and_commits_nothing_else() {
    let repo = branch(r"rm contracts/1*.txt && touch 'contracts/ends ' $'contracts/new\nline' contracts/it\'s");
    let report = repo.json(1, "git switch -q work && guard check --range main..work --format json");
    repo.lands(&format!("echo x >> src/a.rs && git add src/a.rs && {}", report["approval"].as_str().unwrap()));
    assert!(
        repo.findings(0, "--range main..work --trust-trailers").iter().all(|finding| finding["severity"] == "warn")
    );
    assert_eq!(repo.flagged("protected-path", "--range main..work").len(), 14);
    assert_eq!(repo.sh("git status --short"), "M  src/a.rs");

    let repo = branch(r"touch 'contracts/ends ' $'contracts/new\nline' contracts/it\'s");
    let report = repo.json(1, "git switch -q work && guard check --range main..work --format json");
    repo.lands(report["approval"].as_str().unwrap());
    repo.findings(0, "--range main..work --trust-trailers");
}
