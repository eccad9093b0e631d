//! Gives each difference to the calls that may have made it, as a step and as the file's authors.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::activity::{Fates, OpenCall};
use super::authors::{Author, Authors, CallId};
use super::call::{CallKind, Expected, Lines, Names};
use super::files::Recorded;
use super::scan::Difference;
use super::stamp::Stamp;
use super::steps::{ChangeRecord, Doer, HeadChange, StepId};
use super::store::Store;
use super::version::Version;
use super::worktrees::WorktreeId;
use crate::model::{ObjectId, RepoPath};

/// A file tool's result is held against its input up to this size.
pub const EXPLAINED_SIZE: u64 = 16 << 20;

/// Each changed file is searched for in a script, so one that is larger than agents write them is not read.
const SCRIPT_SIZE: u64 = 256 << 10;

/// Who, beside the open calls, may have made what a scan finds.
#[derive(Clone, Copy)]
pub enum Moment<'a> {
    Between,
    /// A call is ending. `began` is when it really started, where its host says so.
    End {
        call: CallId,
        began: Option<Timestamp>,
    },
    /// One of guard's commands has written these very paths, undoing these changes.
    Command(&'a Doer, &'a BTreeMap<RepoPath, Vec<i64>>),
}

/// Who may have made one difference. None means nobody.
#[derive(Default)]
struct Doers<'a> {
    /// Each with whether it names the file.
    all: Vec<(&'a Doer, bool)>,
    /// The lines of those that are shell calls.
    lines: Vec<&'a Names>,
    /// Whether what it writes may be anyone's work, as out of a stash.
    brings_back: bool,
}

pub struct Recorder<'a> {
    store: &'a Store,
    worktree: WorktreeId,
    root: &'a Path,
    moment: Moment<'a>,
    open: Vec<(OpenCall, Doer, Names)>,
    /// What open calls run that their own agents wrote.
    scripts: Vec<(CallId, Names)>,
    fates: Fates<'a>,
    now: Timestamp,
}

impl<'a> Recorder<'a> {
    pub fn new(store: &'a Store, worktree: WorktreeId, root: &'a Path, moment: Moment<'a>) -> Result<Self> {
        let now = Timestamp::now();
        let here = store.open_calls(now)?.into_iter().filter(|open| open.worktree == worktree);
        let open = here.map(|open| {
            let doer = Doer::new(Some(open.id), Some(open.call.agent.clone()), &open.call.command);
            let names = Names::in_line(&open.call.command);
            (open, doer, names)
        });
        let (open, fates): (Vec<_>, _) = (open.collect(), store.fates(None, now)?);
        let mut scripts = Vec::new();
        for (OpenCall { id, call, .. }, ..) in &open {
            for script in &call.scripts {
                let Some(Recorded { version: Some(version), authors, .. }) = store.file(worktree, script)? else {
                    continue;
                };
                let authors = authors.resolved(&|call, seen| fates.of(call, seen));
                if !authors.nobody && authors.agents.iter().eq([&call.agent]) {
                    scripts.extend(store.text(&version, SCRIPT_SIZE)?.map(|text| (*id, Names::in_script(&text))));
                }
            }
        }
        Ok(Self { store, worktree, root, moment, open, scripts, fates, now })
    }

