//! Takes steps' changes out of the working tree, and keeps what anyone has done since.

mod branch;
mod choice;
mod file;
mod net;
mod plan;
mod renames;
mod unstaging;

use anyhow::{Result, bail, ensure};

use super::attribute::Undoes;
use super::opening::History;
use super::record::Recorder;
use super::records::{Actor, CallKind, Step, StepChange};
use super::write::{Writer, Written};
use crate::model::{RepoPath, text};
use branch::{Obstacle, Rewind};
use plan::{Destination, Plan, Taken};
use renames::stranded;
use unstaging::Unstaged;

pub use choice::{Choice, Chosen, How};

pub struct Request<'a> {
    pub choice: Choice<'a>,
    /// Only changes at or below these count, if there are any. The branch then stays.
    pub places: &'a [RepoPath],
    /// Whether to take back what the steps did to the branch. A turn's commits always count.
    pub with_commits: bool,
    /// Whether to write conflict markers where a later change is in the way.
    pub with_markers: bool,
}

#[derive(Default)]
pub struct Undone {
    pub chosen: Vec<Chosen>,
    pub written: Written,
    pub rewind: Option<Rewind>,
    /// Whether it takes out changes that a commit which stays holds.
    pub reverts_commit: bool,
    /// Whether the index still holds some of what was undone.
    pub is_still_staged: bool,
    /// The files in which a later change is in the way. Those that were written have conflict markers.
    pub conflicts: Vec<RepoPath>,
    /// The files that only changed while the agent's programs ran, so that a person may have saved them.
    pub probable: Vec<RepoPath>,
    /// If there is one, nothing has changed.
    pub obstacle: Option<Obstacle>,
}

impl Request<'_> {
    /// Those of the steps whose moves of the branch it takes back, the oldest first.
    pub fn moves<'c>(&self, chosen: &'c [Chosen]) -> Vec<&'c Chosen> {
        // A step and its undo cancel out.
        let is_meant = |it: &&Chosen| self.places.is_empty() && (self.with_commits || matches!(it.how, How::InTurn(_)));
        let moves = chosen.iter().filter(is_meant).filter(|it| it.step.moved_branch().is_some());
        moves.filter(|it| !it.step.is_undone && !is_undo_among(&it.step, chosen)).collect()
    }
}

/// Plans and carries out undos.
pub struct Undoer<'a> {
    history: &'a History<'a>,
}

