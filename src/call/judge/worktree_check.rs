//! Puts a request's actions on one worktree before the rules, one after another.

use std::path::PathBuf;

use anyhow::Result;

use crate::command_check::action::Action;
use crate::command_check::git::{GitCall, Operation};
use crate::command_check::{Caller, CommandEvidence, Worktree};
use crate::git::Repo;
use crate::git::argv::GitCommand;
use crate::model::{Finding, RepoPath};
use crate::rules;
use crate::tool_call::touch::Effect;

/// More findings than this would bury the first.
const FINDING_LIMIT: usize = 5;

/// The judgement for one of the worktrees that a request reaches.
pub struct Judgement {
    pub repo: Repo,
    pub findings: Vec<Finding>,
    /// The git commands that may run, each with the directory that it runs in.
    pub git_commands: Vec<(GitCommand, RepoPath)>,
    /// The roots of the linked worktrees that the request would add.
    pub new_worktrees: Vec<PathBuf>,
}

/// The course of one request in one worktree.
pub struct WorktreeCheck {
    pub worktree: Worktree,
    pub new_worktrees: Vec<PathBuf>,
    findings: Vec<Finding>,
    git_commands: Vec<(GitCommand, RepoPath)>,
}

impl WorktreeCheck {
    pub fn new(worktree: Worktree) -> Self {
        Self { worktree, new_worktrees: Vec::new(), findings: Vec::new(), git_commands: Vec::new() }
    }

    pub fn judge(&mut self, caller: &Caller, action: Action, certain: bool) -> Result<()> {
        let evidence = CommandEvidence { action: &action, worktree: &self.worktree, caller };
        if self.findings.iter().filter(|finding| finding.refuses()).count() < FINDING_LIMIT {
            rules::judge_command(&evidence, &mut self.findings)?;
        }
        let placed =
            |call: &GitCall| Some((call.command.clone(), self.worktree.repo.relative(&call.launch.directory.path)?));
        self.git_commands.extend(action.git().and_then(placed));
        if certain || moves_work_into_harm(&action) {
            self.worktree.add_earlier(action)?;
        }
        Ok(())
    }

    pub fn is_denied(&self) -> bool {
        self.findings.iter().any(Finding::refuses)
    }

    pub fn judgement(self) -> Judgement {
        let Self { worktree, mut findings, git_commands, new_worktrees } = self;
        findings.sort_by_key(|finding| !finding.refuses());
        findings.truncate(FINDING_LIMIT);
        Judgement { repo: worktree.repo, findings, git_commands, new_worktrees }
    }
}

/// An action that may not run cannot be relied on to save work, but it may still expose some.
fn moves_work_into_harm(action: &Action) -> bool {
    let moves = action.touches.iter().any(|touch| matches!(touch.effect, Effect::MoveTo(_)));
    let unstages = matches!(action.operation(), Some(Operation::Overwrite(overwrite)) if !overwrite.disk);
    let pops = matches!(action.operation(), Some(Operation::StashTake { applies: true, drops: true, .. }));
    let changes_refs = action.git().is_some_and(|GitCall { refs, operation, .. }| {
        let pushes_deletion = refs.push.iter().flat_map(|push| &push.updates).any(|update| update.source.is_none());
        let moves_ref = refs.changes.iter().any(|change| change.is_forced || change.to.commit().is_none());
        matches!(operation, Operation::Other) && (refs.switch.is_some() || moves_ref || pushes_deletion)
    });
    moves || unstages || pops || changes_refs
}
