use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use jiff::SignedDuration;

use super::context::Context;
use super::offer::offered;
use super::report::Report;
use super::{pager, steps, style, turns};
use crate::arguments::Undo;
use crate::git::Repo;
use crate::history::undo::{Choice, Request, Undone};
use crate::history::{Chosen, History, How, Query, Step, Turn, Written, short_name, still_dropped};
use crate::model::{RepoPath, text, time};
use crate::ownership::Journal;

pub fn run(args: &Undo, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    let paths = repo.path_arguments(&args.paths)?;
    let history = steps::open(&repo)?;
    let Some(request) = args.request(&paths, context.agent.as_ref(), context.now) else {
        let Some(history) = history else { return Ok(nothing().out(steps::NO_HISTORY)) };
        history.recorder().catch_up()?;
        return args
            .since
            .map_or_else(|| latest_turn(&history, &paths, context), |it| recent(&history, it, &paths, context));
    };
    let history = history.context(
        "there is no history yet, and so no step to undo; `guard init --host HOST` records what agents do from now on",
    )?;
    let actor = steps::actor(context);
    let undone = history.undoer().undo(&request, Some(&actor).filter(|_| !args.dry_run))?;
    describe(&history, &request, &undone, args, context)
}

fn nothing() -> Report {
    Report::passed().field("undone", [(); 0]).field("skipped", [(); 0]).field("step", ())
}

/// An agent is shown its own, since the hook would deny it another's.
fn latest_turn(history: &History, paths: &[RepoPath], context: &Context) -> Result<Report> {
    let turn = history.turns(context.agent.as_ref(), 1, Turn::counts)?.pop();
    let shown: Vec<_> = turn.iter().flat_map(|turn| turn.changing_steps().rev()).collect();
    let Some(turn) = &turn else {
        return Ok(nothing()
            .field("turn", [(); 0])
            .out("There is no turn to take back here. `guard history` lists single steps."));
    };
    let is_all_callers = context.agent.as_ref().is_none_or(|agent| *agent == turn.agent);
    let own = shown.iter().rev().filter(|step| context.agent.iter().all(|agent| step.is_only_by(agent)));
    let ids = if is_all_callers { vec![turn.id.to_string()] } else { own.map(|step| step.id.to_string()).collect() };
    let heading = format!("The latest turn was {}'s {}", turn.agent, turns::prompt(turn));
    let commands = (!ids.is_empty()).then(|| format!("guard undo {}{}", ids.join(" "), path_arguments(history, paths)));
    Ok(preview(history, (&heading, "turn"), &shown, &Vec::from_iter(commands), context))
}

fn recent(history: &History, since: SignedDuration, paths: &[RepoPath], context: &Context) -> Result<Report> {
    let found = history
        .steps(&Query { paths, since: Some(time::before(context.now, since)), ..Query::default() }, usize::MAX)?;
    if found.is_empty() {
        return Ok(nothing().field("steps", [(); 0]).out("Nothing has changed here in that time."));
    }
    let agents = found.iter().flat_map(|step| &step.agent).filter_map(|agent| match &context.agent {
        Some(caller) => caller.includes(agent).then(|| caller.clone()),
        None => Some(agent.root()),
    });
    let command = |agent: crate::model::AgentName| {
        format!(
            "guard undo --by {} --since {since:#}{}",
            text::shell_word(agent.as_str()),
            path_arguments(history, paths)
        )
    };
    let commands: Vec<_> = agents.collect::<BTreeSet<_>>().into_iter().map(command).collect();
    Ok(preview(
        history,
        ("That time covers these steps", "steps"),
        &found.iter().collect::<Vec<_>>(),
        &commands,
        context,
    ))
}

fn path_arguments(history: &History, paths: &[RepoPath]) -> String {
    let words: Vec<_> = paths.iter().map(|path| steps::argument(history.repo, path)).collect();
    if words.is_empty() { String::new() } else { format!(" -- {}", words.join(" ")) }
}

