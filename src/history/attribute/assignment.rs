//! Gives each difference to the calls that may have made it, as a step and as the file's authors.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::following::{Cause, Follower};
use crate::history::notices::Notices;
use crate::history::opening::History;
use crate::history::records::{
    Actor, Authors, Basis, BranchMove, CallId, CallKind, CallState, Candidate, ChangeRecord, HeadChange, Notice,
    OpenCall, Outcome, Present, Recorded, Restaged, StepId, Version, Words, WorktreeId, Write, explaining, vocabulary,
};
use crate::history::scan::{Arrival, Difference, Found};
use crate::history::stamp::Stamp;
use crate::history::store::Calls;
use crate::model::{AgentName, RepoPath};

type ActorKey = (Option<CallId>, Option<AgentName>);

/// A file tool's result is held against its input up to this size.
pub const EXPLAINED_SIZE: u64 = 8 << 20;

/// Who, beside the open calls, may have made what a scan finds.
#[derive(Clone, Copy)]
pub enum Moment<'a> {
    Between,
    /// A call is ending. `began` is when it really started, where its host says so.
    End {
        call: CallId,
        began: Option<Timestamp>,
    },
    /// One of guard's commands has written these very paths.
    Command(&'a Actor, &'a Undoes),
}

/// What one of guard's commands takes back.
#[derive(Default)]
pub struct Undoes {
    /// The ids of each path's changes.
    pub changes: BTreeMap<RepoPath, Vec<i64>>,
    /// The steps that it takes back whole.
    pub steps: Vec<StepId>,
    /// Where it moves the branch: the paths whose entries in the index it leaves alone.
    pub staged: Vec<RepoPath>,
    pub restaged: BTreeMap<RepoPath, Restaged>,
    /// Who wrote what it takes out of each path, committed or not.
    pub writers: BTreeMap<RepoPath, Authors>,
}

pub struct Assignment<'a> {
    history: &'a History<'a>,
    worktree: WorktreeId,
    root: &'a Path,
    moment: Moment<'a>,
    open: &'a [OpenCall],
    present: Vec<Present>,
    calls: Calls<'a>,
    steps: BTreeMap<Vec<ActorKey>, StepId>,
    head: &'a HeadChange,
    now: Timestamp,
}

impl<'a> Assignment<'a> {
    /// `open` are this worktree's calls, and `head` is where HEAD was and is.
    pub fn new(
        history: &'a History<'a>,
        root: &'a Path,
        moment: Moment<'a>,
        open: &'a [OpenCall],
        head: &'a HeadChange,
    ) -> Result<Self> {
        let now = Timestamp::now();
        let mut calls = history.store.calls(None, now)?;
        if let Moment::End { call, began } = moment {
            calls = calls.with_ended(call, began);
        }
        let present = history.store.present(now)?;
        Ok(Self {
            history,
            worktree: history.worktree,
            root,
            moment,
            open,
            present,
            calls,
            steps: BTreeMap::new(),
            head,
            now,
        })
    }

    /// For another worktree, which is gone, so that only its steps matter.
    pub fn in_removed(self, worktree: WorktreeId) -> Self {
        Self { worktree, ..self }
    }

