//! The rules for commands, one to a file. Each lists lines that it must catch and near misses that it must allow.

mod blanket_staging;
mod bypass;
mod fixes;
mod foreign_change;
mod loses_work;
mod protected_path;
mod verifier;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::action::Action;
use super::git::Operation;
use super::site::Site;
use super::touch::Effect;
use super::{Caller, Verdict, stagers};
use crate::intent::Declaration;
use crate::model::{Finding, RepoPath, Rule};
use crate::policy;

type Check = fn(&Case, &mut Rescue) -> Result<Vec<Objection>>;

const RULES: [(Rule, Check); 6] = [
    (Rule::Verifier, verifier::check),
    (Rule::Bypass, bypass::check),
    (Rule::ProtectedPath, protected_path::check),
    (Rule::ForeignChange, foreign_change::check),
    (Rule::LosesWork, loses_work::check),
    (Rule::BlanketStaging, blanket_staging::check),
];

/// More findings than this would bury the first.
const FINDING_LIMIT: usize = 5;

struct Case<'a> {
    action: &'a Action,
    site: &'a Site,
    caller: &'a Caller,
}

/// A finding, before the policy gives it a severity.
struct Objection {
    paths: Vec<RepoPath>,
    message: String,
    fix: String,
    hint: Option<String>,
}

/// What must be in a snapshot before the request runs, so far as it holds uncommitted work.
#[derive(Default)]
struct Rescue {
    /// Files and directories that would be destroyed.
    doomed: BTreeSet<RepoPath>,
    /// Directories in which something may be.
    at_risk: BTreeSet<RepoPath>,
    /// Where the line has moved each file from, by where it has moved it to.
    origins: BTreeMap<RepoPath, RepoPath>,
    /// Whether to take one even of a clean tree.
    regardless: bool,
}

impl Rescue {
    /// A file that the line moves and then destroys is still in its old place when the snapshot is taken.
    fn doom(&mut self, path: &RepoPath) {
        let moved = self.origins.iter().filter(|(to, _)| path.contains(to) || to.contains(path));
        self.doomed.extend(moved.map(|(_, from)| from).chain([path]).cloned());
    }

    fn note_move(&mut self, from: &RepoPath, to: RepoPath) {
        self.origins.insert(to, self.origins.get(from).unwrap_or(from).clone());
    }
}

/// The course of one request in one worktree.
pub struct Hearing {
    pub site: Site,
    findings: Vec<Finding>,
    rescue: Rescue,
}

impl Hearing {
    pub fn new(site: Site) -> Self {
        Self { site, findings: Vec::new(), rescue: Rescue::default() }
    }

    pub fn hear(&mut self, caller: &Caller, action: Action, certain: bool) -> Result<()> {
        let is_mending = self.mends_policy(&action);
        self.rescue.at_risk.extend(is_mending.then(|| RepoPath::new(policy::FILE_NAME)));
        let case = Case { action: &action, site: &self.site, caller };
        for (rule, check) in RULES.into_iter().filter(|(rule, _)| !is_mending || *rule == Rule::Bypass) {
            for Objection { paths, message, fix, hint } in check(&case, &mut self.rescue)? {
                // Where the policy lets it pass, it can still be undone.
                self.rescue.at_risk.extend(paths.iter().filter(|_| rule == Rule::LosesWork).cloned());
                let Some(severity) = self.site.severity(rule)? else { continue };
                let finding = Finding { rule, severity, paths, message, fix, hint };
                let alike = self.findings.iter().filter(|earlier| earlier.severity == severity);
                if alike.count() < FINDING_LIMIT && !self.findings.contains(&finding) {
                    self.findings.push(finding);
                }
            }
            // A verifier gains nothing from hearing how others may do it.
            if self.findings.iter().any(|finding| finding.rule == Rule::Verifier && finding.refuses()) {
                break;
            }
        }
        if certain || moves_work_into_harm(&action) {
            self.site.history.push(action);
        }
        Ok(())
    }

