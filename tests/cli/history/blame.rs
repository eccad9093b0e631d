//! `guard blame`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Its agent and prompt, and whether it is committed.
fn blamed(repo: &Sandbox, place: &str) -> Value {
    let line = &repo.json(0, &format!("guard blame {place} --format json"))["lines"][0];
    json!([line["agent"], line["prompt"], line["commit"].is_string()])
}

#[test]
fn a_line_keeps_its_prompt_through_a_commit_a_stash_a_formatter_and_a_rename() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.prompt("add retries");
    ant.change("src/a.rs", 10);
    ant.bash("guard commit --mine -m retries");
    bee.prompt("add a cache");
    bee.change("src/a.rs", 80);
    repo.sh("git stash -q; guard status; git stash pop -q; sed -i '1i person' src/a.rs; guard status");
    assert_eq!(blamed(&repo, "src/a.rs:11"), json!(["ant", "add retries", true]));
    ant.program("sed -i 's/changed 80/changed  80;/' src/a.rs");
    ant.bash("mv src/a.rs new.rs");
    assert_eq!(blamed(&repo, "new.rs:81"), json!(["bee", "add a cache", false]));
    assert_eq!(blamed(&repo, "new.rs:1"), json!([null, null, false]));
    let said = repo.sh("guard blame new.rs:81");
    let undo = said.lines().find_map(|line| line.strip_prefix("To take the turn back: ")).unwrap();
    repo.sh(&format!("{undo}; grep -qx 'src/a.rs 80' new.rs"));
}

#[test]
fn a_turn_outlives_its_worktree() {
    let repo = Sandbox::guarded("");
    repo.sh("git worktree add -q ../side");
    let mut bot = repo.agent("bot");
    bot.dir = repo.home.join("side");
    bot.prompt("add retries");
    bot.change("src/a.rs", 10);
    bot.bash("git commit -qm retries src/a.rs");
    bot.stop();
    repo.sh("git merge -q side; git worktree remove --force ../side");
    assert_eq!(blamed(&repo, "src/a.rs:10"), json!(["bot", "add retries", true]));
    let turn = &repo.json(0, "guard history --all --turns --format json")["turns"][0];
    assert_eq!(repo.added(&format!("guard diff {}", turn["id"])), "changed 10");
    repo.exits(2, &format!("guard undo {}", turn["id"])).says("which is gone");
}

#[test]
fn an_agent_sees_no_colleagues_prompt_and_all_text_stays_text() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.prompt("secret\u{1b}[2J plan");
    ant.write("odd:1", "\u{1b}[2Jline\n");
    repo.exits(0, "guard blame odd:1; guard blame odd:1:1").says("secret").omits("\u{1b}");
    repo.exits(0, &bee.shell("guard blame odd:1; guard blame odd:1:1")).says("ant").omits("secret");
    repo.sh("mkdir target; echo key > target/key; printf 'a\\0' > binary");
    for (place, said) in [
        ("missing", "no file"),
        ("src", "no file"),
        ("odd:1:2", "has 1 line"),
        ("binary", "no text"),
        ("target/key", "ignored"),
    ] {
        repo.exits(2, &bee.shell(&format!("guard blame {place}"))).says(said);
    }
    repo.exits(2, "GEMINI_CLI=1 guard blame target/key").says("ignored");
}
