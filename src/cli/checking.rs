//! What `guard check`, `guard commit` and the commit hooks share.

use std::collections::{HashMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::io::IsTerminal;

use anyhow::Result;

use super::{Context, Format, Report, environment, findings, style};
use crate::check::Checked;
use crate::commit_check::Check;
use crate::git::{Callers, CommitMark, Repo};
use crate::model::{Finding, group_by_directory, text};
use crate::ownership::{Declaration, People, Stager};
use crate::policy::{self, Policy};
use crate::{history, log};

const PLAIN_COMMIT: &str = "git commit";
const LONGEST_REPEATED: usize = 300;

pub fn stager(context: &Context) -> Stager {
    Stager { agent: context.agent.clone(), in_host: environment::is_in_agent_host(), subagent: None }
}

/// A check under `policies`, or under the repository's own.
pub fn prepare(context: &Context, repo: &Repo, policies: Option<Vec<Policy>>, declared: Declaration) -> Result<Check> {
    let from_repository = policies.is_none();
    let policies = policies.map_or_else(|| policy::in_force(repo), Ok)?;
    let committer = stager(context);
    Ok(Check {
        people: if from_repository && !committer.is_agent() { People::of(repo)? } else { People::Refuse },
        from_repository,
        policies,
        named: HashSet::new(),
        committer,
        author_model: environment::author_model(),
        review_max_age: environment::review_max_age(),
        declared,
        exhaustive: false,
        options: String::new(),
        in_own_hook: false,
        gates_range: false,
        now: context.now,
        with: Vec::new(),
        shares: HashMap::new(),
        message: None,
    })
}

/// A commit that goes unnoted counts as the running call's, like any other change. That is no reason to stop it.
pub fn note_if_outside(context: &Context, repo: &Repo, commit: &CommitMark) {
    if !environment::is_in_agent_host() {
        let _ = history::note_outside_commit(repo, commit, context.agent.as_ref());
    }
}

pub fn judge_index(repo: &Repo, callers: &Callers, check: &Check) -> Result<Checked> {
    let head = repo.head()?;
    check.staged(repo, head.as_ref(), &repo.staged_against(head.as_ref())?, callers)
}

pub fn report(checked: &Checked, context: &Context, headline: &str) -> Report {
    let report = mention_people(findings::report(&checked.findings, context.format, headline), checked, context);
    match (checked.way_out.filter(|_| checked.refuses()), &checked.approval) {
        (Some(way_out), _) => report.field("way_out", way_out).err(format!("\n{way_out}")),
        (None, Some(command)) => report.field("approval", command).err(format!(
            "\nWhere the check runs with --trust-trailers, a person can approve this on the branch:\n  {}",
            style::command(command)
        )),
        (None, None) => report,
    }
}

/// Logs that `guard commit` was refused.
pub fn refuse_commit(checked: &Checked, context: &Context, repo: &Repo) -> Report {
    let arguments = text::shell_words(env::args_os().skip(1).map(OsString::into_encoded_bytes));
    refuse(checked, context, repo, &format!("{} {arguments}", crate::platform::paths::guard_program()))
}

/// Logs that git's commit was refused.
pub fn refuse_in_hook(checked: &Checked, context: &Context, repo: &Repo, callers: &Callers) -> Report {
    let arguments = callers.nearest().filter(|git| git.name == "commit").map(|git| text::shell_words(&git.args));
    refuse(checked, context, repo, format!("{PLAIN_COMMIT} {}", arguments.unwrap_or_default()).trim_end())
}

fn refuse(checked: &Checked, context: &Context, repo: &Repo, command: &str) -> Report {
    let describe = |finding: &Finding| format!("{} {}", finding.rule, group_by_directory(&finding.paths, 2).join(", "));
    let summary: Vec<_> = checked.findings.iter().filter(|finding| finding.refuses()).map(describe).collect();
    // The refusal stands even if it cannot be logged.
    let _ = context.log(repo, log::Kind::Refusal, format!("commit: {}", summary.join("; ")));
    let report = report(checked, context, "commit refused");
    if is_on_terminal(context) || asks_this_person(checked, context) { with_override(report, command) } else { report }
}

/// A person who works alone need not be held to naming files.
fn mention_people(report: Report, checked: &Checked, context: &Context) -> Report {
    if checked.refuses_sweep && !stager(context).is_agent() && is_on_terminal(context) {
        report.err(format!("\nTo let people sweep in this clone: {}", style::command("git config guard.people warn")))
    } else {
        report
    }
}

fn is_on_terminal(context: &Context) -> bool {
    context.format == Format::Text && std::io::stderr().is_terminal()
}

/// Whoever is told that it takes a person, and is one, must hear how. An editor's commit has no terminal.
fn asks_this_person(checked: &Checked, context: &Context) -> bool {
    checked.asks_for_person() && !stager(context).is_agent()
}

/// For a check of the index that no commit waits on.
pub fn mention_override_if_needed(report: Report, checked: &Checked, context: &Context) -> Report {
    if asks_this_person(checked, context) { with_override(report, PLAIN_COMMIT) } else { report }
}

/// Only a terminal hears of the override, which is not for agents.
pub fn mention_override(report: Report, context: &Context) -> Report {
    if is_on_terminal(context) { with_override(report, PLAIN_COMMIT) } else { report }
}

fn with_override(report: Report, command: &str) -> Report {
    let lead = "GUARD_OVERRIDE='the reason'";
    report.err(if command.len() > LONGEST_REPEATED {
        format!("\nA person can commit anyway, with {} before the same command.", style::command(lead))
    } else {
        format!("\nA person can commit anyway: {}", style::command(format!("{lead} {}", text::printable(command))))
    })
}

/// An override that cannot be logged does not count.
pub fn log_override(context: &Context, repo: &Repo, reason: &str) -> Result<String> {
    context.log(repo, log::Kind::Override, reason.to_owned())?;
    Ok(format!("{} not checked, and logged: {}", style::doubtful("guard:"), text::printable(reason)))
}