    /// Returns the steps that were made or added to.
    pub fn record(mut self, found: &Found, branch: Option<BranchMove>) -> Result<Vec<StepId>> {
        let (history, differences, mut committer) = (self.history, &found.differences[..], Authors::default());
        let movers = if found.is_all_outside() { Vec::new() } else { self.head_movers() };
        committer.agents.extend(movers.iter().filter_map(|mover| mover.agent.clone()));
        let mut follower = Follower::new(history, differences, committer);
        let size = |version: &Option<Version>| version.as_ref().and_then(Version::stored).map_or(0, |(_, size)| size);
        let mut order: Vec<_> = differences.iter().collect();
        order.sort_by_key(|it| size(&it.now.version).cast_signed() - size(&it.before.version).cast_signed());
        let replaced: HashSet<_> = differences.iter().filter_map(|it| Some(&it.before.version.as_ref()?.id)).collect();
        let changed: HashSet<_> = differences.iter().map(|it| &it.path).collect();
        let is_renamed = |it: &Difference| {
            // An ignored file goes along with its directory, and the history never saw it there.
            let is_planned = self.open.iter().any(|open| match open.call.plan.source_of(&it.path) {
                Some(Write::MoveOf(source)) => changed.contains(&source),
                source => source.is_some(),
            });
            is_planned || it.now.version.as_ref().is_some_and(|version| replaced.contains(&version.id))
        };
        let renamed: HashSet<_> =
            differences.iter().filter(|it| it.is_older_file && is_renamed(it)).map(|it| &it.path).collect();
        let undoing = if let Moment::Command(_, undoes) = self.moment { Some(undoes) } else { None };
        let is_by_line = |it: &&Difference| !it.before.authors.is_empty() || it.before.head != it.now.head;
        history.learn_conversions(differences.iter().filter(is_by_line).map(|it| &it.path))?;
        let mut losses = Vec::new();
        for difference @ Difference { path, before, now, .. } in order {
            let mut candidates = self.candidates(difference)?;
            // Whoever committed a change is likelier to have made it than a program that merely ran.
            candidates.retain(|(_, basis)| basis.is_written() || !found.is_all_outside() || now.is_uncommitted());
            let (actors, cause) = self.cause(path, &candidates)?;
            let step = (before.arrival != Arrival::Unchanged).then(|| self.step_of(&actors)).transpose()?;
            let is_moved_in = undoing.is_none() && self.is_moved_in(difference, &cause, &renamed)?;
            let is_here = self.worktree == history.worktree;
            let outcome =
                is_here.then(|| follower.follow(difference, &cause, &self.calls)).transpose()?.unwrap_or_default();
            if let Some(step) = step {
                let undoes = undoing.and_then(|it| it.changes.get(path));
                let change = ChangeRecord {
                    before: before.version.clone(),
                    after: now.version.clone(),
                    head: difference.head.clone(),
                    earlier: before.authors.clone(),
                    is_named: cause.basis == Basis::Tool
                        || undoes.is_some()
                        || cause.plans.iter().any(|it| it.names(path)),
                    is_written: Some(cause.basis.is_written()),
                    in_stash: Some(cause.plans.iter().any(|plan| plan.stashes)),
                    is_passing: now.is_passing,
                    came_back: outcome.came_back && undoing.is_none(),
                    is_unstashed: cause.plans.iter().any(|plan| plan.unstashes.contains(path)),
                    is_moved_in,
                    undoes: undoes.cloned().unwrap_or_default(),
                    restaged: undoing.and_then(|it| it.restaged.get(path)).cloned(),
                };
                history.store.add_change(step, path, &change)?;
            }
            let recorded = Recorded { authors: outcome.work.authors, ..now.clone() };
            history.store.set_file(self.worktree, path, difference.is_followed.then_some(&recorded))?;
            self.tell(&outcome.committed, &movers, |by| Notice::Committed { path: path.clone(), by })?;
            let is_undone = undoes_work(self.moment) || !now.is_uncommitted() || now.version.is_none();
            let lost = undoing.and_then(|it| it.writers.get(path)).into_iter().fold(outcome.lost, Authors::and);
            losses.push((path, outcome.gone, lost, actors, is_undone));
        }
        for (path, mut gone, lost, actors, is_undone) in losses {
            gone.retain(|run| !follower.has_turned_up(run));
            let lost = gone.iter().map(|run| &run.authors).collect::<Authors>().and(&lost);
            let notice = |by| Notice::Gone { path: path.clone(), by };
            self.tell(&lost, &actors, notice)?;
            if is_undone && actors.iter().all(|actor| actor.agent.is_none()) {
                self.tell_those(|_| true, &lost, &actors, notice)?;
            }
        }
        if let Some(branch) = branch {
            if let Some(name) = branch.switched_from.as_ref().map(|_| branch.name.clone()) {
                let mut here = Authors::default();
                let is_here = |one: &&Present| one.worktree == history.worktree;
                here.agents.extend(self.present.iter().filter(is_here).map(|one| one.agent.clone()));
                self.tell(&here, &movers, |by| Notice::Switched { branch: name.clone(), by })?;
            }
            let step = self.step_of(&movers)?;
            history.store.add_branch_move(step, self.head, branch)?;
        }
        Ok(self.steps.into_values().collect())
    }

