//! Commits exactly the paths that are named, whatever else is staged in the worktree.

pub mod mine;
pub mod unstage;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::git::{Callers, PrivateCommit, Repo, Staged};
use crate::model::{Change, Entry, Finding, Mode, ObjectId, RepoPath};
use crate::platform::store::Lock;

/// Everyone ahead in the queue may be running slow hooks.
const QUEUE_PATIENCE: Duration = Duration::from_mins(10);
/// Plain `git commit` does not queue, and may move HEAD meanwhile.
const ATTEMPTS: usize = 20;

#[derive(Clone, Default)]
pub struct Request {
    /// Taken as they are on disk.
    pub files: Vec<RepoPath>,
    pub deletions: Vec<RepoPath>,
    pub shares: BTreeMap<RepoPath, StagedShare>,
}

/// A part of the work in one file.
#[derive(Clone)]
pub struct StagedShare {
    pub committed: Entry,
    /// What the real index holds afterwards.
    pub in_index: Option<Entry>,
}

impl Request {
    pub fn and(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.deletions.extend(other.deletions);
        self.shares.extend(other.shares);
        self
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().chain(&self.deletions).chain(self.shares.keys())
    }
}

pub enum Outcome {
    /// With the paths that it changed, and any warnings.
    Committed(ObjectId, Vec<RepoPath>, Vec<Finding>),
    Refused(Vec<Finding>),
    /// A hook or signing failed, and has said why.
    StoppedByGit,
    /// A hook has staged other lines of a file of which only a share was meant.
    ShareReplaced(RepoPath),
    Empty,
    Busy(String),
}

/// Judges an index, which the repository stands for, against HEAD.
pub type Judge<'a> = dyn Fn(&Repo, Option<&ObjectId>, &Staged) -> Result<Vec<Finding>> + 'a;

/// Waits for every `guard commit` that is ahead in this worktree. `None` if they do not finish.
pub fn take_turn(repo: &Repo) -> Result<Option<Lock>> {
    Lock::acquire(&repo.worktree_state_dir().join("commit.flock"), QUEUE_PATIENCE)
}

/// A share depends on HEAD, so `request` is asked again at each attempt.
pub fn commit(
    repo: &Repo,
    turn: &Lock,
    message: &str,
    request: &dyn Fn() -> Result<Request>,
    judge: &Judge,
) -> Result<Outcome> {
    for _ in 0..ATTEMPTS {
        let head = repo.head()?;
        match attempt(repo, turn, head.as_ref(), (message, &request()?), judge)? {
            Outcome::StoppedByGit if repo.head()? != head => {}
            outcome => return Ok(outcome),
        }
    }
    Ok(Outcome::Busy("other commits kept arriving".into()))
}

fn attempt(
    repo: &Repo,
    turn: &Lock,
    head: Option<&ObjectId>,
    (message, request): (&str, &Request),
    judge: &Judge,
) -> Result<Outcome> {
    if let Some(reason) = obstacle(repo)? {
        return Ok(Outcome::Busy(reason));
    }
    let private = PrivateCommit::new(repo, head)?;
    let paths = paths_to_stage(&private.view, head, request)?;
    private.add(&paths)?;
    private.fix(request.shares.iter().map(|(path, share)| (path, &share.committed)))?;
    let read = || private.view.staged_against(head);
    let proposed = read()?;
    if proposed.changes.is_empty() {
        return Ok(Outcome::Empty);
    }
    let mut findings = judge(&private.view, head, &proposed)?;
    if findings.iter().any(Finding::refuses) {
        return Ok(Outcome::Refused(findings));
    }

    let Some(paused) = private.start(message, turn)? else { return Ok(Outcome::StoppedByGit) };
    if let Some(reason) = obstacle(repo)? {
        return Ok(Outcome::Busy(reason));
    } else if repo.head()?.as_ref() != head {
        // On top of a newer commit, this index would undo it.
        return Ok(Outcome::StoppedByGit);
    }
    let fixed = read()?;
    if let Some(path) =
        request.shares.keys().find(|it| Change::find(&fixed.changes, it) != Change::find(&proposed.changes, it))
    {
        return Ok(Outcome::ShareReplaced(path.clone()));
    } else if fixed.changes != proposed.changes {
        findings = judge(&private.view, head, &fixed)?;
        if findings.iter().any(Finding::refuses) {
            return Ok(Outcome::Refused(findings));
        }
    }

    let changed: Vec<_> = fixed.changes.iter().map(|change| change.path.clone()).collect();
    let unchanged: BTreeSet<_> = paths.iter().filter(|path| changed.binary_search(path).is_err()).collect();
    let kept = head.map(|head| repo.entries_at(head, unchanged.iter().copied())).transpose()?.unwrap_or_default();
    let in_index = |change| request.shares.get(change).map(|share| share.in_index.as_ref());
    let entries =
        fixed.changes.iter().map(|change| (&change.path, in_index(&change.path).unwrap_or(change.new.as_ref())));
    if !paused.finish(entries.chain(unchanged.into_iter().map(|path| (path, kept.get(path)))))? {
        return Ok(Outcome::StoppedByGit);
    }
    Ok(Outcome::Committed(commit_after(repo, head)?, changed, findings))
}

