//! `guard undo` and `guard restore --from STEP`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const ADDED_LINES: &str = "git diff -U0 | grep '^+[^+]' || :";

#[test]
fn one_agents_changes_go_and_everyone_elses_stay_in_the_same_file() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.change("src/a.rs", 10);
    bee.change("src/a.rs", 11);
    ant.subagent("helper").program("echo ant >> src/a.rs; mkdir new; echo ant > new/file");
    repo.sh("echo person >> src/a.rs; git add src/a.rs; git reset -q");
    let dry = repo.json(0, "guard undo --by ant --dry-run --format json");
    assert_eq!((&dry["undone"], &dry["step"]), (&json!(["new/file", "src/a.rs"]), &Value::Null));
    repo.sh("test -f new/file; guard undo --by ant; test ! -e new");
    assert_eq!(repo.sh(ADDED_LINES), "+changed 11\n+person");
}

#[test]
fn files_come_back_byte_for_byte_with_modes_and_as_symlinks() {
    let repo = Sandbox::new();
    repo.write("bytes", [0, 255, 13, 10, 7]);
    repo.sh("echo x > tool; chmod 750 tool; ln -s nowhere link; mkdir dir; echo x > dir/in; : > empty");
    repo.sh(if cfg!(target_os = "linux") { r"echo x > $'odd\n\xff name'" } else { r"echo x > $'odd\n name'" });
    let state = "find . -path ./.git -prune -o ! -type d -exec sh -c 'ls -ld \"$1\" | cut -c -10; cat \"$1\" || readlink \"$1\"; echo' - {} \\; 2> /dev/null | sort | cksum";
    let before = repo.sh(state);
    repo.agent("bot").program("rm -r bytes link dir odd* empty docs; chmod 600 tool; mkdir link; echo x > link/in; echo x > dir; chmod +x src/a.rs");
    let staged = repo.sh("git add src/a.rs; git diff --cached --raw");
    repo.sh("guard undo --by bot");
    assert_eq!((repo.sh(state), repo.sh("git diff --cached --raw")), (before, staged));
}

#[test]
fn a_conflict_is_left_untouched_with_the_command_that_forces_it() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.change("src/a.rs", 10);
    ant.change("src/b.rs", 10);
    ant.write("new.txt", "ant\n");
    bee.edit("src/a.rs", "changed 10", "built on it");
    bee.edit("new.txt", "ant", "ant and bee");
    let before = repo.read("src/a.rs");
    let outcome = repo.exits(1, "cd src; guard undo --by ant");
    assert_eq!((repo.read("src/a.rs"), repo.sh("git status -s")), (before, " M src/a.rs\n?? new.txt".to_owned()));
    let forced = outcome.stderr.lines().filter_map(|line| line.split_once("later change: "));
    forced.for_each(|(_, command)| drop(repo.sh(&format!("cd src; {command}"))));
    assert_eq!(repo.sh("git status -s"), "");
    repo.sh(&format!("guard undo {}; grep -q 'built on it' src/a.rs", repo.latest("src/a.rs")));
}

#[test]
fn an_undo_can_be_undone_and_undoing_an_agent_twice_is_once() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 10);
    bot.bash("guard undo --by bot");
    bot.bash("guard undo --by bot");
    assert_eq!((repo.sh(ADDED_LINES).as_str(), repo.story("").len()), ("", 2));
    repo.sh(&format!("guard undo {}", repo.latest("")));
    assert_eq!(repo.sh(ADDED_LINES), "+changed 10");
    repo.sh("guard undo --by bot; guard undo --by bot");
    assert_eq!(repo.sh(ADDED_LINES), "");
}

#[test]
fn undoing_an_agent_leaves_what_was_committed_and_databases_that_it_did_not_name() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("echo 1 | tee served.db > named.sqlite");
    bot.change("src/a.rs", 10);
    repo.sh("git commit -qm kept src/a.rs");
    bot.change("src/a.rs", 20);
    bot.program("echo 2 >> served.db");
    bot.bash("echo 2 >> named.sqlite");
    let report = repo.json(0, "guard undo --by bot --format json");
    let skipped: Vec<_> = report["skipped"].as_array().unwrap().iter().map(|skip| &skip["path"]).collect();
    assert_eq!(
        (&report["undone"], json!(skipped)),
        (&json!(["named.sqlite", "src/a.rs"]), json!(["served.db", "src/a.rs"]))
    );
    assert_eq!(repo.sh("git diff; cat served.db named.sqlite"), "1\n2\n1");
}

#[test]
fn with_no_argument_it_shows_the_latest_turn_and_changes_nothing() {
    let repo = Sandbox::new();
    repo.exits(0, "guard undo").says("no history yet");
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 10);
    bot.event("UserPromptSubmit", &Value::Null);
    bot.change("src/a.rs", 20);
    repo.agent("other").change("src/a.rs", 30);
    bot.subagent("helper").change("src/b.rs", 40);
    bot.stop();
    let shown = repo.sh("guard undo");
    assert_eq!(repo.sh(ADDED_LINES).lines().count(), 4);
    repo.sh(shown.rsplit_once(": ").unwrap().1);
    assert_eq!(repo.sh(ADDED_LINES), "+changed 10\n+changed 30");
}

#[test]
fn the_history_of_a_lost_file_ends_with_the_command_that_brings_it_back() {
    let repo = Sandbox::new();
    repo.sh("echo draft > 'docs/my notes'");
    repo.agent("bot").program("rm docs/my* README.md");
    let shown = repo.sh("cd docs; guard history --patch 'my notes'");
    assert!(shown.contains("D docs/my notes (-1), and 1 more") && shown.contains("\n-draft\n"), "{shown}");
    repo.sh(&format!("cd docs; {}", shown.rsplit_once(": ").unwrap().1));
    assert_eq!(repo.sh("git status -s"), " D README.md\n?? \"docs/my notes\"");
}

