use anyhow::{Result, ensure};

use super::context::Context;
use super::report::Report;
use super::snapshot::description;
use super::{steps, style};
use crate::arguments::Restore;
use crate::git::Repo;
use crate::history::{History, Skip, StepId, Written, snapshot};
use crate::model::{RepoPath, text};

pub fn run(args: &Restore, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    let paths = repo.path_arguments(&args.paths)?;
    let spelt_out = args.from.strip_prefix("step:");
    let Ok(id) = spelt_out.unwrap_or(&args.from).parse::<StepId>() else {
        return from_commit(&repo, args, paths, context);
    };
    let is_ref = spelt_out.is_none() && repo.find_commit(&args.from)?.is_some();
    let Some(history) = steps::open(&repo)?.filter(|history| !is_ref || history.step(id).is_ok()) else {
        return from_commit(&repo, args, paths, context);
    };
    ensure!(!is_ref, "{id} is a step, and a branch or tag too; write step:{id} for the one, or {id}^0 for the other");
    let written =
        history.writer().restore(&history.step(id)?, &paths, Some(&steps::actor(context)).filter(|_| !args.dry_run))?;
    let way_back = written.step.map(|step| format!("This is step {step}. To take it back: guard undo {step}"));
    let report = describe(&repo, &written, &format!("the state before {id}"), way_back, args.dry_run);
    Ok(report.field("from", id).field("snapshot", ()))
}

fn from_commit(repo: &Repo, args: &Restore, mut paths: Vec<RepoPath>, context: &Context) -> Result<Report> {
    let source = snapshot::resolve(repo, &args.from)?;
    paths.extend(paths.is_empty().then(RepoPath::default));
    let description = description(context, format!("before restoring from {}", source.commit.short()));
    let restore = || snapshot::restore(repo, &source, &paths, Some(&description).filter(|_| !args.dry_run));
    // The snapshot is what makes this safe, so a history that cannot be written must not stop it.
    let (restored, step) = match History::current(repo, None) {
        Ok(Some(history)) if !args.dry_run => {
            history.recorder().as_step(&steps::actor(context), restore, |restored| &restored.written)?
        }
        other => (restore()?, other.map(|_| None)),
    };
    let unrecorded = step.as_ref().err().map(|error| steps::warning("this restore is not in the history", error));
    let skipped = restored.skipped.into_iter().map(|(path, reason)| Skip::failure(&path, reason));
    let written = Written { paths: restored.written, skipped: skipped.collect(), step: step.ok().flatten() };
    let earlier = restored.undo.map(|taken| taken.id);
    let way_back = earlier.as_ref().map(|id| format!("What was there before is in snapshot {}.", id.short()));
    let report = describe(repo, &written, source.commit.short(), way_back, args.dry_run);
    Ok(report.field("from", &source.commit).field("snapshot", earlier).err(unrecorded.unwrap_or_default()))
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
