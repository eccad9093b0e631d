//! Brings the history up to date: between calls, at their two events, and around guard's own commands.

mod branch;
mod changed;
mod staged;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::attribute::{Assignment, Moment, Undoes};
use super::notices::Notices;
use super::opening::History;
use super::records::{Actor, Call, CallKind, HeadChange, OpenCall, Recorded, Step, StepId, Unsaved, WorktreeId};
use super::scan::{AtStake, Before, Difference, Found, Scanner};
use crate::model::{AgentName, ObjectId, RepoPath};
use crate::platform::store::Lock;

#[derive(Default)]
pub struct Scanned {
    /// Those that were made or added to.
    pub steps: Vec<StepId>,
    /// Files and directories that the history should hold, and does not.
    pub unsaved: BTreeMap<RepoPath, Unsaved>,
    /// Those of them that have changed since the last scan.
    pub newly_unsaved: BTreeSet<RepoPath>,
}

/// How much of the worktree a scan looks at.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// With the bytes of these paths, though git may ignore them or call them unchanged.
    All(&'a [RepoPath]),
    Files(&'a [RepoPath]),
    /// Guard has moved HEAD to this commit, which changes no other files.
    Moved(&'a [RepoPath], &'a ObjectId),
}

/// Whether a call is over at its second event.
#[derive(Clone, Copy)]
pub enum Ending {
    /// With the time at which it really started, where its host says so.
    Finished(Option<Timestamp>),
    RunsOn,
}

/// A script that a call runs or a patch that it applies, with the paths that it holds.
pub type Script = (RepoPath, Vec<RepoPath>);

/// Turns scans into steps.
pub struct Recorder<'a> {
    history: &'a History<'a>,
}

