//! Commits and sweeps, judged by whose work they hold.

use serde_json::{Value, json};

use crate::player::Player;
use crate::sandbox::{Outcome, Sandbox};

/// Runs a line that the hook must allow and that must end with `code`.
#[track_caller]
fn ends(repo: &Sandbox, agent: &Player, code: i32, line: &str) -> Outcome {
    let call = agent.begin_line(line);
    let outcome = repo.exits(code, &agent.shell(line));
    agent.end(&call);
    outcome
}

fn committed(repo: &Sandbox) -> String {
    repo.sh("git show --name-only --no-renames --format= | xargs")
}

#[test]
fn a_sweep_lands_exactly_when_it_takes_only_the_agents_own_work() {
    let repo = Sandbox::guarded("");
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    ant.bash("echo x >> src/a.rs && echo new > src/new.rs && rm docs/guide.md");
    ant.program("echo formatted >> src/a.rs");
    ant.bash("git add -A && git commit -m mine");
    assert_eq!(committed(&repo), "docs/guide.md src/a.rs src/new.rs");
    ant.bash("echo y >> src/a.rs && rm src/new.rs && git commit -am 'in one line'");

    ant.bash("echo z >> src/a.rs");
    bee.bash("echo x >> src/b.rs");
    repo.sh("rm src/c.rs");
    let denial = ant.denied("blanket-staging", "git add -A");
    denial.says("bee's and someone else's work").says("src/b.rs").says("src/c.rs");
    assert!(denial.fix().ends_with("add -- src/a.rs"), "{}", denial.text());
    ant.denied("blanket-staging", "echo mine >> src/b.rs && git add 'src/b*'");
    repo.refused("unexpected-deletion", &ant.shell("git add -A && git commit -m all"));
    assert_eq!(repo.flagged("blanket-staging", "--agent ant"), ["src/b.rs", "src/c.rs"]);
}

#[test]
fn what_no_step_named_or_a_person_also_edited_is_not_swept() {
    for interference in ["", "echo person >> src/a.rs"] {
        let repo = Sandbox::guarded("");
        let ant = repo.agent("ant");
        if interference.is_empty() {
            ant.program("echo x >> src/a.rs");
        } else {
            ant.bash("echo x >> src/a.rs");
        }
        repo.sh(interference);
        ant.denied("blanket-staging", "git add -A");
        repo.refused("blanket-staging", &ant.shell("git commit -am edit"));
    }
}

#[test]
fn a_swept_version_is_judged_by_who_wrote_it_and_not_by_what_is_on_disk_now() {
    let repo = Sandbox::guarded("");
    let ant = repo.agent("ant");
    ant.bash("echo x >> src/a.rs && git add -A");
    repo.lands(&format!("echo person >> src/a.rs; {}", ant.shell("git commit -m edit")));
    repo.sh(&ant.shell("git add -A && git show HEAD:src/a.rs > src/a.rs"));
    ant.bash("echo y >> src/a.rs");
    repo.refused("blanket-staging", &ant.shell("git commit -m edit"));
}

#[test]
fn own_work_lifts_neither_the_limit_on_deletions_nor_protection_nor_strict_staging() {
    let repo = Sandbox::guarded("[deletions]\nmax = 2");
    let ant = repo.agent("ant");
    ant.bash("rm src/a.rs src/b.rs src/c.rs");
    ends(&repo, &ant, 1, "guard commit --mine -m tidy").says("more than 2 deletions");
    ends(&repo, &ant, 1, "git add -A && git commit -m tidy").says("more than 2 deletions");
    ant.program("rm -r contracts");
    repo.refused("protected-path", &ant.shell("git commit -am tidy"));

    for policy in ["[staging]\nstrict = true", "[history]\nenabled = false"] {
        let repo = Sandbox::guarded(policy);
        let ant = repo.agent("ant");
        ant.denied("blanket-staging", "echo x >> src/a.rs && git add -A");
        ant.bash("echo x >> src/a.rs");
        ant.denied("blanket-staging", "git add -A");
        repo.refused("blanket-staging", &ant.shell("git commit -am edit"));
    }
}

