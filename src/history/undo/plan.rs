//! Works out what an undo writes, and what it leaves alone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::Undoer;
use super::choice::{Chosen, How};
use super::file::Without;
use super::renames::stranded;
use crate::edits::is_on_the_way;
use crate::history::coverage::is_database;
use crate::history::records::{Step, StepChange, Unsaved, Versions, are_same};
use crate::history::write::{Current, Skip, Wanted, Writer, take_unsafe};
use crate::model::{AgentName, ChangeKind, ObjectId, RepoPath};

/// The changes that an undo takes out of each file, the latest first.
pub type Taken<'c> = BTreeMap<RepoPath, Vec<(&'c Chosen, StepChange)>>;

/// What an undo is to write, and which changes that takes back.
#[derive(Default)]
pub struct Plan<'c> {
    pub wanted: BTreeMap<RepoPath, Wanted>,
    pub taken: Taken<'c>,
    /// The changes that are no longer on disk, though they may be staged.
    pub only_in_history: Taken<'c>,
    pub current: BTreeMap<RepoPath, Current>,
    pub skipped: Vec<Skip>,
    /// Ignored files that nothing could bring back, and so hold up nothing else.
    pub unsaved: Vec<Skip>,
    /// The files in which later changes are in the way. With markers they are among the wanted, and else skipped.
    pub conflicts: Vec<RepoPath>,
    /// Whether it takes out changes that a commit which stays holds.
    pub reverts_commit: bool,
}

/// Where the branch will be after an undo.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub head: Option<&'a ObjectId>,
    /// The step before which it was there, if the undo moves it.
    pub first_move: Option<&'a Step>,
}

