//! Everything that a rule may look at before a command.

use anyhow::Result;
use jiff::Timestamp;

use super::action::Action;
use super::git::GitCall;
use super::worktree::Worktree;
use crate::arguments::Judged;
use crate::git::Unfinished;
use crate::history::{Chosen, History, NoSuchChoice};
use crate::model::{AgentName, RepoPath};
use crate::ownership::Declaration;
use crate::policy;
use crate::shell::Start;

/// Who asks, and from where.
pub struct Caller {
    pub agent: Option<AgentName>,
    /// The host's name for this kind of agent.
    pub agent_type: Option<String>,
    /// The host's id for this subagent.
    pub subagent: Option<String>,
    pub in_host: bool,
    /// Whether the host's shell runs git without its hooks.
    pub disables_git_hooks: bool,
    pub shell: Start,
    pub now: Timestamp,
}

pub struct Undone {
    pub chosen: Vec<Chosen>,
    pub moves_branch: bool,
}

pub struct CommandEvidence<'a> {
    pub action: &'a Action,
    pub worktree: &'a Worktree,
    pub caller: &'a Caller,
}

impl CommandEvidence<'_> {
    /// What the caller has declared, earlier in the line too.
    pub fn declaration(&self) -> Result<Declaration> {
        let mut declaration = Declaration::load(&self.worktree.repo, self.caller.agent.as_ref())?;
        for call in
            self.worktree.earlier.iter().filter_map(|action| action.guard_if(|it| matches!(it, Judged::Expect(_))))
        {
            declaration.paths.extend(call.paths.iter().filter(|path| !path.is_root()).cloned());
            declaration.deletions.extend(call.deletions.iter().filter(|path| !path.is_root()).cloned());
        }
        Ok(declaration)
    }

    /// For `guard undo`. `None` where it could not choose any steps, and so will fail by itself.
    pub fn undone(&self) -> Result<Option<Undone>> {
        let Some((call, undo)) = self.action.undo() else { return Ok(None) };
        let caller = call.line.global.agent.as_ref().or(self.caller.agent.as_ref());
        let Some((request, history)) =
            undo.request(&call.paths, caller, self.caller.now).zip(History::recorded(&self.worktree.repo, None)?)
        else {
            return Ok(None);
        };
        let chosen = match history.undoer().choose(&request.choice, request.places) {
            Err(error) if error.is::<NoSuchChoice>() => return Ok(None),
            chosen => chosen?,
        };
        Ok(Some(Undone { moves_branch: !request.moves(&chosen).is_empty(), chosen }))
    }

    /// What git is in the middle of, unless an earlier command of the line ends it.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        let is_over = self.worktree.earlier.iter().filter_map(Action::git).any(GitCall::ends_operation);
        Ok(self.worktree.repo.unfinished()?.filter(|_| !is_over))
    }

    /// Whether an earlier command of the line starts a merge that no commit has concluded.
    pub fn follows_merge(&self) -> bool {
        let mut since_commit =
            self.worktree.earlier.iter().rev().take_while(|action| !action.is_commit()).filter_map(Action::git);
        since_commit.any(|call| {
            call.command.name == "merge"
                && (call.options.has("squash") || call.options.setting("commit") == Some(false))
        })
    }

    /// Whether the policy cannot be read, and the action concerns nothing else.
    pub fn mends_policy(&self) -> bool {
        let action = self.action;
        let paths: Vec<_> =
            match (action.operation(), action.guard_if(|it| matches!(it, Judged::Restore(_) | Judged::Commit(_)))) {
                (_, Some(call)) => call.paths.iter().chain(&call.deletions).collect(),
                (Some(operation), _) if let Some(selection) = operation.selection() => {
                    selection.scopes.iter().collect()
                }
                _ => action.touches.iter().map(|touch| &touch.path).collect(),
            };
        let is_policy =
            |path: &&RepoPath| path.as_bytes().starts_with(policy::FILE_NAME.as_bytes()) && path.parent().is_root();
        !paths.is_empty() && paths.iter().all(is_policy) && self.worktree.policies().is_err()
    }
}
