//! Moves the target to a commit that has passed, and gives its files the landed lines beside any uncommitted ones.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::{Branch, Held, How, Landed, Landing};
use crate::commit::carry::{Plan, with_change};
use crate::git::{Conversion, Repo, Source, Tree};
use crate::history::{History, placing};
use crate::model::{Change, Entry, Mode, ObjectId, RepoPath};
use crate::{commit, ownership};

pub enum Moved {
    Done,
    Held(Held),
    /// Someone else has moved the target, or written one of the files.
    TooLate,
}

/// The changes that git would refuse to make, because those files hold uncommitted work.
struct Shared<'c> {
    changes: Vec<&'c Change>,
    on_disk: Plan,
    /// What the index is to hold for each.
    staged: Vec<Change>,
}

impl Landing<'_> {
    /// `head` is where the target really is.
    pub(super) fn move_target(&mut self, branch: &Branch, head: &ObjectId, landed: &Landed) -> Result<Moved> {
        let (repo, to) = (self.repo, &landed.commit);
        let changes = repo.changes_without_renames(head, to)?;
        if self.order.is_dry_run {
            if let Err(paths) = Shared::find(repo, head, &changes)? {
                return Ok(Moved::Held(Held::InTheWay(paths, None)));
            }
            self.imagined_tip = Some(to.clone());
            return Ok(Moved::Done);
        }
        (self.order.progress)(&format!("landing {}", branch.name));
        let Some(_turn) = commit::take_turn(repo)? else {
            return Ok(Moved::Held(Held::Busy("a `guard commit` has not finished".to_owned())));
        };
        let how = if landed.how == How::FastForward { "Fast-forward" } else { "Merge" };
        let reason = format!("guard land {}: {how}", branch.name);
        let work = || move_with_files(repo, &self.target, [head, to], &changes, &reason);
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let (moved, step) = match History::begin(repo, None) {
            Ok(Some(history)) => history.recorder().as_landing(&self.order.actor, self.step, (&paths, to), work)?,
            other => (work()?, other.map(|_| None)),
        };
        match step {
            Ok(step) => self.step = step.or(self.step),
            Err(error) => self.unrecorded = Some(error),
        }
        Ok(moved)
    }
}

fn move_with_files(
    repo: &Repo,
    target: &str,
    [from, to]: [&ObjectId; 2],
    changes: &[Change],
    reason: &str,
) -> Result<Moved> {
    if let Some(why) = commit::obstacle(repo)? {
        return Ok(Moved::Held(Held::Busy(why)));
    }
    let locked = repo.lock_head([from, to], reason)?;
    if repo.branch()?.as_deref() != Some(target) {
        return Ok(Moved::Held(Held::Busy("someone has switched the branch here".to_owned())));
    }
    let Some(locked) = locked else { return Ok(Moved::TooLate) };
    let shared = match Shared::find(repo, from, changes)? {
        Ok(shared) => shared,
        Err(paths) => return Ok(Moved::Held(Held::InTheWay(paths, None))),
    };
    let mut start = from.clone();
    if !shared.changes.is_empty() {
        // Git leaves alone the files that are the same in both trees.
        let landed = shared.changes.iter().map(|change| (change.path.clone(), Source::Stored(change.new.clone())));
        start = repo.store_tree(&Tree::of(Some(start)).with(landed), None)?;
        // These go first, since if guard is killed they only hold the branch's lines a little early.
        if !shared.on_disk.write(repo)?.skipped.is_empty() {
            return Ok(Moved::TooLate);
        }
        repo.set_index_entries(shared.staged.iter().map(|change| (&change.path, change.new.as_ref())))?;
    }
    if let Err(why) = locked.move_with_files([&start, to])? {
        return Ok(Moved::Held(Held::InTheWay(Vec::new(), Some(why))));
    }
    let still_staged: Vec<_> = shared.staged.into_iter().filter(|change| change.old != change.new).collect();
    if !still_staged.is_empty() {
        // The branch has landed, whatever becomes of the journal.
        let _ = ownership::restaged(repo, &still_staged);
    }
    Ok(Moved::Done)
}

impl<'c> Shared<'c> {
    /// The inner error is the paths at which uncommitted work is in the way.
    fn find(repo: &Repo, head: &ObjectId, changes: &'c [Change]) -> Result<Result<Self, Vec<RepoPath>>> {
        let staged = repo.staged_without_renames(Some(head))?;
        let edited = repo.differing_on_disk(changes.iter().filter_map(Change::old_file))?;
        let misspelt = placing::misspelt(repo, changes.iter().map(|change| &change.path))?;
        let deleted: HashSet<_> = changes.iter().filter(|it| it.removes_path()).map(|it| &it.path).collect();
        let is_sparse = repo.config_flag("core.sparsecheckout")?;
        let (mut shared, mut in_index, mut in_the_way) = (Vec::new(), Vec::new(), BTreeSet::new());
        for change @ Change { path, old, new, .. } in changes {
            let is_there = repo.is_file_on_disk(path) && !misspelt.contains(path);
            let is_edited = if old.is_some() { edited.contains(path) && (is_there || !is_sparse) } else { is_there };
            let own = Change::find(&staged, path).map(|staged| staged.new.as_ref());
            let is_submodule = old.iter().chain(new).any(|entry| entry.mode == Mode::Gitlink);
            if old.is_none() && !is_submodule {
                in_the_way.extend(would_be_destroyed(repo, path, &deleted));
            }
            if is_submodule || !is_edited && own.is_none() {
                continue;
            }
            match with_change(repo, change, own.unwrap_or(old.as_ref()))? {
                Some(entry) => in_index.push(Change::new(path.clone(), new.clone(), entry)),
                None => drop(in_the_way.insert(path.clone())),
            }
            shared.push(change);
        }
        let read = |path: &RepoPath, entry: &Entry| {
            let conversion = if entry.mode.is_file() { Conversion::LineEndings } else { Conversion::None };
            repo.blob_as_checked_out(&entry.id, path, &conversion)
        };
        let on_disk = Plan::make(repo, &shared, &read)?;
        in_the_way.extend(on_disk.in_the_way.iter().cloned());
        Ok(if in_the_way.is_empty() {
            Ok(Self { changes: shared, on_disk, staged: in_index })
        } else {
            Err(Vec::from_iter(in_the_way))
        })
    }
}

/// A file above a new path, or below it, which git would delete without a word if it is ignored.
fn would_be_destroyed(repo: &Repo, path: &RepoPath, deleted: &HashSet<&RepoPath>) -> Option<RepoPath> {
    if let Some(above) = repo.obstacle_above(path) {
        return Some(above).filter(|above| !deleted.contains(above));
    } else if repo.is_file_on_disk(path) {
        return None;
    }
    let walk = ignore::WalkBuilder::new(repo.on_disk(path)).standard_filters(false).build().flatten();
    let files = walk.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let mut inside = files.filter_map(|file| {
        Some(RepoPath::new(file.path().strip_prefix(repo.root()).ok()?.as_os_str().as_encoded_bytes()))
    });
    inside.find(|file| !deleted.contains(file))
}
