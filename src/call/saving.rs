//! Opens a call in the history, which saves what it is about to destroy, and puts what could not be saved before the
//! rules.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;

use super::Occasion;
use super::plan::{self, Plan};
use crate::command_check::UnsavedEvidence;
use crate::git::Repo;
use crate::history::{self, Call, CallKind, Coverage, Failure, History, Scanned, Unsaved};
use crate::hosts::ToolCall;
use crate::model::{Finding, RepoPath, text};
use crate::rules;
use crate::tool_call::Request;

impl Occasion<'_> {
    /// `bystanders` gains what has changed and could not be saved, and is not about to be destroyed.
    pub(super) fn save<'r>(
        &self,
        call: &ToolCall,
        plan: &Plan,
        reached: &[&'r Repo],
        bystanders: &mut BTreeMap<RepoPath, Unsaved>,
    ) -> Result<Vec<(&'r Repo, Finding)>> {
        let mut findings = Vec::new();
        for repo in reached {
            let (destroyed, mut files) = (plan.destroyed_in(repo), BTreeMap::new());
            let opened = if plan.may_write { self.open(repo, call, plan, reached) } else { self.note_reading(repo) };
            match opened {
                Ok(Scanned { unsaved, newly_unsaved, .. }) => {
                    for (path, why) in unsaved {
                        if overlaps(&path, &destroyed) {
                            files.insert(path, why.describe().to_owned());
                        } else if newly_unsaved.contains(&path) {
                            bystanders.insert(path, why);
                        }
                    }
                }
                Err(error) => {
                    Failure::of(repo).note(&error);
                    let why = format!("in no commit, and the history cannot be written ({error:#})");
                    let at_stake = Coverage::of(repo).files_within(&destroyed, self.deadline())?;
                    files.extend(at_stake.into_iter().map(|path| (path, why.clone())));
                }
            }
            if !files.is_empty() {
                let evidence = UnsavedEvidence { repo, agent: self.caller.agent.as_ref(), files: &files };
                findings.extend(rules::judge_unsaved(&evidence)?.into_iter().map(|finding| (*repo, finding)));
            }
        }
        Ok(findings)
    }

    fn open(&self, repo: &Repo, call: &ToolCall, plan: &Plan, reached: &[&Repo]) -> Result<Scanned> {
        let Some(history) = History::begin(repo, Some(self.deadline()))? else { return Ok(Scanned::default()) };
        let mut planned = plan.within(repo)?;
        let others = reached.iter().filter(|other| other.common_dir() != repo.common_dir());
        planned.elsewhere = others.map(|other| text::quoted_path(other.root())).collect();
        let kind = if matches!(call.request, Request::Files(_)) { CallKind::Files } else { CallKind::Program };
        let (command, started) = (plan::title(&call.request, self.home), self.caller.now);
        let call = Call { key: self.key(call), agent: self.agent.clone(), command, kind, plan: planned, started };
        history.recorder().begin_call(call, &plan.scripts_in(repo))
    }

    /// A line that only reads waits for nobody. Where the history is busy, the agent's next call notes that it is here.
    fn note_reading(&self, repo: &Repo) -> Result<Scanned> {
        let note = || {
            // No policy is read, unless that has to say whether to begin a history.
            let recorded = History::recorded(repo, Some(Instant::now()))?;
            let history = recorded.map_or_else(|| History::begin(repo, Some(Instant::now())), |it| Ok(Some(it)))?;
            history.map_or(Ok(()), |it| it.recorder().note_reading(&self.agent, self.caller.now))
        };
        match note() {
            Err(error) if !history::is_busy(&error) => Err(error),
            _ => Ok(Scanned::default()),
        }
    }
}

fn overlaps(path: &RepoPath, places: &BTreeSet<RepoPath>) -> bool {
    let mut begin_so = places.range(path.clone()..).take_while(|place| place.as_bytes().starts_with(path.as_bytes()));
    path.containers().any(|it| places.contains(it)) || begin_so.any(|place| path.contains(place))
}