/// Steps, under a heading and as a field, with the commands that would undo them.
fn preview(
    history: &History,
    (heading, field): (&str, &str),
    shown: &[&Step],
    commands: &[String],
    context: &Context,
) -> Report {
    let rows: Vec<_> = shown.iter().map(|step| (*step, step.changes())).collect();
    let listed: Vec<_> = rows.iter().map(|(step, changes)| steps::as_json(history, step, changes, false)).collect();
    let offer = match commands {
        [] => String::new(),
        [only] => format!(" To take it back: {}", offered(only, context)),
        _ => format!(" To take back one agent's part:\n  {}", style::command(commands.join("\n  "))),
    };
    let table = steps::table(history, &rows, false, context.now);
    let text = format!("{}:\n{table}\n\nNothing has been changed.{offer}", heading.trim_end());
    pager::paged(nothing().field(field, listed).field("command", commands.first()), &text, context)
}

fn describe(history: &History, request: &Request, undone: &Undone, args: &Undo, context: &Context) -> Result<Report> {
    let is_dry_run = args.dry_run;
    let (repo, Undone { chosen, written: Written { paths, skipped, step }, rewind, obstacle, .. }) =
        (history.repo, undone);
    if let Some(obstacle) = obstacle {
        let (reason, instead) = (text::printable(&obstacle.reason), format!("git {}", obstacle.instead));
        let report = Report::passed_if(false).field("undone", paths).field("skipped", skipped).field("step", step);
        let report = report.err(format!("{} {reason}", style::bad("guard: nothing was changed:")));
        return Ok(report
            .err(format!("  instead: {}", offered(&instead, context)))
            .field("reason", reason)
            .field("instead", instead));
    }
    let (failed, left): (Vec<_>, Vec<_>) = skipped.iter().partition(|skip| skip.is_failure);
    let mut dropping = Vec::new();
    for Chosen { step, .. } in chosen.iter().filter(|it| matches!(it.how, How::Named) && request.places.is_empty()) {
        dropping
            .extend((!request.with_commits && !still_dropped(history, step)?.is_empty()).then(|| step.id.to_string()));
    }
    let mut report = Report::passed_if(failed.is_empty() && dropping.is_empty() && undone.conflicts.is_empty());
    report = report.field("conflicts", &undone.conflicts).field("probable", &undone.probable);
    report = report.field("undone", paths).field("skipped", skipped).field("step", step).field("branch", rewind);
    let (files, [undo, moved]) = (
        |count| text::count(count, "file"),
        if is_dry_run { ["Would undo", "Would move"] } else { ["Undid", "Moved"] },
    );
    if matches!(request.choice, Choice::Turns { .. }) {
        for id in chosen.iter().filter_map(|it| it.step.turn).collect::<BTreeSet<_>>().into_iter().rev() {
            let turn = history.turn(id)?;
            report = report.out(format!("Turn {id} is {}'s {}", turn.agent, turns::prompt(&turn)).trim_end());
        }
    }
    if let Some(rewind) = rewind {
        report = report.out(format!(
            "{moved} {} from {} back to {}",
            short_name(&rewind.branch),
            rewind.from.short(),
            repo.commit(&rewind.to)?
        ));
    }
    if !paths.is_empty() {
        report = report.out(format!("{undo} the changes to {}:", files(paths.len()))).out(steps::listed(paths));
    }
    if !undone.probable.is_empty() {
        let heading = "These only changed while the agent's programs ran, so someone else may have saved them:";
        report = report.out(heading).out(steps::listed(&undone.probable));
    }
    if paths.is_empty() && skipped.is_empty() && rewind.is_none() && dropping.is_empty() {
        report = report.out("Nothing to undo: those changes are not in the working tree.");
    }
    if !left.is_empty() {
        report = report.out("Left alone:").out(steps::skips(repo, &left));
    }
    report = report.out(what_stays(request, undone).unwrap_or_default());
    if undone.is_still_staged {
        report = report.out("Some of that is still staged, as `git status` shows, and the next commit would take it.");
    }
    if !is_dry_run {
        report = report.out(staged_by_agent(repo, chosen, context)?);
    }
    if let Some(step) = step {
        let command = format!("guard undo {}{step}", if rewind.is_some() { "--commits " } else { "" });
        report = report.out(format!("This undo is step {step}. To take it back: {}", offered(&command, context)));
    }
    if !failed.is_empty() {
        let headline = format!("guard: {} not undo {}", if is_dry_run { "could" } else { "did" }, files(failed.len()));
        report = report.err(style::bad(headline)).err(steps::skips(repo, &failed));
    }
    report = report.err(conflicts(undone, args, context).unwrap_or_default());
    if !dropping.is_empty() {
        let (ids, command) = (dropping.join(" and "), format!("guard undo --commits {}", dropping.join(" ")));
        report = report.err(style::bad(format!("guard: {ids} dropped commits, and they are not back")));
        report = report.err(format!("  fix: {}", offered(&command, context))).field("command", command);
    }
    Ok(report)
}

