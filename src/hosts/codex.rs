//! Codex.

use serde_json::json;

use super::host::Moment::{BeforeTool, Start, Stop};
use super::host::{Host, Tool};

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
        ("SessionStart", Start),
        ("SubagentStart", Start),
        ("SubagentStop", Stop),
        ("Stop", Stop),
    ],
    tools: &[("Bash", Tool::Shell), ("apply_patch", Tool::Patch)],
    spellings: &[("input", "command"), ("patch", "command")],
    settings_files: &[".codex/hooks.json"],
    is_flat: false,
    handler: |command, seconds| json!({ "type": "command", "command": command, "timeout": seconds }),
    activation: "Codex skips the hook until you trust this project, and the hook in `/hooks`",
    markers: &["CODEX_THREAD_ID"],
    disables_git_hooks: false,
};
