//! Odd files, a damaged store and a full disk strand nobody.

use serde_json::json;

use crate::player::Player;
use crate::sandbox::Sandbox;

#[test]
fn odd_files_do_not_stop_a_scan_and_what_is_not_saved_is_named() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("mkfifo pipe; ln -s loop loop; echo x > 'git~1'; git init -q nested; echo x > nested/x; rm README.md; mkfifo README.md");
    let call = bot.begin_line("make");
    repo.sh("dd if=/dev/null of=huge bs=1048576 seek=8192; echo x > $'\\e[2Jname'");
    bot.event("PostToolUse", &call).says("could not save what is too large").says("    huge");
    repo.exits(0, "guard history --patch").says("\\x1b[2Jname").omits("\x1b[2J");
    repo.exits(1, "guard undo --by bot").says("huge: the file there cannot be saved first");
    bot.end(&bot.begin("Write", &json!({"file_path": "pipe", "content": "x"})));
}

#[test]
fn a_cache_that_git_does_not_ignore_is_left_out_and_named_once() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    let call = bot.begin_line("npm install");
    repo.sh("mkdir -p web/node_modules; (cd web/node_modules; touch {1..2001}); echo x > web/lock");
    bot.event("PostToolUse", &call).says("too many untracked files").says("    web/node_modules");
    bot.event("PostToolUse", &bot.begin_line("make")).omits("warning");
    assert_eq!(repo.story(""), ["bot: A web/lock"]);
}

#[test]
fn a_scan_that_hangs_stops_no_call() {
    let repo = Sandbox::new();
    repo.sh("echo 'src/a.rs filter=slow' > .gitattributes; touch ../hang; touch -t 202001010000 src/a.rs");
    repo.sh("git config filter.slow.clean 'while [ -e ~/hang ]; do sleep 1; done; cat'");
    let told = repo.agent("bot").program("rm ../hang");
    assert!(told.contains("`git status` took too long"), "{told}");
}

#[test]
fn files_that_are_being_written_do_not_stop_it() {
    let repo = Sandbox::new();
    let payload =
        |name| repo.agent("bot").payload(name, &json!({"tool_name": "Bash", "tool_input": {"command": "make"}}));
    let churn = "while [ ! -e ~/stop ]; do head -c 5000000 /dev/zero > log; touch t{1..20}; rm t*; done & trap 'touch ~/stop; wait' EXIT";
    let call = format!(
        "guard hook <<< '{}'; echo $n > n$n; guard hook <<< '{}'",
        payload("PreToolUse"),
        payload("PostToolUse")
    );
    let outcome = repo.exits(0, &format!("export GUARD_AGENT=bot; {churn}; for n in 1 2 3; do {call}; done"));
    outcome.omits("cannot write its history");
    assert_eq!(repo.story("n1 n2 n3 --by bot").len(), 3);
}

#[test]
fn damage_is_told_once_fails_doctor_loosens_nothing_and_can_be_repaired() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("guard init");
    bot.change("src/a.rs", 1);
    repo.sh("for file in .git/guard/history/history.db*; do echo junk junk junk junk > $file; done");
    assert!(bot.program("true").contains("cannot write its history"));
    assert_eq!(bot.program("true"), "");
    bot.denied("loses-work", "git checkout src/a.rs");
    repo.exits(1, "guard doctor").says("guard history --repair");
    repo.exits(2, "guard history").says("--repair");
    repo.exits(2, "guard restore --from HEAD src/a.rs").says("--repair");
    repo.sh("guard history --repair; guard restore --from HEAD src/a.rs; guard doctor; ls .git/guard/history.damaged-*/history.db");
    bot.change("src/b.rs", 1);
    assert_eq!(repo.story(""), ["bot: M src/b.rs"]);
    repo.exits(0, "guard history --repair").says("sound");
}

#[test]
fn a_store_that_cannot_grow_stops_no_call_and_loses_no_step() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("guard init");
    bot.change("src/a.rs", 1);
    repo.sh("head -c 3000000 /dev/urandom > data");
    let call = Player::call("Bash", &json!({"command": "make"}));
    let limited =
        |name| repo.run_with_input(&bot.shell("ulimit -f 1000; guard hook"), bot.payload(name, &call).to_string());
    assert_eq!(limited("PreToolUse").code, Some(0));
    limited("PostToolUse").says("cannot write its history");
    repo.exits(1, "guard doctor").says("cannot be written");
    bot.program("true");
    assert_eq!(repo.story(""), ["nobody: A data", "bot: M src/a.rs"]);
    repo.sh("guard doctor");
}

#[test]
fn a_newer_format_is_left_alone() {
    let repo = Sandbox::new();
    let store = repo.dir.join(".git/guard/history/history.db");
    let mut bytes = std::fs::read(crate::sandbox::project_file("fixtures/formats/history-1/history.db")).unwrap();
    // The last byte of SQLite's `user_version`.
    bytes[63] = 99;
    repo.write(".git/guard/history/history.db", &bytes);
    assert!(repo.agent("bot").change("src/a.rs", 1).contains("newer guard"));
    repo.exits(2, "guard history --repair").says("upgrade guard");
    assert!(std::fs::read(store).unwrap() == bytes);
}

#[test]
fn a_bad_setting_names_its_line() {
    for setting in ["max_size = \"lots\"", "max_size = \"2\"", "max_age = \"0d\"", "keep = [\"a//b\"]", "kep = []"] {
        let repo = Sandbox::with_policy(&format!("[history]\n{setting}\n"));
        repo.exits(2, "guard check").says("guard.toml:9:");
    }
}
