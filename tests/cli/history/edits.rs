//! A commit or an undo takes whole edits, as their authors made them, or says that it cannot.

use serde_json::json;

use crate::sandbox::Sandbox;

const FUNCTIONS: &str = "fn load() {\n    if ready() {\n        return;\n    }\n}\n\nfn save() {\n    if dirty() {\n        write();\n    }\n}\n";

fn with_code() -> Sandbox {
    let repo = Sandbox::guarded("");
    repo.write("lib.rs", FUNCTIONS);
    repo.sh("git add lib.rs; git commit -qm lib");
    repo
}

#[test]
fn an_edit_is_committed_as_it_was_written_whatever_a_colleague_did_to_it() {
    let repo = with_code();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.edit("lib.rs", "dirty", "changed");
    bee.bash("sed -i '6,$d' lib.rs");
    repo.exits(1, "guard commit --mine --agent bee -m cut").says("--with ant");
    ant.bash("guard commit --mine -m reword");
    assert_eq!(repo.exits(0, "git show HEAD:lib.rs").stdout, FUNCTIONS.replace("dirty", "changed"));
}

#[test]
fn a_line_that_a_person_reworded_blocks_the_commit_and_the_diff() {
    let repo = with_code();
    repo.agent("bot").edit("lib.rs", "fn save() {\n", "fn save() {\n    if stail() {\n        load();\n    }\n");
    repo.sh("sed -i s/stail/stale/ lib.rs");
    repo.exits(1, "guard diff --by bot").says("--with nobody");
    repo.exits(1, "guard commit --mine --agent bot -m refresh").says("--with nobody");
    repo.lands("guard commit --mine --agent bot --with nobody -m refresh");
    assert_eq!(repo.sh("git status -s"), "");
}

#[test]
fn a_rename_is_never_committed_as_a_deletion() {
    for (by_ant, by_person, by_bee) in [
        ("git mv src/a.rs src/d.rs", "sed -i 's/ 10$/ person/' src/a.rs", "git mv src/d.rs src/e.rs"),
        ("mv src/a.rs src/d.rs", "true", "true"),
    ] {
        let repo = Sandbox::guarded("");
        let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
        repo.sh(by_person);
        ant.bash(by_ant);
        bee.bash(by_bee);
        repo.sh("sed -i 's/ 20$/ person/' src/[de].rs");
        repo.exits(1, "guard commit --mine --agent ant --partial -m rename");
        repo.sh("git grep -q 'src/a.rs 50' HEAD");
    }
}

#[test]
fn a_rename_is_never_committed_as_a_copy() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    bee.bash("mv src/a.rs src/d.rs");
    ant.bash("mv src/d.rs src/e.rs");
    repo.sh("guard commit --by bee -m rename && mv src/e.rs src/d.rs");
    repo.exits(1, "guard commit --by bee -m again").says("--with nobody");
    repo.sh("guard commit --by bee --with nobody -m again");
    assert_eq!(repo.sh("git status --short"), "");
}

#[test]
fn a_colleagues_deletion_of_a_similar_file_holds_up_no_rename() {
    let repo = Sandbox::guarded("");
    for name in ["one", "two"] {
        repo.write(name, format!("{FUNCTIONS}{FUNCTIONS}// {name}\n"));
    }
    repo.sh("git add one two; git commit -qm similar");
    repo.agent("ant").bash("rm one");
    repo.agent("bee").bash("mv two three");
    repo.sh("guard commit --by bee -m rename");
    assert_eq!(repo.sh("git status --short"), " D one");
}

#[test]
fn lines_keep_their_author_when_a_file_tool_is_the_first_to_see_a_rename() {
    let repo = Sandbox::guarded("");
    repo.agent("ant").change("src/a.rs", 10);
    repo.sh("mv src/a.rs src/d.rs");
    repo.agent("bee").edit("src/d.rs", "a.rs 80", "bee");
    repo.sh("guard commit --by ant -m ten");
    assert_eq!(repo.sh("git show --numstat --format="), "1\t1\tsrc/a.rs");
}

#[test]
fn a_renamed_file_is_not_committed_without_what_a_colleagues_pull_brought() {
    let repo = Sandbox::guarded("");
    repo.sh(
        "git switch -qc up && sed -i 's/ 10$/ upstream/' src/a.rs && git commit -qm up src/a.rs && git switch -q -",
    );
    repo.agent("bee").bash("git mv src/a.rs src/d.rs");
    let cat = repo.agent("cat");
    let call = cat.begin_line("git merge --autostash up");
    repo.sh("git merge -q --autostash up");
    cat.end(&call);
    repo.exits(1, "guard commit --by bee -m rename").says("--with nobody");
    repo.sh("guard commit --by bee --with nobody -m rename && git grep -q upstream HEAD -- src/d.rs");
}

