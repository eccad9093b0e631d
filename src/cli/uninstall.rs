use anyhow::Result;

use super::{Context, Report, init};
use crate::git::Repo;
use crate::hosts::Host;
use crate::{checkout, install};

#[derive(clap::Args)]
pub struct Args {
    /// Remove the hook from your own settings for every host, and leave this repository alone
    #[arg(long)]
    user: bool,
}

impl Args {
    pub fn run(self, _context: &Context) -> Result<Report> {
        if self.user {
            let account = install::uninstall_user(&init::user_settings(&Host::all())?)?;
            return Ok(init::with_notes(
                init::tell(Report::passed(), &account, "Your settings do not name guard."),
                &account,
                None,
            ));
        }
        let repo = Repo::current()?;
        let account = install::uninstall(&repo)?;
        checkout::remove_all(&repo)?;
        let mut report = init::tell(Report::passed(), &account, "Guard has no hooks here.");
        if !account.done.is_empty() {
            report = report.out(
                "Commits are no longer checked. guard.toml, the history, snapshots, verdicts and the log are kept.",
            );
        }
        Ok(init::with_notes(report, &account, None))
    }
}
