//! Everything that a rule may look at after a call.
//!
//! A model that is told of harm will undo it, and people often ask for files to go, so these rules err towards silence.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::git::Repo;
use crate::history::{Call, History, Step, StepChange};
use crate::model::{AgentName, Change, ChangeKind, Finding, ObjectId, RepoPath, Rule, text};
use crate::ownership::Journal;
use crate::policy::{PathChange, Policy};

/// Claude Code shows a model only the start of a report that is longer than 10,000 characters.
const LONGEST_FIX: usize = 1200;

pub struct HarmEvidence<'a> {
    pub history: &'a History<'a>,
    pub policies: &'a [Policy],
    pub call: &'a Call,
    pub step: &'a Step,
    pub changes: &'a [StepChange],
}

/// What a call is about to destroy, and guard could not save.
pub struct UnsavedEvidence<'a> {
    pub repo: &'a Repo,
    pub agent: Option<&'a AgentName>,
    /// Each with why, which reads on from "it is".
    pub files: &'a BTreeMap<RepoPath, String>,
}

/// Changes that no rule has judged yet.
pub struct Unjudged<'a> {
    pub changes: Vec<PathChange<'a>>,
    /// The commit that holds them and the one before it. `None` for changes on disk.
    pub commit: Option<(&'a ObjectId, &'a ObjectId)>,
}

impl HarmEvidence<'_> {
    /// Runs `judge` on what the step changed on disk, and on each commit that it made without the check.
    pub fn judge_each(&self, judge: impl Fn(&Unjudged) -> Result<Vec<Finding>>) -> Result<Vec<Finding>> {
        let (repo, mut changes) = (self.history.repo, Vec::new());
        for change in self.changes {
            let kind = match (change.record.head.as_ref(), change.record.after.as_ref()) {
                (Some(head), Some(after)) if head.id == after.id && head.mode == after.mode => continue,
                (Some(_), Some(_)) => ChangeKind::Modify,
                (Some(_), None) => ChangeKind::Delete,
                (None, _) if repo.is_ignored(&change.path)? && change.kind() != ChangeKind::Add => change.kind(),
                (None, Some(_)) if !repo.is_ignored(&change.path)? => ChangeKind::Add,
                (None, _) => continue,
            };
            changes.push(PathChange { path: &change.path, kind, is_submodule: false });
        }
        let mut on_disk = Unjudged { changes, commit: None };
        let mut findings = judge(&on_disk)?;
        if !findings.is_empty() {
            let brought = self.brought()?;
            on_disk.changes.retain(|change| !brought.contains(change.path));
            findings = judge(&on_disk)?;
        }
        let Some(head) = self.step.moved_head().filter(|head| head.to.is_some()) else { return Ok(findings) };
        let journal = Journal::load(repo, &[], self.step.time)?;
        // Guard notes who made each commit that it has checked.
        for commit in repo.head_moves_since(head.from.as_ref())? {
            if commit.is_commit() && journal.maker_of(repo, &repo.commit(&commit.to)?)?.is_none() {
                let changes: Vec<Change> = repo.changes_without_renames(&commit.from, &commit.to)?;
                let changes = changes.iter().map(PathChange::from).collect();
                findings.extend(judge(&Unjudged { changes, commit: Some((&commit.to, &commit.from)) })?);
            }
        }
        Ok(findings)
    }

    /// What a stash or a merge brought is someone else's doing.
    fn brought(&self) -> Result<HashSet<RepoPath>> {
        let (repo, plan) = (self.history.repo, &self.call.plan);
        let mut brought: HashSet<_> = plan.unstashes.iter().cloned().collect();
        let has_picked = || anyhow::Ok(!Journal::load(repo, &[], self.step.time)?.picked.is_empty());
        if repo.unfinished()?.is_some() || repo.commit_being_squashed()?.is_some() || has_picked()? {
            let staged = repo.staged_and_unmerged(repo.head()?.as_ref())?;
            let paths = staged.changes.iter().map(|change| change.path.clone());
            if plan.moves_head {
                brought.extend(paths.chain(staged.unmerged));
            } else {
                // The commit check will judge what is staged.
                let edited = repo.differing_on_disk(staged.changes.iter().filter_map(|change| change.new_file()))?;
                brought.extend(paths.filter(|path| !edited.contains(path)));
            }
        }
        // Git's hooks make guard scan while the merge is not committed yet.
        if let Some((from, to)) = self.step.head.from.as_ref().zip(self.step.head.to.as_ref()).filter(|_| plan.merges) {
            let merged: HashSet<_> = self.changes.iter().filter(|it| it.record.is_merged).map(|it| &it.path).collect();
            brought.extend(repo.paths_between(from, to)?.into_iter().filter(|path| merged.contains(path)));
        }
        Ok(brought)
    }

    /// `deed` is given the count of files, and reads on from "it": `deleted 23 protected files`.
    pub fn finding(&self, rule: Rule, mut paths: Vec<RepoPath>, deed: impl FnOnce(&str) -> String) -> Option<Finding> {
        paths.sort();
        paths.dedup();
        let fix = self.on_paths(&format!("undo {}", self.step.id), &paths);
        Some(self.with_undo(Finding::of(rule, paths, |files| format!("it {}", deed(files)))?, fix))
    }

    /// Where the paths would make the report too long for a host to show, an undo takes the whole step back.
    fn on_paths(&self, subcommand: &str, paths: &[RepoPath]) -> String {
        let repo = self.history.repo;
        let command = repo.guard_on(subcommand, paths);
        if command.len() <= LONGEST_FIX {
            command
        } else {
            repo.guard_on(&format!("undo {}", self.step.id), &[RepoPath::default()])
        }
    }

    /// Its hint leads up to the fix.
    pub fn with_undo(&self, finding: Finding, fix: String) -> Finding {
        finding.with_fix(fix).with_hint(
            match self.step.authors.agents.iter().find(|it| !self.call.agent.includes(it)) {
                Some(other) => {
                    format!("A command of {other}'s was running too, and may have done it. Ask a person to run")
                }
                None => "Unless you were asked to do exactly that, take it back now with".to_owned(),
            },
        )
    }

    /// Like [`finding`](Self::finding), for changes that may be in a commit.
    pub fn finding_in(
        &self,
        changes: &Unjudged,
        rule: Rule,
        paths: Vec<RepoPath>,
        deed: impl FnOnce(&str) -> String,
    ) -> Option<Finding> {
        let Some((commit, before)) = changes.commit else { return self.finding(rule, paths, deed) };
        let found = self.finding(rule, paths, |files| {
            format!("made the unchecked commit {}, which {}", commit.short(), deed(files))
        })?;
        let fix = self.on_paths(&format!("restore --from {}", text::shell_word(before.short())), &found.paths);
        Some(found.with_fix(fix).with_hint("Tell a person about that commit. This writes the files back"))
    }
}
