//! Steps from each host's own payloads.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, project_file};

fn send(repo: &Sandbox, payload: &Value) -> String {
    let outcome = repo.run_with_input("guard hook", payload.to_string());
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    outcome.stdout
}

/// A recorded payload, with `make` for its shell line.
fn recorded(repo: &Sandbox, host: &str, name: &str) -> Value {
    let text = std::fs::read_to_string(project_file(&format!("fixtures/payloads/{host}/{name}.json"))).unwrap();
    let text = text.replace("\"/repo", &format!("\"{}", repo.dir.display()));
    serde_json::from_str(&text.replace("echo hello", "make").replace("echo inside", "make")).unwrap()
}

#[test]
fn every_hosts_events_make_a_step_and_tell_of_harm() {
    for (host, before, after) in [
        ("claude", "PreToolUse-Bash", "PostToolUse-Bash"),
        ("claude", "PreToolUse-Bash-subagent", "PostToolUse-Bash-subagent"),
        ("codex", "PreToolUse-Bash", "PostToolUse-Bash"),
        ("codex", "PreToolUse-Bash-subagent", "PostToolUse-Bash-subagent"),
        ("gemini", "BeforeTool-run_shell_command", "AfterTool-run_shell_command"),
        ("copilot", "preToolUse-bash", "postToolUse-bash"),
        ("copilot", "preToolUse-bash-subagent", "postToolUse-bash-subagent"),
    ] {
        let repo = Sandbox::new();
        send(&repo, &recorded(&repo, host, before));
        repo.sh("rm contracts/1.txt");
        assert!(send(&repo, &recorded(&repo, host, after)).contains("guard undo"), "{host}");
        let story = repo.story("").concat();
        assert!(story.starts_with(&format!("{host}-")) && story.ends_with(": D contracts/1.txt"), "{story}");
        assert_eq!(story.matches('/').count(), 1 + usize::from(before.ends_with("subagent")), "{story}");
    }
}

#[test]
fn cursors_events_make_a_step() {
    let repo = Sandbox::new();
    let event = |name| {
        json!({"hook_event_name": name, "conversation_id": "c", "cursor_version": "1", "workspace_roots": [repo.dir],
            "tool_name": "Shell", "tool_input": {"command": "make"}})
    };
    send(&repo, &event("preToolUse"));
    repo.sh("rm README.md");
    send(&repo, &event("postToolUse"));
    assert!(repo.story("")[0].starts_with("cursor-"));
}

#[test]
fn calls_with_no_id_are_paired_by_their_input() {
    let repo = Sandbox::new();
    let event = |name, file: &str| {
        json!({"hook_event_name": name, "session_id": "s", "cwd": repo.dir, "tool_name": "write_file",
            "tool_input": {"file_path": file, "content": file}})
    };
    let files = ["one", "two"];
    for file in files {
        send(&repo, &event("BeforeTool", file));
    }
    repo.sh("printf one > one; printf two > two");
    for file in files {
        send(&repo, &event("AfterTool", file));
    }
    let steps = repo.steps("");
    assert_eq!(steps.iter().map(|step| &step["command"]).collect::<Vec<_>>(), ["write two", "write one"]);
    assert!(steps.iter().all(|step| step["agent"].as_str().is_some_and(|name| name.starts_with("gemini-"))));
}
