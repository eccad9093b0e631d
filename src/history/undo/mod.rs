//! Takes steps' changes out of the working tree, and keeps what anyone has done since.

mod branch;
mod choice;
mod moved;
mod net;
mod unstaging;

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use super::attribute::Undoes;
use super::coverage::is_database;
use super::merge::{is_on_the_way, merge};
use super::opening::History;
use super::record::Recorder;
use super::records::{Actor, CallKind, Place, Step, StepChange, Version, Versions, are_same};
use super::write::{Current, Skip, Wanted, Writer, Written, take_unsafe};
use crate::git::Conversion;
use crate::model::{AgentName, ChangeKind, ObjectId, RepoPath, text};
use branch::{Obstacle, Rewind};
use moved::stranded;
use unstaging::{Taken, Unstaged};

pub use choice::{Choice, Chosen, How};

pub struct Request<'a> {
    pub choice: Choice<'a>,
    /// Only changes at or below these count, if there are any. The branch then stays.
    pub places: &'a [RepoPath],
    /// Whether to take back what the steps did to the branch. A turn's commits always count.
    pub with_commits: bool,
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
    /// If there is one, nothing has changed.
    pub obstacle: Option<Obstacle>,
}

/// What is to be written, and which changes that takes back.
#[derive(Default)]
struct Plan<'c> {
    wanted: BTreeMap<RepoPath, Wanted>,
    taken: Taken<'c>,
    skipped: Vec<Skip>,
    reverts_commit: bool,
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
            None => (!steps.is_empty()).then(|| self.rewind(&steps)).transpose()?,
        };
        let rewind = match rewind.transpose() {
            Ok(rewind) => rewind,
            Err(obstacle) => return Ok(Undone { obstacle: Some(obstacle), chosen, ..Undone::default() }),
        };

        let changes = self.changes_by_path(&chosen, &moves, request.places)?;
        let current = Writer::of(self.history).save_current(&changes.keys().cloned().collect::<Vec<_>>())?;
        let head = rewind.as_ref().map_or_else(|| self.history.repo.head(), |rewind| Ok(Some(rewind.to.clone())))?;
        let Plan { mut wanted, mut taken, mut skipped, reverts_commit } =
            self.plan(&changes, &current, head.as_ref(), steps.first().copied())?;
        skipped.extend(take_unsafe(&mut wanted, &current));
        for skip in stranded(&changes, &skipped, wanted.keys()) {
            wanted.remove(&skip.path);
            skipped.push(skip);
        }
        let has_failed = skipped.iter().any(|skip| skip.is_failure);
        // Half of it would leave the branch and the files at odds.
        let rewind = rewind.filter(|_| !has_failed);
        if rewind.is_none() && !steps.is_empty() {
            wanted.clear();
        }
        taken.retain(|path, _| wanted.contains_key(path));
        let mut undoes = Undoes::of(&taken);
        if request.places.is_empty() && !has_failed {
            // What is chosen as an agent's may have been left in part, and its changes say which.
            let is_whole = |it: &&Chosen| match it.step.moved_branch() {
                Some(_) => steps.iter().any(|step| step.id == it.step.id),
                None => !matches!(it.how, How::AsAgents(_)) && !it.step.is_undone && !is_undo_among(&it.step, &chosen),
            };
            undoes.steps = chosen.iter().filter(is_whole).map(|it| it.step.id).collect();
        }
        let (mut written, is_still_staged) = match actor {
            None => (Written { paths: wanted.into_keys().collect(), ..Written::default() }, false),
            Some(actor) => {
                let differing;
                (differing, undoes.staged) =
                    rewind.as_ref().map(|rewind| self.move_back(rewind, &steps)).transpose()?.unwrap_or_default();
                let Unstaged { replaced, is_partial } = self.unstage(&taken, &current)?;
                let changes_index = rewind.is_some() || !replaced.is_empty();
                undoes.restaged = replaced;
                let head = rewind.as_ref().map(|rewind| (&rewind.to, &differing[..]));
                let mut written = Writer::of(self.history).place_files(wanted, &current)?;
                Writer::of(self.history).put_back(
                    stranded(&changes, &written.skipped, written.paths.iter()),
                    &current,
                    &mut written,
                )?;
                let written = Writer::of(self.history).record_written(written, (actor, undoes), head)?;
                if changes_index {
                    self.history.repo.refresh_index();
                }
                (written, is_partial)
            }
        };
        written.skipped.extend(skipped);
        written.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Undone { chosen, written, rewind, reverts_commit, is_still_staged, obstacle: None })
    }

    /// The latest first.
    fn changes_by_path<'c>(
        &self,
        chosen: &'c [Chosen],
        moves: &[&'c Chosen],
        places: &[RepoPath],
    ) -> Result<Taken<'c>> {
        let is_wanted = |path: &RepoPath| places.is_empty() || places.iter().any(|place| place.contains(path));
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
        for one in moves {
            for change in
                self.history.checked_out_by(&one.step, one.step.moved_branch().and_then(|(start, _)| start))?
            {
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

    /// `head` is where HEAD will be, which is where it was before `first_move`.
    fn plan<'c>(
        &self,
        changes: &Taken<'c>,
        current: &BTreeMap<RepoPath, Current>,
        head: Option<&ObjectId>,
        first_move: Option<&Step>,
    ) -> Result<Plan<'c>> {
        let (in_head, mut plan) = (self.history.versions_at(head, changes.keys())?, Plan::default());
        for (path, all) in changes {
            let (mut reasons, mut changes) = (HashSet::new(), Vec::new());
            let now = current[path].version.as_ref();
            let passed_over = self.passed_over_by_commits(Versions { path, now, head: in_head.get(path) }, all)?;
            for (at, (chosen, change)) in all.iter().enumerate() {
                let is_committed = at >= passed_over
                    && change.record.head.as_ref() != in_head.get(path)
                    && first_move.is_none_or(|first| change.step < first.id);
                let took_it_away = |(_, earlier): &(_, StepChange)| {
                    are_same(earlier.record.before.as_ref(), change.record.after.as_ref())
                };
                let is_anothers = change.record.came_back && !all[at + 1..].iter().any(took_it_away);
                let Some(reason) = reason_to_leave(chosen, change, Facts { is_committed, is_anothers }) else {
                    plan.reverts_commit |= is_committed;
                    changes.push((*chosen, change.clone()));
                    continue;
                };
                let skip = Skip {
                    path: path.clone(),
                    reason: reason.clone(),
                    is_failure: false,
                    forced_by: Some(change.step),
                };
                plan.skipped.extend(reasons.insert(reason).then_some(skip));
            }
            match self.taken_out(path, now, &changes.iter().map(|(_, change)| change).collect::<Vec<_>>()) {
                Ok(Wanted::Nothing) if now.is_none() => {}
                Ok(Wanted::Version(version)) if are_same(Some(&version), now) => {}
                Ok(result) => {
                    plan.taken.insert(path.clone(), changes);
                    plan.wanted.insert(path.clone(), result);
                }
                Err(why) => {
                    let forced_by = changes.last().map(|(_, change)| change.step);
                    plan.skipped.push(Skip { forced_by, ..Skip::failure(path, format!("{why:#}")) });
                }
            }
        }
        Ok(plan)
    }

    /// How many of a file's latest changes are uncommitted although HEAD has changed it since, as when a colleague has
    /// committed its share. Taking those out only brings the file nearer to HEAD's.
    fn passed_over_by_commits(&self, file: Versions, all: &[(&Chosen, StepChange)]) -> Result<usize> {
        let is_in_doubt = |(chosen, change): &(&Chosen, StepChange)| {
            matches!(chosen.how, How::AsAgents(_)) && change.record.head.as_ref() != file.head
        };
        if file.now.is_none() || are_same(file.now, file.head) || !all.iter().any(is_in_doubt) {
            return Ok(0);
        }
        let Some([head, now]) = self.history.texts(file)? else { return Ok(0) };
        let mut count = all.len();
        for oldest in all.chunk_by(|one, other| one.1.record.head == other.1.record.head).rev() {
            let own = all[..count].iter().filter(|(it, _)| it.agent().is_none_or(|agent| it.step.is_only_by(agent)));
            let without = match self.taken_out(file.path, file.now, &own.map(|(_, change)| change).collect::<Vec<_>>())
            {
                Ok(Wanted::Merged(text, _)) => Some(text),
                Ok(Wanted::Version(version)) => {
                    self.history.texts(Versions { now: Some(&version), ..file })?.map(|[_, it]| it)
                }
                Ok(Wanted::Nothing) | Err(_) => None,
            };
            if let Some(without) = without.filter(|without| *without != now)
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

    /// Git may call a file unchanged with either kind of line end, so a version that only git has gets those of `like`.
    fn text_like(&self, path: &RepoPath, version: &Version, like: Option<&[u8]>) -> Result<Vec<u8>> {
        let Some(text) = self.history.text(path, version)?.filter(|_| version.mode.is_file()) else {
            bail!("it has changed since, and is no text that could be merged")
        };
        let Some(like) = like.filter(|like| version.place == Place::Git && like.contains(&b'\n')) else {
            return Ok(text);
        };
        Ok(
            match (
                self.history.conversion(path)? == Conversion::LineEndings,
                like.contains_str("\r\n"),
                text.contains_str("\r\n"),
            ) {
                (true, false, true) => self.history.repo.blob(&version.id)?,
                (true, true, false) => text.replace("\n", "\r\n"),
                _ => text,
            },
        )
    }

    /// What a file would hold without these changes, which come the latest first. An error says why that is unclear.
    pub fn taken_out(&self, path: &RepoPath, now: Option<&Version>, changes: &[&StepChange]) -> Result<Wanted> {
        let whole = |version: Option<&Version>| version.cloned().map_or(Wanted::Nothing, Wanted::Version);
        let text = |version: &Version| self.text_like(path, version, None);
        let mut state = whole(now);
        // Changes that follow straight on each other count as one: a scan may have caught the file half written.
        let follows = |later: &&StepChange, earlier: &&StepChange| {
            are_same(later.record.before.as_ref(), earlier.record.after.as_ref())
        };
        for run in changes.chunk_by(follows) {
            let (before, after) = (run[run.len() - 1].record.before.as_ref(), run[0].record.after.as_ref());
            let (present, merged) = match &state {
                Wanted::Nothing => (None, None),
                Wanted::Version(version) => (Some(version), None),
                Wanted::Merged(text, version) => (Some(version), Some(text)),
            };
            let holds = |version: Option<&Version>| match (merged, version) {
                (Some(merged), Some(version)) => text(version).is_ok_and(|text| text == *merged),
                _ => merged.is_none() && are_same(present, version),
            };
            if holds(after) {
                state = whole(before);
                continue;
            } else if holds(before) || are_same(before, after) {
                continue;
            }
            let (Some(before), Some(after), Some(present)) = (before, after, present) else {
                bail!(match (before, after) {
                    (None, _) => "it has been changed since it was added",
                    (_, None) => "another file has been put there since",
                    _ => "it has been deleted since",
                });
            };
            let changed_mode = before.mode != after.mode
                || before.permissions().zip(after.permissions()).is_some_and(|(one, other)| one != other);
            // Git does not say what permissions a file had while it was as in HEAD.
            let may_have =
                after.permissions().is_none() && before.permissions().is_some() && present.mode == after.mode;
            let like = if changed_mode || may_have { before } else { present };
            let ours = merged.cloned().map_or_else(|| text(present), Ok)?;
            let [after, before] = [after, before].map(|version| self.text_like(path, version, Some(&ours)));
            let result = merge(&after?, &before?, &ours)?;
            let result = result.ok_or_else(|| anyhow::anyhow!("the same lines have been changed since"))?;
            if changed_mode || result != ours {
                state = Wanted::Merged(result, like.clone());
            }
        }
        Ok(state)
    }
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
