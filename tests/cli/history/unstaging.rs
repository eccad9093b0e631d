//! What the undo of a turn does to the index.

use crate::sandbox::Sandbox;

#[test]
fn it_takes_the_turns_lines_out_and_leaves_what_a_person_staged() {
    for (before, in_turn, after, staged) in [
        ("", "true", "echo person >> src/a.rs; git add src/a.rs", "person"),
        ("echo first >> src/a.rs; git add src/a.rs", "git add src/a.rs", "sed -i s/first/second/ src/a.rs", "first"),
        ("echo unstaged >> src/a.rs", "git add src/a.rs", "", ""),
        ("", "git add src/a.rs; sed -i 's/changed/src\\/a.rs/' src/a.rs", "", ""),
        ("", "git add src/a.rs", "git mv src/a.rs src/renamed.rs", ""),
    ] {
        let repo = Sandbox::guarded("");
        let ant = repo.agent("ant");
        repo.sh(before);
        ant.change("src/a.rs", 2);
        ant.bash(in_turn);
        repo.sh(after);
        repo.exits(0, "guard undo --turns 1").omits("still staged");
        assert_eq!(repo.added("git diff --cached -M"), staged, "{before}; {in_turn}; {after}");
        assert_eq!(repo.sh("git diff --cached -M --name-only --diff-filter=D"), "", "{after}");
    }
}

#[test]
fn it_names_what_the_agent_changed_only_in_the_index() {
    let repo = Sandbox::guarded("");
    repo.agent("ant").bash("git rm -q --cached README.md; echo README.md >> .gitignore");
    repo.exits(0, "guard undo --turns 1").says("The agent has also staged").says("    README.md");
}

#[test]
fn a_colleagues_commit_of_other_lines_is_not_said_to_hold_the_turn() {
    let repo = Sandbox::guarded("");
    repo.agent("ant").change("src/a.rs", 2);
    repo.agent("bee").change("src/a.rs", 9);
    repo.exits(0, "guard commit --by ant -m a; guard undo --turns 1 --by bee").omits("committed since");
}
