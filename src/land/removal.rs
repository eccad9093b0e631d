//! Removes the worktree and the branch of what has landed, losing nothing.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::branches::someone_at_work;
use super::{Branch, Landing};
use crate::checkout;
use crate::git::Repo;
use crate::history::snapshot::{self, Description, Kind};
use crate::history::{Coverage, History, is_cache};
use crate::model::RepoPath;

/// For listing a worktree's ignored files.
const PATIENCE: Duration = Duration::from_mins(2);

#[derive(Default)]
pub struct Removed {
    /// From where its worktree's ignored files can be restored.
    pub snapshot: Option<String>,
}

/// An error says why the branch is still there.
pub fn remove(landing: &Landing, branch: &Branch) -> Result<Removed> {
    let (repo, full_name) = (landing.repo, format!("refs/heads/{}", branch.name));
    if let Some(why) = branch.kept_because {
        bail!(why);
    }
    ensure!(repo.reference(&full_name)?.as_ref() == Some(&branch.tip), "it has gained commits meanwhile");
    let mut removed = Removed::default();
    if let Some(worktree) = &branch.worktree {
        removed.snapshot = prepare(landing, worktree)?;
        repo.remove_worktree(worktree.root())?;
        checkout::remove_unused(repo);
    }
    let is_checked_out = repo.worktrees()?.iter().any(|worktree| worktree.branch.as_ref() == Some(&full_name));
    ensure!(!is_checked_out, "another worktree has it checked out");
    if let (Some(step), Some(history)) = (landing.step, History::current(repo, None)?) {
        history
            .recorder()
            .note_removed_branch(step, &full_name, &branch.tip)
            .context("an undo could not bring it back")?;
    }
    repo.delete_branch(&branch.name, &branch.tip)?;
    Ok(removed)
}

/// Git deletes whatever is ignored, and whatever its settings hide from `git status`.
fn prepare(landing: &Landing, worktree: &Repo) -> Result<Option<String>> {
    if let Some(why) = someone_at_work(worktree, None) {
        bail!(why);
    }
    if let Some(change) = worktree.working_tree_changes(worktree.head()?.as_ref())?.first() {
        bail!("its worktree has uncommitted work in {}", change.path);
    }
    let status = worktree.status(&[], true)?;
    for inner in status.ignored_directories.iter().flat_map(|place| repositories_within(worktree, place)) {
        ensure!(is_cache(&inner) && !is_worked_on(worktree, &inner)?, "its worktree holds a repository, {inner}");
    }
    let is_inside = |root: &std::path::Path| root != worktree.root() && root.starts_with(worktree.root());
    if let Some(inner) = landing.repo.worktrees()?.iter().find(|other| is_inside(&other.root)) {
        bail!("its worktree holds another, {}", inner.root.display());
    }
    let (coverage, now) = (Coverage::of(worktree), Timestamp::now());
    let ignored = if coverage.is_enabled() {
        coverage.files_within(&[RepoPath::default()].into(), Instant::now() + PATIENCE)?
    } else {
        status.ignored().map(|(path, _)| path).filter(|path| !is_cache(path)).collect()
    };
    if ignored.is_empty() {
        return Ok(None);
    }
    let reason = format!("before removing {}", worktree.root().display());
    let description = Description { reason, agent: landing.order.actor.agent.clone(), time: now };
    let taken = snapshot::take(worktree, Kind::BeforeLoss, &description, &ignored)?;
    if let Some((path, why)) = taken.left_out.first_key_value() {
        bail!("its worktree's ignored {path} cannot be saved: it is {}", why.describe());
    }
    Ok(Some(taken.id.short().to_owned()))
}

fn repositories_within(worktree: &Repo, place: &RepoPath) -> impl Iterator<Item = RepoPath> {
    let walk = ignore::WalkBuilder::new(worktree.on_disk(place)).standard_filters(false).build().flatten();
    walk.filter(|entry| entry.file_name() == ".git").filter_map(|git| worktree.relative(git.path().parent()?))
}

/// For a repository in a cache. A clone, as `pip install -e` makes, may have been edited. Any other is a test's or a
/// tool's own.
fn is_worked_on(worktree: &Repo, place: &RepoPath) -> Result<bool> {
    let Some(inner) = Repo::rooted_at(&worktree.on_disk(place))? else { return Ok(false) };
    let is_edited = || anyhow::Ok(inner.uncommitted(&[])?.iter().any(|file| file.head.is_some()));
    Ok(!inner.refs(["refs/remotes"])?.is_empty() && (inner.holds_only_copies()? || is_edited()?))
}
