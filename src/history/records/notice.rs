//! What an agent cannot see for itself, kept until it can be told. Each kind comes once for each file or other agent.

use serde::{Deserialize, Serialize};

use crate::model::{AgentName, RepoPath};

/// The most urgent come first. `by` is `None` for a person.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Notice {
    Switched {
        branch: String,
        by: Option<AgentName>,
    },
    Gone {
        by: Option<AgentName>,
        path: RepoPath,
    },
    Committed {
        by: Option<AgentName>,
        path: RepoPath,
    },
    /// `root` is quoted as paths are.
    Left {
        subagent: AgentName,
        root: String,
        paths: Vec<RepoPath>,
    },
    SharesCheckout {
        with: AgentName,
    },
    SharesFile {
        with: AgentName,
        path: RepoPath,
    },
    Conflict {
        with: AgentName,
        path: RepoPath,
    },
}

impl Notice {
    pub fn subject(&self) -> String {
        match self {
            Self::Switched { .. } => "switched".to_owned(),
            Self::Gone { path, .. } => format!("gone {path}"),
            Self::Committed { path, .. } => format!("committed {path}"),
            Self::Left { subagent, root, .. } => format!("left {subagent} {root}"),
            Self::SharesCheckout { with } => format!("checkout {with}"),
            Self::SharesFile { path, .. } => format!("file {path}"),
            Self::Conflict { path, .. } => format!("conflict {path}"),
        }
    }
}
