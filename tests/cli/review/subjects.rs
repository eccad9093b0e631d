//! What a subject covers.

use std::collections::HashSet;

use super::{CHECK, RECORD, staged};
use crate::sandbox::Sandbox;

#[test]
fn every_difference_in_a_change_makes_another_subject() {
    let sandbox = Sandbox::new();
    let mut seen = HashSet::new();
    for change in [
        "printf x > src/n",
        "printf y > src/n",
        "printf x > src/N",
        "printf x > src/n; chmod +x src/n",
        "ln -s x src/n",
        "printf x > src/n; echo x >> README.md",
        "printf x > src/n; rm src/a.rs",
        "printf x > src/n; rm src/b.rs",
        "mv src/a.rs src/n",
        "cp src/a.rs src/n",
        "chmod +x src/a.rs",
    ] {
        let subject = sandbox.sh(&format!("git reset -q --hard; {change}; git add -A; guard review subject"));
        assert!(seen.insert(subject[..32].to_owned()), "{change}");
    }
}

#[test]
fn named_files_have_the_subject_that_committing_them_would() {
    let sandbox = Sandbox::new();
    sandbox.sh("git config core.autocrlf input; git update-index --assume-unchanged README.md");
    sandbox.sh(r"printf 'x\r\n' >> src/a.rs; echo x > src/new; rm -r docs; echo x >> README.md; ln -s x link");
    let named = sandbox.sh("cd src; guard review subject new a.rs ./a.rs ../docs ../README.md ../link");
    assert_eq!(sandbox.sh("git diff --cached --name-only"), "");
    assert_eq!(sandbox.sh("git update-index --no-assume-unchanged README.md; git add -A; guard review subject"), named);
}

#[test]
fn a_directory_stands_for_its_files_apart_from_ignored_ones() {
    let sandbox = Sandbox::new();
    let before = sandbox.sh("guard review subject src");
    assert_eq!(sandbox.sh("mkdir src/target; echo x > src/target/out; guard review subject src/?.rs"), before);
    assert_eq!(sandbox.sh("guard review subject src"), before);
    assert_ne!(sandbox.sh("guard review subject src src/target/out"), before);
    assert_ne!(sandbox.sh("echo x > src/new; guard review subject src"), before);
    assert_ne!(sandbox.sh("guard review subject ."), before);
}

#[test]
fn a_passed_plan_stays_passed_once_it_is_committed() {
    let sandbox = Sandbox::new();
    let for_plan =
        |command: &str| command.replace("stage commit", "stage plan").replace("subject)", "subject plan.md)");
    sandbox.sh(&for_plan(&format!("echo plan > plan.md; {RECORD} --reviewer one --verdict pass --model gpt-5")));
    sandbox.sh(&for_plan(&format!("git add plan.md; git commit -qm plan; {CHECK} plan.md")));
    sandbox.exits(1, &for_plan(&format!("echo more >> plan.md; {CHECK} plan.md")));
}

#[test]
fn an_empty_subject_is_an_error() {
    let sandbox = staged("");
    sandbox.exits(2, "guard review subject src/a.rs src/typo.rs").says("src/typo.rs matches no file");
    sandbox.exits(2, "mkdir empty; guard review subject empty").says("matches no file");
    sandbox.exits(2, "git reset -q; guard review subject").says("nothing is staged");
    sandbox.exits(2, CHECK).says("nothing is staged");
}

#[test]
fn a_branch_is_reviewed_as_its_net_change_under_the_policy_of_its_start() {
    let repo = Sandbox::with_policy("[review]\nquorum = 1\nvendors = 1");
    repo.sh("git switch -qc work && echo x | tee -a src/a.rs src/b.rs && git add src");
    let staged = repo.sh("guard review subject");
    repo.sh("git commit -qm a src/a.rs && git commit -qm b");
    assert_eq!(repo.sh("guard review subject --range main..work"), staged);
    let gate = "guard review check --range main..work --task t --stage merge --author-model claude-opus-4-1";
    repo.exits(1, gate);
    repo.sh(&format!(
        "guard review record --subject {staged} --task t --stage merge --reviewer one --verdict pass --model gpt-5"
    ));
    repo.exits(0, &format!("printf '[review]\\nquorum = 5' > guard.toml && {gate}"));
    repo.exits(1, &format!("echo y >> src/a.rs && git commit -qm more src/a.rs && {gate}"));
    repo.exits(2, "guard review subject --range work..main").says("changes nothing");
    repo.exits(2, "guard review subject --range main..work src");
}
