use anyhow::Result;

use super::{Context, Report};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _context: &Context) -> Result<Report> {
        anyhow::bail!("`guard doctor` is not built yet")
    }
}
