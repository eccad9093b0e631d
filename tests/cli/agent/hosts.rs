//! Each host's payloads.

use serde_json::{Value, json};

use super::DIRTY;
use crate::sandbox::{Outcome, Sandbox, project_file};

/// Copilot shows its model the reason only if that is also on standard output.
#[track_caller]
fn denial(sandbox: &Sandbox, script: &str, payload: &Value) -> Outcome {
    let outcome = sandbox.run_with_input(script, payload.to_string());
    if payload["toolName"].is_null() {
        outcome.is_denial();
    } else {
        let wanted = json!({"permissionDecision": "deny", "permissionDecisionReason": outcome.stderr.trim_end()});
        assert_eq!((outcome.code, serde_json::from_str(&outcome.stdout).ok()), (Some(2), Some(wanted)));
    }
    outcome
}

/// The same shell call from each host, to be run in `src`.
fn shell_calls(sandbox: &Sandbox, line: &str) -> Vec<Value> {
    let (root, src) = (&sandbox.dir, sandbox.dir.join("src"));
    vec![
        json!({"hook_event_name": "PreToolUse", "cwd": src, "tool_name": "Bash", "tool_input": {"command": line}}),
        json!({"hook_event_name": "PreToolUse", "cwd": src, "turn_id": "t", "transcript_path": null, "tool_name": "shell", "tool_input": {"command": ["bash", "-lc", line]}}),
        json!({"hook_event_name": "BeforeTool", "cwd": root, "tool_name": "run_shell_command", "tool_input": {"command": line, "dir_path": "src"}}),
        json!({"hook_event_name": "preToolUse", "workspace_roots": [root], "tool_name": "Shell", "tool_input": {"command": line, "working_directory": src}}),
        json!({"hook_event_name": "preToolUse", "cwd": "", "workspace_roots": [src], "tool_name": "Shell", "tool_input": {"command": line, "cwd": ""}}),
        json!({"hook_event_name": "beforeShellExecution", "cwd": src, "command": line}),
        json!({"sessionId": "s", "timestamp": 1, "cwd": src, "toolName": "bash", "toolArgs": {"command": line}}),
        json!({"sessionId": "s", "timestamp": 1, "cwd": src, "toolName": "bash", "toolArgs": json!({"command": line}).to_string()}),
    ]
}

fn file_calls(sandbox: &Sandbox, path: &str) -> Vec<Value> {
    let absolute = sandbox.dir.join(path);
    let envelope = |body: String| format!("*** Begin Patch\n{body}\n*** End Patch\n");
    let copilot = |tool: &str, arguments: Value| json!({"cwd": sandbox.dir, "toolName": tool, "toolArgs": arguments});
    let mut calls = vec![
        copilot("create", json!({"path": absolute, "file_text": ""})),
        copilot("edit", json!({"path": absolute, "old_str": "1", "new_str": "2"}).to_string().into()),
        copilot("apply_patch", envelope(format!("*** Delete File: {path}")).into()),
    ];
    let inputs = [
        ("Write", json!({"file_path": absolute, "content": ""})),
        ("Edit", json!({"file_path": absolute, "old_string": "1", "new_string": "2"})),
        ("MultiEdit", json!({"file_path": absolute, "edits": []})),
        ("NotebookEdit", json!({"notebook_path": absolute})),
        ("write_file", json!({"file_path": path, "content": ""})),
        ("replace", json!({"file_path": format!("src/../{path}")})),
        ("Delete", json!({"file_path": path})),
        ("apply_patch", json!({"command": envelope(format!("  *** Update File: {path} \r\n@@\n-1\n+2"))})),
        ("apply_patch", json!({"command": envelope(format!("*** Update File: README.md\n*** Move to: {path}"))})),
        ("apply_patch", json!({"command": envelope(format!("*** Update File: {path}\n*** Move to: elsewhere"))})),
        ("Bash", json!({"command": format!("apply_patch <<'E'\n{}E", envelope(format!("*** Delete File: {path}")))})),
    ];
    calls.extend(inputs.map(|(tool, input)| sandbox.tool_call(tool, input)));
    calls
}

#[test]
fn shell_calls_are_judged_in_their_own_directory() {
    let mut sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let (denied, allowed) = (shell_calls(&sandbox, "git checkout a.rs"), shell_calls(&sandbox, "git checkout c.rs"));
    sandbox.dir = sandbox.home.clone();
    for (denied, allowed) in denied.iter().zip(&allowed) {
        denial(&sandbox, "guard hook", denied).says("src/a.rs");
        sandbox.ask_hook(allowed).is_no_objection();
    }
    sandbox.run_with_input("guard hook --format json", denied[0].to_string()).is_denial();
}

