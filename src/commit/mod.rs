//! Commits exactly the paths that are named, whatever else is staged in the worktree.

pub mod carry;
mod hooks;
pub mod mine;
pub mod unstage;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

pub use hooks::Aftermath;

use crate::git::{Callers, PrivateCommit, Repo, Staged};
use crate::history::Actor;
use crate::install::project_hooks;
use crate::model::{Change, Entry, Finding, Mode, ObjectId, RepoPath};
use crate::platform::process::Ending;
use crate::platform::store::Lock;
use hooks::Aside;

/// Everyone ahead in the queue may be running slow hooks.
const QUEUE_PATIENCE: Duration = Duration::from_mins(10);
/// Plain `git commit` does not queue, and may move HEAD meanwhile.
const ATTEMPTS: usize = 20;

#[derive(Clone, Default)]
pub struct Request {
    /// Taken as they are on disk.
    pub files: Vec<RepoPath>,
    pub deletions: Vec<RepoPath>,
    /// The files of which only a part of the work goes in.
    pub shares: BTreeMap<RepoPath, Entry>,
    /// What the caller has changed only in the index: a file's mode, or that it is no longer tracked.
    pub only_staged: BTreeMap<RepoPath, Option<Entry>>,
    /// What the real index holds afterwards, where someone else has staged the file.
    pub still_staged: BTreeMap<RepoPath, Option<Entry>>,
    /// Whether it lacks a file without which nothing is to be committed.
    pub is_blocked: bool,
}

impl Request {
    pub fn and(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.deletions.extend(other.deletions);
        self.shares.extend(other.shares);
        self.only_staged.extend(other.only_staged);
        self.still_staged.extend(other.still_staged);
        self.is_blocked |= other.is_blocked;
        self
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().chain(&self.deletions).chain(self.shares.keys()).chain(self.only_staged.keys())
    }
}

pub enum Outcome {
    /// With the paths that it changed, and any warnings.
    Committed(ObjectId, Vec<RepoPath>, Vec<Finding>),
    Refused(Vec<Finding>),
    /// A hook or signing failed, and has said why.
    StoppedByGit,
    /// A hook has staged the checkout's copy of a file that is ignored in the real tree.
    StagedIgnored(RepoPath),
    /// A hook has left the checkout, and staged a file with everyone's lines.
    StagedReal(RepoPath),
    TestFailed(Ending),
    Blocked,
    Empty,
    Busy(String),
}

/// Judges an index, which the repository stands for, against HEAD. The last argument is what hooks have changed in it.
pub type Judge<'a> = dyn Fn(&Repo, Option<&ObjectId>, &Staged, &[Change]) -> Result<Vec<Finding>> + 'a;

pub struct Order<'a> {
    pub message: &'a str,
    /// A shell line that must pass.
    pub test: Option<&'a str>,
    /// Whose edits those of the hooks are.
    pub committer: Actor,
    /// A share depends on HEAD, so this is asked again at each attempt.
    pub request: &'a dyn Fn() -> Result<Request>,
    pub judge: &'a Judge<'a>,
}

/// Waits for every `guard commit` that is ahead in this worktree. `None` if they do not finish.
pub fn take_turn(repo: &Repo) -> Result<Option<Lock>> {
    Lock::acquire(&repo.worktree_state_dir().join("commit.flock"), QUEUE_PATIENCE)
}

pub fn commit(repo: &Repo, turn: &Lock, order: &Order) -> Result<(Outcome, Aftermath)> {
    let mut aside = Aside::new(repo, &order.committer);
    for _ in 0..ATTEMPTS {
        let head = repo.head()?;
        match attempt(repo, turn, head.as_ref(), order, &mut aside)? {
            Outcome::StoppedByGit | Outcome::TestFailed(_) if repo.head()? != head => {}
            outcome => return Ok((outcome, aside.aftermath)),
        }
    }
    Ok((Outcome::Busy("other commits kept arriving".into()), aside.aftermath))
}

