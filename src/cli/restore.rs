use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::context::Context;
use super::report::Report;
use super::snapshot::description;
use super::{steps, style};
use crate::git::Repo;
use crate::history::{History, Skip, StepId, Written, snapshot};
use crate::model::{RepoPath, text};

const EXAMPLES: &str = "\
Examples:
  guard restore --from k7 notes.txt          Write a file back as it was just before step k7
  guard restore --from 1a2b3c4               Write back every file of a snapshot
  guard restore --from HEAD src/a.rs         Discard an edit, keeping it in a snapshot
  guard restore --from 1a2b3c4^2 src/a.rs    Write back what was staged then";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A step from `guard history`, a snapshot from `guard snapshot --list`, or any commit
    #[arg(long, value_name = "STEP|SNAPSHOT|REV")]
    from: String,
    /// The files or directories to write back [default: those of the step, or the whole working tree]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let paths = repo.path_arguments(&self.paths)?;
        let spelt_out = self.from.strip_prefix("step:");
        let Ok(id) = spelt_out.unwrap_or(&self.from).parse::<StepId>() else {
            return from_commit(&repo, &self.from, paths, context);
        };
        let is_ref = spelt_out.is_none() && repo.find_commit(&self.from)?.is_some();
        let Some(history) = steps::open(&repo)?.filter(|history| !is_ref || history.step(id).is_ok()) else {
            return from_commit(&repo, &self.from, paths, context);
        };
        ensure!(
            !is_ref,
            "{id} is a step, and a branch or tag too; write step:{id} for the one, or {id}^0 for the other"
        );
        let written = history.restore(&history.step(id)?, &paths, &steps::actor(context))?;
        let way_back = written.step.map(|step| format!("This is step {step}. To take it back: guard undo {step}"));
        let report = describe(&repo, &written, &format!("the state before {id}"), way_back);
        Ok(report.field("from", id).field("snapshot", ()))
    }
}

fn from_commit(repo: &Repo, revision: &str, mut paths: Vec<RepoPath>, context: &Context) -> Result<Report> {
    let source = snapshot::resolve(repo, revision)?;
    paths.extend(paths.is_empty().then(RepoPath::default));
    let description = description(context, format!("before restoring from {}", source.commit.short()));
    let restore = || snapshot::restore(repo, &source, &paths, &description);
    // The snapshot is what makes this safe, so a history that cannot be written must not stop it.
    let (restored, step) = match History::current(repo, None) {
        Ok(Some(history)) => history.as_step(&steps::actor(context), restore, |restored| &restored.written)?,
        _ => (restore()?, None),
    };
    let skipped =
        restored.skipped.into_iter().map(|(path, reason)| Skip { path, reason, is_failure: true, forced_by: None });
    let written = Written { paths: restored.written, skipped: skipped.collect(), step };
    let way_back = format!("What was there before is in snapshot {}.", restored.undo.id.short());
    let report = describe(repo, &written, source.commit.short(), Some(way_back));
    Ok(report.field("from", &source.commit).field("snapshot", &restored.undo.id))
}

fn describe(repo: &Repo, Written { paths, skipped, step }: &Written, from: &str, way_back: Option<String>) -> Report {
    let mut report =
        Report::passed_if(skipped.is_empty()).field("restored", paths).field("skipped", skipped).field("step", step);
    if !paths.is_empty() {
        report = report.out(format!("Restored {} from {from}:", text::count(paths.len(), "file")));
        report = report.out(steps::listed(paths)).out(way_back.unwrap_or_default());
    } else if skipped.is_empty() {
        report = report.out(format!("Nothing to restore: the files are as in {from}."));
    }
    if !skipped.is_empty() {
        report = report.err(style::bad(format!("guard: did not restore {}", text::count(skipped.len(), "file"))));
        report = report.err(steps::skips(repo, &skipped.iter().collect::<Vec<_>>()));
    }
    report
}