impl Undoer<'_> {
    /// The latest first.
    pub(super) fn changes_by_path<'c>(
        &self,
        chosen: &'c [Chosen],
        moves: &[&'c Chosen],
        places: &[RepoPath],
    ) -> Result<Taken<'c>> {
        let is_wanted = |path: &RepoPath| path.is_selected_by(places);
        let ids: HashSet<_> = chosen.iter().flat_map(|it| &it.step.parts).map(|part| part.id).collect();
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for one in chosen {
            for part in one.step.parts.iter().filter(|part| is_wanted(&part.path) && !part.is_undone) {
                // A change and its undo cancel out.
                let is_paired = match &one.how {
                    How::Named => false,
                    How::AsAgents(agent) => self.undoes_own(part, agent)?,
                    How::InTurn(_) => part.record.undoes.iter().any(|id| ids.contains(id)),
                };
                by_path.entry(part.path.clone()).or_default().extend((!is_paired).then(|| (one, part.clone())));
            }
        }
        let left_out = if moves.is_empty() { HashSet::new() } else { self.history.repo.outside_sparse_checkout()? };
        for one in moves {
            let checked_out = self.history.checked_out_by(&one.step, one.step.moved_branch().and_then(|it| it.0))?;
            for change in checked_out.into_iter().filter(|change| !left_out.contains(&change.path)) {
                by_path.entry(change.path.clone()).or_default().push((*one, change));
            }
        }
        for changes in by_path.values_mut() {
            // What a checkout did has no id, and comes before the rest of its step.
            let has_checkout = changes.iter().any(|(_, change)| change.id == 0);
            changes.sort_by_key(|(_, change)| std::cmp::Reverse((has_checkout.then_some(change.step), change.id)));
        }
        by_path.retain(|_, changes| !changes.is_empty());
        Ok(by_path)
    }

    /// Saves what is in the files first.
    pub(super) fn plan<'c>(
        &self,
        changes: &mut Taken<'c>,
        destination: Destination,
        with_markers: bool,
    ) -> Result<Plan<'c>> {
        let save =
            |changes: &Taken| Writer::of(self.history).save_current(&changes.keys().cloned().collect::<Vec<_>>());
        let mut plan = Plan::default();
        plan.set_aside_what_was_not_saved(changes);
        plan.current = save(changes)?;
        if self.follow_renames(changes)? {
            plan.current = save(changes)?;
        }
        let old_names = changes.values().flatten().map(|(_, change)| &change.path);
        let names: BTreeSet<_> = changes.keys().chain(old_names).collect();
        let in_head = self.history.versions_at(destination.head, names)?;
        for all in changes.values_mut() {
            // What a merge has brought into HEAD is not the agent's.
            all.retain(|(chosen, change)| {
                let is_in_head = change.record.is_merged && change.record.head.as_ref() != in_head.get(&change.path);
                !(is_in_head && matches!(chosen.how, How::AsAgents(_)))
            });
        }
        changes.retain(|_, all| !all.is_empty());
        for (path, all) in changes.iter() {
            let now = plan.current[path].version.clone();
            let file = Versions { path, now: now.as_ref(), head: in_head.get(path) };
            let passed_over = self.passed_over_by_commits(file, all)?;
            let is_committed = |at: usize, change: &StepChange| {
                let is_rename_committed = change.path != *path && file.head.is_some();
                at >= passed_over
                    && (change.record.head.as_ref() != in_head.get(&change.path) || is_rename_committed)
                    && destination.first_move.is_none_or(|first| change.step < first.id)
            };
            let going = plan.sort_out(path, all, is_committed);
            let result = self.without(path, file.now, &going.iter().map(|(_, change)| change).collect::<Vec<_>>());
            plan.add(path, going, result, with_markers);
        }
        plan.skipped.extend(take_unsafe(&mut plan.wanted, &plan.current));
        for skip in stranded(changes, &plan.skipped, plan.wanted.keys()) {
            plan.wanted.remove(&skip.path);
            plan.skipped.push(skip);
        }
        Ok(plan)
    }

    /// How many of a file's latest changes are uncommitted although HEAD has changed it since, as when a colleague has
    /// committed its share. Taking those out only brings the file nearer to HEAD's.
    fn passed_over_by_commits(&self, file: Versions, all: &[(&Chosen, StepChange)]) -> Result<usize> {
        let is_in_doubt = |(_, change): &(&Chosen, StepChange)| change.record.head.as_ref() != file.head;
        if file.now.is_none() || are_same(file.now, file.head) || !all.iter().any(is_in_doubt) {
            return Ok(0);
        }
        let Some([head, now]) = self.history.texts(file)? else { return Ok(0) };
        let mut count = all.len();
        for oldest in all.chunk_by(|one, other| one.1.record.head == other.1.record.head).rev() {
            let own = all[..count].iter().filter(|(it, _)| it.agent().is_none_or(|agent| it.step.is_only_by(agent)));
            let without = self.without(file.path, file.now, &own.map(|(_, change)| change).collect::<Vec<_>>());
            let without = without.ok().filter(|it| !it.has_conflict).map(|it| self.wanted_texts(file, &it.wanted));
            if let Some([_, without]) = without.transpose()?.flatten().filter(|[_, without]| *without != now)
                && is_on_the_way(&without, [&head, &now])?
            {
                break;
            }
            count -= oldest.len();
        }
        Ok(count)
    }

    /// Whether this is an undo of the agent's own changes, which it cancels out with.
    fn undoes_own(&self, change: &StepChange, agent: &AgentName) -> Result<bool> {
        let undone = change.record.undoes.first().map(|id| self.history.store.change(*id)).transpose()?;
        let Some(undone) = undone.flatten() else { return Ok(false) };
        Ok(self.history.step(undone.step)?.involves(agent) || self.undoes_own(&undone, agent)?)
    }
}

impl<'c> Plan<'c> {
    fn set_aside_what_was_not_saved(&mut self, changes: &mut Taken<'c>) {
        let why = Unsaved::Ignored;
        let is_unsaved =
            |(_, change): &(_, StepChange)| change.record.before.as_ref().is_some_and(|it| it.unsaved() == Some(why));
        for (path, all) in changes.extract_if(.., |_, all| all.iter().any(is_unsaved)) {
            if !self.sort_out(&path, &all, |_, _| false).is_empty() {
                self.unsaved.push(Skip::failure(&path, format!("the history has no copy: it was {}", why.describe())));
            }
        }
    }