    /// `head` is where HEAD was and is. Returns the steps that were made or added to.
    pub fn record(&self, differences: &[Difference], head: &HeadChange) -> Result<Vec<StepId>> {
        let mut steps = BTreeMap::new();
        let mut step_of = |doers: Vec<&Doer>| {
            let calls: Vec<_> = doers.iter().map(|doer| (doer.call, doer.command.len())).collect();
            if let Some(&known) = steps.get(&calls) {
                return anyhow::Ok(known);
            }
            let began = if let Moment::End { began, .. } = self.moment { began } else { None };
            let step = self.store.step_for(self.worktree, &doers, head.from.as_ref(), began, self.now)?;
            Ok(*steps.entry(calls).or_insert(step))
        };
        let departures = self.departures(differences)?;
        for difference in differences {
            let Difference { path, before, earlier, now, .. } = difference;
            let doers = self.doers(difference)?;
            let undoes = if let Moment::Command(_, undoes) = self.moment { undoes.get(path) } else { None };
            let change = ChangeRecord {
                before: before.clone(),
                after: now.version.clone(),
                head: difference.head.clone(),
                earlier: earlier.clone(),
                is_named: doers.all.iter().any(|(_, names_file)| *names_file),
                is_passing: now.is_passing,
                undoes: undoes.cloned().unwrap_or_default(),
            };
            self.store.add_change(step_of(doers.all.iter().map(|(doer, _)| *doer).collect())?, path, &change)?;
            let mut recorded = now.clone();
            if recorded.is_uncommitted() {
                recorded.authors = self.authors(difference, &doers, &departures)?;
                recorded.authors.settle(&|call, seen| self.fates.of(call, seen));
            }
            self.store.set_file(self.worktree, path, difference.is_followed.then_some(&recorded))?;
        }
        if head.from != head.to {
            let shells: Vec<_> = self.shell_calls().map(|(_, doer, _)| doer).collect();
            let with_git: Vec<_> = shells.iter().copied().filter(|doer| doer.command.contains("git ")).collect();
            self.store.add_head_change(step_of(if with_git.is_empty() { shells } else { with_git })?, head)?;
        }
        Ok(steps.into_values().collect())
    }

    fn shell_calls(&self) -> impl Iterator<Item = &(OpenCall, Doer, Names)> {
        self.open.iter().filter(|(open, ..)| !matches!(open.call.kind, CallKind::Files(_)))
    }

