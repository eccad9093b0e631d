//! What `guard check`, `guard commit` and the commit hooks share.

use std::collections::HashSet;
use std::io::IsTerminal;

use anyhow::Result;

use super::{Context, Format, Report, environment, findings, style};
use crate::check::{Check, Checked};
use crate::git::{Callers, Repo};
use crate::log;
use crate::model::{Finding, group_by_directory, text};
use crate::ownership::{self, Declaration, Stager};
use crate::policy::{self, Policy};

pub fn stager(context: &Context) -> Stager {
    Stager { agent: context.agent.clone(), in_host: environment::is_in_agent_host(), subagent: None }
}

/// A check under `policies`, or under the repository's own.
pub fn prepare(context: &Context, repo: &Repo, policies: Option<Vec<Policy>>, declared: Declaration) -> Result<Check> {
    let from_repository = policies.is_none();
    let mut policies = policies.map_or_else(|| policy::in_force(repo), Ok)?;
    if ownership::people_may_sweep(repo)? {
        for policy in &mut policies {
            policy.staging.agents_only = true;
        }
    }
    Ok(Check {
        from_repository,
        policies,
        named: HashSet::new(),
        committer: stager(context),
        author_model: environment::author_model(),
        review_max_age: environment::review_max_age(),
        declared,
        exhaustive: false,
        options: String::new(),
        in_own_hook: false,
        now: context.now,
        guard_command: super::context::guard_command,
        rules: crate::rules::judge_commit,
    })
}

pub fn judge_index(repo: &Repo, callers: &Callers, check: &Check) -> Result<Checked> {
    let head = repo.head()?;
    check.staged(repo, head.as_ref(), &repo.staged_against(head.as_ref())?, callers)
}

pub fn report(checked: &Checked, context: &Context, headline: &str) -> Report {
    let report = mention_agents_only(findings::report(&checked.findings, context.format, headline), checked, context);
    match (checked.way_out.filter(|_| checked.refuses()), &checked.approval) {
        (Some(way_out), _) => report.field("way_out", way_out).err(format!("\n{way_out}")),
        (None, Some(command)) => report.field("approval", command).err(format!(
            "\nWhere the check runs with --trust-trailers, a person can approve this on the branch:\n  {}",
            style::command(command)
        )),
        (None, None) => report,
    }
}

/// Logs a refused commit. Only a terminal hears of the override, which is not for agents.
pub fn refuse_commit(checked: &Checked, context: &Context, repo: &Repo) -> Report {
    let describe = |finding: &Finding| format!("{} {}", finding.rule, group_by_directory(&finding.paths, 2).join(", "));
    let summary: Vec<_> = checked.findings.iter().filter(|finding| finding.refuses()).map(describe).collect();
    // The refusal stands even if it cannot be logged.
    let _ = context.log(repo, log::Kind::Refusal, format!("commit: {}", summary.join("; ")));
    mention_override(report(checked, context, "commit refused"), context)
}

/// A person who works alone need not be held to naming files.
fn mention_agents_only(report: Report, checked: &Checked, context: &Context) -> Report {
    if checked.refuses_sweep && !stager(context).is_agent() && is_on_terminal(context) {
        report
            .err(format!("\nTo let people sweep in this clone: {}", style::command("git config guard.agentsOnly true")))
    } else {
        report
    }
}

fn is_on_terminal(context: &Context) -> bool {
    context.format == Format::Text && std::io::stderr().is_terminal()
}

pub fn mention_override(report: Report, context: &Context) -> Report {
    if is_on_terminal(context) {
        report
            .err(format!("\nA person can commit anyway: {}", style::command("GUARD_OVERRIDE='the reason' git commit")))
    } else {
        report
    }
}

/// An override that cannot be logged does not count.
pub fn log_override(context: &Context, repo: &Repo, reason: &str) -> Result<String> {
    context.log(repo, log::Kind::Override, reason.to_owned())?;
    Ok(format!("{} not checked, and logged: {}", style::doubtful("guard:"), text::printable(reason)))
}
