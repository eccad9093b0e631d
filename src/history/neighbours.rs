//! Notices of where an agent's work meets that of the others.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::activity::Present;
use super::merge::would_conflict;
use super::notices::Notice;
use super::opening::History;
use super::version::Version;
use super::work::Versions;
use super::worktrees::WorktreeId;
use crate::git::Repo;
use crate::model::{AgentName, RepoPath, text};

/// Of a call that changes more files, only so many are looked at.
const FILES_COMPARED: usize = 100;

impl History<'_> {
    /// After a call in which the agent changed these files. The caller has a transaction.
    pub(super) fn introduce(&self, agent: &AgentName, changed: &BTreeSet<RepoPath>) -> Result<()> {
        if changed.is_empty() || !self.coverage.gives_notices() {
            return Ok(());
        }
        let mut others = self.store.present(Timestamp::now())?;
        others.retain(|it| {
            it.is_at_work && it.has_changed_files && !it.agent.includes(agent) && !agent.includes(&it.agent)
        });
        let (here, elsewhere): (Vec<_>, Vec<_>) = others.iter().partition(|other| other.worktree == self.worktree);
        for other in &here {
            if self.leave_notice(agent, &Notice::SharesCheckout { with: other.agent.clone() })? {
                self.leave_notice(&other.agent, &Notice::SharesCheckout { with: agent.clone() })?;
            }
        }
        for path in changed.iter().take(FILES_COMPARED).filter(|_| !others.is_empty()) {
            let Some(file) = self.store.file(self.worktree, path)? else { continue };
            for other in here.iter().filter(|other| file.authors.agents.contains(&other.agent)) {
                self.leave_notice(agent, &Notice::SharesFile { with: other.agent.clone(), path: path.clone() })?;
                self.leave_notice(&other.agent, &Notice::SharesFile { with: agent.clone(), path: path.clone() })?;
            }
            for other in &elsewhere {
                let notice = Notice::Conflict { with: other.agent.clone(), path: path.clone() };
                if !self.has_had(agent, &notice)? && self.conflicts_with(other, path, file.version.as_ref())? {
                    self.leave_notice(agent, &notice)?;
                }
            }
        }
        Ok(())
    }

    /// Whether the other agent has changed the file in its worktree, in a way that git could not merge with ours.
    fn conflicts_with(&self, other: &Present, path: &RepoPath, ours: Option<&Version>) -> Result<bool> {
        let sql = "SELECT 1 FROM changes JOIN steps ON steps.id = changes.step JOIN step_agents USING (step)
            WHERE path = ? AND worktree = ? AND agent = ? LIMIT 1";
        if self.store.row::<(i64,)>(sql, params![path, other.worktree, other.agent])?.is_none() {
            return Ok(false);
        }
        let [own, theirs] = [self.worktree, other.worktree].map(|worktree| self.last_scan_of(worktree));
        let Some((own, head)) = own?.and_then(|scan| scan.head).zip(theirs?.and_then(|scan| scan.head)) else {
            return Ok(false);
        };
        let version_at = |commit| anyhow::Ok(self.versions_at(commit, [path])?.remove(path));
        let theirs =
            self.store.file(other.worktree, path)?.map_or_else(|| version_at(Some(&head)), |it| Ok(it.version))?;
        let fork = if own == head { Some(own) } else { self.repo.merge_base(&own, &head)? };
        let base = version_at(fork.as_ref())?;
        let id = |version: Option<&Version>| version.map(|it| it.id.clone());
        let [ours_id, theirs_id, base_id] = [ours, theirs.as_ref(), base.as_ref()].map(id);
        if ours_id == theirs_id || ours_id == base_id || theirs_id == base_id {
            return Ok(false);
        }
        let texts = |now: Option<&Version>| self.texts(Versions { path, now, head: base.as_ref() });
        match (texts(ours)?.filter(|_| ours.is_some()), texts(theirs.as_ref())?.filter(|_| theirs.is_some())) {
            (Some([base, ours]), Some([_, theirs])) => would_conflict(&base, &ours, &theirs),
            _ => Ok(true),
        }
    }

    /// Tells the parent of a subagent that has stopped what it left uncommitted, in worktrees that are not the parent's.
    pub fn report_to_parent(&self, subagent: &AgentName) -> Result<()> {
        let Some(parent) = subagent.parent().filter(|_| self.coverage.gives_notices()) else { return Ok(()) };
        let sql = "SELECT worktree FROM agents JOIN worktrees ON id = worktree WHERE name = ?1 AND has_changed_files
            AND worktree IS NOT (SELECT worktree FROM agents WHERE name = ?2 ORDER BY seen DESC LIMIT 1)
            AND (key != 'main' OR EXISTS (SELECT 1 FROM agents WHERE name = ?2))";
        for (worktree,) in self.store.rows::<(WorktreeId,)>(sql, [subagent, &parent])? {
            let files =
                self.store.files(worktree)?.into_iter().filter(|(_, file)| file.is_uncommitted() && !file.is_passing);
            let own = files.filter(|(_, file)| file.authors.possible_agents().iter().any(|it| subagent.includes(it)));
            let (paths, root): (Vec<_>, _) = (own.map(|(path, _)| path).collect(), self.store.root_of(worktree)?);
            if !paths.is_empty() && Repo::containing(&root)?.is_some() {
                let root = text::git_quoted(root.as_os_str().as_encoded_bytes());
                self.store
                    .write(|| self.leave_notice(&parent, &Notice::Left { subagent: subagent.clone(), root, paths }))?;
            }
        }
        Ok(())
    }
}
