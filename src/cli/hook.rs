use std::io::{self, IsTerminal};
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, ensure};

use super::report::Exit;
use super::snapshot::description;
use super::{Context, Report, findings, judge, style};
use crate::command_check::{Caller, Judgement};
use crate::git::Repo;
use crate::history::snapshot;
use crate::hosts::{Event, Payload, ToolCall};
use crate::model::{Finding, Severity, text};
use crate::ownership::stagers;
use crate::tool_call::Request;
use crate::{log, rules};

/// Every host takes this for "no opinion". Claude Code would take an `allow` for the user's approval.
const NO_OPINION: &str = "{}";
const REASON_LIMIT: usize = 80;

#[derive(clap::Args)]
#[command(
    after_help = "Denies with exit code 2 and the reason on standard error. `guard init --host HOST` registers it."
)]
pub struct Args {}

impl Args {
    #[expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "every subcommand has this signature")]
    pub fn run(self, context: &Context) -> Result<Report> {
        // Gemini CLI lets JSON on standard output override the exit code, so a denial has none in any format.
        Ok(answer(context).unwrap_or_else(|error| Report::failed(&error)).verbatim())
    }
}

fn answer(context: &Context) -> Result<Report> {
    ensure!(!io::stdin().is_terminal(), "`guard hook` reads a host's payload; to try a command, use `guard judge`");
    let Payload { host, event, directory, agent_type, subagent, .. } =
        Payload::read(io::stdin(), &std::env::current_dir().unwrap_or_default())?;
    let disables_git_hooks = host.disables_git_hooks;
    let caller =
        Caller { agent_type, subagent, disables_git_hooks, in_host: true, ..judge::caller(context, directory) };
    let stops = match event {
        Event::BeforeTool(ToolCall { request, .. }) => return before_tool(context, request, caller),
        Event::AfterTool(_) | Event::Prompt | Event::Other => return Ok(Report::passed().out(NO_OPINION)),
        Event::Start => false,
        Event::Stop | Event::End => true,
    };
    // At a stop, exit code 2 would force the agent into another turn.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| start_or_stop(context, &caller, stops)));
    let warning = outcome.ok().and_then(Result::err).map(|error| format!("guard: warning: {error:#}"));
    Ok(Report::passed().out(NO_OPINION).err(text::printable_lines(warning.unwrap_or_default())))
}

fn start_or_stop(context: &Context, caller: &Caller, stops: bool) -> Result<()> {
    let Some(repo) = Repo::containing(&caller.shell.directory)?.filter(|repo| !repo.is_bare()) else { return Ok(()) };
    let who = caller.agent_type.as_deref().unwrap_or("an agent");
    let reason = format!("{} {}", text::abridged(who, REASON_LIMIT), if stops { "stopped" } else { "started" });
    let noted = stagers::finish(&repo, caller.subagent.as_deref().filter(|_| stops));
    snapshot::take(&repo, &description(context, reason)).and(noted)
}

fn before_tool(context: &Context, request: Request, caller: Caller) -> Result<Report> {
    let subagent = caller.subagent.clone();
    let reason = match &request {
        Request::Shell(line) => format!("before `{}`", text::abridged(line.trim(), REASON_LIMIT)),
        Request::Files(_) => "before a file was replaced or deleted".to_owned(),
    };
    let mut judgements = judge::in_time(request, caller)?;
    let is_denied =
        |judgements: &[Judgement]| judgements.iter().flat_map(|judgement| &judgement.findings).any(Finding::refuses);
    if !is_denied(&judgements) {
        judgements.iter_mut().try_for_each(|judgement| save(context, judgement, &reason))?;
    }
    let found: Vec<_> = judgements.iter().flat_map(|judgement| judgement.findings.clone()).collect();
    // Neither record is worth stranding an agent for, as in a sandbox where the git directory is read-only.
    for Judgement { repo, findings, staged, .. } in &judgements {
        if let Some(first) = findings.iter().find(|finding| finding.refuses()) {
            let _ = context.log(repo, log::Kind::Refusal, format!("{}: {}", first.rule, first.message));
        } else if !is_denied(&judgements) {
            let _ = stagers::note(repo, subagent.as_deref(), staged, context.now);
        }
    }
    let report = if is_denied(&judgements) {
        Report::new(Exit::CouldNotCheck).err(style::bad(format!("guard: {}", judge::HEADLINE)))
    } else {
        Report::passed().out(NO_OPINION)
    };
    Ok(report.err(findings::as_text(&found)))
}

/// Takes the snapshot that a judgement asks for, and turns it into a denial if a file that is needed does not fit.
fn save(context: &Context, judgement: &mut Judgement, reason: &str) -> Result<()> {
    let Some(needed) = &judgement.to_save else { return Ok(()) };
    let taken = snapshot::take_including(&judgement.repo, &description(context, reason), needed)?;
    let unsaved = taken.unsaved(needed);
    if let Some(first) = unsaved.first() {
        judgement.findings.push(Finding {
            rule: rules::LOSES_WORK,
            severity: Severity::Error,
            paths: unsaved.iter().map(|left| left.path.clone()).collect(),
            message: format!(
                "this would destroy work that no snapshot can hold, because it is {}",
                first.reason.describe()
            ),
            fix: format!("{} status", super::context::guard_command(&judgement.repo)),
            hint: Some("move it out of the repository, or have git ignore it".to_owned()),
        });
    }
    Ok(())
}
