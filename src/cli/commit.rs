use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Context, Report, checking, environment, findings, style};
use crate::check::Checked;
use crate::commit::{self, Outcome, Request};
use crate::git::{Callers, Repo, Staged};
use crate::model::{Finding, ObjectId, text};
use crate::ownership::{self, Declaration};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  guard commit -m 'Add the parser' src/parser.rs tests/parser.rs
  guard commit -m 'Drop the old client' src/lib.rs --delete src/client/")]
pub struct Args {
    /// The commit message; several become paragraphs
    #[arg(short, long, required = true, allow_hyphen_values = true)]
    message: Vec<String>,
    /// Files to commit as they are on disk, new ones included
    #[arg(value_name = "FILE", required_unless_present = "delete")]
    files: Vec<PathBuf>,
    /// A file or directory whose deletion to commit
    #[arg(long, value_name = "PATH")]
    delete: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let agent = context.agent.as_ref();
        let message = self.message.join("\n\n");
        ensure!(!message.trim().is_empty(), "the commit message is empty");
        let (files, deletions) = (repo.path_arguments(&self.files)?, repo.path_arguments(&self.delete)?);
        let declared = Declaration::new(agent, files.clone(), deletions.clone())?.and(Declaration::load(&repo, agent)?);
        let notice =
            environment::override_reason().map(|reason| checking::log_override(context, &repo, &reason)).transpose()?;
        let judge = |view: &Repo, head: Option<&ObjectId>, staged: &Staged| {
            if notice.is_some() {
                return Ok(Vec::new());
            }
            // The queue may have been long, and claims and verdicts expire.
            let context = Context::new(context.agent.clone(), context.format);
            let check = checking::prepare(&context, view, None, declared.clone())?;
            Ok(check.staged(view, head, staged, &Callers::default())?.findings)
        };
        let request = Request { message: &message, files: &files, deletions: &deletions };
        let stopped = |reason: &str, why: &str| {
            let line = format!("{} {}", style::bad("guard: nothing was committed:"), text::printable(why));
            Report::passed_if(false)
                .field("reason", reason)
                .field("message", why)
                .field("findings", [] as [Finding; 0])
                .err(line)
        };
        Ok(match commit::commit(&repo, &request, &judge)? {
            Outcome::Committed(id, paths, warnings) => {
                // The commit has landed, and its caller must hear so whatever becomes of the journal.
                let _ = ownership::committed(&repo, agent, &id);
                let line = format!("Committed {} as {}", text::count(paths.len(), "file"), repo.commit(&id)?);
                let report = findings::report(&warnings, context.format, "").err(notice.unwrap_or_default());
                report.field("commit", id).field("paths", paths).out(line)
            }
            Outcome::Refused(findings) => {
                checking::refuse_commit(&Checked { findings, ..Checked::default() }, context, &repo)
                    .field("reason", "findings")
            }
            Outcome::StoppedByGit => stopped("hook", "a hook refused, or git could not commit"),
            Outcome::Empty => stopped("empty", "these paths are the same as in the last commit"),
            Outcome::Busy(why) => stopped("busy", &why),
        })
    }
}
