//! The agent hook's earlier way into the journal.

use anyhow::Result;
use jiff::Timestamp;

use super::{Journal, Stager};
use crate::git::Repo;
use crate::git::argv::GitCommand;
use crate::model::RepoPath;

pub fn exist(repo: &Repo) -> bool {
    Journal::knows_subagents(repo).unwrap_or(true)
}

fn stager(subagent: Option<&str>) -> Stager {
    Stager { agent: None, in_host: true, subagent: subagent.map(Into::into) }
}

pub fn note(repo: &Repo, subagent: Option<&str>, paths: &[RepoPath], now: Timestamp) -> Result<()> {
    let add = GitCommand {
        name: "add".into(),
        args: paths.iter().map(|path| path.as_bytes().into()).collect(),
        ..GitCommand::default()
    };
    super::line_ended(repo, &stager(subagent), "-", now)?;
    super::line_begins(repo, &stager(subagent), "", &[(add, RepoPath::default())], now)
}

pub fn finish(repo: &Repo, subagent: Option<&str>) -> Result<()> {
    super::agent_stopped(repo, &stager(subagent), Timestamp::now())
}
