//! Each host's file, events and way of writing a handler.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Long enough for a snapshot of a large repository. Every host lets the tool run after a timeout.
const TIMEOUT_SECONDS: u32 = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

pub struct Event {
    pub name: &'static str,
    /// The shell and file tools, where the event is about a tool.
    matcher: Option<&'static str>,
}

impl Host {
    /// From the worktree's root.
    pub(super) fn file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Copilot => ".github/hooks/guard.json",
        }
    }

    /// Whether an event lists handlers directly, in a file with a `version`, rather than in groups.
    pub(super) fn is_flat(self) -> bool {
        matches!(self, Self::Cursor | Self::Copilot)
    }

    pub(super) fn events(self) -> Vec<Event> {
        let (before_tool, tools, others): (_, _, &[_]) = match self {
            Self::Claude => (
                "PreToolUse",
                "Bash|Write|Edit|MultiEdit|NotebookEdit",
                &["SessionStart", "SubagentStart", "SubagentStop", "Stop"],
            ),
            Self::Codex => {
                ("PreToolUse", "Bash|apply_patch", &["SessionStart", "SubagentStart", "SubagentStop", "Stop"])
            }
            Self::Gemini => ("BeforeTool", "run_shell_command|write_file|replace", &["SessionStart", "AfterAgent"]),
            Self::Cursor => {
                ("preToolUse", "Shell|Write|Delete", &["sessionStart", "subagentStart", "subagentStop", "stop"])
            }
            Self::Copilot => (
                "preToolUse",
                "bash|create|edit|apply_patch",
                &["sessionStart", "subagentStart", "subagentStop", "agentStop"],
            ),
        };
        let others = others.iter().map(|&name| Event { name, matcher: None });
        [Event { name: before_tool, matcher: Some(tools) }].into_iter().chain(others).collect()
    }

    /// What goes into the event's list.
    pub(super) fn entry(self, event: &Event, command: &str) -> Value {
        let mut entry = event.matcher.map_or_else(|| json!({}), |matcher| json!({ "matcher": matcher }));
        let fields = match self {
            Self::Claude | Self::Codex => {
                json!({ "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS }] })
            }
            Self::Gemini => {
                json!({ "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000 }] })
            }
            Self::Cursor => json!({ "command": command, "timeout": TIMEOUT_SECONDS }),
            Self::Copilot => json!({ "type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS }),
        };
        for (name, value) in fields.as_object().into_iter().flatten() {
            entry[name] = value.clone();
        }
        entry
    }

    /// What stands between being registered and being run.
    pub(super) fn activation(self) -> String {
        match self {
            Self::Claude => format!("start a new {self} session to load the hook"),
            Self::Copilot => {
                format!("commit the file only if guard is installed wherever {self} runs, or it denies every command")
            }
            Self::Codex => format!("{self} skips the hook until you trust this project, and the hook in `/hooks`"),
            Self::Gemini | Self::Cursor => format!("{self} runs the hook only in a trusted folder"),
        }
    }

    /// As `--host` takes it.
    pub(super) fn argument(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
            Self::Copilot => "Copilot",
        })
    }
}
