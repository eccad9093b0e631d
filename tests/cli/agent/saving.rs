//! The snapshots that the hook takes.

use serde_json::json;

use super::DIRTY;
use crate::sandbox::Sandbox;

fn snapshots(sandbox: &Sandbox) -> usize {
    sandbox.json(0, "guard snapshot --list --format json")["snapshots"].as_array().unwrap().len()
}

#[test]
fn none_is_taken_where_no_work_is_destroyed() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{DIRTY} && mkdir target && echo x > target/log"));
    for line in [
        "ls",
        "rm src/c.rs",
        "echo x > new",
        "echo x >> notes.txt",
        "x > target/log",
        "rm -r target",
        "mv notes.txt n",
        "git reset",
    ] {
        sandbox.ask_hook(&sandbox.shell_call(line)).is_no_objection();
        assert_eq!(snapshots(&sandbox), 0, "{line}");
    }
}

#[test]
fn one_is_taken_where_guard_cannot_be_sure() {
    let twice = "echo again >> src/b.rs";
    for (more, line) in [
        ("", "echo 'x"),
        ("", "x | sh"),
        ("", "git reset $mode"),
        ("", "git merge --abort"),
        ("", "git commit -m x src/a.rs; git checkout src/a.rs"),
        (twice, "git reset"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("{DIRTY}; {more}"));
        sandbox.ask_hook(&sandbox.shell_call(line)).is_no_objection();
        assert_eq!(snapshots(&sandbox), 1, "{line}");
    }
}

#[test]
fn a_whole_file_write_can_be_undone_and_an_edit_needs_no_snapshot() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    sandbox
        .ask_hook(&sandbox.tool_call("Edit", json!({"file_path": "notes.txt", "old_string": "a", "new_string": "b"})))
        .is_no_objection();
    assert_eq!(snapshots(&sandbox), 0);
    sandbox.ask_hook(&sandbox.tool_call("Write", json!({"file_path": "notes.txt", "content": ""}))).is_no_objection();
    sandbox.sh(": > notes.txt && guard restore --from $(guard snapshot --list | cut -d' ' -f1) notes.txt");
    assert_eq!(sandbox.read("notes.txt"), "draft\n");
}

#[test]
fn what_cannot_be_saved_is_not_destroyed() {
    let sandbox = Sandbox::new();
    sandbox.sh("dd if=/dev/null of=huge bs=1048576 seek=8192 && echo draft > notes.txt");
    sandbox.ask_hook(&sandbox.shell_call("rm huge")).is_denial().says("too large").says("    huge");
    sandbox.ask_hook(&sandbox.shell_call("rm notes.txt")).is_no_objection();
    sandbox.sh("echo more >> notes.txt && rm -r .git/guard && touch .git/guard");
    sandbox.ask_hook(&sandbox.shell_call("rm notes.txt")).is_denial().says("cannot take a snapshot");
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
fn denials_and_snapshots_are_logged() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    sandbox.ask_hook(&sandbox.shell_call("git reset --hard")).is_denial();
    sandbox.ask_hook(&sandbox.shell_call("rm notes.txt")).is_no_objection();
    sandbox.exits(0, "guard log").says("loses-work: `git reset --hard`").says("before a command or an edit");
}
