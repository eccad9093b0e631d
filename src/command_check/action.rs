//! One step of a request, as it bears on one worktree.

use super::git::{GitCall, Operation};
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
}

pub struct GuardCall {
    pub subcommand: String,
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
            Kind::Guard(call) if subcommands.contains(&call.subcommand.as_str()) => Some(call),
            _ => None,
        }
    }

    /// The touches that no [`Operation`] accounts for in more detail.
    pub fn plain_touches(&self) -> &[Placed] {
        if matches!(self.operation(), None | Some(Operation::Edit { .. })) { &self.touches } else { &[] }
    }
}
