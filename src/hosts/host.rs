//! What guard has to know about a host.

use serde_json::Value;

use super::fields::Fields;

/// When an event comes.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    BeforeTool,
    Start,
    Stop,
}

#[derive(Clone, Copy)]
pub enum Tool {
    Shell,
    Write,
    Edit,
    Patch,
    Delete,
}

pub struct Host {
    /// As `--host` takes it.
    pub name: &'static str,
    pub title: &'static str,
    /// Hosts imitate each other, so the lowest rank that recognises a payload is its sender.
    pub(super) rank: u8,
    pub(super) recognises: fn(&Fields) -> bool,
    pub events: &'static [(&'static str, Moment)],
    pub tools: &'static [(&'static str, Tool)],
    /// Its own names for the fields of a payload or of a tool's input, each with the name that guard reads.
    pub(super) spellings: &'static [(&'static str, &'static str)],
    /// From a worktree's root. `init` writes the first.
    pub settings_files: &'static [&'static str],
    /// Whether an event lists handlers directly, in a file with a `version`, rather than in groups.
    pub is_flat: bool,
    /// The handler for a command and a timeout in seconds.
    pub handler: fn(&str, u32) -> Value,
    /// What stands between being registered and being run.
    pub activation: &'static str,
    /// The variables that it sets in its shell.
    pub(super) markers: &'static [&'static str],
    /// Whether its shell runs git without its hooks.
    pub disables_git_hooks: bool,
}

inventory::collect!(Host);

impl Host {
    /// By rank.
    pub fn all() -> Vec<&'static Self> {
        let mut all: Vec<_> = inventory::iter::<Self>().collect();
        all.sort_by_key(|host| host.rank);
        all
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        inventory::iter::<Self>().find(|host| host.name == name)
    }
}

/// What a process's variables say of the agent's shell that it runs in.
pub struct Shell {
    /// `None` for a host that guard does not know.
    pub host: Option<&'static Host>,
}

impl Shell {
    /// `None` where no host has marked the process.
    pub fn find(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let host = Host::all().into_iter().find(|host| host.markers.iter().any(|name| variable(name).is_some()));
        (host.is_some() || variable("AI_AGENT").is_some()).then_some(Self { host })
    }
}
