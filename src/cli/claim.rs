use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::{Context, Report, style};
use crate::git::Repo;
use crate::model::{RepoPath, group_by_directory, time};
use crate::ownership::claims::{self, Claim};

#[derive(clap::Args)]
pub struct Args {
    /// Files or directories, which need not exist yet
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How long the claim lasts; claiming again renews it
    #[arg(long = "for", value_name = "DURATION", default_value = "2h", value_parser = time::parse_duration)]
    duration: SignedDuration,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let agent = context.named_agent()?;
        let paths = repo.path_arguments(&self.paths)?;
        ensure!(
            !paths.iter().any(RepoPath::is_root),
            "the whole repository cannot be claimed; name files or directories"
        );
        let until = context
            .now
            .checked_add(self.duration)
            .context("that is too long for a claim; give a shorter --for, such as 2h")?;
        let conflicts = claims::take(&repo, agent, &paths, context.now, until)?;
        let report = Report::passed_if(conflicts.is_empty()).field("conflicts", &conflicts);
        Ok(if conflicts.is_empty() {
            let line = format!(
                "{agent} holds {} for {}.",
                group_by_directory(&paths, 5).join(", "),
                time::rounded(self.duration)
            );
            report.field("claimed", paths).field("until", until).out(line)
        } else {
            let report = report.err(style::bad("guard: nothing was claimed, because others hold:"));
            conflicts.iter().fold(report, |report, claim| report.err(describe(claim, context.now)))
        })
    }
}

pub fn describe(claim: &Claim, now: Timestamp) -> String {
    format!("  {}: {}, for another {}", claim.path, claim.agent, time::rounded(claim.until.duration_since(now)))
}
