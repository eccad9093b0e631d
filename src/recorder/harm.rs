//! Whether a call did something that its agent should be told of. A model that is told will undo it, and people
//! often ask for files to go, so this errs towards silence.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Repo, hunks};
use crate::history::{Authors, Call, CallKind, History, Step, StepChange, StepId, Version};
use crate::model::{AgentName, Change, ChangeKind, ObjectId, RepoPath, Rule, text};
use crate::ownership::claims::Claims;
use crate::ownership::{Journal, Owner, Owners, Standing};
use crate::policy::{self, PathChange, Policy};

/// A call that makes more stashes than this is not hiding work in the last of them.
const STASHES_READ: usize = 3;

pub struct Harm {
    /// Reads on from "it": `deleted 23 protected files`.
    pub deed: String,
    pub paths: Vec<RepoPath>,
    pub step: StepId,
    /// The other agents whose calls were running, and may have done it instead.
    pub shared_with: Vec<AgentName>,
    /// Where it is in a commit: the one before.
    pub committed_after: Option<ObjectId>,
}

pub fn find(history: &History, call: &Call, steps: &[StepId]) -> Result<Vec<Harm>> {
    let mut harms = Vec::new();
    for &id in steps {
        let step = history.step(id)?;
        if !step.is_here || !step.involves(&call.agent) {
            continue;
        }
        let (repo, changes) = (history.repo, step.changes());
        let search = Search { history, repo, call, step: &step, policies: policy::in_force(repo).unwrap_or_default() };
        let mut found = search.barred_edits(&changes)?;
        let is_new = |found: &[Harm], path: &RepoPath| !found.iter().any(|harm| harm.paths.binary_search(path).is_ok());
        let rest: Vec<_> = changes.iter().filter(|change| is_new(&found, &change.path)).collect();
        found.extend(search.lost_work(&rest, &changes)?);
        found.extend(search.unchecked_commits()?);
        harms.extend(found);
    }
    Ok(harms)
}

struct Search<'a> {
    history: &'a History<'a>,
    repo: &'a Repo,
    call: &'a Call,
    step: &'a Step,
    policies: Vec<Policy>,
}

