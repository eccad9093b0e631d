//! What guard does at each of a host's events.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::telling;
use crate::cli::context::{Context, guard_command};
use crate::cli::snapshot::description;
use crate::cli::{findings, judge, style};
use crate::command_check::{self, Caller, Judgement};
use crate::git::Repo;
use crate::history::{History, snapshot};
use crate::hosts::{Event, Payload};
use crate::model::{AgentName, Finding, RepoPath, text};
use crate::ownership::{self, Declaration, Stager};
use crate::recorder::{self, Failure};
use crate::tool_call::Request;
use crate::{install, log, policy, rules};

const REASON_LIMIT: usize = 80;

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
    // A repository that cannot be opened matters only to what needs it.
    let repo = Repo::containing(&directory).map(|repo| repo.filter(|repo| !repo.is_bare() && scope.covers(repo)));
    let home = repo.as_ref().ok().and_then(Option::as_ref);
    if let Some(home) = home {
        install::note_call(home, host);
    }
    let agent = AgentName::at_event(context.agent.as_ref(), host, conversation.as_deref(), subagent.as_deref());
    let context = &Context { agent: Some(agent.clone()).filter(|agent| !agent.is_uncertain()), ..context.clone() };
    let disables_git_hooks = host.disables_git_hooks;
    let caller =
        Caller { agent_type, subagent, disables_git_hooks, in_host: true, ..judge::caller(context, directory) };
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
        if !matches!(event, Event::Prompt) {
            history.catch_up()?;
        }
        anyhow::Ok(Some(history))
    };
    let history = record().inspect_err(|error| Failure::of(repo).note(error)).ok().flatten();
    let (verb, noted) = match event {
        Event::Prompt => return Ok(()),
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
    let is_denied = |found: &[(&Repo, Finding)]| found.iter().any(|(_, finding)| finding.refuses());
    let mut warnings = Vec::new();
    let mut begun = if is_denied(&found) { Vec::new() } else { event.begin() };
    let begun: Vec<_> = begun.iter_mut().map(|(repo, missed)| (&**repo, missed)).collect();
    if !is_denied(&found) {
        let mut doomed = BTreeMap::new();
        for (repo, missed) in &begun {
            match missed {
                Ok(missed) => {
                    let reasons = missed.endangered.iter().map(|(path, why)| (path.clone(), why.describe()));
                    doomed.insert(repo.root(), (*repo, reasons.collect::<BTreeMap<_, _>>()));
                    warnings.extend(telling::unsaved(&missed.changed));
                }
                Err(error) => Failure::of(repo).note(error),
            }
        }
        for judgement in judgements {
            let left_out = take_snapshot(context, judgement, &event.call.request)
                .inspect_err(|_| begun.iter().for_each(|(repo, _)| drop(event.abandon(repo))))?;
            let (_, unsaved) = doomed.entry(judgement.repo.root()).or_insert((&judgement.repo, BTreeMap::new()));
            // What the snapshot was to hold is for the snapshot to miss.
            let needed: HashSet<_> = judgement.to_save.iter().flatten().flat_map(RepoPath::containers).collect();
            unsaved.retain(|path, _| !needed.contains(path.as_bytes()));
            unsaved.extend(left_out);
        }
        for (repo, unsaved) in doomed.into_values() {
            found.extend(cannot_be_saved(context, repo, unsaved)?.map(|finding| (repo, finding)));
        }
    }
    let text = findings::as_text(&found.iter().map(|(_, finding)| finding.clone()).collect::<Vec<_>>());
    // None of these records is worth stranding an agent for, as in a sandbox where the git directory is read-only.
    if let Some((repo, first)) = found.iter().find(|(_, finding)| finding.refuses()) {
        let _ = context.log(repo, log::Kind::Refusal, format!("{}: {}", first.rule, first.message));
        let opened = begun.iter().map(|(repo, _)| *repo);
        opened.chain(event.home.filter(|_| begun.is_empty())).for_each(|repo| drop(event.abandon(repo)));
        return Ok(Answer::Deny(format!("{}\n{text}", style::bad(format!("guard: {}", judge::HEADLINE)))));
    }
    if let Request::Shell(line) = &event.call.request {
        for Judgement { repo, git_commands, .. } in judgements {
            let _ = ownership::line_begins(repo, &stager(caller), line, git_commands, context.now);
            if caller.disables_git_hooks {
                let _ = ownership::line_commits_unseen(repo, &stager(caller), git_commands);
            }
        }
    }
    for Judgement { repo, new_worktrees, .. } in judgements {
        let _ = command_check::makers::note(repo, caller.agent.as_ref(), new_worktrees, context.now);
    }
    warnings.extend((!text.is_empty()).then_some(text));
    Ok(Answer::Pass(warnings.join("\n")))
}

/// Takes the snapshot that a judgement asks for. Returns the files that neither it nor the history holds, and why.
fn take_snapshot(context: &Context, judgement: &Judgement, request: &Request) -> Result<Vec<(RepoPath, &'static str)>> {
    let Some(needed) = &judgement.to_save else { return Ok(Vec::new()) };
    let reason = match request {
        Request::Shell(line) | Request::Opaque(line) => {
            format!("before `{}`", text::abridged(line.trim(), REASON_LIMIT))
        }
        Request::Files(_) => "before a file was replaced or deleted".to_owned(),
    };
    let taken = snapshot::take_including(&judgement.repo, &description(context, reason), needed)?;
    let mut unsaved = taken.unsaved(needed);
    if !unsaved.is_empty()
        && let Ok(Some(history)) = History::current(&judgement.repo, Some(recorder::deadline(context.now)))
    {
        unsaved.retain(|left| !history.holds(&left.path) && !history.skips(&left.path));
    }
    Ok(unsaved.into_iter().map(|left| (left.path.clone(), left.reason.describe())).collect())
}

/// Nothing may be destroyed on the strength of a copy that does not hold it, unless that was declared.
fn cannot_be_saved(context: &Context, repo: &Repo, mut unsaved: BTreeMap<RepoPath, &str>) -> Result<Option<Finding>> {
    if unsaved.is_empty() {
        return Ok(None);
    }
    let Some(severity) = rules::severity(&policy::in_force(repo)?, rules::LOSES_WORK) else { return Ok(None) };
    let declared = Declaration::load(repo, context.agent.as_ref())?;
    unsaved.retain(|path, _| !declared.covers_deletion(path));
    let Some((first, why)) = unsaved.first_key_value() else { return Ok(None) };
    let place =
        first.containers().map(RepoPath::new).filter(|place| unsaved.keys().all(|path| place.contains(path))).last();
    let place = place.filter(|place| !place.is_root()).map_or("PATH".to_owned(), |place| place.shell_word());
    let guard = guard_command(repo);
    let finding = Finding::of(rules::LOSES_WORK, unsaved.keys(), |files| {
        format!("this would destroy {files} that guard cannot save first: it is {why}")
    });
    let hint = format!("if nobody needs it, declare that with `{guard} expect --delete {place}`, and try again");
    Ok(finding.map(|finding| Finding { severity, ..finding }.with_fix(format!("{guard} status")).with_hint(hint)))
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
