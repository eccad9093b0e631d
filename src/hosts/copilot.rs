//! Copilot CLI.

use serde_json::json;

use super::host::Moment::{AfterTool, BeforeTool, End, Prompt, Start, Stop};
use super::host::{Denial, Host, Tool};

inventory::submit!(HOST);

#[rustfmt::skip]
const SPELLINGS: &[(&str, &str)] = &[
    ("parentAgentId", "session_id"), ("sessionId", "session_id"),
    ("agentId", "agent_id"), ("agentType", "agent_type"), ("agentName", "agent_type"),
    ("toolName", "tool_name"), ("toolArgs", "tool_input"), ("toolResult", "tool_response"), ("tool_result", "tool_response"),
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
    tools: &[("bash", Tool::Shell), ("create", Tool::Write), ("edit", Tool::Edit), ("apply_patch", Tool::Patch)],
    spellings: SPELLINGS,
    settings_files: &[".github/hooks/guard.json"],
    is_flat: true,
    handler: |command, seconds| json!({ "type": "command", "bash": command, "timeoutSec": seconds }),
    activation: "commit the file only if guard is installed wherever Copilot runs, or it denies every command",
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
    ..Host::USUAL
};
