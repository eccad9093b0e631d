//! One step of a request, as it bears on one worktree.

use std::path::PathBuf;

use super::git::{GitCall, Operation};
use crate::arguments::{GuardLine, Judged, Undo};
use crate::model::{Finding, RepoPath};
use crate::shell::Directory;
use crate::tool_call::touch::Placed;

pub struct Action {
    pub kind: Kind,
    pub touches: Vec<Placed>,
    /// What to call it in a finding.
    pub label: String,
    /// Set if guard does not follow this form of a command, and assumes the worst. It says what to write instead.
    pub plain_form: Option<&'static str>,
}

pub enum Kind {
    /// A program, a redirection or a host's tool that changes files.
    Files,
    Git(Box<GitCall>),
    Guard(Box<GuardCall>),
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

pub struct GuardCall {
    pub line: GuardLine,
    /// Where it runs, after `-C`.
    pub directory: Directory,
    pub paths: Vec<RepoPath>,
    pub deletions: Vec<RepoPath>,
}

impl Action {
    /// A fix for the worst that an unusual form could do would take more than its caller meant.
    pub fn ask_for_plain_form(&self, finding: Finding) -> Finding {
        let Some(plain_form) = self.plain_form else { return finding };
        let message = finding.message.replacen(" would ", " has a form that guard does not follow, and could ", 1);
        Finding { message, fix: String::new(), hint: Some(plain_form.to_owned()), ..finding }
    }

    pub fn git(&self) -> Option<&GitCall> {
        if let Kind::Git(call) = &self.kind { Some(call) } else { None }
    }

    pub fn operation(&self) -> Option<&Operation> {
        self.git().map(|call| &call.operation)
    }

    pub fn guard_if(&self, test: impl Fn(&Judged) -> bool) -> Option<&GuardCall> {
        match &self.kind {
            Kind::Guard(call) if test(&call.line.subcommand) => Some(call),
            _ => None,
        }
    }

    pub fn undo(&self) -> Option<(&GuardCall, &Undo)> {
        let Kind::Guard(call) = &self.kind else { return None };
        if let Judged::Undo(undo) = &call.line.subcommand { Some((call, undo)) } else { None }
    }

    /// Whether it is `git commit` or `guard commit`.
    pub fn is_commit(&self) -> bool {
        self.guard_if(|it| matches!(it, Judged::Commit(_))).is_some()
            || self.git().is_some_and(|call| call.command.name == "commit")
    }

    /// The touches that no [`Operation`] accounts for in more detail.
    pub fn plain_touches(&self) -> &[Placed] {
        if matches!(self.operation(), None | Some(Operation::Edit { .. })) { &self.touches } else { &[] }
    }
}
