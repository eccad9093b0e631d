//! One step of a request, as it bears on one worktree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::git::{GitCall, Operation};
use crate::git::argv::Word;
use crate::model::RepoPath;
use crate::tool_call::touch::Placed;

pub struct Action {
    pub kind: Kind,
    pub touches: Vec<Placed>,
    /// What to call it in a finding.
    pub label: String,
}

pub enum Kind {
    /// A program, a redirection or a host's tool that changes files.
    Files,
    Git(Box<GitCall>),
    Guard(GuardCall),
    /// `GUARD_OVERRIDE` is set.
    Override,
    /// Shell code that does not parse, or that only running would reveal.
    Unread(String),
    Wipe(Wipe),
}

/// A removal of the root, the home directory or a directory above the repository.
pub struct Wipe {
    pub directory: PathBuf,
    /// The variables that must be empty for it to happen.
    pub if_empty: Vec<String>,
}

/// Guard's own command line.
pub struct GuardLine {
    pub subcommand: String,
    /// The values of each argument that was given, by the name of its field in `cli/`.
    pub given: BTreeMap<String, Vec<Word>>,
    /// Whether reading stopped at a word that only running the line would tell.
    pub is_partly_read: bool,
}

impl GuardLine {
    pub fn values(&self, name: &str) -> &[Word] {
        self.given.get(name).map_or(&[], Vec::as_slice)
    }
}

pub struct GuardCall {
    pub line: GuardLine,
    pub paths: Vec<RepoPath>,
    pub deletions: Vec<RepoPath>,
}

impl Action {
    pub fn git(&self) -> Option<&GitCall> {
        if let Kind::Git(call) = &self.kind { Some(call) } else { None }
    }

    pub fn operation(&self) -> Option<&Operation> {
        self.git().map(|call| &call.operation)
    }

    pub fn guard(&self, subcommands: &[&str]) -> Option<&GuardCall> {
        match &self.kind {
            Kind::Guard(call) if subcommands.contains(&call.line.subcommand.as_str()) => Some(call),
            _ => None,
        }
    }

    /// Whether it is `git commit` or `guard commit`.
    pub fn is_commit(&self) -> bool {
        self.guard(&["commit"]).is_some() || self.git().is_some_and(|call| call.command.name == "commit")
    }

    /// The touches that no [`Operation`] accounts for in more detail.
    pub fn plain_touches(&self) -> &[Placed] {
        if matches!(self.operation(), None | Some(Operation::Edit { .. })) { &self.touches } else { &[] }
    }
}
