use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::{Report, steps, style};
use crate::arguments::Forget;
use crate::checkout;
use crate::git::Repo;
use crate::history::forgetting::{self, Forgotten};
use crate::history::{History, snapshot};
use crate::log;
use crate::model::{ObjectId, RepoPath, text};
use crate::task::run;

const PRUNE: &str = "git gc --prune=now";

pub fn run(args: &Forget) -> Result<Report> {
    let repo = Repo::current()?;
    let verb = if args.dry_run { "Would erase" } else { "Erased" };
    let (report, snapshots) = if args.all {
        let snapshots = everything(&repo, args.dry_run)?;
        let count = text::count(snapshots.len(), "snapshot");
        (Report::passed().out(format!("{verb} the history, {count}, the log and runs' output.")), snapshots)
    } else {
        some_paths(&repo, &repo.path_arguments(&args.paths)?, verb, args.dry_run)?
    };
    if !args.dry_run {
        erase(scratch_directories(&repo)?)?;
        checkout::remove_all(&repo)?;
    }
    // Only an earlier release's snapshot was ever a commit.
    let is_in_git = snapshots.iter().any(|id| repo.blob_size(id).is_ok());
    let advice = format!("Git still has copies that an earlier guard made. To drop them: {}", style::command(PRUNE));
    let report = report.field("snapshots", snapshots).field("command", is_in_git.then_some(PRUNE));
    Ok(if is_in_git { report.out(advice) } else { report })
}

/// Returns the snapshots that there were. It must work on a history that cannot be opened.
fn everything(repo: &Repo, is_dry_run: bool) -> Result<Vec<ObjectId>> {
    let mut snapshots: Vec<_> = snapshot::list(repo).unwrap_or_default().into_iter().map(|(id, _)| id).collect();
    let (refs, not_imported): (Vec<_>, Vec<_>) = snapshot::old_refs(repo)?.into_iter().unzip();
    snapshots.extend(not_imported);
    if !is_dry_run {
        repo.delete_refs(&refs)?;
        erase(History::directories(repo)?.into_iter().chain([run::directory(repo)]))?;
        log::erase(repo, |_| true)?;
    }
    Ok(snapshots)
}

fn some_paths(repo: &Repo, places: &[RepoPath], verb: &str, is_dry_run: bool) -> Result<(Report, Vec<ObjectId>)> {
    let Forgotten { paths, versions, copies, quoted_in, snapshots, quotes } =
        forgetting::forget(repo, places, is_dry_run)?;
    if !is_dry_run {
        quotes.as_ref().map_or_else(|| erase([run::directory(repo)]), |quotes| run::mask_output(repo, quotes))?;
        let is_quoting = |said: &str| quotes.as_ref().is_some_and(|quotes| quotes.masked(said).is_some());
        log::erase(repo, |said| is_quoting(said) || places.iter().any(|place| place.is_mentioned_in(said)))?;
    }
    let [paths, copies, quoted_in] = [paths, copies, quoted_in].map(Vec::from_iter);
    let (count, in_snapshots) = (text::count(versions, "version"), text::count(snapshots.len(), "snapshot"));
    let mut report = Report::passed_if(quoted_in.is_empty());
    report = report.out(format!("{verb} {count} from the history and from {in_snapshots}.")).out(steps::listed(&paths));
    if !copies.is_empty() {
        report = report.out(format!("{verb} the same content under these names too:")).out(steps::listed(&copies));
    }
    if quotes.is_none() {
        report = report.out(format!("{verb} all runs' output, since it could not be searched for that content."));
    }

    if !quoted_in.is_empty() {
        let headline = style::bad("guard: stored versions of these files hold some of its lines or values:");
        let words: Vec<_> = quoted_in.iter().map(|path| steps::argument(repo, path)).collect();
        let command = style::command(format!("guard forget -- {}", words.join(" ")));
        report = report.err(headline).err(steps::listed(&quoted_in));
        report = report.err(format!("  if those are secret, erase every version of these files too: {command}"));
    }

    let label = style::doubtful("guard: warning:");
    for place in places.iter().filter(|place| !paths.iter().any(|path| place.contains(path))) {
        report = report.err(format!("{label} nothing is stored at {place}; give the path itself, and not a pattern"));
    }
    let on_disk: Vec<_> = places.iter().chain(&copies).filter(|place| repo.on_disk(place).exists()).cloned().collect();
    if !on_disk.is_empty() {
        let warning = format!("{label} what is still on disk will be recorded again, unless `history.skip` lists it:");
        report = report.err(warning).err(steps::listed(&on_disk));
    }
    if History::directories(repo)?.iter().any(|directory| directory.extension().is_some()) {
        report = report.err(format!("{label} a damaged history was set aside earlier, and only --all erases that"));
    }
    let report = report.field("paths", paths).field("versions", versions);
    Ok((report.field("copies", copies).field("quoted_in", quoted_in), snapshots))
}

/// Where a guard that was killed may have left a file's content.
fn scratch_directories(repo: &Repo) -> Result<Vec<PathBuf>> {
    let (linked, mut directories) =
        (repo.common_dir().join("worktrees"), vec![repo.shared_state_dir().join("scratch")]);
    for worktree in linked.exists().then(|| fs::read_dir(linked)).transpose()?.into_iter().flatten() {
        directories.push(worktree?.path().join("guard/scratch"));
    }
    Ok(directories)
}

fn erase(directories: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    for directory in directories.into_iter().filter(|directory| directory.exists()) {
        fs::remove_dir_all(&directory).with_context(|| format!("cannot erase {}", directory.display()))?;
    }
    Ok(())
}