    /// Whether the file came from out of view, and may be the only copy. `renamed` came from where the scan saw them go.
    fn is_moved_in(&self, difference: &Difference, cause: &Cause, renamed: &HashSet<&RepoPath>) -> Result<bool> {
        let Difference { path, before, now, head, is_older_file, .. } = difference;
        let is_planned = cause.plans.iter().any(|plan| plan.moves_in(path));
        let is_from_elsewhere = *is_older_file && before.arrival == Arrival::Written && !renamed.contains(path);
        if before.version.is_none() {
            return Ok(is_planned || is_from_elsewhere);
        }
        // Over another file it is as often the agent's own output, or a backup of what was there.
        let Some(version) = now.version.as_ref().filter(|_| is_planned && is_from_elsewhere) else { return Ok(false) };
        Ok(head.as_ref().is_none_or(|it| it.id != version.id)
            && self.history.store.last_owner(self.history.worktree, path, Some(&version.id))?.is_none())
    }

    /// Leaves a notice for those of the authors that are at work, unless they or their kin are among the actors.
    fn tell(&self, authors: &Authors, actors: &[Actor], notice: impl Fn(Option<AgentName>) -> Notice) -> Result<()> {
        self.tell_those(
            |agent| self.present.iter().any(|one| one.agent == *agent && one.is_at_work),
            authors,
            actors,
            notice,
        )
    }

    fn tell_those(
        &self,
        is_told: impl Fn(&AgentName) -> bool,
        authors: &Authors,
        actors: &[Actor],
        notice: impl Fn(Option<AgentName>) -> Notice,
    ) -> Result<()> {
        let agents = || actors.iter().filter_map(|actor| actor.agent.as_ref());
        for agent in authors.possible_agents() {
            let is_kin = |other: &AgentName| agent.includes(other) || other.includes(agent);
            if is_told(agent) && !agents().any(is_kin) {
                Notices::of(self.history).leave(agent, &notice(agents().next().cloned()))?;
            }
        }
        Ok(())
    }

    fn step_of(&mut self, actors: &[Actor]) -> Result<StepId> {
        let key: Vec<_> = actors.iter().map(|actor| (actor.call, actor.agent.clone())).collect();
        if let Some(known) = self.steps.get(&key) {
            return Ok(*known);
        }
        let began = if let Moment::End { began, .. } = self.moment { began } else { None };
        let step = self.history.store.step_for(self.worktree, actors, self.head.from.as_ref(), began, self.now)?;
        Ok(*self.steps.entry(key).or_insert(step))
    }

    fn programs(&self) -> impl Iterator<Item = &'a OpenCall> + use<'a> {
        self.open.iter().filter(|open| matches!(open.call.kind, CallKind::Program | CallKind::Run))
    }

    fn is_alive(&self, open: &OpenCall) -> bool {
        open.state != CallState::Silent || matches!(self.moment, Moment::End { call, .. } if call == open.id)
    }

    fn head_movers(&self) -> Vec<Actor> {
        if let Moment::Command(actor, _) = self.moment {
            return vec![actor.clone()];
        }
        let is_planned = self.programs().any(|open| open.call.plan.moves_head && self.is_alive(open));
        self.programs().filter(|open| open.call.plan.moves_head || !is_planned).map(Actor::of).collect()
    }

