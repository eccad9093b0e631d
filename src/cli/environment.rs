//! Guard's environment variables, and those by which agent hosts mark their shells. Blank means unset.

use crate::model::AgentName;

const HOST_MARKERS: [&str; 6] =
    ["CLAUDE_CODE_CHILD_SESSION", "AI_AGENT", "CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT", "COPILOT_CLI"];

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn agent() -> Option<AgentName> {
    variable("GUARD_AGENT")?.parse().ok()
}

/// A person's reason for committing without the check.
pub fn override_reason() -> Option<String> {
    variable("GUARD_OVERRIDE")
}

/// The model that wrote the change, for the review gate.
pub fn author_model() -> Option<String> {
    variable("GUARD_MODEL")
}

/// Not yet parsed, so that a bad value troubles only those who need the gate.
pub fn review_max_age() -> Option<String> {
    variable("GUARD_REVIEW_MAX_AGE")
}

/// Whether an agent host started this process. Editors set `CLAUDECODE` in people's terminals too, where
/// taking a person for an agent errs on the side of checking.
pub fn is_in_agent_host() -> bool {
    HOST_MARKERS.into_iter().chain(["CLAUDECODE"]).any(|name| variable(name).is_some())
}
