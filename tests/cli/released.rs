//! Uses that worked with an earlier release, and so must work with every later one.

use crate::sandbox::Sandbox;

const DROP_B: &str = "guard expect --delete src/b.rs && rm src/b.rs";

#[test]
fn a_job_that_commits_only_what_changed_passes_when_nothing_did() {
    let repo = Sandbox::new();
    for variable in ["CI=true", "GITHUB_ACTIONS=true", "TF_BUILD=True", "JENKINS_URL=x"] {
        let report = repo.json(0, &format!("git add -A; {variable} guard check --expect src/ --format json"));
        assert_eq!(report["judged_nothing"], true);
    }
}

#[test]
fn verify_counts_work_under_a_name_that_guard_made_up() {
    let workers: [fn(&Sandbox, &str); 3] = [
        |repo, script| drop(repo.sh(&format!("guard run -- sh -c '{script}; echo done'"))),
        |repo, script| drop(repo.unnamed_agent().program(script)),
        |repo, script| drop(repo.unnamed_agent().subagent("helper").program(script)),
    ];
    for work in workers {
        let repo = Sandbox::new();
        repo.write("../task.toml", "scope = ['src/']\nmust_change = ['src/a.rs']");
        let base = format!("--base {}", repo.sh("guard claim --agent ant src > /dev/null && guard snapshot"));
        let verify = |code, base| repo.exits(code, &format!("guard verify ../task.toml --agent ant {base}"));
        work(&repo, "echo more >> src/a.rs");
        repo.agent("bee").change("docs/guide.md", 1);
        for base in ["", &base] {
            verify(0, base);
        }
        work(&repo, "rm README.md");
        for base in ["", &base] {
            verify(1, base).says("README.md").omits("guide.md");
        }
    }
}

#[test]
fn a_named_run_does_not_answer_for_an_unnamed_agent_beside_it() {
    let repo = Sandbox::new();
    repo.write("../task.toml", "scope = ['src/']\nmust_change = ['src/a.rs']");
    let run = repo.json(0, "guard run --agent ant --format json -- sh -c 'echo more >> src/a.rs; echo done'");
    repo.unnamed_agent().change("README.md", 1);
    repo.exits(0, &format!("guard verify ../task.toml --agent ant --base {}", run["snapshot"]));
}

#[test]
fn a_script_commits_what_its_unnamed_agent_declared_and_only_once() {
    let repo = Sandbox::guarded("");
    repo.unnamed_agent().bash(DROP_B);
    repo.lands("git add -A && git commit -qm 'drop b'");
    repo.sh("git revert --no-edit HEAD");
    repo.refused("unexpected-deletion", "rm src/b.rs && git add -A && git commit -qm again");
}

#[test]
fn a_named_agents_declaration_is_not_the_scripts() {
    let repo = Sandbox::guarded("");
    repo.agent("ant").bash(DROP_B);
    repo.refused("unexpected-deletion", "git add -A && git commit -qm 'drop b'");
}

#[test]
fn a_persons_other_commits_leave_an_unnamed_agent_its_declaration() {
    let repo = Sandbox::guarded("");
    let agent = repo.unnamed_agent();
    agent.bash(DROP_B);
    repo.lands("echo x >> README.md && git commit -qm one README.md");
    repo.lands("echo x >> README.md && guard commit -m two README.md");
    repo.lands(&agent.shell("git add -A && git commit -qm 'drop b'"));
}

#[test]
fn commit_works_in_the_callers_own_rebase_exec() {
    let repo = Sandbox::guarded("");
    repo.sh("for n in 1 2; do echo $n >> src/a.rs && git commit -qm $n src/a.rs; done");
    repo.lands("git rebase -q --exec 'echo tidy >> src/b.rs && guard commit -m tidy src/b.rs' HEAD~2");
    assert_eq!(repo.sh("git log --format=%s; git status --short"), "tidy\n2\ntidy\n1\nstart");
}

#[test]
fn commit_concludes_no_merge_that_a_rebases_exec_began() {
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && echo side > README.md && git commit -qam side && git switch -q main");
    repo.sh("echo main >> src/a.rs && git commit -qam main");
    let exec = "git merge --no-commit side && echo x >> src/b.rs && guard commit -m x src/b.rs";
    repo.exits(1, &format!("git rebase --exec '{exec}' HEAD~")).says("`git merge` is half done");
}
