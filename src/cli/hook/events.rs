//! What guard does at each of a host's events.

use anyhow::Result;

use super::saving::{self, REASON_LIMIT};
use super::telling;
use crate::cli::context::Context;
use crate::cli::snapshot::description;
use crate::cli::{findings, judge, style};
use crate::command_check::{self, Caller, Judgement};
use crate::git::Repo;
use crate::history::{History, snapshot};
use crate::hosts::{Event, Payload};
use crate::model::{AgentName, Finding, RepoPath, text};
use crate::ownership::{self, Stager};
use crate::recorder::{self, Failure};
use crate::tool_call::Request;
use crate::{install, log};

pub enum Answer {
    /// With any warnings, which only a person sees.
    Pass(String),
    Deny(String),
    /// What the model is to be told after a call.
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
    let Payload { host, event, directory, conversation, agent_type, subagent, .. } = payload;
    let find_repository = if scope == Scope::OptedIn { install::find_for_user } else { Repo::containing };
    // A repository that cannot be opened matters only to what needs it.
    let repo = find_repository(&directory).map(|repo| repo.filter(|repo| !repo.is_bare() && scope.covers(repo)));
    let home = repo.as_ref().ok().and_then(Option::as_ref);
    if let Some(home) = home {
        install::note_call(home, host);
        log::conceal(home);
    }
    let agent = AgentName::at_event(context.agent.as_ref(), host, conversation.as_deref(), subagent.as_deref());
    let context = &Context { agent: Some(agent.clone()).filter(|agent| !agent.is_uncertain()), ..context.clone() };
    let disables_git_hooks = host.disables_git_hooks;
    let caller = Caller {
        agent_type,
        subagent,
        disables_git_hooks,
        in_host: true,
        find_repository,
        ..judge::caller(context, directory)
    };
    let at = |call| {
        let is_opted_in = install::is_opted_in;
        recorder::Event { call, agent: &agent, start: &caller.shell, home, is_opted_in, now: context.now }
    };
    match &event {
        Event::BeforeTool(call) => match command_check::judge(&call.request, &caller) {
            // Guard was not asked into this directory, so its limits must not be felt there.
            Err(_) if scope == Scope::OptedIn && matches!(repo, Ok(None)) => Ok(Answer::Pass(String::new())),
            judgements => {
                let covered = judgements?.into_iter().filter(|judgement| scope.covers(&judgement.repo));
                before_tool(context, &at(call), &caller, &covered.collect::<Vec<_>>())
            }
        },
        Event::AfterTool(call) => Ok(after_tool(&at(call), &caller)),
        Event::Other => Ok(Answer::Pass(String::new())),
        event => {
            repo?.map_or(Ok(()), |repo| between_calls(context, &repo, &caller, &agent, event))?;
            Ok(Answer::Pass(String::new()))
        }
    }
}

fn stager(caller: &Caller) -> Stager {
    Stager { agent: caller.agent.clone(), in_host: true, subagent: caller.subagent.clone() }
}

fn between_calls(context: &Context, repo: &Repo, caller: &Caller, agent: &AgentName, event: &Event) -> Result<()> {
    let record = || {
        let Some(history) = History::begin(repo, Some(recorder::deadline(context.now)))? else { return Ok(None) };
        match event {
            Event::Start => {}
            Event::End => history.stop(context.now, |other| other.lineage().any(|one| one.is_same_agent(agent)))?,
            // Subagents may run on in the background.
            _ => history.stop(context.now, |other| other.is_same_agent(agent))?,
        }
        if !matches!(event, Event::Prompt(_)) {
            history.catch_up()?;
        }
        anyhow::Ok(Some(history))
    };
    let history = record().inspect_err(|error| Failure::of(repo).note(error)).ok().flatten();
    let (verb, noted) = match event {
        Event::Prompt(_) => return Ok(()),
        Event::Start => ("started", Ok(())),
        _ => ("stopped", ownership::agent_stopped(repo, &stager(caller), context.now)),
    };
    let who = text::abridged(caller.agent_type.as_deref().unwrap_or("an agent"), REASON_LIMIT);
    let is_in_history = |path: &RepoPath| history.as_ref().is_some_and(|history| history.holds(path));
    let description = description(context, format!("{who} {verb}"));
    snapshot::take_as(snapshot::Kind::Routine, repo, &description, &[], &is_in_history).and(noted)
}

