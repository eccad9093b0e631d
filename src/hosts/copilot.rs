//! Copilot CLI.

use serde_json::{Value, json};

use super::account::{Account, first_said, items, text};

use super::host::Moment::{AfterTool, BeforeTool, End, Prompt, Start, Stop};
use super::host::{Denial, Host, Tool, UserFile};

inventory::submit!(HOST);

#[rustfmt::skip]
const SPELLINGS: &[(&str, &str)] = &[
    ("parentAgentId", "session_id"), ("sessionId", "session_id"),
    ("agentId", "agent_id"), ("agentType", "agent_type"), ("agentName", "agent_type"),
    ("toolName", "tool_name"), ("toolArgs", "tool_input"), ("toolResult", "tool_response"), ("tool_result", "tool_response"),
    ("text_result_for_llm", "textResultForLlm"),
    ("path", "file_path"), ("file_text", "content"), ("old_str", "old_string"), ("new_str", "new_string"),
];

const HOST: Host = Host {
    name: "copilot",
    title: "Copilot",
    rank: 40,
    // To a hook in Claude Code's settings it sends that host's fields, and a timestamp.
    recognises: |fields| fields.has_any(&["sessionId", "toolName", "timestamp"]),
    events: &[
        ("preToolUse", BeforeTool),
        ("postToolUse", AfterTool),
        ("postToolUseFailure", AfterTool),
        ("sessionStart", Start),
        ("subagentStart", Start),
        ("userPromptSubmitted", Prompt),
        ("subagentStop", Stop),
        ("agentStop", Stop),
        ("sessionEnd", End),
    ],
    tools: &[
        ("bash", Tool::Shell),
        ("create", Tool::Write),
        ("edit", Tool::Edit),
        ("apply_patch", Tool::Patch),
        ("powershell", Tool::PowerShell),
        ("str_replace_editor", Tool::Editor),
    ],
    // They are called SERVER-TOOL, and none of its own tools has a hyphen.
    mcp_pattern: ".*-.*",
    is_mcp_tool: |_, name| name.contains('-'),
    earlier_matchers: &[
        "bash|create|edit|apply_patch",
        "bash|create|edit|apply_patch|powershell",
        "bash|create|edit|apply_patch|powershell|.*-.*",
    ],
    // It also stops waiting for a slow command. The last line then speaks of the command, and not of its exit code.
    in_background: |input, response| {
        let runs_on = |told: String| told.lines().last().is_some_and(|line| line.starts_with("<command "));
        input.text("mode").is_some_and(|mode| mode == "async") || response.text("textResultForLlm").is_some_and(runs_on)
    },
    notification_openings: &["<system_notification>"],
    spellings: SPELLINGS,
    settings_files: &[".github/hooks/guard.json"],
    user_file: UserFile { variable: "COPILOT_HOME", under_home: ".copilot", file: "hooks/guard.json" },
    is_flat: true,
    handler: |command, seconds| json!({ "type": "command", "bash": command, "timeoutSec": seconds }),
    activation: "start a new Copilot session, and trust the repository's top folder if it asks",
    project_gap: Some("Copilot does not read the project's hooks unless the repository's top folder is trusted"),
    commit_warning: Some(
        "Copilot denies every command where guard is not installed, and that includes its cloud agent",
    ),
    markers: &["COPILOT_CLI"],
    conversation_variables: &["COPILOT_AGENT_SESSION_ID"],
    context: |_, text| json!({ "additionalContext": text }),
    // Without this, the model is told only that a hook failed.
    denial: |_| {
        Some(Denial {
            json: |reason| json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
            exits_with_zero: false,
        })
    },
    read_result: note,
    result_openings: &[r#""type":"session."#, r#""type":"user.message""#],
    ..Host::USUAL
};

/// `copilot -p` with `--output-format json`.
fn note(account: &mut Account, event: &Value) -> bool {
    let (kind, data) = (text(&event["type"]), &event["data"]);
    match kind {
        "result" if event["exitCode"].is_number() => {
            account.finished = true;
            if event["exitCode"] != 0 {
                account.error.get_or_insert_with(|| format!("Copilot ended with exit code {}", event["exitCode"]));
            }
        }
        _ if !(data.is_object() && event["id"].is_string() && event["timestamp"].is_string()) => return false,
        // A subagent's.
        _ if !event["agentId"].is_null() || !data["parentToolCallId"].is_null() => account.saw_tool(true),
        "assistant.message" => {
            (account.finished, account.error, account.limit) = (false, None, None);
            account.saw_tool(!items(&data["toolRequests"]).is_empty());
            account.answered_by(text(&data["model"]));
            if !text(&data["content"]).is_empty() {
                account.say(text(&data["content"]));
            }
        }
        "tool.execution_start" if HOST.writes_with(text(&data["toolName"])) => {
            account.open_writes.push(text(&data["toolCallId"]).to_owned());
        }
        "tool.execution_complete" => {
            // Hooks are told no id, so only these words show that the denial was guard's.
            let is_guards = text(&data["error"]["message"]).contains("guard: ");
            account.call_ended(text(&data["toolCallId"]), data["error"]["code"] == "denied" && !is_guards);
        }
        "session.error" => {
            account.error = Some(first_said([text(&data["message"]), text(&data["errorType"])]));
            let is_limit = matches!(text(&data["errorType"]), "quota" | "rate_limit") || data["statusCode"] == 429;
            account.limit = account.error.clone().filter(|_| is_limit);
        }
        "abort" => account.cut_off = Some("the run was aborted".to_owned()),
        _ => {}
    }
    true
}
