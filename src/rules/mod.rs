//! One rule, one file: its name, its reason, and how it judges a commit, a command, or the harm that a call did.

/// Registers the file's rule, and names it `RULE`.
macro_rules! rule {
    ($name:literal, rank: $rank:literal; $($rest:tt)*) => {
        rule!($name, rank: $rank, severity: Error; $($rest)*);
    };
    ($name:literal, rank: $rank:literal, severity: $severity:ident; $($subject:ident: $judge:expr),+) => {
        pub const RULE: crate::model::Rule =
            crate::model::Rule { rank: $rank, name: $name, severity: crate::model::Severity::$severity };
        inventory::submit!(RULE);
        $(inventory::submit!(super::Registered { $subject: Some($judge), ..super::Registered::of(RULE) });)+
    };
}

mod blanket_staging;
mod bypass;
mod conflict_markers;
mod foreign_change;
mod gutted_file;
mod loses_work;
mod protected_branch;
mod protected_path;
mod review_required;
mod silent_revert;
mod stray_file;
mod unexpected_change;
mod unexpected_deletion;
mod verifier;
mod wrong_worktree;

use std::collections::HashSet;

use anyhow::Result;

use crate::command_check::{CommandEvidence, HarmEvidence, UnsavedEvidence};
use crate::commit_check::CommitEvidence;
use crate::model::{Finding, Rule, Severity};
use crate::policy::{Policy, Settings};

type JudgeCommit = fn(&CommitEvidence) -> Result<Vec<Finding>>;
type JudgeCommand = fn(&CommandEvidence) -> Result<Vec<Finding>>;
type JudgeUnsaved = fn(&UnsavedEvidence) -> Result<Vec<Finding>>;
type JudgeHarm = fn(&HarmEvidence) -> Result<Vec<Finding>>;

/// A rule, and one of the things that it judges.
struct Registered {
    rule: Rule,
    commit: Option<JudgeCommit>,
    command: Option<JudgeCommand>,
    unsaved: Option<JudgeUnsaved>,
    harm: Option<JudgeHarm>,
}

inventory::collect!(Registered);

impl Registered {
    const fn of(rule: Rule) -> Self {
        Self { rule, commit: None, command: None, unsaved: None, harm: None }
    }
}

fn by_rank<T>(judge: impl Fn(&Registered) -> Option<T>) -> Vec<(Rule, T)> {
    let mut rules: Vec<_> = inventory::iter::<Registered>().filter_map(|one| Some((one.rule, judge(one)?))).collect();
    rules.sort_by_key(|(rule, _)| *rule);
    rules
}

/// The strictest that any of these policies gives the rule. `None` where all have it off.
fn severity(policies: &[Policy], rule: Rule) -> Option<Severity> {
    policies.iter().filter_map(|policy| policy.severity(rule)).max()
}

pub fn judge_commit(evidence: &CommitEvidence, findings: &mut Vec<Finding>) -> Result<()> {
    for (rule, judge) in by_rank(|registered| registered.commit) {
        let Some(severity) = severity(std::slice::from_ref(evidence.policy), rule) else { continue };
        for finding in judge(evidence)? {
            add(findings, finding, severity);
        }
    }
    Ok(())
}

/// The policy is read only once a rule needs it, so that an unreadable one stops as little as it can.
pub fn judge_command(evidence: &CommandEvidence, findings: &mut Vec<Finding>) -> Result<()> {
    let is_mending = evidence.mends_policy();
    for (rule, judge) in by_rank(|registered| registered.command) {
        if is_mending && rule != bypass::RULE {
            continue;
        }
        for finding in judge(evidence)? {
            if let Some(severity) = severity(evidence.worktree.policies()?, rule) {
                add(findings, evidence.action.ask_for_plain_form(finding), severity);
            }
        }
        // A verifier gains nothing from being told how others may do it.
        if findings.iter().any(|finding| finding.rule == verifier::RULE && finding.refuses()) {
            break;
        }
    }
    Ok(())
}

pub fn judge_unsaved(evidence: &UnsavedEvidence) -> Result<Vec<Finding>> {
    judge_under(Settings::of(evidence.repo).readable()?, by_rank(|registered| registered.unsaved), |judge| {
        judge(evidence)
    })
}

/// A file is named under one rule only, since each finding's fix takes its files back.
pub fn judge_harm(evidence: &HarmEvidence) -> Result<Vec<Finding>> {
    let mut findings = judge_under(evidence.policies, by_rank(|registered| registered.harm), |judge| judge(evidence))?;
    let mut named = HashSet::new();
    findings.retain(|finding| {
        finding.paths.iter().filter(|path| named.insert((*path).clone())).count() > 0 || finding.paths.is_empty()
    });
    Ok(findings)
}

fn judge_under<T>(
    policies: &[Policy],
    rules: Vec<(Rule, T)>,
    run: impl Fn(T) -> Result<Vec<Finding>>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (rule, judge) in rules {
        let Some(severity) = severity(policies, rule) else { continue };
        run(judge)?.into_iter().for_each(|finding| add(&mut findings, finding, severity));
    }
    Ok(findings)
}

/// A rule may make a finding milder than its policy does. One that another includes says nothing new.
fn add(findings: &mut Vec<Finding>, new: Finding, severity: Severity) {
    let new = Finding { severity: severity.min(new.severity), ..new };
    let includes = |one: &Finding, other: &Finding| {
        one.rule == other.rule && one.severity >= other.severity && {
            let paths: HashSet<_> = one.paths.iter().collect();
            let holds_all = other.paths.iter().all(|path| paths.contains(path));
            if other.paths.is_empty() { one.message == other.message } else { holds_all }
        }
    };
    if !findings.iter().any(|known| includes(known, &new)) {
        findings.retain(|known| !includes(&new, known));
        findings.push(new);
    }
}