#[test]
fn undoing_a_turn_unstages_its_rename_of_a_file_with_unstaged_lines() {
    let repo = Sandbox::guarded("");
    repo.agent("ant").change("src/a.rs", 10);
    let bee = repo.agent("bee");
    bee.prompt("rename it");
    bee.bash("git mv src/a.rs src/d.rs");
    let renamed = repo.sh("git status --short");
    let undo = repo.json(0, "guard undo --turns 1 --by bee --format json");
    assert_eq!(repo.sh("git status --short"), " M src/a.rs");
    assert_eq!(repo.sh(&format!("guard undo {} > /dev/null; git status --short", undo["step"])), renamed);
}

#[test]
fn two_edits_at_once_are_told_apart_in_commits_and_undos() {
    let repo = Sandbox::guarded("");
    let agents = ["ant", "bee"].map(|name| repo.agent(name));
    let calls = [(0, 10), (1, 80)].map(|(agent, line)| {
        let (old, new) = (format!("a.rs {line}\n"), format!("a.rs new {line}\n"));
        agents[agent]
            .begin("Edit", &json!({"file_path": repo.dir.join("src/a.rs"), "old_string": old, "new_string": new}))
    });
    repo.sh("sed -i -E 's/a.rs (10|80)$/a.rs new \\1/' src/a.rs");
    agents[0].end(&calls[0]);
    agents[1].end(&calls[1]);
    assert_eq!(repo.added("guard diff --by bee"), "src/a.rs new 80");
    repo.sh("guard undo --by ant");
    assert_eq!(repo.added("git diff"), "src/a.rs new 80");
}

#[test]
fn what_a_person_saves_while_tests_run_is_not_the_agents() {
    for (line, is_persons) in
        [("cd src && pytest -q a.rs | tail", true), ("npm test", true), ("ruff check --fix", false)]
    {
        let repo = Sandbox::guarded("");
        let bot = repo.agent("bot");
        bot.prompt("fix it");
        bot.change("src/a.rs", 10);
        let call = bot.begin_line(line);
        repo.sh("echo thought >> src/a.rs; echo idea > idea.md; rm src/b.rs");
        bot.end(&call);
        bot.stop();
        repo.exits(0, "guard undo --turns 1").says("may have saved them:\n    ");
        assert_eq!(repo.sh("git status -s"), if is_persons { " M src/a.rs\n?? idea.md" } else { "" }, "{line}");
    }
}

#[test]
fn a_manifest_and_its_lock_file_go_with_the_agent_that_changed_the_dependencies() {
    let repo = Sandbox::guarded("");
    repo.sh("echo first | tee package.json package-lock.json Cargo.toml > Cargo.lock; git add *.json Cargo.*; git commit -qm x");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.edit("Cargo.toml", "first\n", "first\nserde\n");
    for (agent, line, effect) in [
        (&bee, "cargo test", "echo serde-lock >> Cargo.lock"),
        (&bee, "npm install left", "echo left | tee -a package.json >> package-lock.json"),
    ] {
        let call = agent.begin_line(line);
        repo.sh(effect);
        agent.end(&call);
    }
    assert_eq!(repo.added("guard diff --by ant"), "serde-lock, serde");
    assert_eq!(repo.added("guard diff --by bee"), "left, left");
}

#[test]
fn an_undo_follows_a_rename_and_can_leave_a_conflict_to_resolve() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.change("src/a.rs", 10);
    ant.change("src/a.rs", 80);
    bee.bash("mv src/a.rs src/moved.rs");
    bee.edit("src/moved.rs", "changed 10", "built on it");
    let said = repo.exits(1, "guard undo --by ant").says("src/moved.rs").text();
    let before = repo.files();
    let undo = repo.json(1, &format!("{} --format json", said.trim_end().rsplit_once(": ").unwrap().1));
    let text = repo.read("src/moved.rs");
    assert!(
        text.contains("<<<<<<< now\nbuilt on it\n=======\nsrc/a.rs 10\n>>>>>>> undone\n") && text.contains("a.rs 80")
    );
    repo.sh(&format!("guard undo {}", undo["step"]));
    assert_eq!(repo.files(), before);
}

#[test]
fn an_undo_leaves_what_may_be_nowhere_else() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("mkdir target; echo results > target/only; touch -d '1 hour ago' target/only; echo person >> src/a.rs; git stash -q");
    bot.program("sleep 0.1");
    bot.bash("git stash pop -q");
    repo.exits(1, &format!("guard undo {}", repo.latest(""))).says("out of a stash");
    bot.program("mv target/only README.md");
    repo.exits(0, "guard undo --by bot").says("only copy");
    assert_eq!(repo.added("git diff"), "results, person");
}

