//! Follows a file's uncommitted work through one difference: who made it, what came back, and what is gone.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Attributor;
use super::work::Work;
use crate::edits::{Change, Edited, Manner};
use crate::history::opening::History;
use crate::history::records::{Authors, Basis, CallStates, Lines, Planned, Run, Version, Versions, Write, are_same};
use crate::history::scan::{Arrival, Difference};
use crate::model::{AgentName, ObjectId, RepoPath};

/// How many of the latest losses of lines are searched for lines that turn up, and how much of each is kept.
const LOSSES_SEARCHED: u32 = 16;
const RUNS_KEPT: usize = 200;

/// Who made a difference, and how.
pub struct Cause<'a> {
    pub authors: Authors,
    pub basis: Basis,
    /// Whether it puts back what was there before, as an undo or a stash does.
    pub is_return: bool,
    /// Of the calls that may have made it.
    pub plans: Vec<&'a Planned>,
}

#[derive(Default)]
pub struct Followed {
    pub work: Work,
    /// Whose work a commit has taken.
    pub committed: Authors,
    /// The lines that are no longer on disk.
    pub gone: Vec<Run>,
    /// Whose other work is no longer on disk: it was overwritten, or is not known by line.
    pub lost: Authors,
    /// Whether someone else's work has come back with it.
    pub came_back: bool,
}

pub struct Follower<'a> {
    history: &'a History<'a>,
    differences: HashMap<&'a RepoPath, &'a Difference>,
    /// The files with uncommitted work that the scan finds deleted, by their content.
    deleted: HashMap<&'a ObjectId, &'a Difference>,
    /// The lines that have left the files which were followed so far, and those of them that have turned up in one.
    adrift: Vec<Run>,
    arrived: HashSet<(u64, bool)>,
    /// Who moved HEAD, if it moved.
    committer: Authors,
}

fn earlier(difference: &Difference) -> Versions<'_> {
    let Difference { path, before, .. } = difference;
    Versions { path, now: before.version.as_ref(), head: before.head.as_ref() }
}

fn current(difference: &Difference) -> Versions<'_> {
    let Difference { path, now, .. } = difference;
    Versions { path, now: now.version.as_ref(), head: now.head.as_ref() }
}

impl<'a> Follower<'a> {
    pub fn new(history: &'a History<'a>, differences: &'a [Difference], committer: Authors) -> Self {
        let is_deleted =
            |it: &&Difference| it.now.version.is_none() && !it.before.authors.is_empty() && !it.now.is_passing;
        let deleted =
            differences.iter().filter(is_deleted).filter_map(|it| Some((&it.before.version.as_ref()?.id, it)));
        Self {
            history,
            differences: differences.iter().map(|difference| (&difference.path, difference)).collect(),
            deleted: deleted.collect(),
            adrift: Vec::new(),
            committer,
            arrived: HashSet::new(),
        }
    }

    pub fn has_turned_up(&self, run: &Run) -> bool {
        self.arrived.contains(&run.key())
    }

