//! Codex.

use super::host::Moment::{AfterTool, BeforeTool, End, Prompt, Start, Stop};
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
        ("PostToolUse", AfterTool),
        ("SessionStart", Start),
        ("SubagentStart", Start),
        ("UserPromptSubmit", Prompt),
        ("SubagentStop", Stop),
        ("Stop", Stop),
        ("SessionEnd", End),
    ],
    tools: &[("Bash", Tool::Shell), ("apply_patch", Tool::Patch)],
    spellings: &[("input", "command"), ("patch", "command")],
    settings_files: &[".codex/hooks.json"],
    activation: "Codex skips the hook until you trust this project, and the hook in `/hooks`",
    markers: &["CODEX_THREAD_ID"],
    // In a subagent, the second holds the subagent's own id.
    conversation_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
    call_variable: Some("CODEX_TOOL_CALL_ID"),
    // It cuts a longer one to this, and complains.
    end_timeout: 3,
    sandbox_advice: Some("Ask to run this command outside the sandbox, or have Codex started with `--add-dir .git`."),
    ..Host::USUAL
};
