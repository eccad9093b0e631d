use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::text;

/// The name an agent goes by. It is data, and never becomes a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AgentName(String);

impl AgentName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `other` is this agent, or one of its subagents, which are called `PARENT/ID`.
    pub fn includes(&self, other: &Self) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').and_then(|(parent, _)| parent.parse().ok())
    }

    /// This agent, its parent and so on.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The agent that is no subagent.
    pub fn root(&self) -> Self {
        self.lineage().last().unwrap_or_else(|| self.clone())
    }

    pub fn subagent(&self, id: &str) -> Self {
        Self(format!("{}/{}", self.0, id.trim().replace('/', "-")))
    }
}

impl FromStr for AgentName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.trim() {
            "" => Err("an agent's name cannot be blank"),
            name => Ok(Self(name.to_owned())),
        }
    }
}

impl fmt::Display for AgentName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&text::printable(&self.0))
    }
}
