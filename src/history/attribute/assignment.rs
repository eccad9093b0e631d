//! Gives each difference to the calls that may have made it, as a step and as the file's authors.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::following::{Followed, Follower};
use crate::history::notices::Notices;
use crate::history::opening::History;
use crate::history::records::{
    Actor, Authors, Basis, BranchMove, CallId, ChangeRecord, HeadChange, Notice, OpenCall, Present, Recorded, Restaged,
    Run, StepId, Version, WorktreeId, Write,
};
use crate::history::scan::{Arrival, Difference, Found};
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

impl Moment<'_> {
    pub(super) fn undoes_work(self) -> bool {
        matches!(self, Self::Command(_, undoes) if !undoes.changes.is_empty() || !undoes.steps.is_empty())
    }
}

/// What one of guard's commands takes back, or adds to.
#[derive(Default)]
pub struct Undoes {
    /// The ids of each path's changes.
    pub changes: BTreeMap<RepoPath, Vec<i64>>,
    /// The steps that it takes back whole.
    pub steps: Vec<StepId>,
    /// Where it moves the branch: the paths whose entries in the index it leaves alone.
    pub staged: Vec<RepoPath>,
    pub restaged: BTreeMap<RepoPath, Restaged>,
    /// The step of which this is more.
    pub continues: Option<StepId>,
    /// Who wrote what it takes out of each path, committed or not.
    pub writers: BTreeMap<RepoPath, Authors>,
}

pub struct Assignment<'a> {
    pub(super) history: &'a History<'a>,
    pub(super) worktree: WorktreeId,
    pub(super) root: &'a Path,
    pub(super) moment: Moment<'a>,
    pub(super) open: &'a [OpenCall],
    pub(super) present: Vec<Present>,
    pub(super) calls: Calls<'a>,
    steps: BTreeMap<Vec<ActorKey>, StepId>,
    head: &'a HeadChange,
    pub(super) now: Timestamp,
}

/// What the differences of one scan have in common.
struct Pass<'a> {
    follower: Follower<'a>,
    renamed: HashSet<&'a RepoPath>,
    found: &'a Found,
    /// Who moved HEAD, if it moved.
    movers: Vec<Actor>,
    losses: Vec<Loss>,
}

/// What has left a file. Its lines may yet turn up in another.
struct Loss {
    path: RepoPath,
    gone: Vec<Run>,
    lost: Authors,
    actors: Vec<Actor>,
    is_undone: bool,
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
        let is_by_line = |it: &&Difference| !it.before.authors.is_empty() || it.before.head != it.now.head;
        history.learn_conversions(differences.iter().filter(is_by_line).map(|it| &it.path))?;
        let (follower, renamed) = (Follower::new(history, differences, committer), self.renamed_among(differences));
        let mut pass = Pass { follower, renamed, found, movers, losses: Vec::new() };