    /// Returns those of a file's changes that are to go, and notes why the others stay.
    fn sort_out(
        &mut self,
        path: &RepoPath,
        all: &[(&'c Chosen, StepChange)],
        is_committed: impl Fn(usize, &StepChange) -> bool,
    ) -> Vec<(&'c Chosen, StepChange)> {
        let (mut reasons, mut going) = (HashSet::new(), Vec::new());
        for (at, (chosen, change)) in all.iter().enumerate() {
            let took_it_away =
                |(_, earlier): &(_, StepChange)| are_same(earlier.record.before.as_ref(), change.record.after.as_ref());
            let is_anothers = change.record.came_back && !all[at + 1..].iter().any(took_it_away);
            let facts = Facts { is_committed: is_committed(at, change), is_anothers };
            match reason_to_leave(chosen, change, facts) {
                None => {
                    self.reverts_commit |= facts.is_committed;
                    going.push((*chosen, change.clone()));
                }
                Some(reason) if reasons.insert(reason.clone()) => {
                    // A step that was named is meant whole.
                    let is_failure = matches!(chosen.how, How::Named) && !change.record.is_moved_in;
                    self.skipped.push(Skip { path: path.clone(), reason, is_failure, forced_by: Some(change.step) });
                }
                Some(_) => {}
            }
        }
        going
    }

    fn add(
        &mut self,
        path: &RepoPath,
        going: Vec<(&'c Chosen, StepChange)>,
        result: Result<Without>,
        with_markers: bool,
    ) {
        let (now, forced_by) = (self.current[path].version.as_ref(), going.last().map(|(_, change)| change.step));
        let failure = |reason: String| Skip { forced_by, ..Skip::failure(path, reason) };
        self.conflicts.extend(result.as_ref().is_ok_and(|it| it.has_conflict).then(|| path.clone()));
        match result {
            Err(why) => self.skipped.push(failure(format!("{why:#}"))),
            Ok(Without { has_conflict: true, .. }) if !with_markers => {
                self.skipped.push(failure("a later change builds on those lines".to_owned()));
            }
            Ok(Without { wanted: Wanted::Nothing, .. }) if now.is_none() => {}
            Ok(Without { wanted: Wanted::Version(version), .. }) if are_same(Some(&version), now) => {
                self.only_in_history.extend((!going.is_empty()).then(|| (path.clone(), going)));
            }
            Ok(Without { wanted, .. }) => {
                self.taken.insert(path.clone(), going);
                self.wanted.insert(path.clone(), wanted);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Facts {
    /// Whether a commit that stays has changed the file since.
    is_committed: bool,
    /// Whether the change only brought back work that none of the chosen steps took away.
    is_anothers: bool,
}

fn reason_to_leave(chosen: &Chosen, change: &StepChange, facts: Facts) -> Option<String> {
    if change.record.is_moved_in {
        return Some("it was moved here from where the history cannot see, and may be the only copy".to_owned());
    } else if facts.is_anothers && change.record.is_unstashed {
        return Some("it is someone else's work, which that step took out of a stash".to_owned());
    }
    let (step, agent) = (&chosen.step, chosen.agent()?);
    let is_in_use = change.kind() == ChangeKind::Modify
        || change.kind() == ChangeKind::Add
            && [&b"-wal"[..], b"-shm"].iter().any(|end| change.path.as_bytes().ends_with(end));
    if !step.is_only_by(agent) {
        let others = step.authors.agents.iter().filter(|other| !agent.includes(other)).map(AgentName::to_string);
        Some(format!("the change is shared with {}", others.collect::<Vec<_>>().join(" and ")))
    } else if facts.is_committed && matches!(chosen.how, How::AsAgents(_)) {
        Some("it has been committed since".to_owned())
    } else if facts.is_anothers {
        Some("that step only brought back someone else's work".to_owned())
    } else if is_database(&change.path) && is_in_use && !change.record.is_named && change.id > 0 {
        Some("it is a database that the call did not name, and a server may be writing to it".to_owned())
    } else {
        None
    }
}
