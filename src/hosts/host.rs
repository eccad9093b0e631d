//! What guard has to know about a host.

use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::account::Account;
use super::fields::Fields;

/// Every host lets the tool run after a timeout, so guard's own deadline must come first.
const TIMEOUT_SECONDS: u32 = 120;

/// When an event comes.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Start,
    Prompt,
    Stop,
    Interrupt,
    End,
}

impl Moment {
    pub fn is_of_a_call(self) -> bool {
        matches!(self, Self::BeforeTool | Self::AfterTool)
    }

    /// Whether a host gives the hook as little as a second.
    pub fn is_hurried(self) -> bool {
        matches!(self, Self::Interrupt | Self::End)
    }
}

#[derive(Clone, Copy)]
pub enum Tool {
    Shell,
    /// A shell whose language guard cannot read.
    PowerShell,
    /// Watches a command in the background, or something that is no command.
    Monitor,
    Write,
    Edit,
    Patch,
    /// Views, writes or edits, as its `command` says.
    Editor,
    Delete,
    /// Leaves the worktree that the agent is in, and may remove it.
    ExitWorktree,
}

#[derive(Clone, Copy)]
pub struct Denial {
    /// What goes to standard output for a reason.
    pub json: fn(&str) -> Value,
    pub exits_with_zero: bool,
}

/// The user's settings are `file` in the directory that `variable` names, or else in `under_home`.
pub struct UserFile {
    pub variable: &'static str,
    pub under_home: &'static str,
    pub file: &'static str,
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
    /// The pattern, for a matcher, of what it calls MCP servers' tools.
    pub(super) mcp_pattern: &'static str,
    /// Whether the payload's tool, which has this name, is one of those.
    pub(super) is_mcp_tool: fn(&Fields, &str) -> bool,
    /// The matchers that earlier releases registered, which `init` upgrades.
    pub earlier_matchers: &'static [&'static str],
    /// Whether a shell tool's input asks for the background, or its response says that the command was moved there.
    pub(super) in_background: fn(input: &Fields, response: &Fields) -> bool,
    /// How a prompt begins that no person wrote, such as a background task's news or another conversation's message.
    pub(super) notification_openings: &'static [&'static str],
    /// Its own names for the fields of a payload or of a tool's input, each with the name that guard reads.
    pub(super) spellings: &'static [(&'static str, &'static str)],
    /// From a worktree's root: the project's file, and then any that is for one clone alone.
    pub settings_files: &'static [&'static str],
    pub(super) user_file: UserFile,
    /// The text of its plugin, if it takes one in place of handlers.
    pub plugin: Option<&'static str>,
    /// Whether an event lists handlers directly, in a file with a `version`, rather than in groups.
    pub is_flat: bool,
    /// The handler for a command and a timeout in seconds.
    pub(super) handler: fn(&str, u32) -> Value,
    /// The most seconds that it allows for an event that is hurried.
    pub(super) hurried_timeout: u32,
    /// What a person must do before it runs a hook that is registered.
    pub activation: &'static str,
    /// The same, as `init` says it in passing.
    pub takes_effect: &'static str,
    /// Where it reads the user's hooks but not the project's.
    pub project_gap: Option<&'static str>,
    /// Why its settings are not for every project to commit.
    pub commit_warning: Option<&'static str>,
    /// The variables that it sets in its shell.
    pub(super) markers: &'static [&'static str],
    /// Whether its shell runs git without its hooks.
    pub disables_git_hooks: bool,
    /// The first of these that its shell has holds the conversation's id.
    pub(super) conversation_variables: &'static [&'static str],
    pub(super) call_variable: Option<&'static str>,
    /// How it wants this payload denied, where exit code 2 and the reason on standard error will not do.
    pub(super) denial: fn(&Fields) -> Option<Denial>,
    /// What to do where its sandbox keeps the git directory read-only.
    pub sandbox_advice: Option<&'static str>,
    /// The answer to the event of this name that shows the model a text.
    pub(super) context: fn(&str, &str) -> Value,
    /// Whether it shows the model that text with a prompt too, and not only after a call.
    pub(super) shows_context_with_prompt: bool,
    /// Notes one event of a run's JSON output, and says whether it is this host's.
    pub(super) read_result: fn(&mut Account, &Value) -> bool,
    /// How those events begin, without white space, so that a truncated one is known for what it is.
    pub(super) result_openings: &'static [&'static str],
}

inventory::collect!(Host);

