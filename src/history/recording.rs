//! Brings the history up to date: between calls, at their two events, and around guard's own commands.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::activity::{AtWork, OpenCall};
use super::authors::Authors;
use super::call::{Call, CallKind};
use super::files::Recorded;
use super::opening::History;
use super::record::{Moment, Recorder};
use super::scan::Difference;
use super::stamp::Stamp;
use super::steps::{Doer, HeadChange, StepId};
use super::version::Unsaved;
use super::worktrees::WorktreeId;
use crate::model::{AgentName, ObjectId, RepoPath};
use crate::platform::store::Lock;

/// Who runs one of guard's commands, and how.
pub struct Actor {
    pub agent: Option<AgentName>,
    pub command: String,
}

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
pub(super) enum Reach<'a> {
    /// With these paths too, though they may be ignored.
    All(&'a [RepoPath]),
    Files(&'a [RepoPath]),
}

impl<'a> Reach<'a> {
    fn of(call: &'a Call) -> Self {
        if matches!(call.kind, CallKind::Files(_)) {
            Self::Files(&call.endangered)
        } else {
            Self::All(&call.endangered)
        }
    }
}

impl History<'_> {
    /// Records what has changed since the last scan, also in worktrees that have been removed.
    pub fn catch_up(&self) -> Result<Scanned> {
        if !self.coverage.is_enabled() || self.repo.is_bare() {
            return Ok(Scanned::default());
        }
        let _turn = self.take_turn()?;
        self.record(Reach::All(&[]), Moment::Between, || self.record_removals(None).map(drop))
    }

    /// For a call that is known only to read.
    pub fn note_reading(&self, agent: &AgentName, now: Timestamp) -> Result<()> {
        self.store.write(|| self.store.note_at_work(self.worktree, agent, now))
    }

    /// Records what came before a call, and opens it. One that arrives twice takes its own place.
    pub fn begin_call(&self, call: &Call) -> Result<Scanned> {
        let _turn = self.take_turn()?;
        let note = || {
            self.store
                .abandon_calls(call.started, |open| open.worktree == self.worktree && open.call.key == call.key)?;
            match call.kind {
                CallKind::Run => self.store.note_seen(self.worktree, &call.agent, call.started),
                _ => self.store.note_at_work(self.worktree, &call.agent, call.started),
            }
        };
        self.store.write(note)?;
        self.record(Reach::of(call), Moment::Between, || self.store.open_call(self.worktree, call))
    }

    /// What shows that a `guard run` is alive. It must be held before its call begins.
    pub fn hold_run(&self, key: &str) -> Result<Lock> {
        Lock::acquire(&self.store.run_lock(key), Duration::from_secs(5))?.context("that run has begun already")
    }

    /// For a call that is denied, whether or not it has been opened.
    pub fn abandon_call(&self, key: &str, agent: &AgentName, now: Timestamp) -> Result<()> {
        self.store.write(|| {
            self.store.abandon_calls(now, |open| open.call.key == key)?;
            self.store.note_at_work(self.worktree, agent, now)
        })
    }

    /// Of all worktrees, the oldest first, each with the root of its own.
    pub fn open_calls(&self) -> Result<Vec<(Call, std::path::PathBuf)>> {
        let open = self.store.open_calls(Timestamp::now())?.into_iter();
        open.map(|open| Ok((open.call, self.store.root_of(open.worktree)?))).collect()
    }

    /// Records what a call did here, and in any worktree that it removed. `began` is when it really started.
    pub fn end_call(&self, key: &str, began: Option<Timestamp>) -> Result<Scanned> {
        let own = || {
            let open = self.store.open_calls(Timestamp::now())?;
            anyhow::Ok(open.into_iter().find(|open| open.worktree == self.worktree && open.call.key == key))
        };
        let _turn = self.take_turn()?;
        let Some(OpenCall { id, call, .. }) = own()? else { return Ok(Scanned::default()) };
        let mut removals = Vec::new();
        let mut scanned = self.record(Reach::of(&call), Moment::End { call: id, began }, || {
            if !matches!(call.kind, CallKind::Files(_)) {
                removals = self.record_removals(Some(key))?;
            }
            self.store.note_seen(self.worktree, &call.agent, Timestamp::now())?;
            self.store.close_call(id, began.or((call.kind == CallKind::Run).then_some(call.started)))
        })?;
        // Scans by others may have seen all that it did.
        let earlier = self.store.steps_of_call(id, &call.agent, call.started)?;
        scanned.steps = earlier.into_iter().chain(removals).collect();
        if !scanned.steps.is_empty() {
            self.store.write(|| self.store.note_changed_files(self.worktree, &call.agent))?;
        }
        Ok(scanned)
    }

    /// Ends the turn and the open calls of the agents that are `chosen`.
    pub fn stop(&self, now: Timestamp, chosen: impl Fn(&AgentName) -> bool) -> Result<()> {
        self.store.write(|| self.store.stop(now, chosen))
    }

    /// Makes one step of the files that `work` has `written`. The work is done even if it cannot be recorded.
    pub fn as_step<T>(
        &self,
        actor: &Actor,
        work: impl FnOnce() -> Result<T>,
        written: fn(&T) -> &[RepoPath],
    ) -> Result<(T, Option<StepId>)> {
        let turn =
            self.take_turn().and_then(|turn| self.record(Reach::All(&[]), Moment::Between, || Ok(())).map(|_| turn));
        let done = work()?;
        let step = turn.and_then(|_turn| self.record_command(actor, written(&done), &BTreeMap::new()));
        Ok((done, step.ok().flatten()))
    }

    pub(super) fn record_command(
        &self,
        actor: &Actor,
        paths: &[RepoPath],
        undoes: &BTreeMap<RepoPath, Vec<i64>>,
    ) -> Result<Option<StepId>> {
        let doer = Doer::new(None, actor.agent.clone(), &actor.command);
        Ok(self.record(Reach::Files(paths), Moment::Command(&doer, undoes), || Ok(()))?.steps.last().copied())
    }

    /// One scan. The caller has the turn, and `then` is part of the same transaction.
    pub(super) fn record(&self, reach: Reach, moment: Moment, then: impl FnOnce() -> Result<()>) -> Result<Scanned> {
        let (started, last, view) = (Timestamp::now(), self.last_scan()?, self.last_view()?);
        let is_command = matches!(moment, Moment::Command(..));
        let mut listing = match (reach, &last) {
            (Reach::Files(files), Some(last)) if is_command || self.repo.head()? == last.head => {
                self.list_some(last.head.clone(), files)?
            }
            (Reach::All(paths) | Reach::Files(paths), _) => {
                let open = self.store.open_calls(started)?.into_iter().filter(|open| open.worktree == self.worktree);
                let endangered = open.flat_map(|open| open.call.endangered).chain(paths.iter().cloned());
                self.list_all(last.as_ref(), &view, &endangered.collect())?
            }
        };
        self.store.write(|| {
            let found = self.scan(&mut listing, last.as_ref(), &view)?;
            let from = last.as_ref().map_or(&listing.head, |last| &last.head).clone();
            let head = HeadChange { from, to: listing.head.clone() };
            let is_quiet = found.differences.is_empty() && head.from == head.to;
            let recorder = || Recorder::new(&self.store, self.worktree, self.repo.root(), moment);
            let steps = if is_quiet { Vec::new() } else { recorder()?.record(&found.differences, &head)? };
            listing.whole.as_ref().map_or(Ok(()), |whole| self.save_scan(whole, &view))?;
            then()?;
            if let Some((size, age)) = self.coverage.budget() {
                self.store.drop_older_than(started.checked_sub(age).unwrap_or(Timestamp::MIN))?;
                self.store.shrink(size, started)?;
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
        for worktree in self.store.removed_worktrees(self.repo)? {
            steps.extend(self.record_removal(worktree)?);
        }
        let open = self.store.open_calls(Timestamp::now())?.into_iter();
        for OpenCall { id, worktree, .. } in open.filter(|open| Some(&*open.call.key) == ending) {
            if !self.store.root_of(worktree)?.exists() {
                steps.extend(self.record_removal(worktree)?);
                self.store.close_call(id, None)?;
            }
        }
        Ok(steps)
    }

    fn record_removal(&self, worktree: WorktreeId) -> Result<Vec<StepId>> {
        let last = self.store.row("DELETE FROM scans WHERE worktree = ? RETURNING record ->> 'head'", [worktree])?;
        let head: Option<ObjectId> = last.and_then(|(head,)| head);
        let deleted = self.store.files(worktree)?.into_iter().filter(|(_, file)| file.version.is_some());
        let deletion = |(path, Recorded { version, head, authors, is_passing, .. })| Difference {
            path,
            before: version,
            earlier: authors,
            now: Recorded { is_passing, ..Recorded::default() },
            is_followed: false,
            head,
            was_written: true,
        };
        let root = self.store.root_of(worktree)?;
        let recorder = Recorder::new(&self.store, worktree, &root, Moment::Between)?;
        let steps = recorder
            .record(&deleted.map(deletion).collect::<Vec<_>>(), &HeadChange { from: head.clone(), to: head })?;
        self.store.execute("DELETE FROM files WHERE worktree = ?", [worktree])?;
        self.store.execute("DELETE FROM views WHERE worktree = ?", [worktree])?;
        Ok(steps)
    }

    /// Whether the history holds what is in this file now.
    pub fn holds(&self, path: &RepoPath) -> bool {
        let recorded = self.store.file(self.worktree, path).ok().flatten();
        let is_current = |file: &Recorded| file.stamp == Stamp::of(&self.repo.on_disk(path));
        recorded.filter(is_current).is_some_and(|file| file.version.is_some_and(|it| it.stored_size().is_some()))
    }

    pub fn skips(&self, path: &RepoPath) -> bool {
        self.coverage.skips(path, false)
    }

    /// Whose each uncommitted file was at the last scan. `own` is the key of the call in which guard runs.
    pub fn authors(&self, own: Option<&str>) -> Result<BTreeMap<RepoPath, Authors>> {
        let resolved = self.resolver(own)?;
        let files = self.store.files(self.worktree)?.into_iter().filter(|(_, file)| file.is_uncommitted());
        let resolve = |(path, file): (_, Recorded)| {
            let mut authors = resolved(file.authors);
            // What could not be brought back is nobody's to discard.
            authors.nobody |= file.version.is_some_and(|version| version.unsaved().is_some());
            (path, authors)
        };
        Ok(files.map(resolve).collect())
    }

    /// Whose work a content was when this path last held it. `None` stands for the path's deletion.
    pub fn authors_of(&self, path: &RepoPath, content: Option<&ObjectId>, own: Option<&str>) -> Result<Authors> {
        Ok(self.resolver(own)?(self.store.owner(self.worktree, content, path)?.unwrap_or_default()))
    }

    /// Says who recorded authors are, now that more is known of their calls.
    pub fn resolver(&self, own: Option<&str>) -> Result<impl Fn(Authors) -> Authors> {
        let fates = self.store.fates(own, Timestamp::now())?;
        Ok(move |authors: Authors| authors.resolved(&|call, seen| fates.of(call, seen)))
    }

    /// In all worktrees, each with whether it is in this one.
    pub fn at_work(&self, now: Timestamp) -> Result<Vec<(AtWork, bool)>> {
        let is_here = |agent: AtWork| (agent.worktree == self.worktree, agent);
        Ok(self.store.at_work(now)?.into_iter().map(is_here).map(|(is_here, agent)| (agent, is_here)).collect())
    }
}
