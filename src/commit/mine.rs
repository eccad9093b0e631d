//! Which uncommitted files `guard commit --mine` takes.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::git::Repo;
use crate::model::{AgentName, RepoPath};
use crate::ownership::claims::Claims;
use crate::ownership::{Declaration, Owners, Standing};

#[derive(Default)]
pub struct Mine {
    pub files: Vec<RepoPath>,
    pub deletions: Vec<RepoPath>,
    /// What else the agent touched.
    pub left: Vec<RepoPath>,
}

impl Mine {
    pub fn find(
        repo: &Repo,
        agent: &AgentName,
        owners: &Owners,
        claims: &Claims,
        declared: &Declaration,
    ) -> Result<Self> {
        let mut uncommitted = BTreeMap::new();
        for file in repo.uncommitted(&[])? {
            // A path that is in HEAD and untracked comes twice.
            *uncommitted.entry(file.path).or_default() |= file.head.is_some() && !file.is_repository;
        }
        let mut mine = Self::default();
        for (path, is_committed_file) in uncommitted {
            let is_taken = match owners.standing(Some(agent), &path) {
                Standing::Foreign => false,
                standing => standing.may_be_swept() || claims.is_own(Some(agent), &path) || declared.covers(&path),
            };
            if is_taken && repo.is_file_on_disk(&path) {
                mine.files.push(path);
            } else if is_taken && is_committed_file {
                mine.deletions.push(path);
            } else if owners.of(&path).agents.iter().any(|owner| agent.includes(owner)) {
                mine.left.push(path);
            }
        }
        Ok(mine)
    }
}
