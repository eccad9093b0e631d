use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::check::Range;
use super::snapshot::description;
use super::{Context, Report};
use crate::commit::unstage::{self, Request};
use crate::git::Repo;
use crate::model::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Files or directories
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Leave this file or directory as it is
    #[arg(long, value_name = "PATH")]
    except: Vec<PathBuf>,
    /// Unstage only deletions
    #[arg(long)]
    deleted: bool,
    /// Also put back deleted files whose deletion is not staged
    #[arg(long)]
    missing: bool,
    /// Stage the undoing of what these commits did to the paths; B must be checked out
    #[arg(long, value_name = "A..B")]
    range: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let range = self.range.as_ref().map(|range| Range::resolve(&repo, range)).transpose()?;
        if let Some(Range { tip, .. }) = &range {
            let has_tip = repo.merge_base(tip, &repo.resolve_commit("HEAD")?)?.as_ref() == Some(tip);
            ensure!(has_tip, "run this where the branch with {} is checked out", repo.commit(tip)?);
        }
        let request = Request {
            paths: repo.path_arguments(&self.paths)?,
            except: repo.path_arguments(&self.except)?,
            only_deletions: self.deleted,
            missing: self.missing,
            base: range.map(|range| range.base),
        };
        let done = unstage::unstage(&repo, &request, &description(context, "before unstaging"))?;
        let (changes, files) = (count(done.paths.len(), "change"), count(done.written.len(), "file"));
        let summary = match (request.base.is_some(), done.paths.len(), done.written.len()) {
            (_, 0, 0) => "Nothing is staged there.".to_owned(),
            (true, ..) => format!("Staged the undoing of {changes}. Commit it, or amend the commit that made them."),
            (_, 0, _) => format!("Put back {files}."),
            (_, _, 0) => format!("Unstaged {changes}. The files on disk are as they were."),
            _ => format!("Unstaged {changes}, and put back {files}."),
        };
        let saved = done
            .snapshot
            .as_ref()
            .map(|id| format!("What only the index held is in the snapshot {0}: `git show {0}^2`", id.short()));
        let report = Report::passed().out(summary).out(saved.unwrap_or_default());
        Ok(report.field("unstaged", done.paths).field("written", done.written).field("snapshot", done.snapshot))
    }
}