#[test]
fn a_persons_stash_that_an_agent_checks_out_stays_the_persons() {
    let repo = Sandbox::guarded("");
    let bot = repo.agent("bot");
    bot.program("true");
    repo.sh("echo person >> src/a.rs; git stash -q");
    bot.bash("git restore --source=stash src/a.rs");
    assert_eq!(repo.owner_of("src/a.rs"), "nobody");
}

#[test]
fn lines_that_a_hook_manager_hides_keep_their_authors_and_an_edit_that_it_rolls_back_is_told() {
    let repo = Sandbox::guarded("");
    let ant = repo.agent("ant");
    ant.bash("sed -i '10s/.*/ten/; 30d' src/a.rs");
    repo.sh("git diff > ~/hidden; git checkout -q .");
    ant.change("src/a.rs", 11);
    repo.sh("git checkout -q .; echo person >> src/a.rs; git commit -qm person src/a.rs; git apply ~/hidden");
    assert!(ant.program("true").contains("are gone"));
    assert_eq!((repo.owner_of("src/a.rs"), repo.added("guard diff --by ant")), ("ant".into(), "ten".into()));
    repo.exits(0, "guard history --patch src/a.rs").says("+changed 11");
}

#[test]
fn a_stale_copy_over_a_colleagues_commit_is_harm_and_an_edit_of_it_is_none() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    let stale = repo.read("src/a.rs");
    ant.change("src/a.rs", 10);
    ant.bash("guard commit --mine -m ten");
    assert!(!bee.write("src/a.rs", &stale.replace("src/a.rs 10\n", "better\n")).contains("just committed"));
    repo.sh("git checkout -q src/a.rs");
    assert!(bee.write("src/a.rs", &(stale + "more\n")).contains("that ant has just committed"));
    repo.exits(0, "guard log").says("harm").says("just committed");
}

#[test]
fn a_discard_is_harm_if_it_takes_an_earlier_turns_work_beneath_this_turns() {
    for (experiment, is_harm) in [("sed -i 20d src/a.rs", true), ("true", false)] {
        let repo = Sandbox::guarded("");
        let bot = repo.agent("bot");
        bot.prompt("fix it");
        bot.change("src/a.rs", 10);
        bot.stop();
        bot.prompt("next");
        bot.bash(experiment);
        assert_eq!(bot.bash("git checkout -- src/a.rs").contains("earlier turn"), is_harm, "{experiment}");
    }
}

#[test]
fn a_diff_can_be_counted_and_is_never_empty_for_an_agent_that_may_have_worked() {
    let repo = Sandbox::guarded("");
    repo.write("../task.toml", "scope = ['src/']\nmust_change = ['src/a.rs']");
    repo.agent("bot").program("echo made >> src/a.rs");
    repo.exits(1, "guard diff --by bot").says("src/a.rs");
    let counted = repo.json(0, "guard diff --by bot --task ../task.toml --stat --format json");
    assert_eq!(counted["files"], json!([{"path": "src/a.rs", "added": 1, "removed": 0}]));
    repo.exits(0, "guard diff --stat").says("bot's work").says("+1 -0").omits("made");
}

#[test]
fn the_third_format_of_the_log_still_opens() {
    let repo = Sandbox::guarded("");
    repo.write(
        ".git/guard/log.json",
        std::fs::read(crate::sandbox::project_file("fixtures/formats/log-3/log.json")).unwrap(),
    );
    repo.exits(0, "guard log").says("harm").says("bee's uncommitted work");
}

#[test]
fn a_file_that_is_not_split_by_line_does_not_carry_a_working_colleagues_change() {
    for setting in
        ["seq 200000 > f", "seq 9 > f; echo 'f filter=same' > .gitattributes; git config filter.same.clean cat"]
    {
        let repo = Sandbox::guarded("");
        repo.sh(&format!("{setting}; git add f; git commit -qm f"));
        let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
        ant.bash("sed -i 1d f");
        bee.bash("echo bee >> f");
        repo.refused("foreign-change", &bee.shell("git commit -m x f")).says("from ant");
    }
}

#[test]
fn an_agent_may_discard_its_own_staged_work_that_git_converted() {
    let repo = Sandbox::guarded("");
    repo.sh("git config core.autocrlf true");
    let bot = repo.agent("bot");
    bot.write("new", "one\r\n");
    bot.bash("git add new");
    bot.write("new", "one\r\ntwo\r\n");
    bot.allowed("git reset --hard");
}
