//! What an agent cannot see for itself, kept until it can be told. Each kind comes once for each file or other agent.

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::opening::History;
use super::store::Json;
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
    fn subject(&self) -> String {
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

impl History<'_> {
    /// False if the agent has had this one, or notices are off.
    pub(super) fn leave_notice(&self, agent: &AgentName, notice: &Notice) -> Result<bool> {
        // Only the latest switch is true, even if it leads back to a branch that the agent has heard of.
        let conflict = if matches!(notice, Notice::Switched { .. }) { "REPLACE" } else { "IGNORE" };
        let sql = &format!("INSERT OR {conflict} INTO notices VALUES (?, ?, ?)");
        Ok(self.coverage.gives_notices()
            && self.store.execute(sql, params![agent, notice.subject(), Json(notice)])? > 0)
    }

    pub(super) fn has_had(&self, agent: &AgentName, notice: &Notice) -> Result<bool> {
        let sql = "SELECT 1 FROM notices WHERE agent = ? AND subject = ?";
        Ok(self.store.row::<(i64,)>(sql, params![agent, notice.subject()])?.is_some())
    }

    /// One of two agents may have committed its part of a file before the other could be told that they share it.
    fn still_holds(&self, agent: &AgentName, notice: &Notice) -> Result<bool> {
        let Notice::SharesFile { with, path } = notice else { return Ok(true) };
        let file = self.store.file(self.worktree, path)?;
        Ok(file.is_some_and(|file| [agent, with].iter().all(|one| file.authors.possible_agents().contains(one))))
    }

    /// Those that the agent has not been told, which it now is.
    pub fn take_notices(&self, agent: &AgentName) -> Result<Vec<Notice>> {
        let read = || {
            self.store
                .rows::<(Json<Notice>,)>("SELECT record FROM notices WHERE agent = ? AND record NOT NULL", [agent])
        };
        if !self.coverage.gives_notices() || read()?.is_empty() {
            return Ok(Vec::new());
        }
        self.store.write(|| {
            let mut notices = Vec::new();
            for (Json(notice),) in read()? {
                if self.still_holds(agent, &notice)? {
                    notices.push(notice);
                } else {
                    let sql = "DELETE FROM notices WHERE agent = ? AND subject = ?";
                    self.store.execute(sql, params![agent, notice.subject()])?;
                }
            }
            self.store.execute("UPDATE notices SET record = NULL WHERE agent = ? AND record NOT NULL", [agent])?;
            Ok(notices)
        })
    }
}
