//! The uncommitted work that an action may destroy, where only the repository can tell which files that means.

use anyhow::Result;

use super::action::{Action, Kind};
use super::forecast::File;
use super::git::{GitCall, Operation, Overwrite};
use super::worktree::Worktree;
use crate::model::RepoPath;
use crate::ownership::AtWork;

impl Worktree {
    /// Each path is where the work is before the line runs, and so when it is saved. It may be a nested repository.
    pub fn work_at_risk(&self, action: &Action) -> Result<Vec<RepoPath>> {
        let everything = [RepoPath::default()];
        let is_tracked = |_: &RepoPath, file: &File| file.is_tracked() || file.in_head;
        let mut at_risk = match action.operation() {
            Some(Operation::Overwrite(overwrite)) => self.overwritten_work(overwrite)?,
            Some(Operation::Clean(clean)) => {
                let cleaned = self.forecast(&clean.selection.scopes)?.cleaned(&self.repo, clean)?;
                self.work_in(&clean.selection.scopes, |path, _| cleaned.binary_search(path).is_ok())?
            }
            Some(Operation::Remove { selection, forced: true, .. }) => {
                self.work_in(&selection.scopes, |path, file| file.is_tracked() && selection.matches(path))?
            }
            Some(Operation::Unforeseeable { untracked: true }) => self.work_in(&everything, |_, _| true)?,
            Some(Operation::Unforeseeable { untracked: false }) => self.work_in(&everything, is_tracked)?,
            Some(Operation::Stage { commits: true, .. }) if !self.stashing_tools()?.is_empty() => {
                self.work_in(&everything, is_tracked)?
            }
            // One untracked file that is too large to save must not stop every `eval`.
            _ if matches!(action.kind, Kind::Unread(_)) => {
                let is_history_broken = matches!(self.owners().at_work, AtWork::Unknown);
                self.work_in(&everything, |path, file| is_history_broken || is_tracked(path, file))?
            }
            _ => Vec::new(),
        };
        let mut unknown_targets = Vec::new();
        for touch in action.plain_touches().iter().filter(|touch| touch.effect.destroys()) {
            if self.in_git_directory(&touch.path).is_some_and(|inside| inside.ends_with("index")) {
                at_risk.extend(self.work_in(&everything, is_tracked)?);
            } else if touch.exact {
                at_risk.extend(self.moved_into(&touch.path));
            } else {
                unknown_targets.push(touch.path.clone());
            }
        }
        if !unknown_targets.is_empty() {
            at_risk.extend(self.work_in(&unknown_targets, |_, _| true)?);
        }
        // The line may count on a commit or a stash of its own, which can fail or be what is dropped.
        if !self.earlier.is_empty() && action.git().is_some_and(discards) {
            at_risk.extend(self.forecast(&everything)?.moved_by_line.iter().cloned());
        }
        Ok(at_risk)
    }

    fn overwritten_work(&self, overwrite: &Overwrite) -> Result<Vec<RepoPath>> {
        let scopes = &overwrite.selection.scopes;
        let replaced = self.forecast(scopes)?.overwritten(&self.repo, overwrite)?;
        // An unknown word may be `--hard`.
        let reaches_disk = overwrite.disk || !overwrite.selection.is_known;
        self.work_in(scopes, |path, file| {
            let is_only_staged = file.work_in_index().is_some() && file.index != file.disk;
            (reaches_disk || is_only_staged) && replaced.binary_search_by(|(other, _)| other.cmp(path)).is_ok()
        })
    }

    fn work_in(&self, scopes: &[RepoPath], is_reached: impl Fn(&RepoPath, &File) -> bool) -> Result<Vec<RepoPath>> {
        let (forecast, mut work) = (self.forecast(scopes)?, Vec::new());
        for (path, file) in scopes.iter().flat_map(|scope| forecast.below(scope)) {
            if (!file.is_repository || file.holds_work) && is_reached(path, file) {
                work.extend(file.work_on_disk().into_iter().chain(file.work_in_index()).cloned());
            }
        }
        Ok(work)
    }
}

fn discards(call: &GitCall) -> bool {
    match &call.operation {
        Operation::Overwrite(overwrite) => overwrite.disk,
        Operation::Clean(_) | Operation::Remove { forced: true, .. } | Operation::StashTake { drops: true, .. } => true,
        _ => call.refs.changes.iter().any(|change| change.is_forced),
    }
}
