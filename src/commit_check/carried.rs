//! What a merge, pick, revert or squash carries over from existing commits. A source counts only for the paths
//! where replaying it gives exactly the staged content, so stale traces of one do no harm.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::git::{Replay, Repo};
use crate::model::{Change, ObjectId, RepoPath};
use crate::ownership::{self, Journal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Someone had to resolve it, which is as good as naming it.
    Conflicted,
    /// Carried over, but protection still applies.
    StillProtected,
    /// Carried over, and not judged again.
    Carried,
}

#[derive(Debug, Default)]
pub struct Carried {
    origins: HashMap<RepoPath, Origin>,
    /// A merge's incoming changes that did not conflict and are not staged.
    pub dropped: Vec<Change>,
    /// Conflicts that were resolved by taking one side whole, though the other had changes that did not conflict.
    pub one_sided: BTreeSet<RepoPath>,
    /// How to finish or undo the operation, which a refusal leaves half done.
    pub way_out: Option<&'static str>,
}

impl Carried {
    /// `changes` is the index against `head`, sorted by path.
    pub fn find(repo: &Repo, head: &ObjectId, changes: &[Change], journal: &Journal) -> Result<Self> {
        let mut search = Search { repo, head, changes, found: Self::default() };
        let merging = repo.merge_heads()?;
        if merging.is_empty() {
            search.picks(journal)?;
            search.squashes(journal)?;
        } else if !merging.iter().any(|id| search.is_unchecked(id)) {
            search.found.dropped =
                search.credit(Origin::Carried, |replay| merging.iter().try_for_each(|id| replay.merge(id)))?;
        }
        if !merging.is_empty() {
            search.found.way_out =
                Some("The merge is half done: finish it with `git commit`, or undo it with `git merge --abort`.");
        }
        Ok(search.found)
    }

    pub fn origin_of(&self, path: &RepoPath) -> Option<Origin> {
        self.origins.get(path).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.origins.is_empty() && self.dropped.is_empty()
    }
}

struct Search<'a> {
    repo: &'a Repo,
    head: &'a ObjectId,
    changes: &'a [Change],
    found: Carried,
}

impl Search<'_> {
    fn picks(&mut self, journal: &Journal) -> Result<()> {
        if let Some(commit) = self.repo.commit_being_picked()?.filter(|id| !self.is_unchecked(id)) {
            for parent in self.parents_of(&commit)? {
                self.credit(Origin::Carried, |replay| replay.apply(&parent, &commit))?;
            }
        }
        if let Some(commit) = self.repo.commit_being_reverted()? {
            for parent in self.parents_of(&commit)? {
                self.credit(Origin::StillProtected, |replay| replay.apply(&commit, &parent))?;
            }
            self.found.way_out = (!self.found.is_empty()).then_some(
                "The revert is half done: finish it with `git commit`, or undo it with `git reset --merge`.",
            );
        }
        let picked: Vec<_> =
            journal.picked.iter().filter(|pick| pick.onto == *self.head && !self.is_unchecked(&pick.commit)).collect();
        if !picked.is_empty() {
            let parents = picked
                .iter()
                .map(|pick| Ok(self.parents_of(&pick.commit)?.swap_remove(0)))
                .collect::<Result<Vec<_>>>()?;
            let origin = if picked.iter().any(|pick| pick.reverted) { Origin::StillProtected } else { Origin::Carried };
            self.credit(origin, |replay| {
                picked.iter().zip(&parents).try_for_each(|(pick, parent)| {
                    if pick.reverted { replay.apply(&pick.commit, parent) } else { replay.apply(parent, &pick.commit) }
                })
            })?;
        }
        Ok(())
    }

    fn squashes(&mut self, journal: &Journal) -> Result<()> {
        if let Some(tip) = self.repo.commit_being_squashed()?.filter(|id| !self.is_unchecked(id)) {
            self.credit(Origin::Carried, |replay| replay.merge(&tip))?;
        }
        // A hard reset that the hooks did not see, and then the same mistake again, looks like a soft reset.
        let was_watched = ownership::hooks_installed(self.repo)
            && self.repo.predates_reset(&ownership::installation_record(self.repo)) != Some(false);
        let is_surely_soft = was_watched || self.repo.predates_reset(&self.repo.git_dir().join("index")) == Some(true);
        let origin = if is_surely_soft { Origin::Carried } else { Origin::StillProtected };
        let resets = self.repo.latest_resets()?;
        for (tip, _) in resets.iter().take_while(|&reset| Some(reset) != journal.index_reset.as_ref()) {
            self.credit(origin, |replay| replay.merge(tip))?;
        }
        Ok(())
    }

    fn is_unchecked(&self, source: &ObjectId) -> bool {
        self.repo.is_uncommitted_work(source).unwrap_or(true)
    }

    /// Never empty: a first commit has the empty tree.
    fn parents_of(&self, commit: &ObjectId) -> Result<Vec<ObjectId>> {
        let parents = self.repo.commit(commit)?.parents;
        if parents.is_empty() { Ok(vec![self.repo.empty_tree()?]) } else { Ok(parents) }
    }

    /// Replays a source and notes the staged changes that agree with it. Returns its changes that are not staged.
    fn credit(&mut self, origin: Origin, steps: impl FnOnce(&mut Replay) -> Result<()>) -> Result<Vec<Change>> {
        let mut replay = Replay::in_scratch(self.repo, self.head)?;
        steps(&mut replay)?;
        let mut note = |path: RepoPath, origin: Origin| {
            self.found.origins.entry(path).and_modify(|known| *known = origin.max(*known)).or_insert(origin);
        };
        let mut missing = Vec::new();
        for incoming in replay.clean_changes()? {
            match Change::find(self.changes, &incoming.path) {
                Some(staged) if staged.new == incoming.new => note(incoming.path, origin),
                Some(_) => {}
                None => missing.push(incoming),
            }
        }
        for (path, sides) in &replay.conflicted {
            note(path.clone(), Origin::Conflicted);
            let resolved = match Change::find(self.changes, path) {
                Some(staged) => staged.new.clone(),
                None => self.repo.entry_at(self.head, path)?,
            };
            if replay.drops_clean_hunks(sides, resolved.as_ref())? {
                self.found.one_sided.insert(path.clone());
            }
        }
        Ok(missing)
    }
}