#[test]
fn restore_writes_files_as_they_were_before_a_step_whether_or_not_it_changed_them() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 10);
    bot.change("README.md", 1);
    let step = repo.latest("");
    bot.change("src/a.rs", 20);
    bot.program("echo x >> src/b.rs; git commit -qm later src/b.rs; rm src/c.rs; echo new > src/new.rs");
    let report = repo.json(0, &format!("guard restore --from {step} src --format json"));
    assert_eq!(report["restored"], json!(["src/a.rs", "src/b.rs", "src/c.rs"]));
    assert_eq!(repo.sh("git diff HEAD~ -U0 | grep '^[-+]c'; cat src/new.rs"), "+changed 1\n+changed 10\nnew");
    repo.exits(2, &format!("guard restore --from {step} src/new.rs")).says("does not hold");
    repo.exits(2, &format!("git branch {step}; guard restore --from {step}")).says(&format!("step:{step}"));
    repo.sh(&format!("guard restore --from step:{step}; git diff --quiet README.md"));
    repo.sh("guard --agent ann restore --from HEAD src/a.rs");
    assert_eq!(repo.story("-n 1"), ["ann: M src/a.rs"]);
}

#[test]
fn never_writes_through_a_symlink() {
    let repo = Sandbox::new();
    repo.agent("bot").program("rm -r docs README.md; mkdir new; echo x > new/file");
    repo.sh("mkdir ../outside; echo own > ../outside/file; ln -s ../outside docs; ln -s ../outside/file README.md");
    repo.sh("rm -r new; ln -s ../outside new");
    repo.exits(1, "guard undo --by bot").says("docs is no longer a directory").says("another file has been put there");
    assert_eq!(repo.sh("ls ../outside; cat ../outside/file"), "file\nown");
}

#[test]
fn never_writes_over_a_change_made_after_it_looked() {
    let repo = Sandbox::new();
    repo.sh("echo draft > notes");
    repo.agent("bot").program("echo gone > notes; rm src/a.rs; echo new > added");
    // Git runs this filter as it checks src/a.rs out, which is after guard has looked.
    repo.sh(r"mkdir -p .git/info; echo 'src/a.rs filter=peer' > .git/info/attributes
        git config filter.peer.smudge 'echo late | tee -a ~/repo/notes >> ~/repo/added; cat'");
    repo.exits(1, "guard undo --by bot").says("notes: someone changed it meanwhile");
    assert_eq!(repo.sh("cat notes added; wc -l < src/a.rs | tr -d ' '"), "gone\nlate\nnew\nlate\n100");
}

#[test]
fn an_unknown_step_agent_or_path_is_an_error() {
    let repo = Sandbox::new();
    repo.exits(2, "guard undo k1").says("no history");
    repo.agent("bot").change("src/a.rs", 1);
    for (arguments, said) in [
        ("k99", "no step k99"),
        ("src/a.rs", "paths go after --"),
        ("--by bob", "no agent called bob"),
        ("k1 -- README.md", "did not change README.md"),
        ("k1 -- ../outside", "outside the repository"),
    ] {
        repo.exits(2, &format!("guard undo {arguments}")).says(said);
    }
    repo.exits(2, "git worktree add -q ../side; guard -C ../side undo k1").says("in another worktree");
}

#[test]
fn the_manual_shows_guards_real_answers() {
    let repo = Sandbox::new();
    repo.sh("echo .env >> .gitignore; git commit -qam ignore; printf 'KEY=1\\nURL=2\\n' > .env");
    let (bot, other) = (repo.agent("bot"), repo.agent("ann"));
    let call = bot.begin_line("make clean");
    repo.sh("rm .env; echo generated > src/a.rs");
    bot.end(&call);
    other.bash("echo '// fix' >> src/a.rs");
    crate::manual::replay(&repo, "docs/recovery.md");
    let rest = "Undid the changes to 1 file:\n    src/a.rs\nThese only changed while the agent's programs ran";
    repo.exits(0, "guard undo --by bot").says(rest).says("This undo is step k5. To take it back: guard undo k5");
}

#[test]
fn a_file_that_was_seen_half_written_still_merges() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    let call = ant.begin_line("generate src/a.rs");
    repo.sh("sed '10s/.*/generated/' src/a.rs > ~/new; : > src/a.rs");
    bee.bash("make --version || true");
    repo.sh("cat ~/new > src/a.rs");
    ant.end(&call);
    bee.change("src/a.rs", 50);
    repo.sh("guard undo --by ant");
    assert_eq!(repo.sh("git diff -U0 src/a.rs | grep '^+[^+]'"), "+changed 50");
}

#[test]
fn lines_that_an_agent_only_copied_are_undone() {
    let repo = Sandbox::new();
    repo.write("notes", "a person's first note\nand a second one\n");
    repo.agent("ant").bash("cat notes >> src/a.rs");
    repo.sh("guard undo --by ant && git diff --quiet src && grep -q second notes");
}

#[test]
fn an_edit_beside_that_of_a_call_which_never_ran_is_undone() {
    let repo = Sandbox::new();
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    bee.begin_line("make");
    repo.sh("sed -i 's/ 10$/ by a person/' src/a.rs && guard status");
    bee.stop();
    ant.edit("src/a.rs", "src/a.rs 80\n", "by ant\n");
    repo.sh("guard undo --by ant && ! grep -q 'by ant' src/a.rs && grep -q 'by a person' src/a.rs");
}
