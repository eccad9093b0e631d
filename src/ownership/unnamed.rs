//! The names that guard gives to agents that were given none.

use crate::model::AgentName;

const RUN: &str = "run-";

impl AgentName {
    /// For the agent of this `guard run`.
    pub fn for_unnamed_run() -> Self {
        format!("{RUN}{}", std::process::id()).parse().expect("the name is not blank")
    }

    /// Whether guard chose the name, for a host's conversation or for a run. Whoever started the agent may know it
    /// by another, or by none.
    pub fn is_made_up(&self) -> bool {
        self.is_derived() || self.root().as_str().strip_prefix(RUN).is_some_and(|id| id.parse::<u32>().is_ok())
    }
}
