use anyhow::{Result, ensure};

use super::context::Context;
use super::report::Report;
use super::snapshot::description;
use super::{steps, style};
use crate::arguments::Restore;
use crate::git::Repo;
use crate::history::snapshot::{self, Restored, Side, Source};
use crate::history::{History, StepId, Written};
use crate::model::{RepoPath, text};

pub fn run(args: &Restore, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    let paths = repo.path_arguments(&args.paths)?;
    let Some((history, id)) = step_named(&repo, &args.from)? else {
        let source = Source::named(&repo, &args.from)?;
        let side = if args.staged { Side::Staged(&source) } else { Side::Files(&source) };
        return Ok(with_snapshot(&repo, side, source.id.short(), &paths, args, context)?.field("from", &source.id));
    };
    let step = history.step(id)?;
    if args.staged {
        let from = format!("the index before {id}");
        return Ok(with_snapshot(&repo, Side::Unstaged(&step), &from, &paths, args, context)?.field("from", id));
    }
    let written = history.writer().restore(&step, &paths, Some(&steps::actor(context)).filter(|_| !args.dry_run))?;
    let way_back = written.step.map(|step| format!("This is step {step}. To take it back: guard undo {step}"));
    let report = describe(&repo, &written, &format!("the state before {id}"), way_back, args.dry_run);
    Ok(report.field("from", id).field("snapshot", ()))
}

fn step_named<'r>(repo: &'r Repo, name: &str) -> Result<Option<(History<'r>, StepId)>> {
    let spelt_out = name.strip_prefix("step:");
    let Ok(id) = spelt_out.unwrap_or(name).parse::<StepId>() else { return Ok(None) };
    let is_ref = spelt_out.is_none() && repo.find_commit(name)?.is_some();
    let Some(history) = steps::open(repo)?.filter(|history| !is_ref || history.step(id).is_ok()) else {
        return Ok(None);
    };
    ensure!(!is_ref, "{id} is a step, and a branch or tag too; write step:{id} for the one, or {id}^0 for the other");
    Ok(Some((history, id)))
}

fn with_snapshot(
    repo: &Repo,
    side: Side,
    from: &str,
    paths: &[RepoPath],
    args: &Restore,
    context: &Context,
) -> Result<Report> {
    let (actor, description) = (steps::actor(context), description(context, format!("before restoring from {from}")));
    let by = (!args.dry_run).then_some((&actor, &description));
    let Restored { written, snapshot, unrecorded } = snapshot::restore(repo, side, paths, by)?;
    let unrecorded = unrecorded.map(|error| steps::warning("this restore is not in the history", &error));
    let way_back = snapshot.as_ref().map(|id| format!("What was there before is in snapshot {}.", id.short()));
    Ok(describe(repo, &written, from, way_back, args.dry_run)
        .field("snapshot", snapshot)
        .err(unrecorded.unwrap_or_default()))
}

fn describe(repo: &Repo, written: &Written, from: &str, way_back: Option<String>, is_dry_run: bool) -> Report {
    let Written { paths, skipped, step } = written;
    let mut report =
        Report::passed_if(skipped.is_empty()).field("restored", paths).field("skipped", skipped).field("step", step);
    if !paths.is_empty() {
        let verb = if is_dry_run { "Would restore" } else { "Restored" };
        report = report.out(format!("{verb} {} from {from}:", text::count(paths.len(), "file")));
        report = report.out(steps::listed(paths)).out(way_back.unwrap_or_default());
    } else if skipped.is_empty() {
        report = report.out(format!("Nothing to restore: the files are as in {from}."));
    }
    if !skipped.is_empty() {
        let verb = if is_dry_run { "could" } else { "did" };
        report = report.err(style::bad(format!("guard: {verb} not restore {}", text::count(skipped.len(), "file"))));
        report = report.err(steps::skips(repo, &skipped.iter().collect::<Vec<_>>()));
    }
    report
}
