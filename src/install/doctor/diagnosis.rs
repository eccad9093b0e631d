//! What `doctor` is told, and what it finds.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use crate::hosts::Host;
use crate::install::account::add_once;

/// What the environment adds to the files.
pub struct Surroundings {
    /// The command that repairs most things.
    pub init: String,
    /// What the bare name `guard` starts.
    pub guard_on_path: Option<PathBuf>,
    pub user_settings: fn(&Host) -> Option<PathBuf>,
}

/// A host for which guard is registered.
#[derive(Clone, Serialize)]
pub struct HostInUse {
    #[serde(skip)]
    pub host: &'static Host,
    pub name: &'static str,
    pub in_user_settings: bool,
    pub last_called: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Issue {
    pub message: String,
    pub fix: String,
}

impl Issue {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into() }
    }
}

#[derive(Default)]
pub struct Diagnosis {
    pub worktrees: usize,
    /// Why guard is not in force.
    pub problems: Vec<Issue>,
    pub warnings: Vec<Issue>,
    pub hosts: Vec<HostInUse>,
    /// `None` where it was not measured, or could not be.
    pub stored_bytes: Option<u64>,
}

impl Diagnosis {
    /// Worktrees mostly share their hooks, and so their troubles.
    pub fn fail(&mut self, issue: Issue) {
        add_once(&mut self.problems, issue);
    }

    pub fn warn(&mut self, issue: Issue) {
        add_once(&mut self.warnings, issue);
    }
}