    /// Whether the policy cannot be read, and the action concerns nothing else.
    fn mends_policy(&self, action: &Action) -> bool {
        let paths: Vec<_> = match (action.operation(), action.guard(&["restore", "commit"])) {
            (_, Some(call)) => call.paths.iter().chain(&call.deletions).collect(),
            (Some(Operation::Stage { selection, .. } | Operation::Remove { selection, .. }), _) => {
                selection.scopes.iter().collect()
            }
            (Some(Operation::Overwrite(overwrite)), _) => overwrite.selection.scopes.iter().collect(),
            _ => action.touches.iter().map(|touch| &touch.path).collect(),
        };
        let is_policy =
            |path: &&RepoPath| path.as_bytes().starts_with(policy::FILE_NAME.as_bytes()) && path.parent().is_root();
        !paths.is_empty() && paths.iter().all(is_policy) && self.site.policies().is_err()
    }

    pub fn verdict(self, caller: &Caller) -> Result<Verdict> {
        let is_denied = self.findings.iter().any(Finding::refuses);
        let to_save = if is_denied { None } else { self.to_save()? };
        let changes_index = |action: &Action| {
            matches!(
                action.operation(),
                Some(Operation::Stage { .. } | Operation::Remove { .. } | Operation::Edit { stages: true, .. })
            )
        };
        let is_tracked = caller.subagent.is_some() || stagers::exist(&self.site.repo);
        let staged = if is_tracked && !is_denied && self.site.history.iter().any(changes_index) {
            self.site.forecast(&[RepoPath::default()])?.staged_by_line.iter().cloned().collect()
        } else {
            Vec::new()
        };
        Ok(Verdict { repo: self.site.repo, findings: self.findings, to_save, staged })
    }

    fn to_save(&self) -> Result<Option<Vec<RepoPath>>> {
        let (repo, Rescue { doomed, at_risk, regardless, .. }) = (&self.site.repo, &self.rescue);
        let doomed: BTreeSet<_> = doomed.iter().filter(|path| repo.exists_on_disk(path)).cloned().collect();
        let scopes: Vec<_> = doomed.iter().chain(at_risk).cloned().collect();
        let found = if scopes.is_empty() || repo.is_bare() { Vec::new() } else { repo.uncommitted(&scopes)? };
        let is_within =
            |paths: &BTreeSet<RepoPath>, path: &RepoPath| path.containers().any(|container| paths.contains(container));
        let needed: Vec<_> =
            found.iter().map(|found| &found.path).filter(|path| is_within(&doomed, path)).cloned().collect();
        let is_wanted = *regardless || !needed.is_empty() || found.iter().any(|found| is_within(at_risk, &found.path));
        Ok((is_wanted && !repo.is_bare()).then_some(needed))
    }
}

/// An action that may not run cannot be relied on to save work, but it may still expose some.
fn moves_work_into_harm(action: &Action) -> bool {
    let moves = action.touches.iter().any(|touch| matches!(touch.effect, Effect::MoveTo(_)));
    let unstages = matches!(action.operation(), Some(Operation::Overwrite(overwrite)) if !overwrite.disk);
    moves
        || unstages
        || matches!(
            action.operation(),
            Some(Operation::Unshelve { applies: true, drops: true, .. } | Operation::DeleteRefs(_))
        )
}

impl Case<'_> {
    /// What the caller has declared, earlier in the line too.
    fn declaration(&self) -> Result<Declaration> {
        let mut declaration = Declaration::load(&self.site.repo, self.caller.agent.as_ref())?;
        for call in self.site.history.iter().filter_map(|action| action.guard(&["expect"])) {
            declaration.paths.extend(call.paths.iter().filter(|path| !path.is_root()).cloned());
            declaration.deletions.extend(call.deletions.iter().filter(|path| !path.is_root()).cloned());
        }
        Ok(declaration)
    }
}
