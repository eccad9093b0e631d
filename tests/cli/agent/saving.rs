//! What the hook saves before a call destroys it.

use super::DIRTY;
use crate::sandbox::Sandbox;

#[test]
fn the_history_has_what_a_call_destroyed_and_no_snapshot_is_taken() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let bot = sandbox.agent("bot");
    bot.write("notes.txt", "");
    bot.stop();
    sandbox.sh("guard undo --by bot");
    assert_eq!(sandbox.sh("cat notes.txt; guard snapshot --list; git for-each-ref refs/guard"), "draft");
}

#[test]
fn what_was_only_staged_comes_back_from_the_step_that_dropped_it() {
    for script in
        ["git reset -q", "git add src/a.rs", "git reset -q --hard", "git rm -qf src/a.rs", "git commit -qam all"]
    {
        let sandbox = Sandbox::new();
        sandbox.sh("echo staged > src/a.rs; git add src/a.rs; echo later > src/a.rs");
        sandbox.agent("bot").program(script);
        let steps =
            sandbox.json(0, "git gc -q --prune=now; guard history --by bot --format json src/a.rs")["steps"].clone();
        assert_eq!(steps[0]["unstaged"][0], "src/a.rs", "{script}");
        sandbox.sh(&format!("guard restore --from {} --staged; grep -x staged src/a.rs", steps[0]["id"]));
    }
}

#[test]
fn staging_a_file_again_is_a_step_only_if_no_other_step_has_what_it_replaced() {
    let sandbox = Sandbox::new();
    let bot = sandbox.agent("bot");
    for line in [1, 2] {
        bot.change("src/a.rs", line);
        bot.bash("git add src/a.rs");
    }
    sandbox.exits(0, "guard history").omits("git add");
    bot.bash("echo staged > src/b.rs; git add src/b.rs; echo later > src/b.rs");
    bot.bash("git add src/b.rs");
    let offered = sandbox.exits(0, "guard history src/b.rs");
    offered.says("dropped what was staged of src/b.rs");
    sandbox.sh(&format!("{}\ngrep -x staged src/b.rs", offered.stdout.rsplit(": ").next().unwrap()));
}

#[test]
fn with_the_history_switched_off_nothing_is_saved_and_nothing_is_denied_for_that() {
    let sandbox = Sandbox::with_policy("[history]\nenabled = false\n");
    sandbox.sh("dd if=/dev/null of=huge bs=1048576 seek=8192 && echo draft > notes.txt");
    sandbox.agent("bot").bash("rm huge notes.txt");
    sandbox.sh("test ! -e .git/guard/history");
}

#[test]
fn what_cannot_be_saved_is_not_destroyed() {
    let sandbox = Sandbox::new();
    sandbox.sh("dd if=/dev/null of=huge bs=1048576 seek=8192 && echo draft > notes.txt");
    sandbox.ask_hook(&sandbox.shell_call("rm huge")).is_denial().says("too large").says("    huge");
    sandbox.ask_hook(&sandbox.shell_call("rm notes.txt")).is_no_objection();
    sandbox.sh("echo more >> notes.txt && rm -r .git/guard && touch .git/guard");
    sandbox.ask_hook(&sandbox.shell_call("rm notes.txt")).is_denial().says("the history cannot be written");
}

#[test]
fn a_file_too_large_to_save_matters_only_where_it_could_go_and_the_policy_cares() {
    let huge = "dd if=/dev/null of=huge bs=1048576 seek=8192";
    let sandbox = Sandbox::new();
    sandbox.sh(huge);
    sandbox.ask_hook(&sandbox.shell_call("rm \"$F\"")).is_denial().says("    huge");
    for line in ["mv huge ..", "git merge --abort", "rm \"src/$F\""] {
        sandbox.ask_hook(&sandbox.shell_call(line)).is_no_objection();
    }
    for level in ["off", "warn"] {
        let sandbox = Sandbox::with_policy(&format!("[rules]\nloses-work = \"{level}\"\n"));
        sandbox.sh(huge);
        let answer = sandbox.ask_hook(&sandbox.shell_call("rm huge"));
        assert_eq!(answer.is_no_objection().stderr.contains("warning[loses-work]"), level == "warn");
    }
}

#[test]
fn a_clone_that_holds_nothing_new_may_go_with_its_directory() {
    let sandbox = Sandbox::new();
    sandbox.sh("git clone -q . scratch/copy");
    sandbox.ask_hook(&sandbox.shell_call("rm -rf scratch")).is_no_objection();
    sandbox.sh("git -C scratch/copy commit -q --allow-empty -m new");
    sandbox.ask_hook(&sandbox.shell_call("rm -rf scratch")).is_denial();
}

#[test]
fn denials_are_logged() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    sandbox.ask_hook(&sandbox.shell_call("git reset --hard")).is_denial();
    sandbox.exits(0, "guard log").says("loses-work: `git reset --hard`");
}
