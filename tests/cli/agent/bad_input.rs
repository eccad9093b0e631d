//! Whatever it is given, the hook answers, and an answer that it cannot stand behind is a denial.

use proptest::prelude::*;
use serde_json::json;

use super::DIRTY;
use crate::sandbox::{Outcome, Sandbox, seeded};

const MIB: usize = 1 << 20;

fn capped(sandbox: &Sandbox, payload: impl Into<Vec<u8>>) -> Outcome {
    // macOS does not let the address space be limited.
    sandbox.run_with_input("ulimit -v 1000000 2> /dev/null || true; guard hook", payload)
}

#[test]
fn a_malformed_payload_is_denied_with_its_cause() {
    let sandbox = Sandbox::new();
    for (payload, cause) in [
        ("", "not a JSON object"),
        ("{not json", "not a JSON object"),
        ("[]", "not a JSON object"),
        (&"[".repeat(MIB), "not a JSON object"),
        ("{}", "no event"),
        (r#"{"hook_event_name": "PreToolUse"}"#, "no tool"),
        (r#"{"tool_name": "Bash"}"#, "input of Bash"),
        (r#"{"tool_name": "Bash", "tool_input": {"command": 7}}"#, "no command"),
        (r#"{"tool_name": "Write", "tool_input": {}}"#, "no file"),
        (r#"{"toolName": "bash", "toolArgs": "{broken"}"#, "input of bash"),
    ] {
        capped(&sandbox, payload).is_denial().says(cause);
    }
}

#[test]
fn a_payload_means_the_same_however_it_is_saved() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let text = format!("{:#}\n", sandbox.shell_call("git reset --hard # HALF"));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into(),
        text.replace("Bash", "Bash ").replace("PreToolUse", " PreToolUse").into(),
        text.replace("HALF", r"\ud83d").into(),
        utf16,
    ] {
        capped(&sandbox, variant).is_denial().says("loses-work");
    }
}

#[test]
fn the_size_limits_hold_just_below_and_above() {
    let sandbox = Sandbox::new();
    let line = |size: usize| sandbox.shell_call(&format!("echo {}", "a".repeat(size - 5))).to_string();
    capped(&sandbox, line(MIB)).is_no_objection();
    capped(&sandbox, line(MIB + 1)).is_denial().says("1 MiB");
    sandbox.run_with_input("guard judge -", "a".repeat(3 * MIB)).says("1 MiB");
    let padded = |size: usize| line(10) + &" ".repeat(size - line(10).len());
    capped(&sandbox, padded(64 * MIB)).is_no_objection();
    capped(&sandbox, padded(64 * MIB + 1)).is_denial().says("64 MiB");
}

#[test]
fn nesting_and_expansion_cannot_exhaust_the_stack_or_the_memory() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{DIRTY} && git config alias.a b && git config alias.b a && git config alias.c '!git c'"));
    let answer = |line: &str| capped(&sandbox, sandbox.shell_call(line).to_string());
    let nest =
        |open: &str, close: &str, depth| format!("{}git reset --hard{}", open.repeat(depth), close.repeat(depth));
    for (open, close) in [("echo $(", ")"), ("if a; then ", "; fi")] {
        answer(&nest(open, close, 32)).is_denial().says("loses-work");
        answer(&nest(open, close, 33)).is_denial().says("32 levels");
        answer(&nest(open, close, 20_000)).is_denial().says("32 levels");
    }
    for (open, close) in [("$((", "))"), ("$(((1)+", "))"), ("$[", "]"), ("${a:-", "}")] {
        answer(&nest(open, close, 50_000)).is_denial().says("32 levels");
    }
    for line in [nest("a && ", "", 900), nest("a && ", "", 5000), nest("a | ", "", 5000), nest("a; ", "", 5000)] {
        answer(&line).is_denial().says("loses-work");
    }
    answer(&format!("v=ab; {}", "v=$v$v; ".repeat(64))).is_denial().says("expands");
    answer(&format!("echo {}", "{a,b}".repeat(200))).is_no_objection();
    // This one does overflow the parser's stack.
    answer(&nest("time ", "", 100_000)).is_denial();
    answer("git a").is_denial().says("circle");
    answer("git c").is_denial().says("32 levels");
}

#[test]
fn users_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.sh(r"echo x > $'a\e[2J\n'");
    sandbox.ask_hook(&sandbox.shell_call("git clean -f -e $'\\e[31m'")).is_denial().omits("\x1b").says(r"a\x1b[2J\x0a");
}

#[test]
fn no_mixture_of_words_makes_it_fail() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let starts = "git checkout,git restore,git reset,git clean,git stash,git branch,git rm,git mv,git add,git commit,git apply,git worktree,\
        git submodule,git config,git update-ref,git read-tree,git,rm,mv,cp,sed,chmod,patch,guard,find,cd";
    let words = "-f -r -d -D -p -i -- - --hard -C '' . ../repo ../bin * $v src src/a.rs .git HEAD :/ :( [ drop pop remove foreach restore > && | ; 한";
    let pick = |list: &'static str, separator| prop::sample::select(list.split(separator).collect::<Vec<_>>());
    let command = (pick(starts, ','), prop::collection::vec(pick(words, ' '), 0..5));
    proptest!(seeded(150), |(commands in prop::collection::vec(command, 1..3))| {
        let line = commands.iter().map(|(start, words)| format!("{start} {}", words.join(" "))).collect::<Vec<_>>().join("; ");
        let outcome = sandbox.run_with_input("guard judge -", line.clone());
        prop_assert!(matches!(outcome.code, Some(0 | 1)), "`{}`: {}", line, outcome.text());
    });
}

#[test]
fn no_damaged_payload_makes_it_crash() {
    let sandbox = Sandbox::new();
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch";
    let payload = sandbox.tool_call("apply_patch", json!({"command": patch})).to_string().into_bytes();
    proptest!(seeded(60), |(at: prop::sample::Index, byte: u8)| {
        let mut damaged = payload.clone();
        *at.get_mut(&mut damaged) = byte;
        let outcome = sandbox.run_with_input("guard hook", damaged);
        prop_assert!(matches!(outcome.code, Some(0 | 2)) && !outcome.stderr.contains("panic"), "{:?}", outcome);
    });
}

#[test]
fn a_limit_on_file_size_or_memory_ends_in_an_answer() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let limited = |payload: serde_json::Value| sandbox.run_with_input("ulimit -f 0; guard hook", payload.to_string());
    limited(sandbox.shell_call("git reset --hard")).is_denial().says("loses-work");
    limited(sandbox.shell_call("rm notes.txt")).is_denial();
    limited(json!({"hook_event_name": "Stop"})).is_no_objection();
    let large = sandbox.tool_call("Write", json!({"file_path": "contracts/1.txt", "content": "x".repeat(60 * MIB)}));
    sandbox.run_with_input("ulimit -v 150000 2> /dev/null || true; guard hook", large.to_string()).is_denial();
}

#[test]
fn a_scan_that_hangs_denies_a_call_and_lets_a_stop_pass() {
    let sandbox = Sandbox::new();
    sandbox.sh(r"echo draft > notes.txt && echo 'README.md filter=slow' > ~/attributes && touch ~/hang README.md
        git config core.attributesFile ~/attributes
        git config filter.slow.clean 'while [ -e ~/hang ]; do sleep 1; done; cat'");
    std::thread::scope(|scope| {
        scope.spawn(|| sandbox.ask_hook(&json!({"hook_event_name": "Stop"})).is_no_objection().code);
        sandbox.ask_hook(&sandbox.shell_call("rm notes.txt")).is_denial().says("25 seconds");
    });
}
