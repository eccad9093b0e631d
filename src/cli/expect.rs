use std::path::PathBuf;

use anyhow::Result;

use super::{Context, Report};
use crate::git::Repo;
use crate::ownership::Declaration;

#[derive(clap::Args)]
pub struct Args {
    /// Files or directories that are meant to be added to or modified
    #[arg(value_name = "PATH", required_unless_present_any = ["delete", "clear"])]
    paths: Vec<PathBuf>,
    /// A file or directory that is meant to be deleted
    #[arg(long, value_name = "PATH")]
    delete: Vec<PathBuf>,
    /// Drop what was declared before
    #[arg(long)]
    clear: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let agent = context.agent.as_ref();
        let mut declared =
            Declaration::new(agent, repo.path_arguments(&self.paths)?, repo.path_arguments(&self.delete)?)?;
        if self.clear {
            Declaration::clear(&repo, agent)?;
        }
        let line = if declared.is_empty() {
            "Nothing is declared now.".to_owned()
        } else {
            declared = declared.save(&repo)?;
            format!("The next commit may {declared}.")
        };
        Ok(Report::passed().out(line).field("declaration", declared))
    }
}