impl Host {
    /// What most hosts have in common, for the rest of a description.
    pub(super) const USUAL: Self = Self {
        name: "",
        title: "",
        rank: 0,
        recognises: |_| false,
        events: &[],
        tools: &[],
        mcp_pattern: "mcp__.*",
        is_mcp_tool: |_, name| name.starts_with("mcp__"),
        earlier_matchers: &[],
        in_background: |_, _| false,
        notification_openings: &[],
        spellings: &[],
        settings_files: &[],
        is_flat: false,
        handler: |command, seconds| json!({ "type": "command", "command": command, "timeout": seconds }),
        hurried_timeout: TIMEOUT_SECONDS,
        activation: "",
        takes_effect: "it takes effect in a new session",
        project_gap: None,
        commit_warning: None,
        plugin: None,
        user_file: UserFile { variable: "", under_home: "", file: "" },
        markers: &[],
        disables_git_hooks: false,
        conversation_variables: &[],
        call_variable: None,
        denial: |_| None,
        sandbox_advice: None,
        shows_context_with_prompt: true,
        read_result: |_, _| false,
        result_openings: &[],
        context: |event, text| json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } }),
    };

    /// What goes into the list of an event in its settings.
    pub fn entry(&self, moment: Moment, command: &str) -> Value {
        let handler = (self.handler)(command, if moment.is_hurried() { self.hurried_timeout } else { TIMEOUT_SECONDS });
        let mut entry = if self.is_flat { handler } else { json!({ "hooks": [handler] }) };
        if let Some(entry) = entry.as_object_mut().filter(|_| moment.is_of_a_call()) {
            entry.shift_insert(0, "matcher".into(), self.hooked_tools().collect::<Vec<_>>().join("|").into());
        }
        entry
    }

    /// The alternatives of guard's matcher. They stay a plain list, which other hosts can read in Claude Code's file.
    pub fn hooked_tools(&self) -> impl Iterator<Item = &'static str> {
        self.tools.iter().map(|(name, _)| *name).chain([self.mcp_pattern])
    }

    pub(super) fn writes_with(&self, name: &str) -> bool {
        let writes = |tool| matches!(tool, Tool::Write | Tool::Edit | Tool::Editor | Tool::Patch | Tool::Delete);
        self.tools.iter().any(|&(known, tool)| known == name && writes(tool))
    }

    pub fn user_settings(&self, variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
        let directory = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let usual = || Some(directory("HOME")?.join(self.user_file.under_home));
        Some(directory(self.user_file.variable).or_else(usual)?.join(self.user_file.file))
    }

    pub fn names_conversation_in_shell(&self) -> bool {
        !self.conversation_variables.is_empty()
    }

    /// By rank.
    pub fn all() -> Vec<&'static Self> {
        let mut all: Vec<_> = inventory::iter::<Self>().collect();
        all.sort_by_key(|host| host.rank);
        all
    }

    /// Every variable that marks an agent's shell.
    pub fn all_markers() -> impl Iterator<Item = &'static str> {
        Self::all().into_iter().flat_map(|host| host.markers).copied().chain(["AI_AGENT"])
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        inventory::iter::<Self>().find(|host| host.name == name)
    }
}

/// What a process's variables say of the agent's shell that it runs in.
pub struct Shell {
    /// `None` for a host that guard does not know.
    pub host: Option<&'static Host>,
    pub conversation: Option<String>,
    /// The id of the tool call.
    pub call: Option<String>,
}

impl Shell {
    /// `None` where no host has marked the process. `inherited` gives the names of each ancestor's variables, the
    /// parent's first.
    pub fn find<I: Iterator<Item = Vec<String>>>(
        variable: impl Fn(&str) -> Option<String>,
        inherited: impl FnOnce() -> I,
    ) -> Option<Self> {
        let mut marked = Host::all();
        marked.retain(|host| host.markers.iter().any(|name| variable(name).is_some()));
        // Where one agent has started another, the inner host's markers were set last, so they are the first to be missing.
        let is_missing =
            |host: &Host, names: &[String]| names.iter().all(|name| !host.markers.contains(&name.as_str()));
        let inner = || inherited().find_map(|names| marked.iter().copied().find(|host| is_missing(host, &names)));
        let host = (marked.len() > 1).then(inner).flatten().or(marked.first().copied());
        let conversation = host.and_then(|host| host.conversation_variables.iter().find_map(|name| variable(name)));
        let call = host.and_then(|host| variable(host.call_variable?));
        (host.is_some() || variable("AI_AGENT").is_some()).then_some(Self { host, conversation, call })
    }
}