    pub fn follow(&mut self, difference: &Difference, cause: &Cause, states: &impl CallStates) -> Result<Followed> {
        let Difference { path, before, now, .. } = difference;
        if now.is_passing {
            return Ok(Followed {
                work: Work::whole(cause.authors.clone().and(&before.authors)),
                ..Followed::default()
            });
        }
        // An autostash merges what a pull brings into a file that someone has renamed.
        let is_pulled = now.head.is_none()
            && !cause.basis.is_written()
            && cause.plans.iter().any(|plan| plan.moves_head)
            && before.authors.go_beyond(&cause.authors);
        let by = if cause.is_return || is_pulled { Authors::nobody() } else { cause.authors.clone() };
        let mut followed = if now.is_uncommitted() && now.version.is_some() {
            self.through_edit(difference, cause, &by, states)?
        } else {
            self.through_removal(difference, cause, by)?
        };
        followed.committed = followed.committed.and(&before.committed);
        self.adrift.extend(followed.gone.iter().cloned());
        // An agent's own edit of its own lines leaves nothing that could come back.
        let is_dropped = |run: &&Run| cause.basis != Basis::Tool || !run.authors.are_same(&cause.authors);
        let lost: Vec<_> = followed.gone.iter().filter(is_dropped).take(RUNS_KEPT).collect();
        if !lost.is_empty() {
            self.history.store.add_loss(self.history.worktree, path, agent_of(cause), &lost)?;
        }
        if !now.is_uncommitted() {
            // A call may commit what it took out of a stash, and then no scan sees whose that was.
            let came_back = cause.is_return && before.head != now.head;
            return Ok(Followed { work: Work::default(), came_back, ..followed });
        }
        let recalled = self.recalled(difference, cause)?;
        let was_here = recalled.is_some();
        if let Some(authors) = recalled {
            followed.work = Work::whole(authors);
        } else {
            followed.work = followed.work.with_authors(|authors| authors.settled(states))?;
            Attributor::of(self.history).remember(current(difference), &followed.work)?;
        }
        let is_moved = |(source, ..): SourceFile| !was_here || source.path() != path;
        let accounted_for = before.authors.clone().settled(states)?.and(&cause.authors);
        followed.came_back = (followed.came_back || was_here || cause.is_return)
            && before.head == now.head
            && followed.work.authors.go_beyond(&accounted_for)
            && (cause.is_return || !self.source_of(difference, cause)?.is_some_and(is_moved));
        Ok(followed)
    }

    /// For a file that is deleted, or as in HEAD again.
    fn through_removal(&self, difference: &Difference, cause: &Cause, by: Authors) -> Result<Followed> {
        let before = &difference.before;
        let is_unchanged = before.arrival == Arrival::Unchanged && !before.authors.is_empty();
        let mut followed = Followed { work: Work::whole(by), ..Followed::default() };
        if is_unchanged {
            followed.work.authors = before.authors.clone();
        } else if before.committed.is_empty() && !before.authors.is_empty() {
            let is_own_edit = cause.basis == Basis::Tool && before.authors.are_same(&cause.authors);
            let work = (!is_own_edit).then(|| Attributor::of(self.history).work(earlier(difference), &before.authors));
            match work.transpose()?.and_then(|work| work.lines) {
                Some(lines) => followed.gone = lines.runs(),
                // It may have been renamed, and then the deletion cannot be committed without the other's work.
                None if difference.now.version.is_none() && !is_own_edit => {
                    followed.work.authors = followed.work.authors.and(&before.authors);
                    followed.lost = before.authors.clone();
                }
                None => followed.lost = before.authors.clone(),
            }
        }
        Ok(followed)
    }

    /// The authors of this very version, if the file has held it before.
    fn recalled(&self, difference: &Difference, cause: &Cause) -> Result<Option<Authors>> {
        let (was, is) = (earlier(difference), current(difference));
        let is_new = was.now.map(|it| &it.id) != is.now.map(|it| &it.id) || !are_same(was.head, is.head);
        // Two agents may well delete or write the same thing.
        let is_coincidence = |authors: &Authors| match is.now {
            None => !cause.is_return && cause.basis.is_written(),
            Some(_) => cause.basis == Basis::Tool && !authors.nobody,
        };
        Ok(is_new
            .then(|| self.history.store.remembered(self.history.worktree, is))
            .transpose()?
            .flatten()
            .filter(|it| !is_coincidence(it)))
    }

