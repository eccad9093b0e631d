use anyhow::Result;

use super::{Context, Report, init};
use crate::git::Repo;
use crate::install;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    #[expect(clippy::unused_self, reason = "every subcommand is run alike")]
    pub fn run(self, _context: &Context) -> Result<Report> {
        let account = install::uninstall(&Repo::current()?)?;
        let mut report = init::tell(Report::passed(), &account, "Guard has no hooks here.");
        if !account.done.is_empty() {
            report = report.out("Commits are no longer checked. guard.toml, snapshots, verdicts and the log are kept.");
        }
        Ok(init::next_steps(report, &account, "note:"))
    }
}