        // Files that lose lines come before those that gain them.
        let size = |version: &Option<Version>| version.as_ref().and_then(Version::stored).map_or(0, |(_, size)| size);
        let mut order: Vec<_> = differences.iter().collect();
        order.sort_by_key(|it| size(&it.now.version).cast_signed() - size(&it.before.version).cast_signed());
        for difference in order {
            let mut rest = Cow::Borrowed(difference);
            for version in self.versions_within(difference)? {
                let now = Recorded { version: Some(version.clone()), ..difference.now.clone() };
                let authors = self.record_one(&Difference { now, ..Difference::clone(&rest) }, &mut pass)?;
                let before = &mut rest.to_mut().before;
                (before.version, before.authors) = (Some(version), authors);
            }
            self.record_one(&rest, &mut pass)?;
        }
        self.tell_of_losses(&pass)?;
        if let Some(branch) = branch {
            if let Some(name) = branch.switched_from.as_ref().map(|_| branch.name.clone()) {
                let mut here = Authors::default();
                let is_here = |one: &&Present| one.worktree == history.worktree;
                here.agents.extend(self.present.iter().filter(is_here).map(|one| one.agent.clone()));
                self.tell(&here, &pass.movers, |by| Notice::Switched { branch: name.clone(), by })?;
            }
            let step = self.step_of(&pass.movers)?;
            history.store.add_branch_move(step, self.head, branch)?;
        }
        Ok(self.steps.into_values().collect())
    }

    /// The old files under a new name that came from where the scan saw them go.
    fn renamed_among<'d>(&self, differences: &'d [Difference]) -> HashSet<&'d RepoPath> {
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
        differences.iter().filter(|it| it.is_older_file && is_renamed(it)).map(|it| &it.path).collect()
    }

    /// Returns whose the file's work is afterwards.
    fn record_one(&mut self, difference: &Difference, pass: &mut Pass) -> Result<Authors> {
        let (Difference { path, before, now, .. }, store) = (difference, &self.history.store);
        let undoing = if let Moment::Command(_, undoes) = self.moment { Some(undoes) } else { None };
        let mut candidates = self.candidates(difference)?;
        // Whoever committed a change is likelier to have made it than a program that merely ran.
        candidates.retain(|(_, basis)| basis.is_written() || !pass.found.is_all_outside() || now.is_uncommitted());
        let (actors, cause) = self.cause(path, &candidates)?;
        let step = (before.arrival != Arrival::Unchanged).then(|| self.step_of(&actors)).transpose()?;
        let is_moved_in = undoing.is_none() && self.is_moved_in(difference, &cause, &pass.renamed)?;
        let is_here = self.worktree == self.history.worktree;
        let followed = is_here.then(|| pass.follower.follow(difference, &cause, &self.calls));
        let Followed { work, committed, gone, lost, came_back } = followed.transpose()?.unwrap_or_default();
        if let Some(step) = step {
            let undoes = undoing.and_then(|it| it.changes.get(path));
            let is_merged = !cause.basis.is_written() && cause.plans.iter().any(|plan| plan.merges);
            let change = ChangeRecord {
                before: before.version.clone(),
                after: now.version.clone(),
                // What an autostash merges into an edited file is in the new HEAD already.
                head: if is_merged { &before.head } else { &difference.head }.clone(),
                earlier: before.authors.clone(),
                is_named: cause.basis == Basis::Tool || undoes.is_some() || cause.plans.iter().any(|it| it.names(path)),
                is_written: Some(cause.basis.is_written()),
                in_stash: Some(cause.plans.iter().any(|plan| plan.stashes)),
                is_passing: now.is_passing,
                came_back: came_back && undoing.is_none(),
                is_unstashed: cause.plans.iter().any(|plan| plan.unstashes.contains(path)),
                is_merged,
                is_moved_in,
                undoes: undoes.cloned().unwrap_or_default(),
                restaged: undoing.and_then(|it| it.restaged.get(path)).cloned(),
            };
            store.add_change(step, path, &change)?;
        }
        let recorded = Recorded { authors: work.authors, ..now.clone() };
        store.set_file(self.worktree, path, difference.is_followed.then_some(&recorded))?;
        self.tell(&committed, &pass.movers, |by| Notice::Committed { path: path.clone(), by })?;
        // An agent whose lines are back, or that has written new ones, must hear of their loss again.
        for agent in recorded.authors.agents.difference(&before.authors.agents) {
            store.withdraw_notice(agent, &Notice::Gone { path: path.clone(), by: None })?;
        }
        let is_undone = self.moment.undoes_work() || !now.is_uncommitted() || now.version.is_none();
        let lost = undoing.and_then(|it| it.writers.get(path)).into_iter().fold(lost, Authors::and);
        if (!gone.is_empty() || !lost.is_empty()) && !self.was_committed(difference, pass.found)? {
            pass.losses.push(Loss { path: path.clone(), gone, lost, actors, is_undone });
        }
        Ok(recorded.authors)
    }

    /// Whether a commit since the last scan holds what the file held, as one on a branch that HEAD has left again.
    fn was_committed(&self, Difference { path, before, .. }: &Difference, found: &Found) -> Result<bool> {
        for commit in found.reflog.iter().filter(|moved| moved.is_commit()) {
            let held = self.history.repo.entry_at(&commit.to, path)?.map(|entry| entry.id);
            if held.as_ref() == before.version.as_ref().map(|version| &version.id) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn tell_of_losses(&self, pass: &Pass) -> Result<()> {
        for Loss { path, gone, lost, actors, is_undone } in &pass.losses {
            let gone = gone.iter().filter(|run| !pass.follower.has_turned_up(run));
            let lost = gone.map(|run| &run.authors).chain([lost]).collect();
            let notice = |by| Notice::Gone { path: path.clone(), by };
            self.tell(&lost, actors, notice)?;
            if *is_undone && actors.iter().all(|actor| actor.agent.is_none()) {
                self.tell_those(|_| true, &lost, actors, notice)?;
            }
        }
        Ok(())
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
            if is_told(agent) && !agents().any(|actor| agent.is_kin(actor)) {
                Notices::of(self.history).leave(agent, &notice(agents().next().cloned()))?;
            }
        }
        Ok(())
    }

    fn step_of(&mut self, actors: &[Actor]) -> Result<StepId> {
        let key: Vec<_> = actors.iter().map(|actor| (actor.call, actor.agent.clone())).collect();
        if let Moment::Command(_, Undoes { continues: Some(step), .. }) = self.moment {
            return Ok(*self.steps.entry(key).or_insert(*step));
        } else if let Some(known) = self.steps.get(&key) {
            return Ok(*known);
        }
        let began = if let Moment::End { began, .. } = self.moment { began } else { None };
        let step = self.history.store.step_for(self.worktree, actors, self.head.from.as_ref(), began, self.now)?;
        Ok(*self.steps.entry(key).or_insert(step))
    }
}