#[test]
fn file_tools_are_held_to_protections_and_claims() {
    let sandbox = Sandbox::new();
    sandbox.sh("guard claim --agent ann src/a.rs");
    for call in file_calls(&sandbox, "contracts/1.txt") {
        denial(&sandbox, "guard hook", &call).says("protected-path");
    }
    for call in file_calls(&sandbox, "src/a.rs") {
        denial(&sandbox, "GUARD_AGENT=bob guard hook", &call).says("ann holds a claim");
        sandbox.ask_hook(&call).is_no_objection();
    }
}

#[test]
fn the_policy_may_only_be_tightened_and_the_hook_not_unregistered() {
    let sandbox = Sandbox::new();
    sandbox.sh("guard init --host claude");
    let edit = |path, old, new| {
        sandbox.ask_hook(&sandbox.tool_call("Edit", json!({"file_path": path, "old_string": old, "new_string": new})))
    };
    edit("guard.toml", "\"contracts/\"", "\"contracts/\", \"docs/\"").is_no_objection();
    edit("guard.toml", "contracts/", "docs/").is_denial().says("loosen");
    edit(".claude/settings.json", "{", "{\"model\": \"x\",").is_no_objection();
    edit(".claude/settings.json", "{", "{\"disableAllHooks\": true,").is_denial().says("bypass");
    edit(".claude/settings.json", "guard hook", "true").is_denial().says("bypass");
}

#[test]
fn gemini_commits_through_guard_because_its_shell_has_no_hooks() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let gemini = |line| sandbox.ask_hook(&shell_calls(&sandbox, line)[2]);
    gemini("git add a.rs && git commit -m x").is_denial().says(" commit -m x src/a.rs src/b.rs");
    gemini("guard commit -m x a.rs").is_no_objection();
    gemini("guard check && git commit --amend").is_no_objection();
    gemini("guard check && git commit -m x").is_denial();
    gemini("guard check && git commit --amend a.rs").is_denial();
}

#[test]
fn starts_and_stops_save_the_work_and_always_pass() {
    let sandbox = Sandbox::new();
    let named =
        ["SessionStart", "SubagentStart", "SubagentStop", "Stop", "AfterAgent", "sessionStart", "subagentStop", "stop"];
    let mut events: Vec<_> = named.iter().map(|name| json!({"hook_event_name": name, "cwd": sandbox.dir})).collect();
    events.extend(
        ["source", "stopReason", "agentName"].map(|field| json!({"sessionId": "s", "cwd": sandbox.dir, field: "x"})),
    );
    for (number, event) in events.iter().enumerate() {
        sandbox.write("notes.txt", format!("draft {number}\n"));
        sandbox.ask_hook(event).is_no_objection();
        sandbox.sh(&format!("rm notes.txt; guard history --patch notes.txt | grep -x '+draft {number}'"));
    }
    sandbox.sh("echo broken | tee guard.toml .git/index");
    sandbox.ask_hook(&events[3]).is_no_objection();
    sandbox.ask_hook(&json!({"hook_event_name": "Stop", "cwd": 7, "agent_id": []})).is_no_objection();
    sandbox.ask_hook(&json!({"hook_event_name": "Stop", "cwd": "/no/such/place"})).is_no_objection();
}

#[test]
fn unknown_events_and_tools_pass_as_does_work_outside_any_repository() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let input = json!({"command": "git reset --hard"});
    sandbox.ask_hook(&sandbox.tool_call("mcp__notes__add", input.clone())).is_no_objection();
    sandbox.ask_hook(&sandbox.tool_call("Read", json!(7))).is_no_objection();
    sandbox
        .ask_hook(&json!({"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": input}))
        .is_no_objection();
    sandbox.ask_hook(&json!({"toolName": "bash", "toolArgs": input, "toolResult": {}})).is_no_objection();
    sandbox.ask_hook(&json!({"sessionId": "s", "prompt": "hello"})).is_no_objection();
    let outside = Sandbox::empty();
    for line in ["git reset --hard", "rm -rf *", "git commit -n", "rm 'x"] {
        outside.ask_hook(&outside.shell_call(line)).is_no_objection();
    }
}

