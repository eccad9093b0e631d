//! Which branches are to land, and whether anyone is still working on them.

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::Held;
use crate::git::Repo;
use crate::history::short_name;
use crate::model::{AgentName, ObjectId, text};
use crate::ownership::AtWork;
use crate::policy;

pub struct Branch {
    /// Without `refs/heads/` or `refs/remotes/`.
    pub name: String,
    pub tip: ObjectId,
    /// The worktree that has it checked out, or is rebasing it.
    pub worktree: Option<Repo>,
    /// Why it must not be removed.
    pub kept_because: Option<&'static str>,
}

/// The branches with these names, or else those of the other worktrees that have something to land.
pub fn choose(repo: &Repo, target: &str, names: &[String]) -> Result<Vec<Branch>> {
    let (head, policies) = (repo.resolve_commit("HEAD")?, policy::in_force(repo)?);
    let mut worktrees = Vec::new();
    for listed in repo.worktrees()? {
        // What has taken the place of a deleted worktree is not this repository's.
        let is_ours = |other: &Repo| other.common_dir() == repo.common_dir() && other.git_dir() != repo.git_dir();
        let Some(worktree) = Repo::containing(&listed.root)?.filter(is_ours) else { continue };
        if let Some(name) = listed.branch.map_or_else(|| worktree.branch_being_rebased(), |name| Ok(Some(name)))? {
            worktrees.push((name, listed.is_locked, worktree));
        }
    }
    let wanted: Vec<_> = if names.is_empty() {
        worktrees.iter().map(|(name, ..)| name.clone()).filter(|name| name != target).collect()
    } else {
        let refs = repo.lasting_refs()?;
        names.iter().map(|name| full_name(&refs, name)).collect::<Result<_>>()?
    };

    let (mut branches, defaults): (Vec<Branch>, _) = (Vec::new(), repo.default_branches()?);
    for full in wanted {
        let name = full.strip_prefix("refs/heads/").or(full.strip_prefix("refs/remotes/")).unwrap_or(&full).to_owned();
        ensure!(
            full != target,
            "{} is the branch that is checked out here, on which the others land",
            short_name(target)
        );
        let place = worktrees.iter().position(|(checked_out, ..)| *checked_out == full).map(|at| worktrees.remove(at));
        let kept_because = match &place {
            _ if policies.iter().any(|policy| policy.protects_branch(&full)) => Some("it is protected"),
            _ if defaults.contains(&full) => Some("it is the default branch"),
            _ if !full.starts_with("refs/heads/") => Some("it is a remote's"),
            Some((_, true, _)) => Some("its worktree is locked"),
            Some((.., worktree)) if worktree.worktree_name().is_none() => Some("the main worktree has it checked out"),
            _ => None,
        };
        // A new worktree's branch may have no commit.
        let Some(tip) = repo.reference(&full)? else { continue };
        let base = repo.merge_base(&head, &tip)?;
        if names.is_empty() && (kept_because.is_some() || base.as_ref().is_none_or(|base| *base == tip)) {
            continue;
        }
        base.with_context(|| {
            format!("{} shares no history with {}{}", text::printable(&name), short_name(target), repo.shallow_hint())
        })?;
        if branches.iter().all(|earlier| earlier.name != name) {
            branches.push(Branch { name, tip, worktree: place.map(|(.., worktree)| worktree), kept_because });
        }
    }
    Ok(branches)
}

fn full_name(refs: &[(String, ObjectId)], name: &str) -> Result<String> {
    for prefix in ["refs/heads/", "refs/remotes/"] {
        let full = format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name));
        if refs.iter().any(|(known, _)| *known == full) {
            return Ok(full);
        }
    }
    bail!("there is no branch called {}; `git branch` lists them", text::printable(name))
}

impl Branch {
    /// `caller` may be the agent that has made the branch.
    pub(super) fn unfinished_work(&self, caller: Option<&AgentName>) -> Result<Option<Held>> {
        let Some(worktree) = &self.worktree else { return Ok(None) };
        let mut paths: Vec<_> = worktree.uncommitted(&[])?.into_iter().map(|file| file.path).collect();
        paths.dedup();
        let why = match worktree.unfinished()? {
            Some(operation) => Some(format!("`git {operation}` is half done there")),
            None => someone_at_work(worktree, caller),
        };
        Ok((!paths.is_empty() || why.is_some()).then_some(Held::Uncommitted(paths, why)))
    }
}

pub fn someone_at_work(worktree: &Repo, except: Option<&AgentName>) -> Option<String> {
    let at_work = AtWork::load(worktree, Timestamp::now());
    let Some(here) = at_work.here() else { return Some("the history cannot say who is at work there".to_owned()) };
    here.iter().find(|one| Some(&one.agent) != except).map(|one| format!("{} is at work there", one.agent))
}
