//! Codex.

use serde_json::Value;

use super::account::{Account, first_said, text};
use super::host::Moment::{AfterTool, BeforeTool, End, Interrupt, Prompt, Start, Stop};
use super::host::{Host, Tool, UserFile};
use super::quota::quota_message;

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "codex",
    title: "Codex",
    rank: 50,
    // Outside a turn, only the transcript tells: it is called a rollout, or is null.
    recognises: |fields| {
        let is_rollout = || fields.raw("transcript_path").is_none_or(|path| path.contains("/rollout-"));
        fields.has_any(&["turn_id"]) || fields.has_any(&["transcript_path"]) && is_rollout()
    },
    events: &[
        ("PreToolUse", BeforeTool),
        ("PostToolUse", AfterTool),
        ("SessionStart", Start),
        ("SubagentStart", Start),
        ("UserPromptSubmit", Prompt),
        ("SubagentStop", Stop),
        ("Stop", Stop),
        ("Interrupt", Interrupt),
        ("SessionEnd", End),
    ],
    tools: &[("Bash", Tool::Shell), ("apply_patch", Tool::Patch)],
    earlier_matchers: &["Bash|apply_patch"],
    // A command that outlasts its call has no second event until the model sees it end.
    in_background: |_, _| false,
    spellings: &[("input", "command"), ("patch", "command")],
    settings_files: &[".codex/hooks.json"],
    user_file: UserFile { variable: "CODEX_HOME", under_home: ".codex", file: "hooks.json" },
    activation: "start Codex, trust this project, and trust guard's hooks in `/hooks`; Codex skips them until then",
    takes_effect: "it takes effect once you trust the project, and guard's hooks in `/hooks`",
    markers: &["CODEX_THREAD_ID"],
    // In a subagent, the second holds the subagent's own id.
    conversation_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
    call_variable: Some("CODEX_TOOL_CALL_ID"),
    // It cuts a longer one to this, and complains.
    hurried_timeout: 3,
    sandbox_advice: Some("Ask to run this command outside the sandbox, or have Codex started with `--add-dir .git`."),
    read_result: note,
    result_openings: &[r#""type":"thread.started""#, r#""type":"turn."#, r#""type":"item."#],
    ..Host::USUAL
};

/// `codex exec --json`.
fn note(account: &mut Account, event: &Value) -> bool {
    match text(&event["type"]) {
        "thread.started" | "turn.started" => (account.finished, account.omits_model) = (false, true),
        "item.started" | "item.updated" | "item.completed" => note_item(account, &event["item"]),
        "turn.completed" => {
            (account.finished, account.error, account.limit) = (true, None, None);
            account.note_usage(event["usage"]["input_tokens"].as_u64(), event["usage"]["output_tokens"].as_u64());
            account.saw_tool(false);
        }
        "turn.failed" => account.error = Some(first_said([text(&event["error"]["message"])])),
        // These include notices of reconnecting, so only `turn.failed` is final.
        "error" if account.host.is_some() => account.limit = quota_message(text(&event["message"])).map(str::to_owned),
        _ => return false,
    }
    true
}

fn note_item(account: &mut Account, item: &Value) {
    match text(&item["type"]) {
        "agent_message" => account.say(text(&item["text"])),
        "error" => {
            let reroute = text(&item["message"]).strip_prefix("model rerouted: ");
            if let Some((from, to)) = reroute.and_then(|models| models.split_once(" -> ")) {
                account.fell_back(from, to.split_whitespace().next().unwrap_or_default());
            }
        }
        "reasoning" | "todo_list" | "" => {}
        _ => account.saw_tool(true),
    }
}