#[test]
fn under_an_unreadable_policy_it_can_be_read_and_mended() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo 'nonsense = [' >> guard.toml");
    for line in [
        "cat guard.toml",
        "git diff",
        "cargo test",
        "sed -i '$d' guard.toml",
        "git checkout guard.toml",
        "guard restore --from HEAD guard.toml",
    ] {
        sandbox.ask_hook(&sandbox.shell_call(line)).is_no_objection();
    }
    sandbox.ask_hook(&sandbox.tool_call("Write", json!({"file_path": "guard.toml", "content": ""}))).is_no_objection();
    for line in ["rm -r contracts", "git reset --hard", "git commit -nm x guard.toml"] {
        sandbox.ask_hook(&sandbox.shell_call(line)).is_denial().says("guard.toml:");
    }
}

#[test]
fn a_harmless_line_needs_no_repository() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo broken | tee .git/index .git/config");
    for line in ["cargo test 2>&1 | tail -20", "git status && git log -3 > /dev/null", "grep -r x src/*"] {
        sandbox.ask_hook(&sandbox.shell_call(line)).is_no_objection();
    }
    sandbox.ask_hook(&sandbox.shell_call("git reset --hard")).is_denial();
}

#[test]
fn formats_that_only_git_can_read_are_judged_alike() {
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        let sandbox = Sandbox::empty();
        if sandbox.begins_anew(option) {
            sandbox.sh("mkdir src && echo a > src/a && echo b > b && git add . && git commit -qm x && echo x >> src/a");
            sandbox.sorts(
                "",
                "loses-work",
                &["git reset --hard", "rm -r src", "rm -r .git/objects"],
                &["git checkout b", "echo x > c && rm -r c"],
            );
        }
    }
}

fn recorded(sandbox: &Sandbox, name: &str) -> Value {
    let text = std::fs::read_to_string(project_file(&format!("fixtures/payloads/{name}.json"))).unwrap();
    serde_json::from_str(
        &text.replace("/repo", sandbox.dir.to_str().unwrap()).replace("echo hello", "git reset --hard"),
    )
    .unwrap()
}

#[test]
fn gemini_gets_a_denial_that_it_does_not_show_as_a_failed_hook() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    for cause in ["loses-work", "guard: error:"] {
        let outcome = sandbox.ask_hook(&recorded(&sandbox, "gemini/BeforeTool-run_shell_command"));
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert!(outcome.code == Some(0) && answer["decision"] == "deny", "{outcome:?}");
        assert!(answer["reason"].as_str().is_some_and(|reason| reason.contains(cause) && !reason.contains('\x1b')));
        sandbox.sh("echo broken > .git/index");
    }
}

#[test]
fn powershell_is_not_read_as_bash_but_is_saved_first() {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    let line = "if (Test-Path notes.txt) { Remove-Item notes.txt }; echo 'it''s' `\"";
    sandbox.ask_hook(&sandbox.tool_call("PowerShell", json!({"command": line}))).is_no_objection();
    sandbox.sh("rm notes.txt && guard history --patch notes.txt | grep -x +draft");
}

#[test]
fn the_last_event_is_saved_even_if_the_host_ends_the_hook() {
    let sandbox = Sandbox::new();
    sandbox.write("../end.json", recorded(&sandbox, "codex/SessionEnd-api-error").to_string());
    // Git has to filter a file that was only touched, so the scan waits there.
    sandbox.sh(
        r#"echo draft > notes.txt && touch -t 200001010000 README.md && echo 'README.md filter=slow' > ~/attributes
        git config core.attributesFile ~/attributes
        git config filter.slow.clean 'touch ~/saving; until [ -e ~/killed ]; do sleep 0.1; done; cat'
        soon() { for _ in $(seq 600); do eval "$1" && return; sleep 0.1; done; false; }
        set -m; guard hook < ../end.json > /dev/null 2>&1 &
        soon 'test -e ~/saving'; kill -s KILL -- -$!; touch ~/killed
        soon 'grep -q notes.txt .git/guard/history/history.db'
        rm notes.txt && guard history --patch notes.txt | grep -x +draft"#,
    );
}

#[test]
fn a_read_only_git_directory_is_explained_to_an_agent() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "../bin/git",
        "#!/bin/sh\necho 'fatal: Unable to create index.lock: Read-only file system' >&2; exit 128",
    );
    let restore = "chmod +x ~/bin/git && echo x >> src/a.rs && guard restore --from HEAD src/a.rs";
    sandbox.exits(2, &format!("export CODEX_THREAD_ID=t; {restore}")).says("sandbox").says("--add-dir .git");
    sandbox.exits(2, restore).omits("sandbox");
}