    fn through_edit(
        &mut self,
        difference: &Difference,
        cause: &Cause,
        by: &Authors,
        states: &impl CallStates,
    ) -> Result<Followed> {
        let (history, before, is) = (self.history, &difference.before, current(difference));
        let has_new_head = !are_same(before.head.as_ref(), is.head);
        // Work that a commit took may have been taken back.
        let on_new_head = Versions { head: is.head, ..earlier(difference) };
        let taken_back =
            has_new_head.then(|| history.store.remembered(history.worktree, on_new_head)).transpose()?.flatten();
        let (was, authors) = taken_back.map_or((earlier(difference), before.authors.clone()), |it| (on_new_head, it));
        let authors = if are_same(was.now, was.head) { Authors::default() } else { authors.settled(states)? };
        let source = self.source_of(difference, cause)?;
        let (mut known, copied) = (self.lost_runs(difference, cause)?, self.copied_runs(difference, cause)?);
        known.extend(copied.iter().cloned());
        known.retain(|run| cause.is_return || !cause.basis.is_written() || !run.authors.are_same(&cause.authors));

        let has_one_author = (authors.is_empty() || authors == *by) && are_same(was.head, is.head);
        if has_one_author && source.is_none() && known.is_empty() && !cause.is_return {
            return Ok(Followed { work: Work::whole(by.clone()), ..Followed::default() });
        }
        let mut work = Attributor::of(history).work(was, &authors)?;
        let mut whole = authors.clone();
        if let Some((from, versions, authors)) = &source {
            let theirs = Attributor::of(history)
                .work(Versions { path: from.path(), now: versions[0].as_ref(), head: versions[1].as_ref() }, authors)?;
            whole = whole.and(authors);
            if was.now.is_some() || is.head.is_some() {
                known.extend(theirs.lines.iter().flat_map(Lines::runs));
            } else if matches!(from, Source::Moved(_)) && theirs.renamed_from.is_some() {
                work = Work { of_file: theirs.of_file.clone().and(by), ..theirs };
            } else if let (Source::Moved(path), Some(head)) = (from, &versions[1])
                && authors.go_beyond(by)
            {
                work = Work { of_file: by.clone(), renamed_from: Some((path.clone(), head.clone())), ..theirs };
            } else {
                work = Work { lines: theirs.lines.map(|lines| lines.copied_by(by)), ..Work::whole(theirs.authors) };
            }
        }
        let base = work.renamed_from.as_ref().map(|(_, version)| version).or(is.head);
        let (Some(lines), Some([head, text])) = (&mut work.lines, history.texts(Versions { head: base, ..is })?) else {
            let is_same_content =
                source.as_ref().is_some_and(|(_, [from, head], _)| head.is_none() && are_same(from.as_ref(), is.now));
            let editor = (before.arrival != Arrival::Unchanged && !is_same_content).then_some(by);
            let taken_back = (!are_same(was.head, is.head)).then(Authors::nobody);
            let all: Authors = [&whole].into_iter().chain(editor).chain(&taken_back).collect();
            return Ok(Followed { work: Work::whole(all), ..Followed::default() });
        };
        let manner = match cause.basis {
            _ if cause.is_return || cause.plans.is_empty() && by.possible_agents().is_empty() => Manner::Returned,
            basis if basis.is_written() => Manner::Written,
            _ => Manner::Generated,
        };
        let Edited { gone, arrived, overwritten } = lines.change(&Change { text: &text, by, manner, known: &known })?;
        self.arrived.extend(arrived.iter().map(Run::key));
        let copied: HashSet<_> = copied.iter().map(Run::key).collect();
        let came_back = arrived.iter().any(|run| !copied.contains(&run.key()));
        let is_committer = |by: &Authors| !by.go_beyond(&self.committer);
        let committed = (!are_same(was.head, is.head)).then(|| lines.rebase(&head, &is_committer, &Authors::nobody()));
        let committed = committed.transpose()?.iter().flatten().collect();
        if let Some((now, head)) = is.now.zip(is.head) {
            work.renamed_from = None;
            if now.mode == head.mode {
                work.of_file = Authors::default();
            } else if was.now.is_none_or(|was| was.mode != now.mode) {
                work.of_file = by.clone();
            }
        }
        work.authors = lines.authors().iter().chain([&work.of_file]).collect();
        if work.authors.is_empty() {
            work.authors = whole.clone().and(by);
        }
        // A formatter may have replaced every line that the agent wrote there.
        work.authors.is_named |= (whole.is_named || by.is_named) && !whole.and(by).go_beyond(&work.authors);
        Ok(Followed { work, committed, gone, lost: overwritten.iter().collect(), came_back })
    }

