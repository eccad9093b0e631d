use std::path::PathBuf;

use anyhow::Result;

use super::{Context, Report};
use crate::git::Repo;
use crate::model::text::count;
use crate::ownership::claims::{self, Claim, Claims};

#[derive(clap::Args)]
pub struct Args {
    /// End only the claims at or below these paths
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Set a damaged file of claims aside, which ends everyone's
    #[arg(long, conflicts_with = "paths")]
    repair: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        if self.repair {
            let repaired = claims::repair(&repo)?;
            let line = if repaired {
                "Set the damaged claims aside. Agents must claim again."
            } else {
                "The claims are sound."
            };
            return Ok(Report::passed().field("repaired", repaired).out(line));
        }
        let agent = context.named_agent()?;
        let paths = repo.path_arguments(&self.paths)?;
        let is_chosen = |claim: &Claim| claim.path.is_selected_by(&paths);
        let released = claims::release(&repo, agent, context.now, is_chosen)?;
        let mut report = Report::passed().out(format!("Released {}.", count(released.len(), "claim")));
        let remaining = Claims::load(&repo, context.now)?;
        for (path, claim) in paths.iter().filter_map(|path| Some((path, remaining.covering(path).next()?))) {
            report = report.out(format!("{path} is still under {}'s claim on {}.", claim.agent, claim.path));
        }
        Ok(report.field("released", released))
    }
}
