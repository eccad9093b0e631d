//! Claude Code.

use super::host::Moment::{AfterTool, BeforeTool, End, Prompt, Start, Stop};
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
        ("PostToolUse", AfterTool),
        ("PostToolUseFailure", AfterTool),
        ("SessionStart", Start),
        ("SubagentStart", Start),
        ("UserPromptSubmit", Prompt),
        ("SubagentStop", Stop),
        ("Stop", Stop),
        ("StopFailure", Stop),
        ("SessionEnd", End),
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
    activation: "start a new Claude Code session to load the hook",
    // Editors set the first in people's terminals too, where taking a person for an agent errs on the side of checking.
    markers: &["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"],
    conversation_variables: &["CLAUDE_CODE_SESSION_ID"],
    ..Host::USUAL
};
