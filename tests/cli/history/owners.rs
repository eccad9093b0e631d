//! Whose a file's uncommitted work is, and who is calling.

use serde_json::Value;

use crate::sandbox::Sandbox;

impl Sandbox {
    /// As `ant, bee, nobody`.
    #[track_caller]
    pub(super) fn owner_of(&self, path: &str) -> String {
        let status = self.json(0, "guard status --format json");
        let file = status["uncommitted"].as_array().unwrap().iter().find(|file| file["path"] == path).unwrap();
        let agents = file["agents"].as_array().unwrap().iter().filter_map(Value::as_str);
        agents.chain((file["nobody"] == true).then_some("nobody")).collect::<Vec<_>>().join(", ")
    }
}

#[test]
fn work_keeps_its_owner_when_it_is_moved_copied_stashed_or_undone() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.write("plan.txt", "ant's\n");
    ant.bash("rm README.md");
    repo.sh("echo person > notes.txt");
    bee.bash("mv plan.txt moved.txt; cp notes.txt copy.txt");
    assert_eq!(["moved.txt", "copy.txt"].map(|path| repo.owner_of(path)), ["ant", "nobody"]);
    repo.sh("git stash -qu");
    bee.bash("git stash pop -q");
    assert_eq!(["moved.txt", "notes.txt", "README.md"].map(|path| repo.owner_of(path)), ["ant", "nobody", "ant"]);
    bee.edit("moved.txt", "ant's", "bee's");
    assert_eq!(repo.owner_of("moved.txt"), "ant, bee");
    bee.bash(&format!("guard undo {}", repo.latest("")));
    assert_eq!(repo.owner_of("moved.txt"), "ant");
    bee.bash("mv notes.txt mine.txt; echo more >> mine.txt");
    assert_eq!(repo.owner_of("mine.txt"), "bee, nobody");
}

#[test]
fn the_same_words_from_two_agents_are_each_ones_own() {
    let repo = Sandbox::new();
    repo.agent("ant").bash("echo x > one.txt");
    repo.agent("bee").bash("echo x > two.txt");
    repo.agent("cat").write("three.txt", "x\n");
    assert_eq!(["one.txt", "two.txt", "three.txt"].map(|path| repo.owner_of(path)), ["ant", "bee", "cat"]);
}

#[test]
fn a_commit_starts_a_file_afresh_and_what_a_reset_or_a_stash_brings_back_keeps_its_author() {
    let repo = Sandbox::new();
    repo.sh("echo old >> src/b.rs; git stash -q; echo person >> src/a.rs");
    let bot = repo.agent("bot");
    bot.bash("git commit -qm all src/a.rs && echo more >> src/a.rs");
    assert_eq!(repo.owner_of("src/a.rs"), "bot");
    bot.bash("git commit -qm more src/a.rs");
    bot.bash("git reset -q HEAD~ && git stash pop -q");
    assert_eq!(["src/a.rs", "src/b.rs"].map(|path| repo.owner_of(path)), ["bot", "nobody"]);
}

#[test]
fn an_agent_with_no_name_has_the_same_one_at_its_events_and_in_its_shell() {
    let repo = Sandbox::new();
    let (first, second) = (repo.unnamed_agent(), repo.unnamed_agent());
    let helper = first.subagent("a1");
    let name = "guard expect docs --format json > ../who";
    let who = || repo.sh("sed 's/.*\"agent\":\"\\{0,1\\}\\([^\",]*\\).*/\\1/' ../who");
    let mut names = Vec::new();
    for agent in [&first, &second, &helper] {
        agent.bash(&format!("echo x >> src/a.rs; {name}"));
        assert_eq!(repo.steps("")[0]["agent"], who());
        names.push(who());
    }
    assert!(
        names[0].starts_with("claude-") && names[0] != names[1] && names[2] == format!("{}/a1", names[0]),
        "{names:?}"
    );
    let call = first.subagent("a2").begin_line("make");
    helper.bash(name);
    assert_eq!(who(), format!("{}/?", names[0]));
    // An editor's terminal has the marker, and no conversation.
    repo.sh(&format!("CLAUDECODE=1 {name}"));
    assert_eq!(who(), "null");
    first.subagent("a2").end(&call);
}

#[test]
fn a_new_file_does_not_inherit_from_one_that_another_call_deleted_meanwhile() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    repo.sh("echo person > notes.txt");
    let calls = [ant.begin_line("rm notes.txt"), bee.begin_line("echo new > new.txt")];
    repo.sh("rm notes.txt; echo new > new.txt");
    ant.end(&calls[0]);
    bee.end(&calls[1]);
    assert_eq!(repo.owner_of("new.txt"), "bee");
}

#[test]
fn a_file_that_one_call_renames_and_edits_is_the_agents_to_stash() {
    let repo = Sandbox::guarded("");
    let ant = repo.agent("ant");
    ant.bash("git mv src/b.rs moved.rs; echo more >> moved.rs");
    ant.allowed("git stash");
    repo.sh("git mv src/c.rs other.rs");
    ant.bash("echo more >> other.rs");
    ant.denied("loses-work", "git stash").says("other.rs");
}
