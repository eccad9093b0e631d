use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{Context, Report, checking, environment, findings, style};
use crate::check::{Check, Checked};
use crate::commit::mine::Mine;
use crate::commit::{self, Outcome, Request};
use crate::git::{Callers, Repo, Staged};
use crate::model::{Finding, ObjectId, RepoPath, group_by_directory, text};
use crate::ownership::claims::Claims;
use crate::ownership::{self, Declaration, Owners};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  guard commit -m 'Add the parser' src/parser.rs tests/parser.rs
  guard commit -m 'Drop the old client' src/lib.rs --delete src/client/
  guard commit -m 'Fix the login' --mine")]
pub struct Args {
    /// The commit message; several become paragraphs
    #[arg(short, long, required = true, allow_hyphen_values = true)]
    message: Vec<String>,
    /// Files to commit as they are on disk, new ones included
    #[arg(value_name = "FILE", required_unless_present_any = ["delete", "mine"])]
    files: Vec<PathBuf>,
    /// A file or directory whose deletion to commit
    #[arg(long, value_name = "PATH")]
    delete: Vec<PathBuf>,
    /// Also commit the calling agent's own work, deletions included
    #[arg(long)]
    mine: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let agent = context.agent.as_ref();
        let message = self.message.join("\n\n");
        ensure!(!message.trim().is_empty(), "the commit message is empty; give one with -m");
        let caller = agent.filter(|agent| !agent.is_uncertain());
        ensure!(
            !self.mine || caller.is_some(),
            "guard cannot tell which agent is calling, so it cannot tell what is yours; give --agent NAME, or name the files"
        );
        let (mut files, mut deletions) = (repo.path_arguments(&self.files)?, repo.path_arguments(&self.delete)?);
        let declared = Declaration::new(agent, files.clone(), deletions.clone())?.and(Declaration::load(&repo, agent)?);
        let notice =
            environment::override_reason().map(|reason| checking::log_override(context, &repo, &reason)).transpose()?;
        let Some(turn) = commit::take_turn(&repo)? else {
            return Ok(stopped("busy", "another `guard commit`, or a hook that it started, has not finished"));
        };
        // The queue may have been long: others have written files, and claims and verdicts expire.
        let context = &Context { now: Timestamp::now(), ..context.clone() };
        let mut mine = Mine::default();
        if let Some(agent) = caller.filter(|_| self.mine) {
            let owners = Owners::load(&repo, checking::stager(context).in_shell());
            mine = Mine::find(&repo, agent, &owners, &Claims::load(&repo, context.now)?, &declared)?;
            mine.left.retain(|path| !files.iter().chain(&deletions).any(|given| given.contains(path)));
        }
        // Own work counts as named and not as declared, so `deletions.max` still applies.
        let named: HashSet<_> = mine.files.iter().chain(&mine.deletions).cloned().collect();
        files.extend(mine.files);
        deletions.extend(mine.deletions);
        let judge = |view: &Repo, head: Option<&ObjectId>, staged: &Staged| {
            if notice.is_some() {
                return Ok(Vec::new());
            }
            let check = Check { named: named.clone(), ..checking::prepare(context, view, None, declared.clone())? };
            Ok(check.staged(view, head, staged, &Callers::default())?.findings)
        };
        let request = Request { message: &message, files: &files, deletions: &deletions };
        let report = match commit::commit(&repo, &turn, &request, &judge)? {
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
            Outcome::Empty if files.is_empty() && deletions.is_empty() => {
                stopped("empty", "the history shows no uncommitted file that is yours alone")
            }
            Outcome::Empty => stopped("empty", "these paths are the same as in the last commit"),
            Outcome::Busy(why) => stopped("busy", &why),
        };
        Ok(if self.mine { with_left(report, &mine.left) } else { report })
    }
}

fn stopped(reason: &str, why: &str) -> Report {
    let line = format!("{} {}", style::bad("guard: nothing was committed:"), text::printable(why));
    Report::passed_if(false)
        .field("reason", reason)
        .field("message", why)
        .field("findings", [] as [Finding; 0])
        .err(line)
}

fn with_left(report: Report, left: &[RepoPath]) -> Report {
    let report = report.field("left", left);
    if left.is_empty() {
        return report;
    }
    let lines = group_by_directory(left, 10).join("\n  ");
    report.out(format!("Left, because someone else may have changed them too; name them to commit them:\n  {lines}"))
}
