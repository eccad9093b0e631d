//! Puts a request's actions on one worktree before the rules, one after another.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use crate::command_check::action::Action;
use crate::command_check::git::{GitCall, Operation};
use crate::command_check::{Caller, CommandEvidence, ToSave, Worktree};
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
    /// If there must be a snapshot first, the files that it has to hold.
    pub to_save: Option<Vec<RepoPath>>,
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
    to_save: ToSave,
    git_commands: Vec<(GitCommand, RepoPath)>,
}

impl WorktreeCheck {
    pub fn new(worktree: Worktree) -> Self {
        Self {
            worktree,
            new_worktrees: Vec::new(),
            findings: Vec::new(),
            to_save: ToSave::default(),
            git_commands: Vec::new(),
        }
    }

    pub fn judge(&mut self, caller: &Caller, action: Action, certain: bool) -> Result<()> {
        let evidence = CommandEvidence { action: &action, worktree: &self.worktree, caller };
        if self.findings.iter().filter(|finding| finding.refuses()).count() < FINDING_LIMIT {
            rules::judge_command(&evidence, &mut self.to_save, &mut self.findings)?;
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

    pub fn judgement(mut self) -> Result<Judgement> {
        self.findings.sort_by_key(|finding| !finding.refuses());
        self.findings.truncate(FINDING_LIMIT);
        let to_save = if self.is_denied() { None } else { self.to_save()? };
        let Self { worktree, findings, git_commands, new_worktrees, .. } = self;
        Ok(Judgement { repo: worktree.repo, findings, to_save, git_commands, new_worktrees })
    }

    fn to_save(&self) -> Result<Option<Vec<RepoPath>>> {
        let (repo, ToSave { destroyed, at_risk, tracked_at_risk, moved_away, regardless, .. }) =
            (&self.worktree.repo, &self.to_save);
        let destroyed: BTreeSet<_> = destroyed.iter().filter(|path| repo.exists_on_disk(path)).cloned().collect();
        let scopes: Vec<_> =
            destroyed.iter().chain(at_risk).chain(tracked_at_risk).chain(moved_away).cloned().collect();
        let present = if scopes.is_empty() { Rc::default() } else { self.worktree.present(&scopes)? };
        let is_within = |paths: &BTreeSet<RepoPath>, path: &RepoPath| path.containers().any(|top| paths.contains(top));
        let (mut needed, mut is_wanted) = (Vec::new(), *regardless);
        for (path, file) in &present.files {
            let is_at_risk =
                is_within(at_risk, path) || is_within(tracked_at_risk, path) && (file.is_tracked() || file.in_head);
            is_wanted |= is_at_risk || is_within(moved_away, path);
            // No snapshot holds another repository, so one counts only where it is sure to go.
            let is_needed = if file.is_repository {
                is_within(&destroyed, path) && file.holds_work && !self.to_save.expendable.contains(path)
            } else {
                is_within(&destroyed, path) || is_at_risk
            };
            needed.extend(is_needed.then(|| path.clone()));
        }
        Ok(((is_wanted || !needed.is_empty()) && !repo.is_bare()).then_some(needed))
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