    fn cause(&self, path: &RepoPath, candidates: &[(&'a OpenCall, Basis)]) -> Result<(Vec<Actor>, Cause<'a>)> {
        let (actors, evidence): (Vec<_>, Vec<_>) = match self.moment {
            Moment::Command(actor, _) => (vec![actor.clone()], vec![Basis::Command]),
            _ => candidates.iter().map(|(open, basis)| (Actor::of(open), *basis)).unzip(),
        };
        let candidate = |(actor, basis): (&Actor, &Basis)| {
            Some(Candidate { call: actor.call, agent: actor.agent.clone()?, basis: *basis })
        };
        let authors = Authors::among(actors.iter().zip(&evidence).filter_map(candidate).collect(), self.now);
        let plans: Vec<_> = candidates.iter().map(|(open, _)| &open.call.plan).collect();
        let basis = evidence.iter().copied().min().unwrap_or_default();
        let is_return = undoes_work(self.moment) || plans.iter().any(|plan| plan.unstashes.contains(path));
        Ok((actors, Cause { authors: authors.settled(&self.calls)?, basis, is_return, plans }))
    }

    /// The calls that explain a difference best, and those that would if they turned out to be alive.
    fn candidates(&self, difference: &Difference) -> Result<Vec<(&'a OpenCall, Basis)>> {
        let Difference { path, before, now, .. } = difference;
        if before.arrival != Arrival::Written || matches!(self.moment, Moment::Command(..)) {
            return Ok(Vec::new());
        }
        let edits = self.open.iter().filter(|open| open.call.kind == CallKind::Files);
        let (tools, expected): (Vec<_>, Vec<_>) =
            edits.filter_map(|open| Some((open, open.call.plan.expected(path)?))).unzip();
        if !tools.is_empty() {
            let words = |version: &Option<Version>| {
                let text = version.as_ref().map(|version| self.history.text(path, version)).transpose()?;
                anyhow::Ok(text.map(|text| text.map(|text| Words::of(&text)).unwrap_or_default()))
            };
            let explained = explaining(&expected, words(&before.version)?.unwrap_or_default(), words(&now.version)?);
            let explained =
                explained.into_iter().map(|at| tools[at]).filter(|open| !self.is_too_early(open, difference));
            let explained: Vec<_> = explained.map(|open| (open, Basis::Tool)).collect();
            let is_ending = |open: &&OpenCall| matches!(self.moment, Moment::End { call, .. } if call == open.id);
            if !explained.is_empty() || tools.iter().any(is_ending) {
                return Ok(explained);
            }
        }
        let outcome = match (&before.version, &now.version) {
            (_, None) => Outcome::Removed,
            (None, _) => Outcome::Added,
            (Some(before), Some(now)) if before.id == now.id => Outcome::ModeChanged,
            _ => Outcome::Edited,
        };
        let running = self.programs().filter(|open| !self.is_too_early(open, difference));
        let mut all: Vec<_> = running.map(|open| (open, open.call.plan.basis(path, outcome))).collect();
        let strongest = all.iter().filter(|(open, _)| self.is_alive(open)).map(|(_, basis)| basis.rank()).max();
        all.retain(|(_, basis)| Some(basis.rank()) >= strongest);
        if strongest == Some(Basis::Script) && all.len() > 1 {
            let text = |version: &Option<Version>| {
                version.as_ref().map_or(Ok(Some(Vec::new())), |it| self.history.text(path, it))
            };
            if let Some((before, now)) = text(&before.version)?.zip(text(&now.version)?) {
                let new = &vocabulary(&now) - &vocabulary(&before);
                let spells = |(open, _): &(&OpenCall, Basis)| new.is_subset(&open.call.plan.vocabulary);
                if all.iter().any(spells) {
                    all.retain(spells);
                }
            }
        } else if strongest == Some(Basis::Running) {
            let is_at_work = |agent: &AgentName| self.present.iter().any(|one| one.is_at_work && one.agent == *agent);
            let is_unrelated = |agent: &AgentName| all.iter().all(|(open, _)| open.call.agent.root() != agent.root());
            let background = self.open.iter().filter(|open| open.call.kind == CallKind::Background);
            let sharing = background.filter(|open| is_at_work(&open.call.agent) && is_unrelated(&open.call.agent));
            all.extend(sharing.map(|open| (open, Basis::Running)).collect::<Vec<_>>());
        }
        Ok(all)
    }

    /// Whether the file changed while the call was still waiting, as for a permission.
    fn is_too_early(&self, open: &OpenCall, difference: &Difference) -> bool {
        let Moment::End { call, began: Some(began) } = self.moment else { return false };
        let file = self.root.join(difference.path.as_path());
        let is_deleted_early =
            || file.ancestors().find_map(Stamp::of).is_some_and(|directory| directory.predates(began));
        // A file that is older still was moved here with its directory.
        let is_written_early = |stamp: Stamp| stamp.predates(began) && !stamp.predates(open.call.started);
        call == open.id && difference.now.stamp.map_or_else(is_deleted_early, is_written_early)
    }
}

fn undoes_work(moment: Moment) -> bool {
    matches!(moment, Moment::Command(_, undoes) if !undoes.changes.is_empty() || !undoes.steps.is_empty())
}
