//! What a step did to the branch that is checked out, and whether that can be taken back.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::opening::History;
use super::scan::Found;
use super::steps::{ChangeRecord, HeadChange, Step, StepChange};
use super::version::{Version, are_same};
use crate::git::HeadMove;
use crate::model::{ObjectId, RepoPath, text};

/// Stands for the branch where none is checked out.
const DETACHED: &str = "HEAD";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchMove {
    /// The full name of the branch that is checked out afterwards.
    pub name: String,
    pub switched_from: Option<String>,
    /// Where that branch was.
    pub start: Option<ObjectId>,
    /// If the step ended a rebase that an earlier one began: where the branch was before that.
    pub rebased_from: Option<ObjectId>,
    /// The commits that the step made, the latest first.
    pub made: Vec<ObjectId>,
    /// Those that it left on no branch or remote, with their changes gone. The latest come first.
    pub dropped: Vec<ObjectId>,
    /// The files that did not simply follow HEAD, because they held uncommitted work before or after.
    pub left: Vec<RepoPath>,
    /// For an undo: the paths whose entries in the index did not follow HEAD.
    pub staged: Vec<RepoPath>,
}

impl BranchMove {
    /// This and then another, in the same step.
    pub(super) fn then(self, later: Self) -> Self {
        if later.switched_from.is_some() {
            return Self { switched_from: self.switched_from.or(later.switched_from), ..later };
        }
        let dropped = [later.dropped, self.dropped].concat();
        Self { made: [later.made, self.made].concat(), dropped, left: [self.left, later.left].concat(), ..self }
    }
}

pub fn short_name(branch: &str) -> String {
    text::printable(branch.strip_prefix("refs/heads/").unwrap_or(branch))
}

/// How an undo moves the branch back.
#[derive(Serialize)]
pub struct Rewind {
    pub branch: String,
    pub from: ObjectId,
    pub to: ObjectId,
    /// Whether the branch is there already, as after an undo that was killed.
    #[serde(skip)]
    pub is_done: bool,
}

/// Why an undo must leave the branch alone, and so changes nothing.
pub struct Obstacle {
    pub reason: String,
    /// The arguments of the git command to use instead.
    pub instead: String,
}

impl Step {
    /// From where to where it moved the branch that was checked out after it.
    pub fn moved_branch(&self) -> Option<(Option<&ObjectId>, Option<&ObjectId>)> {
        let start = self.branch.as_ref().map_or(&self.head.from, |branch| &branch.start);
        (*start != self.head.to || self.ends_rebase()).then_some((start.as_ref(), self.head.to.as_ref()))
    }

    /// Whether it ended a rebase that an earlier step began.
    pub fn ends_rebase(&self) -> bool {
        self.branch.as_ref().is_some_and(|branch| branch.rebased_from.is_some())
    }

    pub fn dropped(&self) -> &[ObjectId] {
        self.branch.as_ref().map_or(&[], |branch| &branch.dropped)
    }

    pub fn made(&self) -> &[ObjectId] {
        self.branch.as_ref().map_or(&[], |branch| &branch.made)
    }
}