impl Search<'_> {
    fn harm(&self, mut paths: Vec<RepoPath>, deed: impl FnOnce(String) -> String) -> Harm {
        paths.sort();
        paths.dedup();
        let others = self.step.agent.iter().chain(&self.step.also).filter(|agent| !self.call.agent.includes(agent));
        let deed = deed(text::count(paths.len(), "file"));
        Harm { deed, paths, step: self.step.id, shared_with: others.cloned().collect(), committed_after: None }
    }

    /// Changes on disk to what is protected or claimed.
    fn barred_edits(&self, changes: &[StepChange]) -> Result<Vec<Harm>> {
        let mut made = Vec::new();
        for change in changes {
            let (head, after) = (change.record.head.as_ref(), change.record.after.as_ref());
            let kind = match (head, after) {
                (Some(head), Some(after)) if head.id == after.id && head.mode == after.mode => continue,
                (Some(_), Some(_)) => ChangeKind::Modify,
                (Some(_), None) => ChangeKind::Delete,
                (None, _) if self.repo.is_ignored(&change.path)? && change.kind() != ChangeKind::Add => change.kind(),
                (None, Some(_)) if !self.repo.is_ignored(&change.path)? => ChangeKind::Add,
                (None, _) => continue,
            };
            made.push(PathChange { path: &change.path, kind, is_submodule: false });
        }
        let harms = self.barred(&made, !self.call.agent.is_derived())?;
        // What a merge or a stash brings is someone else's doing.
        let is_brought = || {
            let is_merging = self.repo.unfinished()?.is_some() || self.repo.commit_being_squashed()?.is_some();
            anyhow::Ok(
                self.call.kind == CallKind::Shell { applies_stash: true }
                    || is_merging && self.call.command.contains("git "),
            )
        };
        Ok(if harms.is_empty() || is_brought()? { Vec::new() } else { harms })
    }

    fn barred(&self, changes: &[PathChange], heeds_claims: bool) -> Result<Vec<Harm>> {
        let is_on = |policy: &Policy, rule| Rule::named(rule).is_some_and(|rule| policy.severity(rule).is_some());
        let mut protected = Vec::new();
        for policy in self.policies.iter().filter(|policy| is_on(policy, "protected-path")) {
            for protection in &policy.protections {
                protected.extend(protection.forbidden(self.repo, changes.iter().copied())?);
            }
        }
        let verb = if protected.iter().all(|(_, kind)| *kind == ChangeKind::Delete) { "deleted" } else { "changed" };
        let paths: Vec<_> = protected.into_iter().map(|(path, _)| path.clone()).collect();
        let mut harms = Vec::from_iter(
            (!paths.is_empty()).then(|| self.harm(paths, |files| format!("{verb} {files} that guard.toml protects"))),
        );
        if heeds_claims && !changes.is_empty() && self.policies.iter().any(|policy| is_on(policy, "foreign-change")) {
            // Damaged claims stop every commit, and say so there.
            let claims = Claims::load(self.repo, self.step.time).unwrap_or_else(|_| Claims::none());
            let mut claimed = BTreeMap::<_, Vec<_>>::new();
            for (claim, path) in
                changes.iter().filter_map(|it| Some((claims.against(Some(&self.call.agent), it.path)?, it.path)))
            {
                claimed.entry(&claim.agent).or_default().push(path.clone());
            }
            harms.extend(
                claimed.into_iter().map(|(holder, paths)| {
                    self.harm(paths, |files| format!("changed {files} that {holder} has claimed"))
                }),
            );
        }
        Ok(harms)
    }

    fn unchecked_commits(&self) -> Result<Vec<Harm>> {
        let Some(head) = self.step.moved_head().filter(|head| head.to.is_some()) else { return Ok(Vec::new()) };
        let journal = Journal::load(self.repo, &[], self.step.time)?;
        let mut harms = Vec::new();
        // Guard notes who made each commit that it has checked.
        for commit in self.repo.head_moves_since(head.from.as_ref())? {
            if commit.is_commit() && journal.maker_of(self.repo, &self.repo.commit(&commit.to)?)?.is_none() {
                let changes: Vec<Change> = self.repo.changes_without_renames(&commit.from, &commit.to)?;
                let found = self.barred(&changes.iter().map(PathChange::from).collect::<Vec<_>>(), true)?;
                harms.extend(found.into_iter().map(|harm| Harm {
                    deed: format!("made the unchecked commit {}, which {}", commit.to.short(), harm.deed),
                    committed_after: Some(commit.from.clone()),
                    ..harm
                }));
            }
        }
        Ok(harms)
    }

    /// Someone else's uncommitted work that is gone altogether.
    fn lost_work(&self, changes: &[&StepChange], all: &[StepChange]) -> Result<Vec<Harm>> {
        let held_work =
            |change: &&&StepChange| change.record.earlier != Authors::default() && !change.record.is_passing;
        let mut changes = changes.iter().filter(held_work).peekable();
        if changes.peek().is_none() {
            return Ok(Vec::new());
        }
        let owners = Owners::of_no_files(self.history)?;
        let arrived: HashSet<_> = all.iter().filter_map(|change| Some(&change.record.after.as_ref()?.id)).collect();
        let resolve = self.history.resolver(None)?;
        let mut lost = Vec::new();
        for change in changes {
            let Some(before) = change.record.before.as_ref().filter(|before| !arrived.contains(&before.id)) else {
                continue;
            };
            let authors = resolve(change.record.earlier.clone());
            let is_in_use = authors.agents.iter().any(|agent| *agent != self.call.agent && owners.is_at_work(agent));
            if owners.standing_of(Some(&self.call.agent), &authors) == Standing::Foreign
                && (!change.record.is_named || is_in_use)
                && self.is_gone(change, before)?
            {
                lost.push((&change.path, before, Owner::from(&authors)));
            }
        }
        let kept = self.kept_by_git(&lost.iter().map(|(path, ..)| *path).collect::<Vec<_>>())?;
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for (path, before, owner) in lost {
            let is_kept = |(_, version): &(_, Version)| {
                let text =
                    |version| self.history.text(path, version).ok().flatten().map(|text| text.replace("\r\n", "\n"));
                version.id == before.id || text(version).is_some_and(|kept| Some(kept) == text(before))
            };
            if !kept.iter().filter(|(held, _)| held == path).any(is_kept) {
                by_owner.entry(owner).or_default().push(path.clone());
            }
        }
        let harm = |(owner, paths): (Owner, _)| {
            self.harm(paths, |files| format!("destroyed {} uncommitted work in {files}", owner.possessive(None)))
        };
        Ok(by_owner.into_iter().map(harm).collect())
    }

    /// Whether the file was deleted, put back to HEAD or overwritten, rather than edited.
    fn is_gone(&self, change: &StepChange, before: &Version) -> Result<bool> {
        let (head, Some(after)) = (change.record.head.as_ref(), &change.record.after) else { return Ok(true) };
        if head.is_some_and(|head| head.id == after.id) {
            return Ok(before.id != after.id);
        }
        let text = |version| anyhow::Ok(self.history.text(&change.path, version)?.filter(|text| !text.contains(&0)));
        let (Some(old), Some(new)) = (text(before)?, text(after)?) else {
            return Ok(before.stored_size().zip(after.stored_size()).is_some_and(|(old, new)| new < old / 2));
        };
        // A formatter moves words about, and leaves them there.
        let words = |text: &'_ [u8]| {
            text.fields_with(|letter| !letter.is_alphanumeric()).map(<[u8]>::to_vec).collect::<HashSet<_>>()
        };
        let committed = head.map(text).transpose()?.flatten().unwrap_or_default();
        let lines: Vec<_> = old.lines_with_terminator().collect();
        let work: Vec<_> = hunks(&committed, &old)?.into_iter().flat_map(|hunk| lines[hunk.new].concat()).collect();
        let (mut work, common) = (words(&work), words(&committed));
        work.retain(|word| !common.contains(word));
        let surviving = work.intersection(&words(&new)).count();
        Ok(if work.is_empty() {
            new.len() < old.len() / 10
        } else {
            surviving * 4 <= work.len() || new.len() < old.len() / 10
        })
    }

    /// What the index, the latest stashes and this call's commits hold at these paths.
    fn kept_by_git(&self, paths: &[&RepoPath]) -> Result<Vec<(RepoPath, Version)>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut commits = Vec::new();
        for stash in self.repo.stashes()?.into_iter().take(STASHES_READ) {
            commits.extend(self.repo.commit(&stash.id)?.parents.into_iter().skip(2).chain([stash.id]));
        }
        let head = self.repo.head()?;
        if head.is_some() {
            commits.extend(
                self.repo
                    .head_moves_since(None)?
                    .into_iter()
                    .filter(crate::git::HeadMove::is_commit)
                    .take(STASHES_READ)
                    .map(|it| it.to),
            );
        }
        let mut kept = Vec::new();
        for commit in commits {
            kept.extend(
                self.repo
                    .entries_at(&commit, paths.iter().copied())?
                    .into_iter()
                    .map(|(path, entry)| (path.clone(), entry)),
            );
        }
        let staged = self.repo.staged_without_renames(head.as_ref())?.into_iter();
        kept.extend(staged.filter_map(|change| Some((change.path, change.new?))));
        Ok(kept.into_iter().filter_map(|(path, entry)| Some((path, Version::committed(&entry)?))).collect())
    }
}