fn before_tool(
    context: &Context,
    event: &recorder::Event,
    caller: &Caller,
    judgements: &[Judgement],
) -> Result<Answer> {
    let mut found: Vec<_> =
        judgements.iter().flat_map(|it| it.findings.iter().map(|finding| (&it.repo, finding.clone()))).collect();
    if let Some(denial) = denial(context, &found) {
        abandon(event, event.home);
        return Ok(denial);
    }
    let begun = event.begin(&judgements.iter().flat_map(|it| it.destroyed.clone()).collect::<Vec<_>>());
    let opened = || begun.iter().map(|(repo, _)| &**repo);
    let saved = saving::save_first(context, &event.call.request, &begun, judgements);
    let saving::Saved { objections, mut warnings } = saved.inspect_err(|_| abandon(event, opened()))?;
    found.extend(objections);
    if let Some(denial) = denial(context, &found) {
        abandon(event, opened());
        return Ok(denial);
    }
    for judgement in judgements {
        foresee(context, caller, &event.call.request, judgement);
    }
    warnings.extend((!found.is_empty()).then(|| as_text(&found)));
    Ok(Answer::Pass(warnings.join("\n")))
}

fn as_text(found: &[(&Repo, Finding)]) -> String {
    findings::as_text(&found.iter().map(|(_, finding)| finding.clone()).collect::<Vec<_>>())
}

/// Logs it too, if the git directory can be written.
fn denial(context: &Context, found: &[(&Repo, Finding)]) -> Option<Answer> {
    let (repo, first) = found.iter().find(|(_, finding)| finding.refuses())?;
    let _ = context.log(repo, log::Kind::Refusal, format!("{}: {}", first.rule, first.message));
    Some(Answer::Deny(format!("{}\n{}", style::bad(format!("guard: {}", judge::HEADLINE)), as_text(found))))
}

/// A call that stays open only makes others' changes count as shared for a while.
fn abandon<'a>(event: &recorder::Event, worktrees: impl IntoIterator<Item = &'a Repo>) {
    worktrees.into_iter().for_each(|repo| drop(event.abandon(repo)));
}

/// Notes what an allowed call is about to do. None of these records is worth stranding an agent for, as in a sandbox
/// where the git directory is read-only.
fn foresee(context: &Context, caller: &Caller, request: &Request, judgement: &Judgement) {
    let Judgement { repo, git_commands, new_worktrees, .. } = judgement;
    if let Request::Shell(line) = request {
        let _ = ownership::line_begins(repo, &stager(caller), line, git_commands, context.now);
    }
    if caller.disables_git_hooks {
        let _ = ownership::line_commits_unseen(repo, &stager(caller), git_commands);
    }
    let _ = command_check::makers::note(repo, caller.agent.as_ref(), new_worktrees, context.now);
}

fn after_tool(event: &recorder::Event, caller: &Caller) -> Answer {
    let (mut told, mut warnings) = (Vec::new(), Vec::new());
    for (repo, ended) in event.end() {
        if let Request::Shell(line) = &event.call.request {
            // What goes unrecorded is of unknown origin, which lets less through.
            let _ = ownership::line_ended(&repo, &stager(caller), line, event.now);
        }
        let failure = Failure::of(&repo);
        match ended {
            Ok(Some(ended)) => {
                failure.clear();
                told.extend(telling::harm(&repo, &ended.harms));
                warnings.extend(telling::unsaved(&ended.unsaved));
            }
            Ok(None) => {}
            Err(error) => failure.note(&error),
        }
        told.extend(failure.news_for(event.agent).map(|cause| telling::failure(&cause)));
    }
    if told.is_empty() {
        Answer::Pass(warnings.join("\n"))
    } else {
        Answer::Tell([told, warnings].concat().join("\n\n"))
    }
}