fn attempt(repo: &Repo, turn: &Lock, head: Option<&ObjectId>, order: &Order, aside: &mut Aside) -> Result<Outcome> {
    let request = &(order.request)()?;
    if let Some(reason) = obstacle(repo)? {
        return Ok(Outcome::Busy(reason));
    } else if request.is_blocked {
        return Ok(Outcome::Blocked);
    }
    let private = PrivateCommit::new(repo, head)?;
    let paths = paths_to_stage(repo, &private.view, head, request)?;
    private.set(request.only_staged.iter().map(|(path, entry)| (path, entry.as_ref())))?;
    let (with_mode, others): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|it| request.only_staged.contains_key(it));
    private.add(&with_mode, true)?;
    private.add(&others, false)?;
    private.set(request.shares.iter().map(|(path, share)| (path, Some(share))))?;
    let proposed = private.view.staged_against(head)?;
    if proposed.changes.is_empty() {
        return Ok(Outcome::Empty);
    }
    let mut findings = (order.judge)(&private.view, head, &proposed, &[])?;
    if findings.iter().any(Finding::refuses) {
        return Ok(Outcome::Refused(findings));
    }

    let has_hooks = project_hooks::exist(repo, &project_hooks::OF_COMMIT)?;
    let in_checkout = has_hooks.then(|| aside.set_up(&private)).transpose()?;
    let Some(mut paused) = private.start(order.message, turn, in_checkout)? else {
        if has_hooks && private.ended_in_order()? {
            aside.carry_back(head, &[])?;
        }
        return Ok(Outcome::StoppedByGit);
    };
    if has_hooks && project_hooks::exist(repo, &["prepare-commit-msg"])? {
        paused.take_edited_message()?;
    }
    let (fixed, by_hooks) = if has_hooks {
        (private.view.staged_against(head)?, aside.staged_by_hooks(&private)?)
    } else {
        (proposed, Vec::new())
    };
    let from_disk: HashSet<_> = request.files.iter().collect();
    if let Some(path) = aside.real_file_among(by_hooks.iter().filter(|it| !from_disk.contains(&it.path)))? {
        return Ok(Outcome::StagedReal(path));
    }
    aside.carry_back(head, &by_hooks)?;
    if let Some(path) = aside.copy_among(&by_hooks) {
        return Ok(Outcome::StagedIgnored(path));
    } else if !by_hooks.is_empty() {
        findings = (order.judge)(&private.view, head, &fixed, &by_hooks)?;
        if findings.iter().any(Finding::refuses) {
            return Ok(Outcome::Refused(findings));
        }
    }
    if let Some(ending) = order.test.map(|line| aside.test(&private, line)).transpose()?
        && ending.code() != Some(0)
    {
        return Ok(Outcome::TestFailed(ending));
    }

    if let Some(reason) = obstacle(repo)? {
        return Ok(Outcome::Busy(reason));
    } else if repo.head()?.as_ref() != head {
        // On top of a newer commit, this index would undo it.
        return Ok(Outcome::StoppedByGit);
    }
    let entries = index_entries(repo, head, request, &paths, &fixed.changes, &by_hooks)?;
    let tree = has_hooks.then(|| private.tree()).transpose()?;
    if !paused.finish(entries.iter().map(|(path, entry)| (path, entry.as_ref())))? {
        if has_hooks && private.ended_in_order()? {
            aside.carry_back(head, &[])?;
        }
        return Ok(Outcome::StoppedByGit);
    }
    let id = commit_after(repo, head)?;
    aside.carry_back_after_commit(&private, head);
    let amended = tree.map_or(Ok(()), |tree| follow_amend(repo, &tree, &id));
    aside.aftermath.warnings.extend(amended.context("the index lacks what a hook amended").err());
    repo.collect_garbage_if_due();
    Ok(Outcome::Committed(id, fixed.changes.into_iter().map(|change| change.path).collect(), findings))
}

/// What the real index is to hold after the commit. What someone else has staged stays staged.
fn index_entries(
    repo: &Repo,
    head: Option<&ObjectId>,
    request: &Request,
    named: &[RepoPath],
    committed: &[Change],
    by_hooks: &[Change],
) -> Result<BTreeMap<RepoPath, Option<Entry>>> {
    let requested = named.iter().chain(request.shares.keys());
    let in_head = repo.entries_at(head, requested.clone())?;
    let mut entries: BTreeMap<_, _> = requested.map(|path| (path.clone(), in_head.get(path).cloned())).collect();
    let mut others = if by_hooks.is_empty() { Vec::new() } else { repo.staged_without_renames(head)? };
    others.retain(|change| !entries.contains_key(&change.path));

    entries.extend(committed.iter().map(|change| (change.path.clone(), change.new.clone())));
    entries.extend(request.still_staged.clone());
    for change in by_hooks {
        let kept = request.still_staged.get(&change.path);
        let entry = match kept.or(Change::find(&others, &change.path).map(|staged| &staged.new)) {
            Some(staged) => carry::with_change(repo, change, staged.as_ref())?.unwrap_or_else(|| staged.clone()),
            None => change.new.clone(),
        };
        entries.insert(change.path.clone(), entry);
    }
    Ok(entries)
}

/// A `post-commit` hook may have amended the commit, which had this tree. The real index would then revert that.
fn follow_amend(repo: &Repo, tree: &ObjectId, commit: &ObjectId) -> Result<()> {
    let amended = repo.changes_without_renames(tree, commit)?;
    if amended.is_empty() {
        return Ok(());
    }
    let (staged, mut entries) = (repo.staged_without_renames(Some(commit))?, Vec::new());
    for (change, staged) in amended.iter().filter_map(|change| Some((change, Change::find(&staged, &change.path)?))) {
        entries.extend(carry::with_change(repo, change, staged.new.as_ref())?.map(|entry| (&change.path, entry)));
    }
    repo.set_index_entries(entries.iter().map(|(path, entry)| (*path, entry.as_ref())))
}

/// During a merge or a pick, git would record these few paths as its whole result. Aborting a rebase drops whatever
/// was committed while it stood still, but a commit by the rebase's own `exec` is one of its steps.
pub fn obstacle(repo: &Repo) -> Result<Option<String>> {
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

/// `view` is the repository with an index that holds `head`.
fn paths_to_stage(repo: &Repo, view: &Repo, head: Option<&ObjectId>, request: &Request) -> Result<Vec<RepoPath>> {
    let named = request.files.iter().chain(&request.deletions);
    let committed = view.entries_at(head, named)?;
    for file in &request.files {
        let on_disk = view.on_disk(file).symlink_metadata().ok();
        let is_submodule = view.on_disk(file).join(".git").exists();
        let is_directory = match (on_disk, committed.get(file)) {
            (Some(found), _) => found.is_dir() && !is_submodule,
            (None, Some(entry)) => entry.mode == Mode::Directory,
            (None, None) => bail!("{file} is neither on disk nor in the last commit; check its spelling"),
        };
        ensure!(!is_directory, "{file} is a directory, which may hold others' work; name each file, or use --delete");
        let is_ignored = !committed.contains_key(file) && repo.is_ignored(file)? && !repo.tracks(file)?;
        ensure!(!is_ignored, "{file} is ignored; if it belongs in the repository, first run `git add -f` on it");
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