/// The history does not see what a turn changed only in the index, as with `git rm --cached`. Empty if there is none.
fn staged_by_agent(repo: &Repo, chosen: &[Chosen], context: &Context) -> Result<String> {
    let Some(How::InTurn(agent)) = chosen.last().map(|it| &it.how) else { return Ok(String::new()) };
    let changes = repo.staged_changes()?;
    let journal = Journal::load(repo, &changes, context.now)?;
    let own =
        changes.iter().filter(|change| journal.agent_that_staged(change).is_some_and(|stager| agent.includes(stager)));
    let paths: Vec<_> = own.map(|change| change.path.clone()).collect();
    let heading = "The agent has also staged these, which stay so until `guard unstage`:";
    Ok(if paths.is_empty() { String::new() } else { format!("{heading}\n{}", steps::listed(&paths)) })
}

/// Where the conflict markers are, or the command that would write them.
fn conflicts(undone: &Undone, args: &Undo, context: &Context) -> Option<String> {
    let count = text::count(undone.conflicts.len(), "file");
    if undone.conflicts.is_empty() {
        None
    } else if args.merge {
        let has = if args.dry_run { "there would be" } else { "there are" };
        let headline = style::bad(format!("guard: {has} conflict markers to resolve in {count}"));
        Some(format!("{headline}\n{}", steps::listed(&undone.conflicts)))
    } else {
        let mut words: Vec<_> = std::env::args_os().skip(1).map(std::ffi::OsString::into_encoded_bytes).collect();
        words.insert(words.iter().position(|word| word == b"--").unwrap_or(words.len()), b"--merge".to_vec());
        let command = offered(&format!("guard {}", text::shell_words(words)), context);
        Some(format!("  to undo the rest, with conflict markers in {count}: {command}"))
    }
}

/// What the steps did to HEAD that this undo leaves as it is.
fn what_stays(request: &Request, Undone { chosen, rewind, reverts_commit, written, .. }: &Undone) -> Option<String> {
    let mut standing = chosen.iter().map(|it| &it.step).filter(|step| !step.is_undone && request.places.is_empty());
    if let Some(from) = standing.clone().find_map(|step| step.branch.as_ref()?.switched_from.as_ref()) {
        return Some(format!("The switch of branch is not undone. It was on {} before.", short_name(from)));
    }
    let stays = rewind.is_none() && request.moves(chosen).is_empty() && standing.any(|step| !step.made().is_empty());
    let note = if stays {
        "The commits stay. --commits takes those back too."
    } else if *reverts_commit && !written.paths.is_empty() {
        "Some of that has been committed since. The commit stays, so the undo is now an uncommitted change."
    } else {
        return None;
    };
    Some(note.to_owned())
}