/// During a merge or a pick, git would record these few paths as its whole result. Aborting a rebase drops whatever
/// was committed while it stood still, but a commit by the rebase's own `exec` is one of its steps.
fn obstacle(repo: &Repo) -> Result<Option<String>> {
    let runs_under = |command| Callers::of(repo).find(&[command]).is_some();
    let is_own_exec = repo.rebase_is_at_exec()? && runs_under("rebase");
    let is_in_bisection = repo.is_bisecting() && repo.branch()?.is_none() && !runs_under("bisect");
    Ok(match if is_own_exec { repo.unfinished_commit()? } else { repo.unfinished()? } {
        Some(name) => Some(format!(
            "`git {name}` is half done in this worktree; whoever started it must first run `git {name} --continue` or `--abort`"
        )),
        None if is_in_bisection => Some("`git bisect` is under way in this worktree, and its next step would leave the commit on no branch; end it with `git bisect reset`".into()),
        None => (!repo.await_index())
            .then(|| format!("another git command is holding {}/index.lock; try again, or delete that file if no git is running", repo.git_dir().display())),
    })
}

fn paths_to_stage(view: &Repo, head: Option<&ObjectId>, request: &Request) -> Result<Vec<RepoPath>> {
    let named = request.files.iter().chain(&request.deletions);
    let committed = head.map(|head| view.entries_at(head, named)).transpose()?.unwrap_or_default();
    for file in &request.files {
        let on_disk = view.on_disk(file).symlink_metadata().ok();
        let is_submodule = view.on_disk(file).join(".git").exists();
        let is_directory = match (on_disk, committed.get(file)) {
            (Some(found), _) => found.is_dir() && !is_submodule,
            (None, Some(entry)) => entry.mode == Mode::Directory,
            (None, None) => bail!("{file} is neither on disk nor in the last commit; check its spelling"),
        };
        ensure!(!is_directory, "{file} is a directory, which may hold others' work; name each file, or use --delete");
    }
    let missing = view.missing_below(&request.deletions)?;
    for place in &request.deletions {
        ensure!(committed.contains_key(place), "{place} is not in the last commit, so it cannot be deleted");
        let is_replaced = request.files.iter().any(|file| place.contains(file));
        ensure!(
            is_replaced || missing.iter().any(|path| place.contains(path)),
            "{place} is still on disk; remove it first, or use `git rm --cached` and `git commit` to stop tracking it"
        );
    }
    Ok(request.files.iter().cloned().chain(missing).collect())
}

/// Someone may already have committed on top of the new commit.
fn commit_after(repo: &Repo, parent: Option<&ObjectId>) -> Result<ObjectId> {
    let head = repo.head()?.context("HEAD names no commit")?;
    let own = repo.first_parents(&head, ATTEMPTS)?.into_iter().find(|commit| commit.parents.first() == parent);
    Ok(own.map_or(head, |commit| commit.id))
}
