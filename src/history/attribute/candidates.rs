//! Which of the open calls may have made a difference, and how well their input explains it.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::assignment::{Assignment, Moment};
use super::following::Cause;
use super::overlap::versions_between;
use crate::git::hunks;
use crate::history::records::{
    Actor, Authors, Basis, CallKind, CallState, Candidate, Expected, OpenCall, Outcome, Place, Recorded, Version,
    Words, explaining, vocabulary,
};
use crate::history::scan::{Arrival, Difference};
use crate::history::stamp::{self, Stamp};
use crate::model::writers::manifest_of;
use crate::model::{AgentName, RepoPath};

impl<'a> Assignment<'a> {
    fn programs(&self) -> impl Iterator<Item = &'a OpenCall> + use<'a> {
        self.open.iter().filter(|open| matches!(open.call.kind, CallKind::Program | CallKind::Run))
    }

    fn is_alive(&self, open: &OpenCall) -> bool {
        open.state != CallState::Silent || matches!(self.moment, Moment::End { call, .. } if call == open.id)
    }

    pub(super) fn head_movers(&self) -> Vec<Actor> {
        if let Moment::Command(actor, _) = self.moment {
            return vec![actor.clone()];
        }
        let is_planned = self.programs().any(|open| open.call.plan.moves_head && self.is_alive(open));
        self.programs().filter(|open| open.call.plan.moves_head || !is_planned).map(Actor::of).collect()
    }

