//! The agents in `guard status`, and `--watch`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn with_two_agents() -> Sandbox {
    let repo = Sandbox::guarded("");
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    ant.prompt("add\nretries \x1b[2J");
    ant.change("src/a.rs", 10);
    ant.write("new.txt", "one\ntwo\n");
    ant.stop();
    bee.prompt("add a cache");
    bee.change("src/a.rs", 80);
    repo
}

#[test]
fn it_leads_with_what_each_agent_was_asked_and_has_done() {
    let repo = with_two_agents();
    let screen = repo.sh("guard status | tr -s ' '");
    let table = "AGENT STATE WORK ASKED\nbee at work 1 file +1 -1 add a cache\nant stopped 0m 2 files +3 -1 add retries \\x1b[2J\n";
    assert!(screen.starts_with(table), "{screen}");
    assert!(screen.ends_with("Uncommitted\n by ant: new.txt\n src/a.rs: ant +1 -1, bee +1 -1"), "{screen}");
    for options in ["", "--all"] {
        let bee = &repo.json(0, &format!("guard status {options} --format json"))["agents"][0];
        let fields = ["name", "at_work", "worktree", "prompt", "added", "removed"].map(|name| &bee[name]);
        assert_eq!(json!(fields), json!(["bee", true, repo.dir, "add a cache", 1, 1]));
    }
}

#[test]
fn an_agent_is_shown_only_its_own_prompt() {
    let repo = with_two_agents();
    for options in ["", "--all", "--format json"] {
        repo.exits(0, &format!("GUARD_AGENT=bee guard status {options}")).says("add a cache").omits("retries");
        repo.exits(0, &format!("AI_AGENT=1 guard status {options}")).omits("add a cache").omits("retries");
    }
}

#[test]
fn a_finished_worktree_says_what_it_was_for_and_what_there_is_to_land() {
    let mut repo = Sandbox::guarded("");
    repo.sh("git worktree add -q nested/done && git worktree add -q ../idle");
    repo.dir.push("nested/done");
    let ant = repo.agent("ant");
    ant.prompt("add retries");
    ant.change("src/a.rs", 10);
    ant.bash("git commit -qm retries src/a.rs");
    repo.exits(0, "guard -C ../.. status").says("1 agent at work in other worktrees").omits("nested");
    ant.event("SessionEnd", &json!({}));
    let screen = repo.sh("guard -C ../.. status --all | tr -s ' '");
    assert!(screen.contains("\n- - . -\n") && screen.contains("\n- - idle -\n"), "{screen}");
    assert!(screen.contains("\nant ended done 1 commit to land add retries\n"), "{screen}");
}

#[test]
fn watching_shows_each_change_and_the_denials() {
    let repo = with_two_agents();
    let watch = |options: &[&str]| {
        let mut child = repo.command("guard").args(["status", "--watch"]).args(options).stdout(Stdio::piped()).spawn();
        let lines = BufReader::new(child.as_mut().unwrap().stdout.take().unwrap()).lines().map(Result::unwrap);
        (child.unwrap(), lines)
    };
    let ((mut as_json, mut objects), (mut as_text, mut lines)) = (watch(&["--format", "json"]), watch(&[]));
    let agents = |line: String| serde_json::from_str::<Value>(&line).unwrap()["agents"].as_array().unwrap().len();
    assert_eq!(objects.next().map(agents), Some(2));
    assert!(lines.any(|line| line == "Latest steps"));
    repo.agent("cat").change("src/b.rs", 1);
    repo.agent("cat").denied("protected-path", "rm -r contracts");
    assert!(objects.any(|line| agents(line) == 3));
    assert!(lines.any(|line| line.contains("cat  protected-path")));
    for child in [&mut as_json, &mut as_text] {
        child.kill().unwrap();
        child.wait().unwrap();
    }
}
