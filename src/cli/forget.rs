use std::fs;

use anyhow::{Context as _, Result};

use super::{Report, steps, style};
use crate::arguments::Forget;
use crate::git::Repo;
use crate::history::{History, snapshot};
use crate::log;
use crate::model::{RepoPath, text};
use crate::task::run;

const FINISH: &str = "git gc --prune=now";

pub fn run(args: &Forget) -> Result<Report> {
    let repo = Repo::current()?;
    let places = repo.path_arguments(&args.paths)?;
    let snapshots = snapshot::holding(&repo, Some(&places[..]).filter(|_| !args.all))?;
    let verb = if args.dry_run { "Would erase" } else { "Erased" };
    let in_git = text::count(snapshots.len(), "snapshot");
    let report = if args.all {
        if !args.dry_run {
            erase_directories(&repo)?;
        }
        Report::passed().out(format!("{verb} the history, {in_git}, the log and runs' output."))
    } else {
        let history = steps::open(&repo)?;
        let held = history.map(|it| if args.dry_run { it.held_at(&places) } else { it.forget(&places) }).transpose()?;
        let (paths, versions, copies) = held.map(|held| (held.paths, held.versions, held.copies)).unwrap_or_default();
        let [paths, copies] = [paths, copies].map(Vec::from_iter);
        let report = Report::passed()
            .out(format!("{verb} {} from the history, and {in_git}.", text::count(versions, "version")));
        warnings(
            report.out(steps::listed(&paths)).field("paths", paths).field("versions", versions),
            &repo,
            &places,
            &copies,
        )?
    };
    if !args.dry_run {
        snapshot::erase(&repo, &snapshots)?;
        log::erase(&repo, |said| args.all || places.iter().any(|place| place.is_mentioned_in(said)))?;
    }
    let finish = format!("Git keeps a snapshot's content until you run: {}", style::command(FINISH));
    Ok(report.field("snapshots", snapshots).field("command", FINISH).out(finish))
}

fn erase_directories(repo: &Repo) -> Result<()> {
    for directory in History::directories(repo)?.into_iter().chain(Some(run::directory(repo)).filter(|it| it.exists()))
    {
        fs::remove_dir_all(&directory).with_context(|| format!("cannot erase {}", directory.display()))?;
    }
    Ok(())
}

/// Where the content still is.
fn warnings(mut report: Report, repo: &Repo, places: &[RepoPath], copies: &[RepoPath]) -> Result<Report> {
    let label = style::doubtful("guard: warning:");
    if !copies.is_empty() {
        report = report
            .err(format!("{label} the history has the same content under these names too:"))
            .err(steps::listed(copies));
    }
    let on_disk: Vec<_> = places.iter().filter(|place| repo.on_disk(place).exists()).cloned().collect();
    if !on_disk.is_empty() {
        report = report
            .err(format!("{label} what is still on disk will be recorded again, unless `history.skip` lists it:"));
        report = report.err(steps::listed(&on_disk));
    }
    if History::directories(repo)?.iter().any(|directory| directory.extension().is_some()) {
        report = report.err(format!("{label} a damaged history was set aside earlier, and only --all erases that"));
    }
    Ok(report.field("copies", copies))
}
