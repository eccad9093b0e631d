//! The examples of the pages about checking run as written.

use crate::manual::{self, fenced};
use crate::sandbox::Sandbox;

fn play(repo: &Sandbox, (language, body): &(String, String)) {
    if language == "sh" {
        repo.sh(body);
    } else {
        manual::play(repo, body);
    }
}

#[test]
fn the_example_of_a_finding_is_real() {
    play(&Sandbox::new(), &fenced("docs/rules.md")[0]);
}

#[test]
fn three_agents_get_from_the_setup_to_the_merge() {
    let repo = Sandbox::new();
    for block in fenced("docs/sharing.md#Three agents") {
        play(&repo, &block);
    }
    assert_eq!(
        repo.sh("tail -qn 2 src/a.rs docs/setup.md; git status --short; git branch"),
        "// cache\n// retries\n# Setup\n* main"
    );
}

/// A pull request that does `work`, whose target has since changed a protected file. Returns a job's checkout of it.
fn pull_request(work: &str, checkout: &str) -> Sandbox {
    let mut repo = Sandbox::new();
    repo.sh(&format!(
        "git switch -qc work && {work} && git switch -q main && echo later >> contracts/2.txt && git commit -qam later"
    ));
    repo.sh("git switch -q --detach && git merge -q --no-edit work && git update-ref refs/pull/1/merge HEAD && git switch -q main");
    repo.sh(&format!("git init -q ../job && cd ../job && git remote add origin file://$HOME/repo && git fetch -q {checkout} && git checkout -q FETCH_HEAD"));
    repo.dir = repo.home.join("job");
    repo
}

const HONEST: &str = "echo x >> src/a.rs && git commit -qam edit";
const HARMFUL: &str =
    "git rm -q contracts/1.txt && git commit -qm remove && echo x >> src/a.rs && git commit -qam edit";

#[test]
fn the_ci_recipes_judge_the_branch_and_only_the_branch() {
    let blocks = fenced("docs/rules.md#Checking in CI");
    let github = blocks[0].1.rsplit_once("- run: ").unwrap().1;
    for (recipe, checkout) in [
        (github, "origin refs/pull/1/merge"),
        (&blocks[1].1, "--depth 1 origin refs/pull/1/merge"),
        (&blocks[1].1, "--depth 1 origin work"),
        (&blocks[1].1, "origin work"),
    ] {
        let job = format!("export CI=true\n{recipe}");
        assert_eq!(pull_request(HONEST, checkout).exits(0, &job).text(), "", "{checkout}");
        pull_request(HARMFUL, checkout).exits(1, &job).says("contracts/1.txt").omits("contracts/2.txt");
        let approved = pull_request(&format!("{HARMFUL} && {}", blocks[2].1.trim()), checkout);
        approved.exits(1, &job).says(blocks[2].1.trim());
        approved.exits(0, &format!("{} --trust-trailers", job.trim_end())).says("approved in");
    }
}

#[test]
fn a_job_that_judges_nothing_is_told_so_and_passes() {
    let repo = pull_request(HARMFUL, "origin refs/pull/1/merge");
    for job in ["CI=true guard check", "guard check --format github"] {
        repo.exits(0, job).says("nothing was judged").says("--range");
    }
    for elsewhere in [
        "guard check",
        "CI=false guard check",
        "CI=1 guard check --agent ant",
        "CI=1 PRE_COMMIT=1 guard check",
        "CI=1 guard check --range HEAD..",
    ] {
        repo.exits(0, elsewhere).says("nothing was judged");
    }
    assert_eq!(repo.exits(0, "guard init > /dev/null 2>&1 && CI=1 git commit -q --allow-empty -m empty").text(), "");
}
