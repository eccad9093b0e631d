//! `guard hook` and `guard judge`.

use std::fs::{self, File};

use crate::measure::{self, Cost, in_turn, once, row};
use crate::repository::{Repository, file};

const HARMLESS: &str = "cargo test 2>&1 | tail -20";
const RIVAL: &str = "cc-safety-net";

/// One run of a hook on a payload of Claude Code.
fn hook(repository: &Repository, program: &str, args: &[&str], line: &str, expected_code: i32) -> Cost {
    let payload = repository.root.with_file_name("payload.json");
    let call = serde_json::json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": repository.root,
        "tool_name": "Bash", "tool_input": {"command": line},
    });
    fs::write(&payload, call.to_string()).unwrap();
    once(repository.command(program, args).stdin(File::open(payload).unwrap()), expected_code)
}

pub fn run() {
    let (small, large) = (Repository::checked_out(1000), Repository::checked_out(100_000));
    let guard = |repository, line| hook(repository, "guard", &["hook"], line, 0);
    if measure::is_installed(RIVAL) {
        // Node runs its script directly, with no npx or env before it. From Node 22 on, the script caches what it
        // compiles, which the round that warms up fills.
        let script = which::which(RIVAL).unwrap().canonicalize().unwrap();
        let node = small.command("node", &["--version"]).output().unwrap().stdout;
        let name = format!("{RIVAL} on Node {}", String::from_utf8_lossy(&node).trim());
        let mut rival = || hook(&small, "node", &[script.to_str().unwrap(), "hook", "--claude-code"], HARMLESS, 0);
        let [own, other] = in_turn(30, [&mut || guard(&small, HARMLESS), &mut rival]);
        row("hook, a harmless line", own, &name, other);
    }
    let [own, other] = in_turn(200, [&mut || guard(&large, HARMLESS), &mut || guard(&small, HARMLESS)]);
    row("hook, a harmless line, 100,000 files", own, "the same, 1,000 files", other);

    large.sh(&format!("for path in {} {} {}; do echo edit >> $path; done", file(1), file(50_000), file(99_999)));
    let status = || once(&mut large.command("git", &["status"]), 0);
    let judge = |line| once(&mut large.command("guard", &["judge", line]), 1);
    let [own, other] = in_turn(15, [&mut || judge("git reset --hard"), &mut { status }]);
    row("judge `git reset --hard`, 100,000 files", own, "`git status`", other);
    let [own, other] = in_turn(15, [&mut || judge("git checkout package0"), &mut { status }]);
    row("judge `git checkout DIR`, 100,000 files", own, "`git status`", other);
    let overwrite = format!("echo new > {}", file(1));
    let mut saving = || {
        large.sh(&format!("echo edit >> {}", file(1)));
        guard(&large, &overwrite)
    };
    let [own, other] = in_turn(15, [&mut saving, &mut { status }]);
    row("hook, overwriting an edit after a snapshot, 100,000 files", own, "`git status`", other);
}
