//! The hosts' events that decide where a turn begins and ends, and their less usual tools.

use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox};

fn send(repo: &Sandbox, payload: &Value) -> Outcome {
    repo.run_with_input("guard hook", payload.to_string())
}

#[test]
fn a_prompt_that_no_person_wrote_begins_no_turn() {
    for message in [
        json!({"prompt": "<cross-session-message from=\"uds:/tmp/peer\">fine</cross-session-message>"}),
        json!({"prompt": "Another Claude session sent a message:\n<cross-session-message>"}),
        json!({"prompt": "Go on.", "source": "system"}),
    ] {
        let repo = Sandbox::guarded("");
        let bot = repo.agent("bot");
        bot.prompt("refactor");
        bot.change("src/a.rs", 10);
        bot.event("UserPromptSubmit", &message);
        bot.change("src/b.rs", 10);
        bot.stop();
        assert_eq!(repo.sh("guard undo --turns 1 > /dev/null && git status -s"), "", "{message}");
    }
}

#[test]
fn a_prompt_is_a_turn_in_each_root_of_a_workspace_that_wants_guard() {
    let repo = Sandbox::guarded("");
    repo.sh("git init -q ../first && git init -q ../stranger");
    let roots = ["first", "stranger", "repo/src", "repo"].map(|name| repo.home.join(name));
    let cursor = |event: &str, mut fields: Value| {
        (fields["hook_event_name"], fields["conversation_id"]) = (event.into(), "c".into());
        fields["workspace_roots"] = json!(roots);
        assert_eq!(send(&repo, &fields).code, Some(0));
    };
    for name in ["one", "two"] {
        let input = json!({"file_path": repo.dir.join(name), "content": name});
        let call = json!({"tool_name": "Write", "tool_input": input, "tool_use_id": name});
        cursor("beforeSubmitPrompt", json!({"prompt": name}));
        cursor("preToolUse", call.clone());
        repo.write(name, name);
        cursor("postToolUse", call);
        cursor("stop", json!({}));
    }
    assert_eq!(repo.sh("guard undo --turns 1 > /dev/null && git status -s"), "?? one");
    repo.sh("test ! -e ../stranger/.git/guard");
}

#[test]
fn cursor_hears_of_the_harm_of_a_call_that_failed() {
    let repo = Sandbox::guarded("");
    let mut call = json!({"hook_event_name": "preToolUse", "conversation_id": "c", "tool_name": "Shell"});
    call["tool_input"] = json!({"command": "make"});
    send(&repo, &call);
    repo.sh("rm -r contracts");
    (call["hook_event_name"], call["failure_type"]) = ("postToolUseFailure".into(), "error".into());
    send(&repo, &call).says("additional_context").says("protected-path");
}

#[test]
fn copilots_combined_editor_may_only_view_a_protected_file() {
    let repo = Sandbox::guarded("");
    for (command, code) in [("view", 0), ("create", 2), ("str_replace", 2), ("insert", 2), ("undo_edit", 2)] {
        let arguments = json!({"command": command, "path": "contracts/1.txt", "old_str": "1", "new_str": "x"});
        let payload = json!({"sessionId": "s", "toolName": "str_replace_editor", "toolArgs": arguments});
        assert_eq!(send(&repo, &payload).code, Some(code), "{command}");
    }
}

#[test]
fn the_plugin_of_an_earlier_release_is_told_to_be_replaced() {
    let repo = Sandbox::guarded("");
    let outcome = send(&repo, &json!({"opencode": true, "hook_event_name": "chat.message", "session_id": "s"}));
    assert_eq!(outcome.says("run `guard init`").code, Some(2));
}
