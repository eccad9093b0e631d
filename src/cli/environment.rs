//! Guard's environment variables, and those by which agent hosts mark their shells. Blank means unset.

use std::path::PathBuf;

use crate::hosts::{Host, Shell};
use crate::model::AgentName;
use crate::platform::process::Process;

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

/// Where the `guard run` around this process lists the calls that guard denies.
pub fn run_denials() -> Option<PathBuf> {
    std::env::var_os(crate::task::run::denials::VARIABLE).map(PathBuf::from)
}

/// A shell command.
pub fn pager() -> String {
    ["GUARD_PAGER", "PAGER"].into_iter().find_map(variable).unwrap_or_else(|| "less".to_owned())
}

/// The agent's shell that this process runs in, if any.
pub fn host_shell() -> Option<Shell> {
    Shell::find(variable, Process::ancestors_variables)
}

/// The file in which a host keeps the user's own hooks. `None` without a home directory.
pub fn user_settings(host: &Host) -> Option<PathBuf> {
    host.user_settings(|name| std::env::var_os(name))
}

pub fn is_in_agent_host() -> bool {
    host_shell().is_some()
}