impl<'a> Recorder<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        Self { history }
    }

    /// Records what has changed since the last scan, also in worktrees that have been removed.
    pub fn catch_up(&self) -> Result<Scanned> {
        self.catch_up_on(Extent::All(&[]))
    }

    /// The same for a few files, which starts no `git status` unless HEAD has moved.
    pub fn catch_up_with(&self, files: &[RepoPath]) -> Result<Scanned> {
        self.catch_up_on(Extent::Files(files))
    }

    fn catch_up_on(&self, extent: Extent) -> Result<Scanned> {
        if !self.history.coverage.is_enabled() || self.history.repo.is_bare() {
            return Ok(Scanned::default());
        }
        let _lock = self.history.lock()?;
        self.record(extent, Moment::Between, || self.record_removals(None).map(drop))
    }

    /// For a call that is known only to read.
    pub fn note_reading(&self, agent: &AgentName, now: Timestamp) -> Result<()> {
        let store = &self.history.store;
        let is_run = |open: &OpenCall| open.call.kind == CallKind::Run;
        if store.was_here_lately(self.history.worktree, agent, now)? && !store.open_calls(now)?.iter().any(is_run) {
            return Ok(());
        }
        store.write(|| store.end_runs_around(agent, now).and(store.note_at_work(self.history.worktree, agent, now)))
    }

    /// Records what came before a call, and opens it. One that arrives twice takes its own place.
    pub fn begin_call(&self, mut call: Call, scripts: &[Script]) -> Result<Scanned> {
        let (_lock, store, now) = (self.history.lock()?, &self.history.store, call.started);
        store.write(|| {
            store.abandon_calls(now, |open| open.worktree == self.history.worktree && open.call.key == call.key)?;
            if call.kind == CallKind::Run { Ok(()) } else { store.end_runs_around(&call.agent, now) }
        })?;
        let (at_stake, files) = (AtStake::of([&call.plan]), call.plan.writes.keys().cloned().collect::<Vec<_>>());
        let extent = if call.kind == CallKind::Files { Extent::Files(&files) } else { Extent::All(&[]) };
        self.record_with(extent, at_stake, Moment::Between, || {
            let states = store.calls(None, now)?;
            for (script, paths) in scripts {
                let authors = store.file(self.history.worktree, script)?.map(|file| file.authors.resolved(&states));
                if authors.transpose()?.is_some_and(|authors| authors.are_all(|agent| *agent == call.agent)) {
                    call.plan.scripted.extend(paths.iter().cloned());
                }
            }
            // Only now, so that what a person did between its turns did not happen while it was at work.
            store.note_at_work(self.history.worktree, &call.agent, now)?;
            store.open_call(self.history.worktree, &call)
        })
    }

    /// What shows that a `guard run` is alive. It must be held before its call begins.
    pub fn hold_run(&self, key: &str) -> Result<Lock> {
        Lock::acquire(&self.history.store.run_lock(key), Duration::from_secs(5))?.context("that run has begun already")
    }

    /// For a call that is denied, whether or not it has been opened.
    pub fn abandon_call(&self, key: &str, agent: &AgentName, now: Timestamp) -> Result<()> {
        self.history.store.write(|| {
            let (own, others): (Vec<_>, Vec<_>) = self.open_here()?.into_iter().partition(|open| open.call.key == key);
            // Or the next scan would look at every ignored file that was saved for it.
            let is_needed = |path: &RepoPath| {
                others.iter().flat_map(|it| &it.call.plan.destroys).any(|it| it.contains(path) || path.contains(it))
            };
            for path in own.iter().flat_map(|open| &open.call.plan.destroys).filter(|path| !is_needed(path)) {
                self.history.store.drop_passing_files(self.history.worktree, path)?;
            }
            self.history.store.abandon_calls(now, |open| open.call.key == key)?;
            self.history.store.end_runs_around(agent, now)?;
            self.history.store.note_at_work(self.history.worktree, agent, now)
        })
    }

    fn open_here(&self) -> Result<Vec<OpenCall>> {
        Ok(self
            .history
            .store
            .open_calls(Timestamp::now())?
            .into_iter()
            .filter(|open| open.worktree == self.history.worktree)
            .collect())
    }

    /// Records what a call did here, and in any worktree that it removed. Returns the steps that it has a part in.
    pub fn end_call(&self, key: &str, ending: Ending) -> Result<(Vec<Step>, Scanned)> {
        let (_lock, store) = (self.history.lock()?, &self.history.store);
        let own =
            self.open_here()?.into_iter().find(|open| open.call.key == key && open.call.kind != CallKind::Background);
        let Some(OpenCall { id, call, .. }) = own else { return Ok(Default::default()) };
        let began = if let Ending::Finished(began) = ending { began } else { None };
        let files = call.plan.writes.keys().cloned().collect::<Vec<_>>();
        let extent = if call.kind == CallKind::Files { Extent::Files(&files) } else { Extent::All(&[]) };
        let mut steps = Vec::new();
        let scanned = self.record(extent, Moment::End { call: id, began }, || {
            let removals = if call.kind == CallKind::Files { Vec::new() } else { self.record_removals(Some(key))? };
            store.note_at_work(self.history.worktree, &call.agent, Timestamp::now())?;
            match ending {
                Ending::Finished(_) => {
                    store.close_call(id, began.or((call.kind == CallKind::Run).then_some(call.started)))?;
                }
                Ending::RunsOn => store.send_to_background(id, &call)?,
            }
            if call.plan.pushes {
                self.note_push()?;
            }
            // Scans by others may have seen all that it did.
            steps = self
                .history
                .steps_numbered(store.steps_of_call(id, &call.agent, call.started)?.into_iter().chain(removals))?;
            let own = || steps.iter().filter(|step| step.is_here && step.involves(&call.agent));
            if own().any(|step| !step.parts.is_empty() || step.moved_head().is_some()) {
                store.note_changed_files(self.history.worktree, &call.agent)?;
            }
            let changed = own().filter(|step| step.is_only_by(&call.agent)).flat_map(|step| &step.parts);
            Notices::of(self.history)
                .introduce(&call.agent, &changed.filter(|it| !it.record.is_passing).map(|it| it.path.clone()).collect())
        })?;
        Ok((steps, scanned))
    }

    pub fn begin_turn(&self, agent: &AgentName, conversation: Option<&str>, prompt: Option<&str>) -> Result<()> {
        let prompt = prompt.filter(|_| self.history.coverage.keeps_prompts());
        self.history.store.write(|| self.history.store.begin_turn(agent, conversation, prompt))
    }

    /// Ends the open calls of the agents that are `chosen`, which are no longer at work.
    pub fn stop(&self, now: Timestamp, chosen: impl Fn(&AgentName) -> bool) -> Result<()> {
        self.history.store.write(|| self.history.store.stop(now, chosen))
    }

    /// For agents that have stopped, and will not be back.
    pub fn end_conversation(&self, now: Timestamp, chosen: impl Fn(&AgentName) -> bool) -> Result<()> {
        self.history.store.write(|| self.history.store.end_conversation(now, chosen))
    }

    /// Makes one step of the files that `work` has `written`. The work is done even if it cannot be recorded.
    pub fn as_step<T>(
        &self,
        actor: &Actor,
        work: impl FnOnce() -> Result<T>,
        written: fn(&T) -> &[RepoPath],
    ) -> Result<(T, Result<Option<StepId>>)> {
        let lock = self
            .history
            .lock()
            .and_then(|lock| self.record(Extent::All(&[]), Moment::Between, || Ok(())).map(|_| lock));
        let done = work()?;
        let step = lock.and_then(|_lock| self.record_command(actor, Extent::Files(written(&done)), &Undoes::default()));
        Ok((done, step))
    }

    pub fn record_command(&self, actor: &Actor, extent: Extent, undoes: &Undoes) -> Result<Option<StepId>> {
        let before = self.history.store.last_step_before(Timestamp::MAX)?;
        let mark = || {
            let own = Some(self.history.store.last_step_before(Timestamp::MAX)?).filter(|last| *last > before);
            self.history.store.mark_steps_undone(&undoes.steps, own.map(StepId))
        };
        Ok(self.record(extent, Moment::Command(actor, undoes), mark)?.steps.last().copied())
    }

    /// One scan. The caller holds the lock, and `then` is part of the same transaction.
    pub fn record(&self, extent: Extent, moment: Moment, then: impl FnOnce() -> Result<()>) -> Result<Scanned> {
        self.record_with(extent, AtStake::default(), moment, then)
    }

    fn record_with(
        &self,
        extent: Extent,
        mut at_stake: AtStake,
        moment: Moment,
        then: impl FnOnce() -> Result<()>,
    ) -> Result<Scanned> {
        let (started, last, view) = (
            Timestamp::now(),
            self.history.store.last_scan(self.history.worktree)?,
            self.history.store.last_view(self.history.worktree)?,
        );
        let (open, is_command) = (self.open_here()?, matches!(moment, Moment::Command(..)));
        let earlier_branch = last.as_ref().and_then(|last| last.branch.as_ref());
        let branch = earlier_branch.filter(|_| is_command).cloned().map_or_else(|| self.history.branch(), Ok)?;
        let scanner = Scanner::of(self.history);
        let some = match (extent, &last) {
            (Extent::Moved(files, head), _) => Some(scanner.list_some(Some(head.clone()), files)?),
            (Extent::Files(files), Some(last))
                if is_command || self.history.repo.head()? == last.head && earlier_branch == Some(&branch) =>
            {
                let some = scanner.list_some(last.head.clone(), files)?;
                // Only a whole scan can find the other half of a rename.
                Some(some).filter(|some| !matches!(moment, Moment::Between) || !scanner.has_come_or_gone(some, &view))
            }
            _ => None,
        };
        let (Extent::All(paths) | Extent::Files(paths) | Extent::Moved(paths, _)) = extent;
        let mut listing = if let Some(listing) = some {
            listing
        } else {
            at_stake.add(AtStake::of(open.iter().map(|open| &open.call.plan)), paths);
            scanner.list_all(last.as_ref(), &view, &at_stake, &branch)?
        };
        self.history.store.write(|| {
            let (found, settled) = (
                scanner.scan(&mut listing, last.as_ref(), &view, &open)?,
                self.history.store.last_step_before(Timestamp::MAX)?,
            );
            let from = last.as_ref().map_or(&listing.head, |last| &last.head).clone();
            let head = HeadChange { from, to: listing.head.clone() };
            let has_ended =
                |tip: &_| listing.whole.as_ref().is_some_and(|(now, _)| now.rebased_from.as_ref() != Some(tip));
            let rebased_from = last.as_ref().and_then(|last| last.rebased_from.clone()).filter(has_ended);
            let mut moved = self.branch_move((earlier_branch, &branch), &head, rebased_from, &found)?;
            if let (Some(moved), Moment::Command(_, undoes)) = (&mut moved, moment) {
                // What an undo takes back was meant to go, and its own undo brings that back.
                (moved.staged, moved.dropped) = (undoes.staged.clone(), Vec::new());
                self.history.store.set_scanned_head(self.history.worktree, head.to.as_ref())?;
            }
            let mut steps = if found.differences.is_empty() && moved.is_none() {
                Vec::new()
            } else {
                Assignment::new(self.history, self.history.repo.root(), moment, &open, &head)?.record(&found, moved)?
            };
            self.record_unstaged(&view, &listing, &open, &mut steps)?;
            listing
                .whole
                .as_ref()
                .map_or(Ok(()), |whole| self.history.store.save_scan(self.history.worktree, whole, &view))?;
            then()?;
            if let Some((size, age)) = self.history.coverage.budget() {
                self.history.store.drop_what_is_older(age, started)?;
                self.history.store.shrink(size, steps.iter().map(|step| step.0 - 1).fold(settled, i64::min))?;
            }
            let changed = found.differences.into_iter().map(|difference| difference.path);
            let changed =
                changed.chain(listing.unfinished.iter().map(|(path, _)| path.clone()).filter(|path| !view.hides(path)));
            let newly_unsaved = changed.filter(|path| found.unsaved.contains_key(path)).collect();
            Ok(Scanned { steps, unsaved: found.unsaved, newly_unsaved })
        })
    }

    /// Everything that a removed worktree held counts as deleted. `ending` is the key of a call that is ending.
    fn record_removals(&self, ending: Option<&str>) -> Result<Vec<StepId>> {
        let mut steps = Vec::new();
        for worktree in self.history.store.removed_worktrees(self.history.repo)? {
            steps.extend(self.record_removal(worktree)?);
        }
        let open = self.history.store.open_calls(Timestamp::now())?.into_iter();
        for OpenCall { id, worktree, .. } in open.filter(|open| Some(&*open.call.key) == ending) {
            if !self.history.store.root_of(worktree)?.exists() {
                steps.extend(self.record_removal(worktree)?);
                self.history.store.close_call(id, None)?;
            }
        }
        Ok(steps)
    }

    /// For a call whose own worktree is gone by its end.
    pub fn end_call_in_removed_worktree(&self, key: &str) -> Result<()> {
        let _lock = self.history.lock()?;
        self.history.store.write(|| self.record_removals(Some(key)).map(drop))
    }

    fn record_removal(&self, worktree: WorktreeId) -> Result<Vec<StepId>> {
        let head = self.history.store.last_scan(worktree)?.and_then(|last| last.head);
        let deleted = self.history.store.files(worktree)?.into_iter().filter(|(_, file)| file.version.is_some());
        let deletion = |(path, Recorded { version, head, authors, is_passing, .. })| Difference {
            path,
            before: Before { version, head: head.clone(), authors, ..Before::default() },
            now: Recorded { is_passing, ..Recorded::default() },
            is_followed: false,
            head,
            is_older_file: false,
        };
        let (root, mut open) =
            (self.history.store.root_of(worktree)?, self.history.store.open_calls(Timestamp::now())?);
        open.retain(|open| open.worktree == worktree);
        let head = HeadChange { from: head.clone(), to: head };
        let recorder = Assignment::new(self.history, &root, Moment::Between, &open, &head)?.in_removed(worktree);
        let steps =
            recorder.record(&Found { differences: deleted.map(deletion).collect(), ..Found::default() }, None)?;
        if let Some(step) = steps.last() {
            self.history.store.add_unstaged(*step, self.history.store.last_view(worktree)?.staged)?;
        }
        self.history.store.drop_scans(worktree)?;
        Ok(steps)
    }
}
