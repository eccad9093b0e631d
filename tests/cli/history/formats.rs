//! Histories that released versions wrote.

use serde_json::json;

use crate::sandbox::{Sandbox, project_file};

/// The two commits and the files that the sample of format 2 was recorded with.
const AS_IN_FORMAT_2: &str = r"export GIT_{AUTHOR,COMMITTER}_DATE='2026-01-01T00:00:00Z'
    printf 'one\ntwo\nthree\n' > plan.txt; echo .env > .gitignore; git add .; git commit -qm start
    echo done > done.txt; git add .; git commit -qm done
    printf 'ant\ntwo\nbee\nperson\n' > plan.txt";

fn with_sample(format: u8, files: &str) -> Sandbox {
    let repo = Sandbox::empty();
    let sample = project_file(&format!("fixtures/formats/history-{format}/history.db"));
    repo.sh(&format!("git init -q; {files}"));
    repo.write(".git/guard/history/history.db", std::fs::read(sample).unwrap());
    repo
}

#[test]
fn files_of_format_1_are_split_by_line_and_its_steps_make_turns_without_prompts() {
    let repo = with_sample(1, r"printf 'first\nant\n' > plan.txt");
    assert_eq!(repo.story(""), ["bee: D .env", "ant: M plan.txt", "nobody: A .env, A plan.txt"]);
    let lines = &repo.json(0, "guard status --format json")["uncommitted"][0]["lines"];
    for agent in [Some("ant"), None] {
        assert!(lines.as_array().unwrap().contains(&json!({"agent": agent, "added": 1, "removed": 0})), "{lines}");
    }
    repo.agent("cat").edit("plan.txt", "first\n", "cat\nfirst\n");
    repo.sh("guard undo --turns 1");
    let offered = repo.json(0, "guard undo --format json");
    repo.sh(offered["command"].as_str().unwrap());
    assert_eq!(repo.read(".env"), "KEY=sample\n");
    repo.sh("guard undo k2");
    assert_eq!(repo.read("plan.txt"), "first\n");
    repo.exits(0, "guard history --repair").says("sound");
}

#[test]
fn format_2_opens_whole() {
    let repo = with_sample(2, AS_IN_FORMAT_2);
    let story = ["nobody: M plan.txt", "bee: D .env, M plan.txt", "ant: M plan.txt", "ant: A done.txt, HEAD"];
    assert_eq!(repo.story("")[..4], story);
    assert_eq!(
        ["ant", "bee", "nobody"].map(|it| repo.added(&format!("guard diff --by {it}"))),
        ["ant", "bee", "person"]
    );
    repo.exits(0, "guard history --turns").says("\"begin the plan\"").says("1 commit").says("\"end the plan\"");
    assert!(repo.agent("ant").program("true").contains("you and bee both have uncommitted lines in plan.txt"));
    repo.sh("guard undo t1 t2");
    assert_eq!(repo.sh("git log --format=%s; git status -s; cat .env"), "start\n M plan.txt\nKEY=sample");
    assert_eq!(repo.read("plan.txt"), "one\ntwo\nthree\nperson\n");
    repo.exits(0, "guard history --repair").says("sound");
}

#[test]
fn format_3_opens_whole() {
    let files = r"export GIT_{AUTHOR,COMMITTER}_DATE='2026-01-01T00:00:00Z'
        printf 'one\ntwo\nthree\n' > plan.txt; echo .env > .gitignore; git add .; git commit -qm start
        printf 'ant\ntwo\nbee\n' > plan.txt";
    let repo = with_sample(3, files);
    assert_eq!(repo.story("")[..4], ["bee: D notes", "bee: A notes", "bee: D .env, M plan.txt", "ant: M plan.txt"]);
    assert_eq!(["ant", "bee"].map(|it| repo.added(&format!("guard diff --by {it}"))), ["ant", "bee"]);
    repo.exits(0, "guard history --turns; guard snapshot --list")
        .says("begin the plan")
        .says("before the reset, by ant");
    let snapshot = repo.sh("guard snapshot --list | cut -c -10");
    repo.sh(&format!("guard restore --from {} --staged; grep -x staged notes", repo.latest("")));
    repo.sh(&format!("guard restore --from {snapshot}; grep -x later notes"));
    repo.sh("guard undo k3; grep -x KEY=sample .env");
    repo.exits(0, "guard history --repair").says("sound");
}