impl History<'_> {
    /// A rebase that has stopped is still on its branch.
    pub(super) fn branch(&self) -> Result<String> {
        let name = self.repo.branch()?.map_or_else(|| self.repo.branch_being_rebased(), |name| Ok(Some(name)))?;
        Ok(name.unwrap_or_else(|| DETACHED.to_owned()))
    }

    /// `None` where a scan finds the same branch at the same commit. `earlier` is unknown in an older history.
    pub(super) fn branch_move(
        &self,
        (earlier, name): (Option<&String>, &String),
        head: &HeadChange,
        rebased_from: Option<ObjectId>,
        found: &Found,
    ) -> Result<Option<BranchMove>> {
        let switched_from = earlier.filter(|earlier| *earlier != name).cloned();
        let is_still = head.from == head.to && switched_from.is_none();
        if is_still && rebased_from.is_none() {
            return Ok(None);
        }
        let switch = found.reflog.iter().position(HeadMove::is_checkout).filter(|_| switched_from.is_some());
        let entries = &found.reflog[..switch.unwrap_or(found.reflog.len())];
        let start = switch.map(|at| found.reflog[at].to.clone()).or(head.from.clone());
        let is_made = |it: &&HeadMove| it.makes_commit() && (found.is_all_outside() || !found.outside.contains(&it.to));
        let made = entries.iter().filter(is_made).map(|it| it.to.clone()).collect();
        let left = found.left_by_head.clone();
        let mut moved =
            BranchMove { name: name.clone(), switched_from, start, rebased_from, made, left, ..BranchMove::default() };
        let only_commits = !entries.is_empty() && entries.iter().all(HeadMove::is_commit);
        let tip = moved.rebased_from.as_ref().or(moved.start.as_ref().filter(|_| !only_commits));
        if let Some((start, to)) = tip.zip(head.to.as_ref()).filter(|(start, to)| start != to) {
            moved.dropped = self.dropped_from(start, to)?;
            if moved.rebased_from.is_some() || !moved.made.is_empty() {
                moved.dropped = self.left_out(&moved.dropped, to, moved.made.len())?;
            }
            // After a soft reset, their changes are still on disk.
            let differing = if moved.dropped.is_empty() { Vec::new() } else { self.repo.paths_between(start, to)? };
            let on_disk = self.repo.hash_on_disk(differing.iter().filter(|path| moved.left.contains(path)))?;
            let committed = self.versions_at(Some(to), &differing)?;
            let is_on_disk =
                |path| moved.left.contains(path) && on_disk.get(path) != committed.get(path).map(|it| &it.id);
            if differing.iter().all(is_on_disk) {
                moved.dropped.clear();
            }
        }
        Ok(Some(moved).filter(|moved| !is_still || !moved.dropped.is_empty()))
    }

    /// What git's own checkout did to the files as the step moved HEAD away from `start`. No step records that.
    pub(super) fn checked_out_by(&self, step: &Step, start: Option<&ObjectId>) -> Result<Vec<StepChange>> {
        let (Some(moved), Some(start), Some(end)) = (&step.branch, start, &step.head.to) else { return Ok(Vec::new()) };
        let (left, own): (HashSet<_>, _) = (moved.left.iter().collect(), step.changes());
        let mut changes = Vec::new();
        for change in self.repo.changes_without_renames(start, end)?.into_iter().filter(|it| !left.contains(&it.path)) {
            let [before, committed] =
                [&change.old, &change.new].map(|entry| entry.as_ref().and_then(Version::committed));
            let edit = own.binary_search_by(|own| own.path.cmp(&change.path)).ok();
            let after = edit.map_or(committed, |at| own[at].record.before.clone());
            if !are_same(before.as_ref(), after.as_ref()) {
                let record = ChangeRecord { head: before.clone(), before, after, ..ChangeRecord::default() };
                changes.push(StepChange { id: 0, step: step.id, path: change.path, is_undone: false, record });
            }
        }
        Ok(changes)
    }

    /// For steps that moved the branch, the oldest first. There must be one.
    pub(super) fn rewind(&self, steps: &[&Step]) -> Result<Result<Rewind, Obstacle>> {
        let (repo, branch) = (self.repo, self.branch()?);
        let refuse = |reason: String, instead: String| Ok(Err(Obstacle { reason, instead }));
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        if let Some(operation) = repo.unfinished()? {
            return refuse(format!("`git {operation}` is half done here"), format!("{operation} --abort"));
        } else if let Some(old) = steps.iter().find(|step| step.branch.is_none()) {
            return refuse(format!("{} was recorded before guard followed commits", old.id), "reflog".to_owned());
        } else if let Some(other) = steps.iter().flat_map(|step| &step.branch).find(|moved| moved.name != branch) {
            let name = short_name(&other.name);
            let reason = format!("the commits are on {name}, which is not checked out, and a switch is not undone");
            return refuse(reason, format!("switch {}", text::shell_word(name)));
        }
        let (Some((Some(to), _)), Some(from)) = (first.moved_branch(), &last.head.to) else {
            return refuse("the branch had no commit before, or has none now".to_owned(), "reflog".to_owned());
        };
        if !repo.has_object(to)? {
            return refuse(format!("git no longer has the commit {}", to.short()), "reflog".to_owned());
        }
        let (head, removed) = (repo.head()?, repo.commits_only_in([from], [to])?);
        let made: Vec<_> = steps.iter().rev().flat_map(|step| step.made()).filter(|id| removed.contains(id)).collect();
        let dropped: Vec<_> = steps.iter().flat_map(|step| step.dropped().iter().rev()).collect();
        let words = |ids: &[&ObjectId]| ids.iter().map(|id| id.short()).collect::<Vec<_>>().join(" ");
        let instead = match (&made[..], &dropped[..]) {
            (_, [_, ..]) => format!("cherry-pick {}", words(&dropped)),
            ([_, ..], _) if !first.ends_rebase() && repo.commits_only_in([to], [from])?.is_empty() => {
                let is_merge = |id: &&ObjectId| repo.commit(id).is_ok_and(|commit| commit.parents.len() > 1);
                format!("revert --no-edit {}{}", if made.iter().any(is_merge) { "-m 1 " } else { "" }, words(&made))
            }
            _ => "reflog".to_owned(),
        };
        if first.ends_rebase() {
            return refuse(
                format!("{} only ended a rebase, so it goes back only with what began it", first.id),
                instead,
            );
        }
        let is_chain =
            steps.windows(2).all(|pair| pair[1].moved_branch().is_some_and(|it| it.0 == pair[0].head.to.as_ref()));
        if !is_chain || head.as_ref() != Some(from) && head.as_ref() != Some(to) {
            return refuse(format!("{} has other commits since, or in between", short_name(&branch)), instead);
        }
        for (name, tip) in repo.refs_containing(&made)? {
            if let Some(remote) = name.strip_prefix("refs/remotes/") {
                return refuse(format!("{} has those commits", text::printable(remote)), instead);
            } else if name != branch && !removed.contains(&tip) {
                return refuse(format!("{} has built on those commits", short_name(&name)), instead);
            }
        }
        // As after a merge of a branch that was then deleted. An undo may take back all that it brought.
        if !steps.iter().any(|step| step.is_undo()) && head.as_ref() == Some(from) {
            let refs = repo.lasting_refs()?;
            let kept = refs.iter().filter(|(name, _)| *name != branch).map(|(_, id)| id).chain([to]);
            let mut others = repo.commits_only_in([from], kept)?;
            others.retain(|id| !made.contains(&id));
            if let [latest, ..] = &self.left_out(&others, to, removed.len())?[..] {
                let reason = format!("{} would be on no branch, and those steps did not make it", repo.commit(latest)?);
                return refuse(reason, format!("branch kept-{0} {0}", latest.short()));
            }
        }
        Ok(Ok(Rewind { is_done: head.as_ref() == Some(to), branch, from: from.clone(), to: to.clone() }))
    }

    /// Moves the branch, and the index where nothing else is staged. Returns the paths that differ between the two
    /// commits, and those of them at which the index stays.
    pub(super) fn move_back(&self, rewind: &Rewind, steps: &[&Step]) -> Result<(Vec<RepoPath>, Vec<RepoPath>)> {
        let Rewind { branch, from, to, is_done } = rewind;
        let changes = self.repo.changes_without_renames(from, to)?;
        let mut staged: HashSet<_> =
            self.repo.staged_without_renames(Some(from))?.into_iter().map(|it| it.path).collect();
        staged.extend(steps.iter().flat_map(|step| &step.branch).flat_map(|moved| moved.staged.iter().cloned()));
        if !is_done {
            let ids: Vec<_> = steps.iter().map(|step| step.id.to_string()).collect();
            self.repo.move_branch(branch, [from, to], &ids.join(" "))?;
        }
        let (left, following): (Vec<_>, Vec<_>) = changes.iter().partition(|change| staged.contains(&change.path));
        self.repo.set_index_entries(following.iter().map(|change| (&change.path, change.new.as_ref())))?;
        let left = left.into_iter().map(|change| change.path.clone()).collect();
        Ok((changes.into_iter().map(|change| change.path).collect(), left))
    }
}
