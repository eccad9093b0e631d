use anyhow::Result;

use super::{Context, Report};
use crate::arguments::Expect;
use crate::git::Repo;
use crate::ownership::Declaration;

pub fn run(args: &Expect, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    let agent = context.agent.as_ref();
    let mut declared = Declaration::new(agent, repo.path_arguments(&args.paths)?, repo.path_arguments(&args.delete)?)?;
    if args.clear {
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