impl<'a> Undoer<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        Self { history }
    }

    /// With no actor it is a dry run.
    pub fn undo(&self, request: &Request, actor: Option<&Actor>) -> Result<Undone> {
        // A call that is still going, such as a `guard run`, may have done more than any scan has seen.
        if self.history.running_calls()?.iter().any(|call| call.kind != CallKind::Files)
            && !matches!(request.choice, Choice::Ids(_))
        {
            Recorder::of(self.history).catch_up()?;
        }
        let _lock = self.history.lock()?;
        let chosen = self.choose(&request.choice, request.places)?;
        ensure_here(&chosen, request)?;
        let moves = request.moves(&chosen);
        let steps: Vec<_> = moves.iter().map(|it| &it.step).collect();
        let rewind = match moves.iter().find(|it| it.agent().is_some_and(|agent| !it.step.is_only_by(agent))) {
            Some(Chosen { step, .. }) => Some(Err(Obstacle {
                reason: format!("{} moved the branch while another agent's command ran", step.id),
                instead: "reflog".to_owned(),
            })),
            None if steps.is_empty() => self.half_done_merge(&chosen, request.places)?.map(Err),
            None => Some(self.rewind(&steps)?),
        };
        let rewind = match rewind.transpose() {
            Ok(rewind) => rewind,
            Err(obstacle) => return Ok(Undone { obstacle: Some(obstacle), chosen, ..Undone::default() }),
        };

        let mut changes = self.changes_by_path(&chosen, &moves, request.places)?;
        let head = rewind.as_ref().map_or_else(|| self.history.repo.head(), |rewind| Ok(Some(rewind.to.clone())))?;
        let destination = Destination { head: head.as_ref(), first_move: steps.first().copied() };
        let mut plan = self.plan(&mut changes, destination, request.with_markers)?;
        let has_failed = plan.skipped.iter().any(|skip| skip.is_failure);
        // Half of it would leave the branch and the files at odds.
        let rewind = rewind.filter(|_| !has_failed);
        if rewind.is_none() && !steps.is_empty() {
            plan.wanted.clear();
            plan.only_in_history.clear();
        }
        plan.taken.retain(|path, _| plan.wanted.contains_key(path));
        let mut undoes = Undoes::of(&plan.taken);
        // Changes that are not in the working tree may only be stashed.
        let does_anything = rewind.is_some() || !plan.wanted.is_empty();
        if request.places.is_empty() && !has_failed && does_anything {
            // What is chosen as an agent's may have been left in part, and its changes say which.
            let is_whole = |it: &&Chosen| match it.step.moved_branch() {
                Some(_) => steps.iter().any(|step| step.id == it.step.id),
                None => !matches!(it.how, How::AsAgents(_)) && !it.step.is_undone && !is_undo_among(&it.step, &chosen),
            };
            undoes.steps = chosen.iter().filter(is_whole).map(|it| it.step.id).collect();
        }
        let (mut written, is_still_staged) = match actor {
            None => (Written { paths: plan.wanted.keys().cloned().collect(), ..Written::default() }, false),
            Some(actor) => {
                self.carry_out(&mut plan, &changes, rewind.as_ref().map(|it| (it, &steps[..])), (actor, undoes))?
            }
        };
        let probable = written.paths.iter().filter(|path| plan.taken[*path].iter().all(is_probable)).cloned().collect();
        let Plan { skipped, unsaved, conflicts, reverts_commit, .. } = plan;
        written.skipped.extend(skipped.into_iter().chain(unsaved));
        written.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Undone { chosen, written, rewind, reverts_commit, is_still_staged, conflicts, probable, obstacle: None })
    }

    /// Moves the branch, then the index and then the files. Also returns whether some of it is still staged.
    fn carry_out(
        &self,
        plan: &mut Plan,
        changes: &Taken,
        rewind: Option<(&Rewind, &[&Step])>,
        (actor, mut undoes): (&Actor, Undoes),
    ) -> Result<(Written, bool)> {
        let differing;
        (differing, undoes.staged) =
            rewind.map(|(it, steps)| self.move_back(it, steps)).transpose()?.unwrap_or_default();
        let Unstaged { replaced, is_partial } = self.unstage(plan, &differing)?;
        let changes_index = rewind.is_some() || !replaced.is_empty();
        undoes.restaged = replaced;
        let writer = Writer::of(self.history);
        let mut written = writer.place_files(std::mem::take(&mut plan.wanted), &plan.current)?;
        writer.put_back(stranded(changes, &written.skipped, written.paths.iter()), &plan.current, &mut written)?;
        self.drop_intents_to_add(&plan.taken)?;
        let written =
            writer.record_written(written, (actor, undoes), rewind.map(|(it, _)| (&it.to, &differing[..])))?;
        if changes_index {
            self.history.repo.refresh_index();
        }
        Ok((written, is_partial))
    }
}

fn is_probable((chosen, change): &(&Chosen, StepChange)) -> bool {
    chosen.agent().is_some() && change.id > 0 && !change.record.basis().is_written()
}

fn is_undo_among(step: &Step, chosen: &[Chosen]) -> bool {
    step.undoes.iter().any(|id| chosen.iter().any(|it| it.step.id.0 == *id))
}

fn ensure_here(chosen: &[Chosen], request: &Request) -> Result<()> {
    if let Some(Step { id, root, .. }) = chosen.iter().map(|it| &it.step).find(|step| !step.is_here) {
        let there = text::path_word(root);
        let here = format!("write its files back here with `guard restore --from {id}`");
        ensure!(root.exists(), "{id} happened in {there}, which is gone; {here}");
        bail!("{id} happened in another worktree; undo it with `guard -C {there} undo {id}`, or {here}");
    }
    for place in request.places.iter().filter(|_| matches!(request.choice, Choice::Ids(_))) {
        ensure!(
            chosen.iter().flat_map(|it| &it.step.parts).any(|part| place.contains(&part.path)),
            "that step did not change {place}; `guard history PATH` lists the steps that did"
        );
    }
    Ok(())
}

impl Undoes {
    fn of(taken: &Taken) -> Self {
        let mut undoes = Self::default();
        for (path, changes) in taken {
            let recorded = || changes.iter().filter(|(_, change)| change.id > 0);
            let written = recorded().filter(|(_, it)| it.record.after.is_some() && it.record.undoes.is_empty());
            undoes.changes.insert(path.clone(), recorded().map(|(_, change)| change.id).collect());
            undoes.writers.insert(path.clone(), written.map(|(chosen, _)| &chosen.step.authors).collect());
        }
        undoes
    }
}
