//! Gemini CLI.

use serde_json::json;

use super::host::Moment::{AfterTool, BeforeTool, End, Prompt, Start, Stop};
use super::host::{Denial, Host, Tool};

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    rank: 10,
    recognises: |fields| match fields.text("hook_event_name").as_deref() {
        Some("SessionStart" | "SessionEnd") => fields.has_any(&["timestamp"]) && fields.has_any(&["transcript_path"]),
        name => name.is_some_and(|name| name.starts_with("Before") || name.starts_with("After")),
    },
    events: &[
        ("BeforeTool", BeforeTool),
        ("AfterTool", AfterTool),
        ("SessionStart", Start),
        ("BeforeAgent", Prompt),
        ("AfterAgent", Stop),
        ("SessionEnd", End),
    ],
    tools: &[("run_shell_command", Tool::Shell), ("write_file", Tool::Write), ("replace", Tool::Edit)],
    spellings: &[("dir_path", "workdir"), ("allow_multiple", "replace_all")],
    settings_files: &[".gemini/settings.json"],
    handler: |command, seconds| json!({ "type": "command", "command": command, "timeout": seconds * 1000 }),
    activation: "Gemini CLI runs the hook only in a trusted folder",
    markers: &["GEMINI_CLI"],
    // It empties `core.hooksPath`.
    disables_git_hooks: true,

    // It shows any other exit code as a failed hook. But only it would take 0 for a denial, and it always sends the time.
    denial: |fields| {
        let denial = Denial { json: |reason| json!({ "decision": "deny", "reason": reason }), exits_with_zero: true };
        fields.has_any(&["timestamp"]).then_some(denial)
    },
    ..Host::USUAL
};
