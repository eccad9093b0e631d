//! What guard does at each of a host's events.

use anyhow::Result;

use crate::cli::context::guard_command;
use crate::cli::snapshot::description;
use crate::cli::{Context, findings, judge, style};
use crate::command_check::{self, Caller, Judgement};
use crate::git::Repo;
use crate::history::snapshot;
use crate::hosts::{Event, Payload, ToolCall};
use crate::model::{Finding, Severity, text};
use crate::ownership::stagers;
use crate::tool_call::Request;
use crate::{install, log, rules};

const REASON_LIMIT: usize = 80;

pub enum Answer {
    /// With any warnings, which only a person sees.
    Pass(String),
    Deny(String),
    /// What the model is to be told after a call.
    #[allow(dead_code, reason = "the history has yet to tell anything")]
    Tell(String),
}

/// The repositories in which the hook acts.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everywhere,
    /// Those with a policy or guard's git hooks.
    OptedIn,
}

impl Scope {
    pub fn covers(self, repo: &Repo) -> bool {
        self == Self::Everywhere || install::is_opted_in(repo)
    }
}

pub fn respond(context: &Context, payload: Payload, scope: Scope) -> Result<Answer> {
    let Payload { host, event, directory, agent_type, subagent, .. } = payload;
    // A repository that cannot be opened matters only to what needs it.
    let repo = Repo::containing(&directory).map(|repo| repo.filter(|repo| !repo.is_bare() && scope.covers(repo)));
    if let Ok(Some(repo)) = &repo {
        install::note_call(repo, host);
    }
    let disables_git_hooks = host.disables_git_hooks;
    let caller =
        Caller { agent_type, subagent, disables_git_hooks, in_host: true, ..judge::caller(context, directory) };
    match event {
        Event::BeforeTool(ToolCall { request, .. }) => {
            return match command_check::judge(&request, &caller) {
                // Guard was not asked into this directory, so its limits must not be felt there.
                Err(_) if scope == Scope::OptedIn && matches!(repo, Ok(None)) => Ok(Answer::Pass(String::new())),
                judgements => {
                    let covered = judgements?.into_iter().filter(|judgement| scope.covers(&judgement.repo));
                    before_tool(context, &request, &caller, covered.collect())
                }
            };
        }
        Event::Start => repo?.map_or(Ok(()), |repo| start_or_stop(context, &repo, &caller, false))?,
        Event::Stop | Event::End => repo?.map_or(Ok(()), |repo| start_or_stop(context, &repo, &caller, true))?,
        Event::AfterTool(_) | Event::Prompt | Event::Other => {}
    }
    Ok(Answer::Pass(String::new()))
}

fn start_or_stop(context: &Context, repo: &Repo, caller: &Caller, stops: bool) -> Result<()> {
    let who = caller.agent_type.as_deref().unwrap_or("an agent");
    let reason = format!("{} {}", text::abridged(who, REASON_LIMIT), if stops { "stopped" } else { "started" });
    let noted = stagers::finish(repo, caller.subagent.as_deref().filter(|_| stops));
    snapshot::take_as(snapshot::Kind::Routine, repo, &description(context, reason), &[], &|_| false).and(noted)
}

fn before_tool(
    context: &Context,
    request: &Request,
    caller: &Caller,
    mut judgements: Vec<Judgement>,
) -> Result<Answer> {
    let reason = if let Request::Shell(line) = request {
        format!("before `{}`", text::abridged(line.trim(), REASON_LIMIT))
    } else {
        "before a file was replaced or deleted".to_owned()
    };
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
            let _ = stagers::note(repo, caller.subagent.as_deref(), staged, context.now);
        }
    }
    let found = findings::as_text(&found);
    Ok(if is_denied(&judgements) {
        Answer::Deny(format!("{}\n{found}", style::bad(format!("guard: {}", judge::HEADLINE))))
    } else {
        Answer::Pass(found)
    })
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
            fix: format!("{} status", guard_command(&judgement.repo)),
            hint: Some("move it out of the repository, or have git ignore it".to_owned()),
        });
    }
    Ok(())
}
