//! Claude Code.

use serde_json::json;

use super::host::Moment::{BeforeTool, Start, Stop};
use super::host::{Host, Tool};

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "claude",
    title: "Claude Code",
    // The others imitate it, so it gets the payloads that none of them claims.
    rank: u8::MAX,
    recognises: |_| true,
    events: &[
        ("PreToolUse", BeforeTool),
        ("SessionStart", Start),
        ("SubagentStart", Start),
        ("SubagentStop", Stop),
        ("Stop", Stop),
    ],
    tools: &[
        ("Bash", Tool::Shell),
        ("Write", Tool::Write),
        ("Edit", Tool::Edit),
        ("MultiEdit", Tool::Edit),
        ("NotebookEdit", Tool::Edit),
    ],
    spellings: &[("notebook_path", "file_path")],
    settings_files: &[".claude/settings.json", ".claude/settings.local.json"],
    is_flat: false,
    handler: |command, seconds| json!({ "type": "command", "command": command, "timeout": seconds }),
    activation: "start a new Claude Code session to load the hook",
    // Editors set the first in people's terminals too, where taking a person for an agent errs on the side of checking.
    markers: &["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"],
    disables_git_hooks: false,
};
