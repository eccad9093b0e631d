use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::check::Range;
use super::snapshot::description;
use super::{Context, Report};
use crate::arguments::CheckScope;
use crate::commit::unstage::{self, Request};
use crate::git::Repo;
use crate::model::Rule;
use crate::model::text::count;

#[derive(clap::Args)]
#[command(
    mut_arg("range", |range| range.help("Stage the undoing of what these commits did to the paths; B must be checked out")),
    mut_args(|arg| match arg.get_id().as_str() {
        "expect" | "expect_delete" | "trust_trailers" | "config" => arg.conflicts_with("paths").help("With --rule: as for `guard check`"),
        _ => arg,
    })
)]
pub struct Args {
    /// Files or directories
    #[arg(required_unless_present = "rule", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// In place of paths: all that `guard check`, given the same options, finds under this rule
    #[arg(long, conflicts_with = "paths", value_parser = |name: &str| Rule::named(name).ok_or("there is no such rule"))]
    rule: Option<Rule>,
    /// Leave this file or directory as it is
    #[arg(long, value_name = "PATH")]
    except: Vec<PathBuf>,
    /// Unstage only deletions
    #[arg(long)]
    deleted: bool,
    /// Also put back deleted files whose deletion is not staged
    #[arg(long)]
    missing: bool,
    #[command(flatten)]
    scope: CheckScope,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let range = self.scope.range.as_ref().map(|range| Range::resolve(&repo, range)).transpose()?;
        if let Some(Range { tip, .. }) = &range {
            let has_tip = repo.merge_base(tip, &repo.resolve_commit("HEAD")?)?.as_ref() == Some(tip);
            ensure!(has_tip, "run this where the branch with {} is checked out", repo.commit(tip)?);
        }
        let mut paths = repo.path_arguments(&self.paths)?;
        if let Some(rule) = self.rule {
            let checked = match range {
                None if self.missing => self.scope.prepare(context, &repo, None)?.with_missing_files(&repo)?,
                _ => self.scope.judge(context, &repo)?,
            };
            let found: Vec<_> = checked.findings.into_iter().filter(|found| found.rule == rule).collect();
            // What is approved is only a warning, and stays.
            let worst = found.iter().map(|found| found.severity).max();
            paths.extend(found.into_iter().filter(|found| Some(found.severity) == worst).flat_map(|found| found.paths));
        }
        let request = Request {
            paths: paths.into_iter().collect(),
            except: repo.path_arguments(&self.except)?.into_iter().collect(),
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
        let saved = done.snapshot.as_ref().map(|id| {
            format!("What only the index held is in a snapshot: `guard restore --from {} --staged PATH`", id.short())
        });
        let report = Report::passed().out(summary).out(saved.unwrap_or_default());
        Ok(report.field("unstaged", done.paths).field("written", done.written).field("snapshot", done.snapshot))
    }
}
