//! Cursor.

use serde_json::json;

use super::host::Moment::{BeforeTool, Start, Stop};
use super::host::{Host, Tool};

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    rank: 30,
    recognises: |fields| fields.has_any(&["cursor_version", "conversation_id", "workspace_roots"]),
    events: &[
        ("preToolUse", BeforeTool),
        ("sessionStart", Start),
        ("subagentStart", Start),
        ("subagentStop", Stop),
        ("stop", Stop),
    ],
    tools: &[("Shell", Tool::Shell), ("Write", Tool::Write), ("Delete", Tool::Delete)],
    spellings: &[
        ("subagent_id", "agent_id"),
        ("subagent_type", "agent_type"),
        ("working_directory", "workdir"),
        ("contents", "content"),
    ],
    settings_files: &[".cursor/hooks.json"],
    is_flat: true,
    handler: |command, seconds| json!({ "command": command, "timeout": seconds }),
    activation: "Cursor runs the hook only in a trusted folder",
    markers: &["CURSOR_AGENT"],
    disables_git_hooks: false,
};