    /// The file with uncommitted work that this one is a copy of: its version and HEAD's, and whose that work is.
    fn source_of(&self, difference: &Difference, cause: &Cause) -> Result<Option<SourceFile>> {
        let Difference { path, before, now, .. } = difference;
        let Some(version) = now.version.as_ref().filter(|_| before.arrival == Arrival::Written) else {
            return Ok(None);
        };
        let of_scan = |source: Source, it: &Difference| {
            (source, [it.before.version.clone(), it.before.head.clone()], it.before.authors.clone())
        };
        let planned = cause.plans.iter().find_map(|plan| match plan.source_of(path)? {
            Write::MoveOf(from) => Some(Source::Moved(from)),
            Write::CopyOf(from) => Some(Source::Copied(from)),
            _ => None,
        });
        let found = if let Some(moved) = self.deleted.get(&version.id) {
            Some(of_scan(Source::Moved(moved.path.clone()), moved))
        } else if let Some(source) = planned {
            if let Some(changed) = self.differences.get(source.path()) {
                Some(of_scan(source, changed))
            } else {
                let file = self.history.store.file(self.history.worktree, source.path())?;
                file.map(|file| (source, [file.version, file.head], file.authors))
            }
        } else if before.version.is_none() && !cause.basis.is_written() && version.stored().is_some_and(|it| it.1 > 0) {
            // Some program may have copied it. Two agents may well write the same thing, but programs seldom do.
            let is_by_agent = !cause.authors.possible_agents().is_empty();
            let authors = if is_by_agent {
                self.history.store.owners_of(self.history.worktree, &version.id)?
            } else {
                Authors::default()
            };
            Some((Source::Copied(path.clone()), [Some(version.clone()), None], authors))
        } else {
            None
        };
        Ok(found.filter(|(.., authors)| !authors.is_empty()))
    }

    /// The lines that have left a file, and keep their authors if they turn up in this one.
    fn lost_runs(&self, difference: &Difference, cause: &Cause) -> Result<Vec<Run>> {
        let (history, path) = (self.history, &difference.path);
        if difference.before.arrival != Arrival::Written {
            return Ok(Vec::new());
        }
        // What a call writes out itself has come back only if its own agent took it away.
        let may_return =
            cause.is_return || !cause.basis.is_written() && agent_of(cause).is_some() || cause.plans.is_empty();
        let losses =
            history.store.losses(history.worktree, may_return.then_some(path), agent_of(cause), LOSSES_SEARCHED)?;
        let adrift = self.adrift.iter().rev().take(RUNS_KEPT).filter(|run| !self.has_turned_up(run));
        Ok(adrift.cloned().chain(losses).collect())
    }

    /// The lines of the files that a command is given, as in `cat notes.txt >> README.md`. They keep their authors too.
    fn copied_runs(&self, difference: &Difference, cause: &Cause) -> Result<Vec<Run>> {
        let (history, mut runs) = (self.history, Vec::new());
        if difference.before.arrival != Arrival::Written || cause.basis != Basis::Command {
            return Ok(runs);
        }
        let read = cause.plans.iter().flat_map(|plan| &plan.arguments);
        for source in read.filter(|source| !self.differences.contains_key(source)).take(LOSSES_SEARCHED as usize) {
            let Some(file) = history.store.file(history.worktree, source)? else { continue };
            if file.authors.go_beyond(&cause.authors) {
                let versions = Versions { path: source, now: file.version.as_ref(), head: file.head.as_ref() };
                // An earlier scan may have seen the same call write these lines there.
                let is_written = cause.plans.iter().any(|plan| plan.writes.contains_key(source));
                let is_copied = |run: &Run| !is_written || cause.authors.go_beyond(&run.authors);
                let work = Attributor::of(history).work(versions, &file.authors)?;
                runs.extend(work.lines.iter().flat_map(Lines::runs).filter(is_copied));
            }
        }
        Ok(runs)
    }
}

enum Source {
    Moved(RepoPath),
    Copied(RepoPath),
}

type SourceFile = (Source, [Option<Version>; 2], Authors);

impl Source {
    fn path(&self) -> &RepoPath {
        let (Self::Moved(path) | Self::Copied(path)) = self;
        path
    }
}

fn agent_of<'a>(cause: &'a Cause) -> Option<&'a AgentName> {
    let agents = cause.authors.possible_agents();
    agents.first().copied().filter(|_| agents.len() == 1)
}
