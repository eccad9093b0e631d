//! What a merge, a pull or a rebase brings is not the work of the agent that ran it.

use crate::sandbox::Sandbox;

/// The branch `up` has changed line 1 of `src/a.rs`, and added `new` and a contract.
fn upstream() -> Sandbox {
    let repo = Sandbox::guarded("");
    repo.sh("git switch -qc up; sed -i '1s/.*/up/' src/a.rs; echo up | tee new contracts/new; git add -A");
    repo.sh("GUARD_OVERRIDE=signed git commit -qm up; git switch -q main");
    repo
}

fn author(repo: &Sandbox, place: &str) -> serde_json::Value {
    repo.json(0, &format!("guard blame {place} --format json"))["lines"][0]["agent"].clone()
}

#[test]
fn a_clean_merge_is_no_harm() {
    for line in ["git merge -q --no-edit up", "git merge -q --squash up && git commit -qm up"] {
        let repo = upstream();
        repo.sh("echo more >> README.md; git commit -qm more README.md");
        assert_eq!(repo.agent("ant").bash(line), "", "{line}");
        assert!(author(&repo, "new:1").is_null(), "{line}");
    }
}

#[test]
fn what_comes_into_an_edited_file_is_not_undone_with_the_agents_work() {
    let repo = upstream();
    repo.sh("echo person >> src/a.rs");
    repo.agent("ant").bash("git pull -q --autostash . up");
    assert!(author(&repo, "src/a.rs:1").is_null());
    repo.sh("guard undo --by ant");
    assert_eq!(repo.sh("git diff --numstat"), "1\t0\tsrc/a.rs");
    repo.sh("guard undo --turns 1; test ! -e new");
    assert_eq!(repo.sh("git log -1 --format=%s; git diff --numstat"), "start\n1\t0\tsrc/a.rs");
}

#[test]
fn a_half_done_merge_is_left_to_git_and_later_edits_can_still_be_undone() {
    let repo = upstream();
    repo.sh("sed -i '1s/.*/mine/' src/a.rs; git commit -qm mine src/a.rs");
    let ant = repo.agent("ant");
    ant.prompt("merge");
    ant.bash("git merge -q up || true");
    let merged = repo.state();
    repo.exits(1, "guard undo --turns 1").says("git merge --abort");
    assert_eq!(repo.state(), merged);
    ant.prompt("resolve");
    ant.write("src/a.rs", "botched\n");
    repo.sh("guard undo --turns 1; grep -q ======= src/a.rs; test -e new");
    ant.bash("sed -i '/^[<=>]/d' src/a.rs; git add src/a.rs; git commit -q --no-edit");
    assert!(author(&repo, "new:1").is_null());
}

#[test]
fn an_agents_own_line_is_undone_after_it_has_pulled() {
    for line in ["git pull -q --autostash . up", "git stash -q; git pull -q . up; git stash pop -q"] {
        let repo = upstream();
        let ant = repo.agent("ant");
        ant.change("src/a.rs", 9);
        ant.bash(line);
        repo.exits(0, "guard undo --by ant && git diff --exit-code").omits("Left alone");
    }
}

#[test]
fn what_a_pick_or_a_fix_of_guards_stages_from_a_commit_is_no_harm() {
    let repo = upstream();
    repo.sh("echo more >> README.md; git commit -qm more README.md");
    let ant = repo.agent("ant");
    assert_eq!(ant.bash("git cherry-pick -n up"), "");
    repo.sh("git reset -q --hard");
    ant.bash("git merge -s ours --no-commit up");
    assert_eq!(ant.bash("guard unstage contracts/new"), "");
    assert!(ant.program("echo forged >> contracts/new").contains("protected-path"));
}
