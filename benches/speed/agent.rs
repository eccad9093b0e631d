//! `guard hook` and `guard judge`.

use std::fs::{self, File};

use crate::measure::{self, Cost, in_turn, once, row};
use crate::repository::{Repository, file};

const LINES: [(&str, &str); 2] = [("a line that only reads", "git log | head"), ("a build", "cargo test 2>&1 | tail")];
const RIVAL: &str = "cc-safety-net";

/// One run of a hook on a payload of Claude Code, which it allows.
fn hook(repository: &Repository, program: &str, args: &[&str], event: &str, line: &str) -> Cost {
    let payload = repository.root.with_file_name("payload.json");
    let call = serde_json::json!({
        "hook_event_name": event, "session_id": "s", "cwd": repository.root,
        "tool_name": "Bash", "tool_input": {"command": line},
    });
    fs::write(&payload, call.to_string()).unwrap();
    once(repository.command(program, args).stdin(File::open(payload).unwrap()), 0)
}

pub fn run() {
    let (small, large) = (Repository::checked_out(1000), Repository::checked_out(100_000));
    // Guard is called after a tool too, and its rival only before.
    let guard = |repository, line| {
        let [before, after] =
            ["PreToolUse", "PostToolUse"].map(|event| hook(repository, "guard", &["hook"], event, line));
        before.and(after)
    };
    if measure::is_installed(RIVAL) {
        // Node runs its script directly, with no npx or env before it. From Node 22 on, the script caches what it
        // compiles, which the round that warms up fills.
        let script = which::which(RIVAL).unwrap().canonicalize().unwrap();
        let node = small.command("node", &["--version"]).output().unwrap().stdout;
        let name = format!("{RIVAL} on Node {}", String::from_utf8_lossy(&node).trim());
        let args = [script.to_str().unwrap(), "hook", "--claude-code"];
        let (_, reads) = LINES[0];
        let before = |program, args: &[&str]| hook(&small, program, args, "PreToolUse", reads);
        let [own, other] = in_turn(41, [&mut || before("guard", &["hook"]), &mut || before("node", &args)]);
        row("the event before a line that only reads, 1,000 files", own, &name, other);
        for (size, repository) in [("1,000", &small), ("100,000", &large)] {
            for (case, line) in LINES {
                let mut rival = || hook(repository, "node", &args, "PreToolUse", line);
                let [own, other] = in_turn(15, [&mut || guard(repository, line), &mut rival]);
                row(&format!("both events, {case}, {size} files"), own, &name, other);
            }
        }
    }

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
    row("both events, overwriting an edit, 100,000 files", own, "`git status`", other);
}