    pub(super) fn cause(
        &self,
        path: &RepoPath,
        candidates: &[(&'a OpenCall, Basis)],
    ) -> Result<(Vec<Actor>, Cause<'a>)> {
        let (actors, evidence): (Vec<_>, Vec<_>) = match self.moment {
            Moment::Command(actor, _) => (vec![actor.clone()], vec![Basis::Command]),
            _ => candidates.iter().map(|(open, basis)| (Actor::of(open), *basis)).unzip(),
        };
        let candidate = |(actor, basis): (&Actor, &Basis)| {
            Some(Candidate { call: actor.call, agent: actor.agent.clone()?, basis: *basis })
        };
        let mut authors = Authors::among(actors.iter().zip(&evidence).filter_map(candidate).collect(), self.now);
        if actors.is_empty() && self.programs().any(|open| open.call.plan.only_checks) {
            // One agent's tests bring a lock file up to date with another's change of the manifest.
            authors = Some(self.manifest_authors(path)?).filter(|it| !it.is_empty()).unwrap_or(authors);
        }
        let plans: Vec<_> = candidates.iter().map(|(open, _)| &open.call.plan).collect();
        let basis = evidence.iter().copied().min().unwrap_or_default();
        let is_return = self.moment.undoes_work() || plans.iter().any(|plan| plan.unstashes.contains(path));
        Ok((actors, Cause { authors: authors.settled(&self.calls)?, basis, is_return, plans }))
    }

    /// The calls that explain a difference best, and those that would if they turned out to be alive.
    pub(super) fn candidates(&self, difference: &Difference) -> Result<Vec<(&'a OpenCall, Basis)>> {
        let Difference { path, before, now, .. } = difference;
        if before.arrival != Arrival::Written || matches!(self.moment, Moment::Command(..)) {
            return Ok(Vec::new());
        }
        let tools = self.explaining_tools(difference)?;
        let is_ending = |open: &OpenCall| matches!(self.moment, Moment::End { call, .. } if call == open.id);
        if !tools.is_empty() || self.open.iter().any(|open| is_ending(open) && open.call.plan.expected(path).is_some())
        {
            return Ok(tools.into_iter().map(|open| (open, Basis::Tool)).collect());
        }
        let outcome = match (&before.version, &now.version) {
            (_, None) => Outcome::Removed,
            (None, _) => Outcome::Added,
            (Some(before), Some(now)) if before.id == now.id => Outcome::ModeChanged,
            _ => Outcome::Edited,
        };
        let mut all = Vec::new();
        for open in self.programs().filter(|open| !self.is_too_early(open, difference)) {
            let basis = open.call.plan.basis(path, outcome);
            if basis.is_written() || !self.only_looked_on(open, difference)? {
                all.push((open, basis));
            } else if self.manifest_authors(path)?.are_all(|agent| *agent == open.call.agent) {
                all.push((open, Basis::Script));
            }
        }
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

    /// Whether the file came from out of view, and may be the only copy. `renamed` came from where the scan saw them go.
    pub(super) fn is_moved_in(
        &self,
        difference: &Difference,
        cause: &Cause,
        renamed: &HashSet<&RepoPath>,
    ) -> Result<bool> {
        let Difference { path, before, now, head, is_older_file, .. } = difference;
        let is_planned = cause.plans.iter().any(|plan| plan.moves_in(path));
        let is_from_elsewhere = *is_older_file && before.arrival == Arrival::Written && !renamed.contains(path);
        if before.version.is_none() {
            return Ok(is_planned || is_from_elsewhere);
        }
        // Over another file it is as often the agent's own output, or a backup of what was there.
        let has_old_content = || {
            let began = self.programs().map(|open| open.call.started).min();
            let found = self.root.join(path.as_path()).symlink_metadata().ok();
            found.zip(began).is_some_and(|(found, began)| stamp::was_written_before(&found, began))
        };
        let is_moved = is_from_elsewhere && (is_planned || !cause.basis.is_written() && has_old_content());
        let is_new = |it: &&Version| before.version.as_ref().is_none_or(|before| before.id != it.id);
        let Some(version) = now.version.as_ref().filter(|it| is_moved && is_new(it)) else { return Ok(false) };
        Ok(head.as_ref().is_none_or(|it| it.id != version.id)
            && self.history.store.last_owner(self.history.worktree, path, Some(&version.id))?.is_none())
    }

    /// The file tools whose input, alone or together, gives just this difference.
    fn explaining_tools(&self, difference: &Difference) -> Result<Vec<&'a OpenCall>> {
        let Difference { path, before, now, .. } = difference;
        let edits = self.open.iter().filter(|open| open.call.kind == CallKind::Files);
        let (tools, expected): (Vec<_>, Vec<_>) =
            edits.filter_map(|open| Some((open, open.call.plan.expected(path)?))).unzip();
        if tools.is_empty() {
            return Ok(tools);
        }
        let words = |version: &Option<Version>| {
            let text = version.as_ref().map(|version| self.history.text(path, version)).transpose()?;
            anyhow::Ok(text.map(|text| text.map(|text| Words::of(&text)).unwrap_or_default()))
        };
        let (old, new) = (words(&before.version)?.unwrap_or_default(), words(&now.version)?);
        let explained = explaining(&expected, old, new);
        let are_rivals =
            explained.len() > 1 && !explaining(&expected[explained[0]..=explained[0]], old, new).is_empty();
        let explained = explained.into_iter().map(|at| tools[at]);
        let explained = explained.filter(|open| !self.is_too_early(open, difference)).collect();
        if are_rivals { self.closest_among(explained, difference) } else { Ok(explained) }
    }

    /// Of file tools that each explain a difference alone, those that quote the most words of the lines that changed.
    fn closest_among(&self, mut tools: Vec<&'a OpenCall>, difference: &Difference) -> Result<Vec<&'a OpenCall>> {
        let Difference { path, before, now, .. } = difference;
        let quotes = |open: &&OpenCall| !open.call.plan.vocabulary.is_empty();
        let (true, Some(old), Some(new)) = (tools.iter().all(quotes), &before.version, &now.version) else {
            return Ok(tools);
        };
        let Some((old, new)) = self.history.text(path, old)?.zip(self.history.text(path, new)?) else {
            return Ok(tools);
        };
        let [old_lines, new_lines] = [&old, &new].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
        let changed = hunks(&old, &new)?.into_iter().flat_map(|it| [&old_lines[it.old], &new_lines[it.new]].concat());
        let words = vocabulary(&changed.collect::<Vec<_>>().concat());
        let score = |open: &OpenCall| open.call.plan.vocabulary.intersection(&words).count();
        let best = tools.iter().map(|open| score(open)).max();
        tools.retain(|open| Some(score(open)) == best);
        Ok(tools)
    }

    /// Where several agents' edits make up a difference: the versions between them, which are saved.
    pub(super) fn versions_within(&self, difference: &Difference) -> Result<Vec<Version>> {
        let Difference { path, before, now, .. } = difference;
        let is_contested = self.open.iter().filter(|open| open.call.plan.expected(path).is_some()).count() > 1;
        let (true, Some(old), Some(new)) = (is_contested && before.head == now.head, &before.version, &now.version)
        else {
            return Ok(Vec::new());
        };
        let tools = self.explaining_tools(difference)?;
        let change = |open: &&OpenCall| match open.call.plan.expected(path)? {
            Expected::Change(words) => Some(words),
            _ => None,
        };
        let is_one_agents = tools.iter().all(|open| open.call.agent == tools[0].call.agent);
        let edits: Option<Vec<_>> = tools.iter().map(change).collect();
        let (false, Some(edits), Some(old_text), Some(new_text)) =
            (is_one_agents, edits, self.history.text(path, old)?, self.history.text(path, new)?)
        else {
            return Ok(Vec::new());
        };
        let (mut saver, mut versions) = (self.history.store.saver(new.id.clone(), self.history.deadline)?, Vec::new());
        for text in versions_between(&old_text, &new_text, &edits)?.into_iter().flatten() {
            let (mut version, length) = (new.clone(), text.len() as u64);
            let (Ok(id), Place::Store { size, bytes, .. }) = (saver.save(&text[..], length, None)?, &mut version.place)
            else {
                return Ok(Vec::new());
            };
            (*size, *bytes, version.id) = (length, None, id);
            versions.push(version);
        }
        Ok(versions)
    }

    /// People save files while tests run, so a change that only appeared then is not the call's. The rules still have to
    /// see what happens to a protected path, and all that a verifier does.
    fn only_looked_on(&self, open: &OpenCall, Difference { path, before, now, .. }: &Difference) -> Result<bool> {
        let is_emptied = now.version.as_ref().is_none_or(|it| it.stored().is_some_and(|(_, size)| size == 0));
        if !open.call.plan.only_checks || before.version.is_some() && is_emptied {
            return Ok(false);
        }
        let is_watched = self.history.policies().map_or(true, |policies| {
            policies.iter().any(|policy| {
                policy.is_verifier(&open.call.agent) || policy.protections.iter().any(|it| it.paths.matches(path))
            })
        });
        Ok(!is_watched && (now.head.is_some() || !self.history.repo.is_ignored(path)?))
    }

    /// Whose the manifests at or below a lock file's directory are. Empty for any other file.
    fn manifest_authors(&self, path: &RepoPath) -> Result<Authors> {
        let Some(name) = path.as_path().file_name().and_then(manifest_of) else { return Ok(Authors::default()) };
        let is_manifest = |other: &RepoPath| path.parent().contains(other) && other.as_path().ends_with(name);
        let files = self.history.store.files(self.worktree)?;
        let changed = files.iter().filter(|(other, file)| is_manifest(other) && Recorded::is_uncommitted(file));
        Ok(changed.map(|(_, file)| &file.authors).collect())
    }
}