#[test]
fn a_persons_commit_does_not_open_the_history() {
    let repo = Sandbox::guarded("");
    repo.agent("ant").bash("echo x >> src/a.rs");
    let history = "find .git/guard -path '*history*' -type f -exec cksum {} + | sort";
    let before = repo.sh(history);
    repo.lands("echo y >> src/b.rs && git add src/a.rs && git commit -m edit");
    assert!(!before.is_empty() && repo.sh(history) == before);
}

#[test]
fn commit_mine_takes_own_work_and_lists_what_it_left() {
    let repo = Sandbox::guarded("");
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    ant.bash("echo x | tee -a src/a.rs README.md && rm src/c.rs && guard expect docs");
    ant.program("echo built | tee docs/api.md > lock");
    bee.bash("echo x >> src/b.rs && git add src/b.rs");
    repo.sh("echo person >> README.md");

    let status = repo.json(0, "guard status --format json");
    assert_eq!(status["at_work"], json!(["ant", "bee"]));
    let lines = [json!(null), json!("ant")].map(|agent| json!({"agent": agent, "added": 1, "removed": 0}));
    assert_eq!(
        status["uncommitted"][0],
        json!({"path": "README.md", "agents": ["ant"], "nobody": true, "lines": lines})
    );
    assert_eq!(repo.json(0, "guard status --all --format json")["worktrees"][0]["uncommitted"], status["uncommitted"]);

    let report: Value =
        serde_json::from_str(&ends(&repo, &ant, 0, "guard commit --mine -m mine --format json").stdout).unwrap();
    assert_eq!(
        (committed(&repo).as_str(), &report["left"]),
        ("README.md docs/api.md src/a.rs src/c.rs", &json!(["lock"]))
    );
    ends(&repo, &ant, 1, "guard commit --mine -m again").says("no uncommitted file that is yours");
    ant.bash("echo y >> src/a.rs && guard commit --mine -m more lock");
    assert_eq!(committed(&repo), "lock src/a.rs");
    repo.exits(2, "guard commit --mine -m whose").says("--agent");
}

#[test]
#[cfg(target_os = "linux")]
fn a_person_at_a_terminal_is_told_how_to_allow_sweeps() {
    let repo = Sandbox::guarded("");
    let commit = "script -qec 'git commit -am edit' /dev/null";
    repo.exits(1, &format!("echo x >> src/a.rs && {commit}")).says("git config guard.people warn");
    repo.exits(1, &format!("GUARD_AGENT=ant {commit}")).omits("guard.people");
}

#[test]
fn derived_names_add_no_ceremony() {
    let repo = Sandbox::guarded("");
    let (first, second) = (repo.unnamed_agent(), repo.unnamed_agent());
    first.bash("echo x >> src/a.rs && git add src/a.rs");
    repo.lands("git commit -m 'by a person'");
    first.bash("echo y >> src/a.rs && git add src/a.rs");
    ends(&repo, &second, 1, "git commit -m taken").says("foreign-change");
    first.stop();
    second.bash("git commit -m 'handed on'");

    repo.sh("echo x >> src/b.rs && guard expect src");
    second.bash("git commit -am declared");
    repo.refused("blanket-staging", "echo y >> src/b.rs && git commit -am 'it is spent'");

    repo.sh("guard claim --agent bee docs");
    second.bash("echo x >> docs/guide.md");
    ends(&repo, &second, 1, "git commit -m edit docs/guide.md").says("bee holds a claim");
}

#[test]
fn a_subagent_holds_its_parents_claims_and_declarations() {
    let repo = Sandbox::guarded("");
    let parent = repo.agent("ant");
    let (child, sibling) = (parent.subagent("a1"), parent.subagent("a2"));
    parent.bash("guard claim src && guard expect --delete docs");
    repo.sh("rm -r docs");
    child.bash("echo x >> src/a.rs && guard claim src/a.rs && git commit -am edit");
    ends(&repo, &child, 1, "echo x >> README.md && git commit -m outside README.md").says("outside your claims");
    sibling.denied("foreign-change", "echo y >> src/a.rs");
    sibling.bash("echo y >> src/b.rs");
}

