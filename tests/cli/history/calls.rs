//! Calls that do not go the simple way, and failures that must not read as a pass.

use serde_json::json;

use crate::player::Player;
use crate::sandbox::Sandbox;

const RESULTS: &str =
    "echo results/ >> .gitignore; git commit -qam ignore; mkdir results; echo measured > results/1.csv";

#[test]
fn heads_policy_applies_while_the_working_one_cannot_be_read() {
    for damage in ["echo '[history' >> guard.toml", "echo 'kep = []' >> guard.toml", "printf '\\377' > guard.toml"] {
        let repo = Sandbox::with_policy("[agents]\nverifiers = ['qa']\n[history]\nkeep = ['results/']\n");
        repo.sh(&format!("{RESULTS}; {damage}"));
        let told = repo.agent("bot").program("rm -r results contracts");
        assert!(told.contains("guard.toml protects"), "{damage}: {told}");
        repo.sh("guard undo --by bot; grep measured results/1.csv; git diff --quiet contracts");
        assert_ne!(repo.run("guard run --agent qa -- sh -c 'echo x >> src/a.rs; echo PASS'").code, Some(0));
    }
}

#[test]
fn an_ignored_directory_stays_while_the_history_cannot_save_it() {
    for damage in [
        "rm -f history.db-*; echo junk junk junk junk > history.db",
        "rm history.db*; mkdir history.db",
        "cd ..; rm -r history; touch history",
    ] {
        let repo = Sandbox::new();
        let bot = repo.agent("bot");
        bot.program("true");
        repo.sh(&format!("{RESULTS}; cd .git/guard/history; {damage}"));
        for line in ["rm -r results", "git clean -fdx", "echo over > results/1.csv"] {
            bot.denied("loses-work", line);
        }
        bot.allowed("make");
    }
}

#[test]
fn a_damaged_history_frees_no_staging_and_makes_nothing_the_callers() {
    let repo = Sandbox::guarded("");
    let [first, second] = [repo.unnamed_agent(), repo.unnamed_agent()];
    first.bash("echo x >> src/a.rs; git add src/a.rs");
    second.change("src/b.rs", 1);
    repo.sh("cd .git/guard/history; rm -f history.db-*; echo junk junk junk junk > history.db");
    repo.refused("foreign-change", &second.shell("git commit -m x"));
    assert_ne!(repo.run(&second.shell("guard commit --mine -m x")).code, Some(0));
    repo.exits(2, "guard diff");
    repo.lands(&second.shell("guard commit -m x src/b.rs"));
}

#[test]
fn a_call_is_its_agents_however_long_it_took() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    let call = bot.begin_line("make");
    let store = rusqlite::Connection::open(repo.dir.join(".git/guard/history/history.db")).unwrap();
    let began = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(3);
    let sql = "UPDATE calls SET record = json_replace(record, '$.started', ?) WHERE record ->> 'started' NOT NULL";
    assert_eq!(store.execute(sql, [began.to_string()]), Ok(1));
    repo.sh("rm contracts/1.txt; guard status");
    assert!(bot.end(&call).contains("contracts/1.txt"));
    assert_eq!(repo.story("--by bot"), ["bot: D contracts/1.txt"]);
}

#[test]
fn a_background_command_keeps_its_files_saved_and_shares_changes_until_its_agent_stops() {
    let repo = Sandbox::new();
    repo.sh(RESULTS);
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.end(&ant.begin("Bash", &json!({"command": "make; rm -r results", "run_in_background": true})));
    bee.program("echo x >> src/a.rs");
    bee.bash("echo x >> src/b.rs");
    repo.sh("rm -r results");
    ant.stop();
    bee.program("echo x >> src/c.rs");
    assert_eq!(["src/a.rs", "src/b.rs", "src/c.rs"].map(|path| repo.owner_of(path)), ["ant, bee", "bee", "bee"]);
    repo.sh(&format!("guard restore --from {} results; grep measured results/1.csv", repo.latest("results")));
}

#[test]
fn an_mcp_tool_is_a_program_whose_harm_is_told() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("echo draft > notes");
    let call = bot.begin("mcp__files__tidy", &json!({"command": "git reset --hard", "depth": 2}));
    repo.sh("rm notes; echo x >> src/a.rs");
    assert!(bot.end(&call).contains("notes"));
    bot.denied("loses-work", "git reset --hard");
    assert_eq!(repo.sh("guard undo --by bot > /dev/null; git status -s"), "?? notes");
}

#[test]
fn a_batch_of_edits_is_its_agents_even_if_one_fails_or_builds_on_another() {
    let ten = ("src/a.rs 10\n", "ten\n");
    for edits in [[ten, ("ten\n", "ten and more\n")], [("no such line", "x"), ten], [ten, ("src/a.rs 11\n", "")]] {
        let repo = Sandbox::new();
        let (bot, path) = (repo.agent("bot"), repo.dir.join("src/a.rs"));
        let calls = edits
            .map(|(old, new)| bot.begin("Edit", &json!({"file_path": path, "old_string": old, "new_string": new})));
        for (old, new) in edits {
            repo.write("src/a.rs", repo.read("src/a.rs").replacen(old, new, 1));
        }
        for call in calls.iter().rev() {
            bot.end(call);
        }
        assert_eq!(repo.owner_of("src/a.rs"), "bot", "{edits:?}");
    }
}

#[test]
fn an_edit_that_is_formatted_is_the_agents_but_other_words_are_not() {
    for (result, owner) in [("let x = [\n    1,\n    2\n];\n", "bot"), ("what a person typed\n", "nobody")] {
        let repo = Sandbox::new();
        let bot = repo.agent("bot");
        let call = bot.begin("Write", &json!({"file_path": repo.dir.join("new.rs"), "content": "let x=[1,2];\n"}));
        repo.write("new.rs", result);
        bot.end(&call);
        assert_eq!(repo.owner_of("new.rs"), owner);
    }
}

#[test]
fn a_persons_work_may_be_stashed_only_if_the_same_line_pops_it() {
    let repo = Sandbox::new();
    repo.sh("git clone -q . ../up; git -C ../up commit -q --allow-empty -m up; echo person | tee notes >> src/a.rs");
    let bot = repo.agent("bot");
    for line in ["git stash", "git stash; git stash drop; git stash pop", "git stash; git stash clear; git stash pop"] {
        bot.denied("loses-work", line);
    }
    assert_eq!(bot.bash("git stash -qu && git pull -q ../up main && git stash pop -q"), "");
    assert_eq!([repo.owner_of("src/a.rs"), repo.owner_of("notes")], ["nobody", "nobody"]);
    let call = bot.begin_line("git stash && make && git stash pop");
    repo.sh("git stash");
    assert!(bot.end(&call).contains("git stash pop"));
    repo.sh("git stash pop");
    repo.agent("bee").change("src/b.rs", 1);
    let call = Player::call("Bash", &json!({"command": "git stash && git pull && git stash pop"}));
    bot.event("PreToolUse", &call).says("error[loses-work]");
}

#[test]
fn a_line_that_only_reads_writes_to_the_history_only_to_put_its_agent_back_to_work() {
    let repo = Sandbox::new();
    let (bot, stored) = (repo.agent("bot"), || repo.sh("cksum .git/guard/history/history.db"));
    bot.change("src/a.rs", 10);
    bot.stop();
    let stopped = stored();
    bot.bash("ls");
    let at_work = stored();
    bot.bash("ls");
    assert!(stopped != at_work && at_work == stored());
}
