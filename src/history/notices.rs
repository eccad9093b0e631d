//! Leaves notices, as of where an agent's work meets that of the others, and hands them out.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::opening::History;
use super::records::{Notice, Present, Version, Versions};
use crate::edits::would_conflict;
use crate::git::Repo;
use crate::model::{AgentName, RepoPath, text};

/// Of a call that changes more files, only so many are looked at.
const FILES_COMPARED: usize = 100;

/// Leaves notices, and hands them out.
pub struct Notices<'a> {
    history: &'a History<'a>,
}

impl<'a> Notices<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        Self { history }
    }

    /// False if the agent has had this one, or notices are off.
    pub fn leave(&self, agent: &AgentName, notice: &Notice) -> Result<bool> {
        Ok(self.history.coverage.gives_notices() && self.history.store.leave_notice(agent, notice)?)
    }

    /// Those that the agent has not been told, which it now is.
    pub fn take(&self, agent: &AgentName) -> Result<Vec<Notice>> {
        let store = &self.history.store;
        if !self.history.coverage.gives_notices() || store.waiting_notices(agent)?.is_empty() {
            return Ok(Vec::new());
        }
        store.write(|| {
            let mut notices = Vec::new();
            for notice in store.waiting_notices(agent)? {
                if self.still_holds(agent, &notice)? {
                    notices.push(notice);
                } else {
                    store.withdraw_notice(agent, &notice)?;
                }
            }
            store.mark_told(agent).map(|()| notices)
        })
    }

    /// One of two agents may have committed its part of a file before the other could be told that they share it.
    fn still_holds(&self, agent: &AgentName, notice: &Notice) -> Result<bool> {
        let Notice::SharesFile { with, path } = notice else { return Ok(true) };
        let file = self.history.store.file(self.history.worktree, path)?;
        Ok(file.is_some_and(|file| [agent, with].iter().all(|one| file.authors.possible_agents().contains(one))))
    }

    /// After a call in which the agent changed these files. The caller has a transaction.
    pub fn introduce(&self, agent: &AgentName, changed: &BTreeSet<RepoPath>) -> Result<()> {
        if changed.is_empty() || !self.history.coverage.gives_notices() {
            return Ok(());
        }
        let mut others = self.history.store.present(Timestamp::now())?;
        others.retain(|it| it.is_at_work && it.has_changed_files && !agent.is_kin(&it.agent));
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            others.iter().partition(|other| other.worktree == self.history.worktree);
        for other in &here {
            if self.leave(agent, &Notice::SharesCheckout { with: other.agent.clone() })? {
                self.leave(&other.agent, &Notice::SharesCheckout { with: agent.clone() })?;
            }
        }
        for path in changed.iter().take(FILES_COMPARED).filter(|_| !others.is_empty()) {
            let Some(file) = self.history.store.file(self.history.worktree, path)? else { continue };
            for other in here.iter().filter(|other| file.authors.agents.contains(&other.agent)) {
                self.leave(agent, &Notice::SharesFile { with: other.agent.clone(), path: path.clone() })?;
                self.leave(&other.agent, &Notice::SharesFile { with: agent.clone(), path: path.clone() })?;
            }
            for other in &elsewhere {
                let notice = Notice::Conflict { with: other.agent.clone(), path: path.clone() };
                if !self.history.store.has_had(agent, &notice)?
                    && self.conflicts_with(other, path, file.version.as_ref())?
                {
                    self.leave(agent, &notice)?;
                }
            }
        }
        Ok(())
    }

    /// Whether the other agent has changed the file in its worktree, in a way that git could not merge with ours.
    fn conflicts_with(&self, other: &Present, path: &RepoPath, ours: Option<&Version>) -> Result<bool> {
        if !self.history.store.has_changed(&other.agent, other.worktree, path)? {
            return Ok(false);
        }
        let [own, theirs] =
            [self.history.worktree, other.worktree].map(|worktree| self.history.store.last_scan(worktree));
        let Some((own, head)) = own?.and_then(|scan| scan.head).zip(theirs?.and_then(|scan| scan.head)) else {
            return Ok(false);
        };
        let version_at = |commit| anyhow::Ok(self.history.versions_at(commit, [path])?.remove(path));
        let theirs = self
            .history
            .store
            .file(other.worktree, path)?
            .map_or_else(|| version_at(Some(&head)), |it| Ok(it.version))?;
        let fork = if own == head { Some(own) } else { self.history.repo.merge_base(&own, &head)? };
        let base = version_at(fork.as_ref())?;
        let id = |version: Option<&Version>| version.map(|it| it.id.clone());
        let [ours_id, theirs_id, base_id] = [ours, theirs.as_ref(), base.as_ref()].map(id);
        if ours_id == theirs_id || ours_id == base_id || theirs_id == base_id {
            return Ok(false);
        }
        let texts = |now: Option<&Version>| self.history.texts(Versions { path, now, head: base.as_ref() });
        match (texts(ours)?.filter(|_| ours.is_some()), texts(theirs.as_ref())?.filter(|_| theirs.is_some())) {
            (Some([base, ours]), Some([_, theirs])) => would_conflict(&base, &ours, &theirs),
            _ => Ok(true),
        }
    }

    /// Tells the parent of a subagent that has stopped what it left uncommitted, in worktrees that are not the parent's.
    pub fn report_to_parent(&self, subagent: &AgentName) -> Result<()> {
        let Some(parent) = subagent.parent().filter(|_| self.history.coverage.gives_notices()) else { return Ok(()) };
        for worktree in self.history.store.worktrees_of_subagent(subagent, &parent)? {
            let files = self
                .history
                .store
                .files(worktree)?
                .into_iter()
                .filter(|(_, file)| file.is_uncommitted() && !file.is_passing);
            let own = files.filter(|(_, file)| file.authors.possible_agents().iter().any(|it| subagent.includes(it)));
            let (paths, root): (Vec<_>, _) =
                (own.map(|(path, _)| path).collect(), self.history.store.root_of(worktree)?);
            if !paths.is_empty() && Repo::containing(&root)?.is_some() {
                let root = text::quoted_path(&root);
                self.history
                    .store
                    .write(|| self.leave(&parent, &Notice::Left { subagent: subagent.clone(), root, paths }))?;
            }
        }
        Ok(())
    }
}