#[test]
fn no_branch_is_switched_under_an_agent_that_is_changing_files() {
    let repo = Sandbox::guarded("");
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    repo.sh("git branch old");
    ant.bash("cat src/a.rs");
    bee.bash("git switch old && git switch main");
    ant.bash("echo x >> src/a.rs");
    for (line, branch) in
        [("git checkout -b fix/login", "fix/login"), ("git switch old", "old"), ("git switch --detach", "detached")]
    {
        let denial = bee.denied("foreign-change", line);
        bee.bash(denial.says("under ant").fix());
        repo.exits(0, "git worktree list").says(branch);
    }
    bee.bash("git switch main && git branch other");
    ant.subagent("a1").bash("git switch -c by-a-subagent");
    ant.subagent("a1").stop();
    ant.stop();
    bee.bash("git switch other");
}

#[test]
fn an_agent_neither_amends_nor_drops_anothers_commit() {
    let repo = Sandbox::guarded("");
    let (first, second) = (repo.unnamed_agent(), repo.unnamed_agent());
    repo.sh("git commit -q --allow-empty -m theirs --author 'Other <other@example.com>'");
    first.denied("foreign-change", "git commit --amend -m mine").says("other@example.com");
    repo.refused("foreign-change", "GUARD_AGENT=ant git commit --allow-empty --amend -m mine");
    let denial = first.denied("foreign-change", "git reset --soft HEAD~");
    first.bash(denial.fix());
    first.bash("git reset --soft HEAD~");

    first.bash("echo x >> src/a.rs && git commit -m first src/a.rs && git commit --amend -m reworded");
    for line in ["git commit --amend -m taken", "git reset HEAD~", "git checkout -B main HEAD~"] {
        second.denied("foreign-change", line).says("reworded");
    }
    repo.refused("foreign-change", &second.shell("git commit --amend -m taken"));
    first.stop();
    second.bash("git commit --amend -m 'handed on'");
}

const EDITING_SCRIPT: &str = "#!/bin/sh\necho x >> src/a.rs\n";

#[test]
fn a_script_that_the_agent_wrote_names_its_files_for_a_sweep() {
    for line in ["sh fix.sh", "bash -e ./fix.sh", "chmod +x fix.sh && ./fix.sh", "sh fix.sh && rm fix.sh"] {
        let repo = Sandbox::guarded("");
        let ant = repo.agent("ant");
        ant.write("fix.sh", EDITING_SCRIPT);
        ant.bash(line);
        ant.allowed("git checkout .");
        ant.bash("rm -f fix.sh");
        ant.bash("git add -A && git commit -m edit");
        assert_eq!(committed(&repo), "src/a.rs", "{line}");
    }
}

#[test]
fn a_patch_that_the_agent_wrote_names_its_files_for_a_sweep() {
    for line in ["git apply fix.patch", "git apply < fix.patch"] {
        let repo = Sandbox::guarded("");
        let ant = repo.agent("ant");
        ant.write("fix.patch", &(repo.sh("echo x >> src/a.rs; git diff; git checkout -q .") + "\n"));
        ant.bash(&format!("{line} && rm fix.patch"));
        ant.bash("git add -A && git commit -m edit");
        assert_eq!(committed(&repo), "src/a.rs", "{line}");
    }
}

#[test]
fn a_script_names_nothing_unless_it_is_the_agents_alone_and_is_run() {
    let refused = |prepare: fn(&Sandbox), line: &str, meanwhile: &str| {
        let repo = Sandbox::guarded("");
        let ant = repo.agent("ant");
        prepare(&repo);
        let call = ant.begin_line(line);
        repo.sh(&format!("{}; {meanwhile}", ant.shell(line)));
        ant.end(&call);
        ant.denied("blanket-staging", "git add src");
    };
    let by_ant = |repo: &Sandbox| drop(repo.agent("ant").write("fix.sh", EDITING_SCRIPT));
    refused(|repo| repo.write("fix.sh", EDITING_SCRIPT), "sh fix.sh", "true");
    refused(|repo| drop(repo.agent("bee").write("fix.sh", EDITING_SCRIPT)), "sh fix.sh", "true");
    refused(by_ant, "sh fix.sh", "echo person >> src/b.rs");
    refused(by_ant, "cat fix.sh; chmod +x fix.sh; sync", "echo person >> src/a.rs");
}

#[test]
fn a_script_from_elsewhere_does_not_take_a_change_from_another_agent_that_was_running() {
    let repo = Sandbox::guarded("");
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    repo.write("fix.sh", EDITING_SCRIPT);
    let build = bee.begin_line("make");
    ant.bash("sh fix.sh");
    bee.end(&build);
    ant.denied("blanket-staging", "git add src").says("bee's");
}
