//! Whether what steps did to the branch can be taken back, and doing that.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::{Chosen, Undoer};
use crate::git::Repo;
use crate::history::dropped;
use crate::history::records::{Step, StepChange, short_name};
use crate::model::{ObjectId, RepoPath, text};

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

impl Undoer<'_> {
    fn half_done(&self) -> Result<Option<Obstacle>> {
        let obstacle = |operation| Obstacle {
            reason: format!("`git {operation}` is half done here"),
            instead: format!("{operation} --abort"),
        };
        Ok(self.history.repo.unfinished()?.map(obstacle))
    }

    /// Taking out what a merge has brought so far would leave git to commit an empty one.
    pub fn half_done_merge(&self, chosen: &[Chosen], places: &[RepoPath]) -> Result<Option<Obstacle>> {
        let head = self.history.repo.head()?;
        let is_brought = |it: &StepChange| it.record.is_merged && !it.is_undone && it.path.is_selected_by(places);
        let began_it = |it: &Chosen| it.step.head.to == head && it.step.parts.iter().any(is_brought);
        if chosen.iter().any(began_it) { self.half_done() } else { Ok(None) }
    }

    /// For steps that moved the branch, the oldest first. There must be one.
    pub fn rewind(&self, steps: &[&Step]) -> Result<Result<Rewind, Obstacle>> {
        let (repo, branch) = (self.history.repo, self.history.branch()?);
        let refuse = |reason: String, instead: String| Ok(Err(Obstacle { reason, instead }));
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        if let Some(obstacle) = self.half_done()? {
            return Ok(Err(obstacle));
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
        if let Some(reason) = self.reliance_on(&made, &removed, &branch, steps)? {
            return refuse(reason, instead);
        }
        // As after a merge of a branch that was then deleted. An undo may take back all that it brought.
        if !steps.iter().any(|step| step.is_undo()) && head.as_ref() == Some(from) {
            let refs = repo.lasting_refs()?;
            let kept = refs.iter().filter(|(name, _)| *name != branch).chain(removed_branches(steps));
            let kept = kept.map(|(_, id)| id).chain([to]);
            let mut others = repo.commits_only_in([from], kept)?;
            others.retain(|id| !made.contains(&id));
            if let [latest, ..] = &dropped::left_out(self.history, &others, to, removed.len())?[..] {
                let reason = format!("{} would be on no branch, and those steps did not make it", repo.commit(latest)?);
                return refuse(reason, format!("branch kept-{0} {0}", latest.short()));
            }
        }
        Ok(Ok(Rewind { is_done: head.as_ref() == Some(to), branch, from: from.clone(), to: to.clone() }))
    }

    /// Who else has the commits that were `made`, and would be at odds with a branch that lacks all those `removed`.
    fn reliance_on(
        &self,
        made: &[&ObjectId],
        removed: &[ObjectId],
        branch: &str,
        steps: &[&Step],
    ) -> Result<Option<String>> {
        let repo = self.history.repo;
        let Some(&oldest) = made.last() else { return Ok(None) };
        for (name, tip) in repo.refs_containing(made)? {
            if let Some(remote) = name.strip_prefix("refs/remotes/") {
                return Ok(Some(format!("{} has those commits", text::printable(remote))));
            } else if name != branch && !removed.contains(&tip) {
                return Ok(Some(format!("{} has built on those commits", short_name(&name))));
            }
        }
        for worktree in repo.worktrees()?.into_iter().filter(|it| it.branch.is_none()) {
            let Some(tip) = Repo::containing(&worktree.root)?.map(|it| it.head()).transpose()?.flatten() else {
                continue;
            };
            if !removed.contains(&tip) && repo.commits_only_in([oldest], [&tip])?.is_empty() {
                return Ok(Some(format!("{} has built on those commits", text::path_word(&worktree.root))));
            }
        }
        // A clone of one branch has no copy of what it pushes of another.
        let name = branch.strip_prefix("refs/heads/").unwrap_or(branch);
        let is_copy = |other: &str| other.starts_with("refs/remotes/") && other.ends_with(&format!("/{name}"));
        let has_copy = repo.lasting_refs()?.iter().any(|(other, _)| is_copy(other));
        let pushes_by_name =
            repo.config_text(&format!("branch.{name}.merge"))?.is_some_and(|it| it == branch.as_bytes());
        let is_pushed = pushes_by_name || steps.iter().flat_map(|step| &step.branch).any(|moved| moved.is_pushed);
        Ok((is_pushed && !has_copy)
            .then(|| format!("{} has been pushed, perhaps with those commits", short_name(branch))))
    }

    /// Moves the branch, and the index where nothing else is staged. Returns the paths that differ between the two
    /// commits, and those of them at which the index stays.
    pub fn move_back(&self, rewind: &Rewind, steps: &[&Step]) -> Result<(Vec<RepoPath>, Vec<RepoPath>)> {
        let Rewind { branch, from, to, is_done } = rewind;
        let changes = self.history.repo.changes_without_renames(from, to)?;
        let mut staged: HashSet<_> =
            self.history.repo.staged_without_renames(Some(from))?.into_iter().map(|it| it.path).collect();
        staged.extend(steps.iter().flat_map(|step| &step.branch).flat_map(|moved| moved.staged.iter().cloned()));
        for (name, tip) in removed_branches(steps) {
            self.history.repo.restore_branch(name, tip)?;
        }
        if !is_done {
            let ids: Vec<_> = steps.iter().map(|step| step.id.to_string()).collect();
            self.history.repo.move_branch(branch, [from, to], &ids.join(" "))?;
        }
        let (left, following): (Vec<_>, Vec<_>) = changes.iter().partition(|change| staged.contains(&change.path));
        self.history.repo.set_index_entries(following.iter().map(|change| (&change.path, change.new.as_ref())))?;
        let left = left.into_iter().map(|change| change.path.clone()).collect();
        Ok((changes.into_iter().map(|change| change.path).collect(), left))
    }
}

/// The branches that landings have removed.
fn removed_branches<'s>(steps: &'s [&Step]) -> impl Iterator<Item = &'s (String, ObjectId)> {
    steps.iter().flat_map(|step| &step.branch).flat_map(|moved| &moved.removed)
}
