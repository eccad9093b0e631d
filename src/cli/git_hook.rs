use std::ffi::OsString;

use anyhow::Result;

use super::{Context, Report, checking, environment};
use crate::check::Check;
use crate::git::{Callers, Hook, Repo};
use crate::ownership::{self, Declaration};

#[derive(clap::Args)]
pub struct Args {
    hook: Hook,
    /// What git passes to the hook
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Args {
    pub fn run(self, context: &Context) -> Report {
        match self.hook {
            Hook::PreCommit | Hook::PrepareCommitMsg => {
                let checked = check_commit(context, self.hook == Hook::PrepareCommitMsg);
                checked.unwrap_or_else(|error| checking::mention_override(Report::failed(&error), context))
            }
            Hook::PostIndexChange | Hook::PostCommit => {
                // What goes unrecorded is unknown, which lets less through. Git must not hear of it.
                let _ = observe(context, self.hook);
                Report::passed()
            }
        }
    }
}

/// Both hooks refuse. Only the last one, which every commit reaches, warns and logs an override.
fn check_commit(context: &Context, is_last: bool) -> Result<Report> {
    let repo = Repo::current()?;
    let callers = Callers::of(&repo);
    if repo.is_in_private_commit() || callers.commit_only_replays(&repo)? {
        return Ok(Report::passed());
    }
    if let Some(reason) = environment::override_reason() {
        let notice = is_last.then(|| checking::log_override(context, &repo, &reason)).transpose()?;
        return Ok(Report::passed().err(notice.unwrap_or_default()));
    }
    let verdict = checking::judge_index(&repo, &callers, || {
        let declared = Declaration::load(&repo, context.agent.as_ref())?;
        Ok(Check { in_own_hook: true, ..checking::prepare(context, &repo, None, declared)? })
    })?;
    Ok(if verdict.refuses() {
        checking::refuse_commit(&verdict, context, &repo)
    } else if is_last {
        checking::report(&verdict, context, "")
    } else {
        Report::passed()
    })
}

fn observe(context: &Context, hook: Hook) -> Result<()> {
    let repo = Repo::current()?;
    let callers = Callers::of(&repo);
    if hook == Hook::PostIndexChange {
        return ownership::index_changed(&repo, &callers, &checking::stager(context), context.now);
    }
    let is_own_work = !repo.is_in_private_commit() && callers.find(&["rebase"]).is_none();
    repo.head()?
        .filter(|_| is_own_work)
        .map_or(Ok(()), |head| ownership::committed(&repo, context.agent.as_ref(), &head))
}
