//! Cursor.

use serde_json::json;

use super::host::Moment::{AfterTool, BeforeTool, End, Prompt, Start, Stop};
use super::host::{Host, Tool, UserFile};

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    rank: 30,
    recognises: |fields| fields.has_any(&["cursor_version", "conversation_id", "workspace_roots"]),
    events: &[
        ("preToolUse", BeforeTool),
        ("postToolUse", AfterTool),
        ("postToolUseFailure", AfterTool),
        ("sessionStart", Start),
        ("subagentStart", Start),
        ("beforeSubmitPrompt", Prompt),
        ("subagentStop", Stop),
        ("stop", Stop),
        ("sessionEnd", End),
    ],
    tools: &[("Shell", Tool::Shell), ("Write", Tool::Write), ("Delete", Tool::Delete)],
    mcp_pattern: "MCP:.*",
    is_mcp_tool: |_, name| name.starts_with("MCP:"),
    earlier_matchers: &["Shell|Write|Delete"],
    spellings: &[
        ("parent_conversation_id", "session_id"),
        ("conversation_id", "session_id"),
        ("duration", "duration_ms"),
        ("subagent_id", "agent_id"),
        ("subagent_type", "agent_type"),
        ("working_directory", "workdir"),
        ("contents", "content"),
    ],
    settings_files: &[".cursor/hooks.json"],
    user_file: UserFile { variable: "HOME", under_home: "", file: ".cursor/hooks.json" },
    is_flat: true,
    handler: |command, seconds| json!({ "command": command, "timeout": seconds }),
    activation: "open the folder in Cursor, and trust it",
    markers: &["CURSOR_AGENT"],
    conversation_variables: &["CURSOR_CONVERSATION_ID"],
    context: |_, text| json!({ "additional_context": text }),
    shows_context_with_prompt: false,
    ..Host::USUAL
};
