//! Saves what an allowed call is about to destroy, and puts what could not be saved before the rules.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::plan::Plan;
use super::{Judgement, Occasion};
use crate::command_check::UnsavedEvidence;
use crate::git::Repo;
use crate::history::snapshot::{self, Description, Kind};
use crate::history::{Coverage, Failure, History, Unsaved};
use crate::model::{Finding, RepoPath};
use crate::rules;

/// A line may hold a secret, and a snapshot is a commit that can be pushed.
const REASON: &str = "before a command or an edit replaced or deleted files";

/// What the history could not save in a worktree as it opened a call.
#[derive(Default)]
pub struct Missed {
    pub unsaved: BTreeMap<RepoPath, Unsaved>,
    /// Those of them that have changed since its last scan.
    pub changed: BTreeSet<RepoPath>,
}

impl Occasion<'_> {
    /// `bystanders` gains what could not be saved, and is not about to be destroyed.
    pub(super) fn save<'r>(
        &self,
        plan: &Plan,
        begun: Vec<(&'r Repo, Result<Missed>)>,
        judgements: &'r [Judgement],
        bystanders: &mut BTreeMap<RepoPath, Unsaved>,
    ) -> Result<Vec<(&'r Repo, Finding)>> {
        let mut by_worktree = BTreeMap::new();
        for (repo, missed) in begun {
            let (destroyed, mut unsaved) = (plan.destroyed_in(repo), BTreeMap::new());
            match missed {
                Ok(missed) => {
                    for (path, why) in missed.unsaved {
                        if path.containers().any(|it| destroyed.contains(it))
                            || destroyed.iter().any(|it| path.contains(it))
                        {
                            unsaved.insert(path, why.describe().to_owned());
                        } else if missed.changed.contains(&path) {
                            bystanders.insert(path, why);
                        }
                    }
                }
                // A snapshot can still hold all but the ignored files.
                Err(error) => {
                    Failure::of(repo).note(&error);
                    let ignored = Coverage::of(repo).ignored_within(&destroyed, self.deadline())?.into_iter();
                    unsaved.extend(
                        ignored.map(|path| {
                            (path, format!("ignored by git, and the history cannot be written ({error:#})"))
                        }),
                    );
                }
            }
            by_worktree.insert(repo.root(), (repo, unsaved));
        }
        for Judgement { repo, to_save, .. } in judgements {
            let Some(needed) = to_save else { continue };
            let (_, unsaved) = by_worktree.entry(repo.root()).or_insert((repo, BTreeMap::new()));
            // The snapshot reports its own omissions, so do not report them twice.
            let in_snapshot: HashSet<_> = needed.iter().flat_map(RepoPath::containers).collect();
            unsaved.retain(|path, _| !in_snapshot.contains(path.as_bytes()));
            unsaved.extend(self.take_snapshot(repo, needed)?);
        }
        let mut findings = Vec::new();
        for (repo, files) in by_worktree.into_values().filter(|(_, files)| !files.is_empty()) {
            let evidence = UnsavedEvidence { repo, agent: self.caller.agent.as_ref(), files: &files };
            findings.extend(rules::judge_unsaved(&evidence)?.into_iter().map(|finding| (repo, finding)));
        }
        Ok(findings)
    }

    /// Returns the files that neither the snapshot nor the history holds, and why.
    fn take_snapshot(&self, repo: &Repo, needed: &[RepoPath]) -> Result<Vec<(RepoPath, String)>> {
        // A history that cannot be read holds nothing.
        let history = History::current(repo, Some(self.deadline()));
        let is_in_history =
            |path: &RepoPath| history.iter().flatten().any(|it| it.holds(path).is_ok_and(|holds| holds));
        let description =
            Description { reason: REASON.to_owned(), agent: self.caller.agent.clone(), time: self.caller.now };
        let mut missing: Vec<_> = match snapshot::take_as(Kind::BeforeLoss, repo, &description, needed, &is_in_history)
        {
            Ok(taken) => {
                taken.unsaved(needed).into_iter().map(|it| (it.path.clone(), it.reason.describe().to_owned())).collect()
            }
            // Guard cannot tell what such a command destroys, so it cannot tell that anything else holds it.
            Err(error) if needed.is_empty() => return Err(error),
            Err(error) => needed.iter().map(|path| (path.clone(), format!("in no snapshot ({error:#})"))).collect(),
        };
        let is_skipped = |path: &RepoPath| history.iter().flatten().any(|history| history.skips(path));
        missing.retain(|(path, _)| !is_in_history(path) && !is_skipped(path));
        Ok(missing)
    }
}
