//! What every subcommand is told: who runs it, when, and how to answer.

use std::env;

use anyhow::Context as _;
use jiff::Timestamp;

use super::environment;
use crate::git::Repo;
use crate::history::Viewer;
use crate::log;
use crate::model::AgentName;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Github,
}

impl Format {
    /// The format that was asked for on a command line that does not parse.
    pub fn among_arguments() -> Self {
        let words: Vec<_> = env::args_os().take_while(|word| word != "--").collect();
        let json = words.iter().any(|word| word == "--format=json")
            || words.windows(2).any(|pair| pair == ["--format", "json"]);
        if json { Self::Json } else { Self::Text }
    }
}

#[derive(Clone)]
pub struct Context {
    pub agent: Option<AgentName>,
    /// The name from `--agent` itself.
    pub chosen_agent: Option<AgentName>,
    pub format: Format,
    /// When guard started.
    pub now: Timestamp,
}

/// Who will read this process's output. `--agent` has no say in that.
pub fn viewer() -> Viewer {
    match Context::new(None, Format::default()).identified().agent {
        None if !environment::is_in_agent_host() => Viewer::Person,
        agent => Viewer::Agent(agent.filter(|agent| !agent.is_uncertain())),
    }
}

impl Context {
    pub fn new(agent: Option<AgentName>, format: Format) -> Self {
        Self { agent: agent.clone().or_else(environment::agent), chosen_agent: agent, format, now: Timestamp::now() }
    }

    /// In an agent's shell, works out the name that the hook has for that agent.
    pub fn identified(self) -> Self {
        let Some(shell) = environment::host_shell() else { return self };
        Self { agent: AgentName::in_shell(self.agent, &shell, || Repo::current().ok()), ..self }
    }

    pub fn named_agent(&self) -> anyhow::Result<&AgentName> {
        self.agent.as_ref().context("claims belong to an agent; give --agent NAME or set GUARD_AGENT")
    }

    /// For `--mine`.
    pub fn certain_agent(&self, advice: &str) -> anyhow::Result<&AgentName> {
        let agent = self.agent.as_ref().filter(|agent| !agent.is_uncertain());
        agent.with_context(|| {
            format!("guard cannot tell which agent is calling, so it cannot tell what is yours; {advice}")
        })
    }

    /// Adds to `guard log`.
    pub fn log(&self, repo: &Repo, kind: log::Kind, summary: String) -> anyhow::Result<()> {
        log::append(repo, log::Event { time: self.now, kind, agent: self.agent.clone(), summary, run: None })
    }
}