    fn doers(&self, difference: &Difference) -> Result<Doers<'_>> {
        if let Moment::Command(doer, _) = self.moment {
            return Ok(Doers { all: vec![(doer, true)], brings_back: true, ..Doers::default() });
        } else if !difference.was_written {
            return Ok(Doers::default());
        }
        let (mut tools, mut is_unexplained) = (Vec::new(), false);
        for (open, doer, _) in &self.open {
            let CallKind::Files(files) = &open.call.kind else { continue };
            let Some(&expected) = files.get(&difference.path) else { continue };
            if self.is_as_expected(difference.now.version.as_ref(), expected)? && !self.is_too_early(open, difference) {
                tools.push((doer, true));
            } else {
                is_unexplained |= matches!(self.moment, Moment::End { call, .. } if call == open.id);
            }
        }
        if !tools.is_empty() || is_unexplained {
            return Ok(Doers { all: tools, ..Doers::default() });
        }
        let shells = self.shell_calls().filter(|(open, ..)| !self.is_too_early(open, difference));
        let mut shells: Vec<_> = shells.map(|shell| (shell, self.names(&shell.2, &difference.path))).collect();
        let naming: HashSet<_> =
            shells.iter().filter(|(_, names)| *names).map(|((_, doer, _), _)| &doer.agent).collect();
        if naming.len() == 1 {
            shells.retain(|(_, names)| *names);
        }
        Ok(Doers {
            all: shells.iter().map(|((_, doer, _), names)| (doer, *names)).collect(),
            lines: shells.iter().map(|((.., line), _)| line).collect(),
            brings_back: shells.iter().any(|((open, ..), _)| open.call.kind == CallKind::Shell { applies_stash: true }),
        })
    }

    fn names(&self, line: &Names, path: &RepoPath) -> bool {
        line.include(self.root.as_os_str().as_encoded_bytes(), path)
    }

    fn is_as_expected(&self, version: Option<&Version>, expected: Expected) -> Result<bool> {
        let (version, lines) = match (version, expected) {
            (Some(version), Expected::Lines(lines)) => (version, lines),
            (None, Expected::Lines(_)) | (Some(_), Expected::Nothing) => return Ok(false),
            (_, Expected::Anything) | (None, Expected::Nothing) => return Ok(true),
        };
        Ok(self.store.text(version, EXPLAINED_SIZE)?.is_some_and(|text| Lines::of(&text) == lines))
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

    fn authors(&self, difference: &Difference, doers: &Doers, departures: &Departures) -> Result<Authors> {
        if let Some(regained) = self.regained(difference, doers, departures)? {
            return Ok(regained);
        }
        let mut authors = difference.earlier.clone();
        let may_have_moved = |(doer, _): &(&Doer, _)| departures.lost_by.contains(&doer.call);
        if difference.before.is_none() && (doers.all.is_empty() || doers.all.iter().any(may_have_moved)) {
            // It may be one of those files, moved and then edited.
            authors.join(&departures.lost);
        }
        let is_clean = authors == Authors::default();
        authors.nobody |= doers.brings_back && is_clean && !matches!(self.moment, Moment::Command(..));
        let author = |&(doer, names_file): &(&Doer, bool)| {
            let script_names_file = self
                .scripts
                .iter()
                .any(|(call, script)| doer.call == Some(*call) && self.names(script, &difference.path));
            Some(Author { call: doer.call, agent: doer.agent.clone()?, names_file, script_names_file })
        };
        authors.add(doers.all.iter().filter_map(author).collect(), self.now);
        Ok(authors)
    }

    /// The owner of content that has been moved or copied here, or has come back.
    fn regained(&self, difference: &Difference, doers: &Doers, departures: &Departures) -> Result<Option<Authors>> {
        let Difference { path, before, now, .. } = difference;
        let Some(version) = &now.version else {
            return if doers.brings_back { self.store.owner(self.worktree, None, path) } else { Ok(None) };
        };
        if !difference.was_written || before.as_ref().is_some_and(|before| before.id == version.id) {
            return Ok(None);
        } else if let Some(&moved) = departures.by_content.get(&version.id) {
            return Ok(Some(moved.clone()));
        } else if let Some(back) = self.store.owner(self.worktree, Some(&version.id), path)? {
            return Ok(Some(back));
        } else if doers.lines.is_empty() || version.stored_size() == Some(0) {
            return Ok(None);
        }
        // Two agents may well write the same thing, so a line that names only the new file has copied nothing.
        let names = |path| doers.lines.iter().any(|line| self.names(line, path));
        let owners = self.store.owners(self.worktree, &version.id)?;
        let sources = owners.iter().filter(|(source, _)| names(source) || !names(path));
        Ok(sources.fold(None, |all: Option<Authors>, (_, authors)| {
            let mut all = all.unwrap_or_default();
            all.join(authors);
            Some(all)
        }))
    }

    fn departures<'d>(&self, differences: &'d [Difference]) -> Result<Departures<'d>> {
        let arrived: HashSet<_> = differences.iter().filter_map(|it| Some(&it.now.version.as_ref()?.id)).collect();
        let mut departures = Departures::default();
        for difference @ Difference { before, earlier, now, .. } in differences {
            let Some(before) = before.as_ref().filter(|_| now.version.is_none() && !now.is_passing) else { continue };
            if *earlier != Authors::default() {
                departures.by_content.insert(&before.id, earlier);
                if !arrived.contains(&before.id) {
                    departures.lost.join(earlier);
                    departures.lost_by.extend(self.doers(difference)?.all.iter().map(|(doer, _)| doer.call));
                }
            }
        }
        Ok(departures)
    }
}

/// The uncommitted work in the files that a scan finds deleted.
#[derive(Default)]
struct Departures<'a> {
    by_content: HashMap<&'a ObjectId, &'a Authors>,
    /// Of those whose content is in no other file that has changed.
    lost: Authors,
    /// The calls that may have deleted those.
    lost_by: HashSet<Option<CallId>>,
}
