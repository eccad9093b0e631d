//! What agents are told of each other.

use serde_json::Value;

use crate::sandbox::Sandbox;

#[test]
fn an_agent_with_only_its_subagents_and_stopped_agents_hears_nothing() {
    let repo = Sandbox::new();
    let (earlier, lead) = (repo.agent("earlier"), repo.unnamed_agent());
    earlier.change("src/a.rs", 90);
    earlier.stop();
    repo.agent("reader").program("true");
    let helper = lead.subagent("helper");
    let mut told = vec![lead.prompt("go"), lead.change("src/a.rs", 1), helper.change("src/a.rs", 5)];
    helper.stop();
    told.push(lead.edit("src/a.rs", "changed 5", "better"));
    for line in ["git switch -qc topic", "guard commit --mine -m x", "echo x > new", "guard undo --turns 0 || rm new"] {
        told.push(lead.bash(line));
    }
    lead.stop();
    repo.sh("git commit -qam person");
    told.extend([lead.prompt("more"), lead.change("src/b.rs", 1)]);
    assert_eq!(told.concat(), "");
}

#[test]
fn an_agent_hears_once_what_another_did_to_its_work() {
    for (line, said) in [
        ("echo more >> src/b.rs", "you share this checkout with bee"),
        ("echo more >> src/a.rs", "you and bee both have uncommitted lines in src/a.rs"),
        ("sed -i 's/changed 10/other/' src/a.rs", "in src/a.rs are gone: bee"),
        ("guard commit --with ant -m both src/a.rs", "bee has committed lines that you wrote in src/a.rs"),
    ] {
        let repo = Sandbox::new();
        let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
        ant.change("src/a.rs", 10);
        bee.bash(line);
        let told = ant.change("src/c.rs", 1);
        assert!(told.contains(said) && !told.contains("guard undo"), "{line}: {told}");
        assert_eq!(ant.change("src/c.rs", 2), "", "{line}");
    }
}

#[test]
fn an_agent_hears_what_a_person_did_at_its_next_call_or_prompt() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 10);
    for (switches, place) in [
        ("-c elsewhere", "the branch elsewhere"),
        ("--detach", "a detached HEAD"),
        ("main; guard status; git switch -q elsewhere", "the branch elsewhere"),
    ] {
        repo.sh(&format!("git switch -q {switches}"));
        assert!(bot.program("true").contains(&format!("switched this checkout to {place}")), "{switches}");
    }
    bot.stop();
    repo.sh("git checkout src/a.rs");
    assert!(bot.prompt("go on").contains("in src/a.rs are gone: a person"));
    assert_eq!(bot.program("true"), "");
}

#[test]
fn a_conflict_between_worktrees_is_told_even_after_a_commit_but_not_for_the_same_edit() {
    let repo = Sandbox::new();
    repo.sh("git worktree add -q ../side");
    let [ant, mut bee] = ["ant", "bee"].map(|name| repo.agent(name));
    bee.dir = repo.home.join("side");
    ant.change("src/a.rs", 10);
    ant.change("src/b.rs", 10);
    ant.bash("git commit -qm b src/b.rs");
    assert_eq!(bee.change("src/a.rs", 10) + &bee.change("src/b.rs", 50), "");
    assert!(bee.edit("src/b.rs", "src/b.rs 10\n", "other\n").contains("src/b.rs will conflict with that of ant"));
    assert_eq!(bee.change("src/b.rs", 11), "");
}

#[test]
fn a_parent_hears_only_of_what_a_subagent_left_in_its_own_worktree() {
    let repo = Sandbox::new();
    repo.sh("git worktree add -q ../tidy; git worktree add -q ../hasty");
    let lead = repo.unnamed_agent();
    lead.program("true");
    for (name, then, is_told) in [("tidy", "guard commit --mine -m x", false), ("hasty", "git add .gitignore", true)] {
        let mut helper = lead.subagent(name);
        helper.dir = repo.home.join(name);
        helper.write("result.txt", "done\n");
        helper.bash(then);
        helper.stop();
        let told = lead.program("true");
        assert_eq!(told.contains("result.txt uncommitted"), is_told, "{told}");
    }
}

#[test]
fn overwriting_a_stopped_agents_lines_is_harm_until_its_conversation_ends() {
    for (event, is_harm) in [("Stop", true), ("SessionEnd", false)] {
        let repo = Sandbox::new();
        let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
        ant.write("plan.txt", "all that ant found out\n");
        ant.event(event, &Value::Null);
        let told = bee.write("plan.txt", "something else\n");
        assert_eq!(told.contains("ant's"), is_harm, "{event}: {told}");
    }
}

#[test]
fn names_stay_text_within_three_lines_and_notices_can_be_off() {
    for (policy, lines) in [("", 2), ("[agents]\nnotices = false\n", 0)] {
        let repo = Sandbox::with_policy(policy);
        let (name, mut text) = ("odd\n\u{1b}[2Jname", String::new());
        let mut append = |agent: &str| {
            text = format!("{text}{agent}\n");
            repo.agent(agent).write(name, &text)
        };
        let [.., told] = ["a", "b", "c", "d", "e"].map(&mut append);
        assert!(told.lines().count() == lines && !told.contains('\u{1b}'), "{told}");
    }
}

#[test]
fn an_agent_hears_that_a_person_undid_its_turn_whoever_had_committed_it() {
    for (by_agent, by_person) in [("git commit -qm x src/a.rs", "true"), ("true", "git commit -qam x")] {
        let repo = Sandbox::new();
        let bot = repo.agent("bot");
        bot.prompt("go");
        bot.change("src/a.rs", 10);
        bot.bash(by_agent);
        bot.stop();
        repo.sh(&format!("{by_person}; guard undo --turns 1"));
        assert!(bot.prompt("go on").contains("in src/a.rs are gone: a person"), "{by_agent}");
    }
}

#[test]
fn a_file_that_is_no_longer_shared_is_not_called_so_until_it_is_again() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.change("src/a.rs", 10);
    bee.change("src/a.rs", 20);
    bee.bash("guard commit --mine -m bee");
    assert!(!ant.program("true").contains("both have"));
    bee.change("src/a.rs", 30);
    assert!(ant.program("true").contains("both have"));
}

#[test]
fn a_line_is_not_gone_when_a_linter_only_drops_its_repetition() {
    let repo = Sandbox::new();
    let agents = ["ant", "bee", "cat"].map(|name| repo.agent(name));
    for agent in &agents {
        agent.bash("sed -i '10a import re' src/a.rs");
    }
    let mut told = agents[2].program("uniq src/a.rs > ~/tidy; cat ~/tidy > src/a.rs");
    told.extend(agents.iter().map(|agent| agent.program("true")));
    assert!(!told.contains("gone") && !told.contains("destroyed"), "{told}");
}
