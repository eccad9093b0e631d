use std::ffi::OsString;

use anyhow::{Result, anyhow, ensure};

use super::{Context, Report, checking, environment};
use crate::check::Checked;
use crate::commit_check::{Check, keep_message_apart};
use crate::git::{Callers, CommitMark, Hook, Repo};
use crate::ownership::{self, Declaration};

#[derive(clap::Args)]
pub struct Args {
    hook: String,
    /// Print a word after the check, which shows the script that guard really ran
    #[arg(long)]
    confirm: bool,
    /// What git passes to the hook
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Args {
    pub fn run(self, context: &Context) -> Report {
        match Hook::named(&self.hook) {
            Some(Hook::PostIndexChange) => {
                // What goes unrecorded is unknown, which lets less through. Git must not hear of it.
                let _ = observe(context);
                Report::passed()
            }
            Some(hook) if self.confirm => match check_commit(context, hook == Hook::PrepareCommitMsg) {
                Ok(report) => report.out(Hook::CONFIRMATION),
                Err(error) => checking::mention_override(Report::failed(&error), context),
            },
            _ => Report::failed(&anyhow!("the {} hook is from an earlier release; run `guard init`", self.hook)),
        }
    }
}

/// Both hooks refuse. Only the last one, which every commit reaches, warns and logs an override.
fn check_commit(context: &Context, is_last: bool) -> Result<Report> {
    let repo = Repo::current()?;
    keep_message_apart(&repo, is_last)?;
    let callers = Callers::of(&repo);
    if repo.is_in_private_commit() {
        return Ok(Report::passed());
    }
    let mut notice = None;
    let checked = if callers.commit_only_replays(&repo)? {
        Checked::default()
    } else if let Some(reason) = environment::override_reason() {
        notice = is_last.then(|| checking::log_override(context, &repo, &reason)).transpose()?;
        Checked::default()
    } else {
        let check = checking::prepare(context, &repo, None, Declaration::load(&repo, context.agent.as_ref())?)?;
        let message =
            callers.find(&["commit"]).map(|git| bstr::join("\n\n", git.options().occurrences("message").flatten()));
        let checked = checking::judge_index(&repo, &callers, &Check { in_own_hook: true, message, ..check })?;
        ensure!(
            !is_last || checked.refuses() || !callers.index_moved_on(&repo, checked.sample.is_none())?,
            "someone changed the index while git was committing, so guard cannot see what the commit holds; commit again"
        );
        checked
    };
    if checked.refuses() {
        // Without this, the fix still works.
        let _ = ownership::await_naming(
            &repo,
            &checked.findings.iter().flat_map(|found| &found.paths).collect(),
            context.now,
        );
        return Ok(checking::refuse_in_hook(&checked, context, &repo, &callers));
    } else if !is_last {
        return Ok(Report::passed());
    }
    if callers.find(&["rebase"]).is_none() {
        // State that cannot be written is no reason to stop a commit that has passed.
        let mark = CommitMark::new(&repo, callers.amends(), checked.sample.as_ref());
        let _ = mark.and_then(|mark| {
            checking::note_if_outside(context, &repo, &mark);
            ownership::committing(&repo, context.agent.as_ref(), &mark)
        });
    }
    Ok(checking::report(&checked, context, "").err(notice.unwrap_or_default()))
}

fn observe(context: &Context) -> Result<()> {
    let repo = Repo::current()?;
    // Failing to mend the hooks must not lose the record.
    let _ = crate::install::keep_place(&repo, super::init::this_program);
    ownership::index_changed(&repo, &Callers::of(&repo), &checking::stager(context), context.now)
}
