use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Context, Report, steps, style};
use crate::git::{Objects, Repo};
use crate::history::Unsaved;
use crate::history::snapshot::{self, Description, Kind, Snapshot, Source};
use crate::model::{ObjectId, RepoPath, text, time};

const EXAMPLES: &str = "\
Examples:
  before=$(guard snapshot)                      Record staged, unstaged and untracked files
  guard restore --from $before                  Write them back
  git diff $(guard snapshot --export $before)   See what has changed since";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files or directories that it must hold, though large or named and ignored; exit 1 if it cannot
    #[arg(value_name = "PATH", conflicts_with = "list")]
    paths: Vec<PathBuf>,
    /// List the snapshots of all worktrees, the latest first
    #[arg(long)]
    list: bool,
    /// Write this snapshot as a git commit on no branch, and print that commit
    #[arg(long, value_name = "SNAPSHOT", conflicts_with_all = ["paths", "list", "message"])]
    export: Option<String>,
    /// What to call the snapshot in the list
    #[arg(short, long, value_name = "TEXT", default_value = "on request", conflicts_with = "list")]
    message: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        if self.list {
            let warning = |(name, _)| {
                format!(
                    "{} a snapshot is damaged; drop it with `git update-ref -d {name}`",
                    style::doubtful("guard: warning:")
                )
            };
            let report = listing(&repo, &snapshot::list(&repo)?, context.now);
            return Ok(snapshot::old_refs(&repo)?.into_iter().map(warning).fold(report, Report::err));
        } else if let Some(name) = &self.export {
            let source = Source::named(&repo, name)?;
            ensure!(
                source.snapshot.is_some(),
                "{name} is a commit already; `guard snapshot --list` lists the snapshots"
            );
            let commit = source.commit(&repo, Objects::Repository)?;
            let report = Report::passed().field("snapshot", &source.id).field("commit", &commit).out(commit);
            return Ok(with_left_out(report, &source.left_out()));
        }
        let paths = repo.path_arguments(&self.paths)?;
        for path in paths.iter().filter(|path| !repo.exists_on_disk(path)) {
            let is_known = repo.entry_in_head(path)?.is_some() || repo.tracks(path)?;
            ensure!(is_known, "{path} is neither on disk nor known to git; check its spelling");
        }
        let taken = snapshot::take(&repo, Kind::Asked, &description(context, self.message), &paths)?;
        let is_named = |left: &RepoPath| paths.iter().any(|path| path.contains(left) || left.contains(path));
        let report = Report::passed_if(!taken.left_out.keys().any(is_named));
        Ok(with_left_out(
            report.field("snapshot", &taken.id).field("new", taken.is_new).out(&taken.id),
            &taken.left_out,
        ))
    }
}

pub fn description(context: &Context, reason: impl Into<String>) -> Description {
    Description { reason: reason.into(), agent: context.agent.clone(), time: context.now }
}

/// Adds the field, and a warning for each reason.
pub fn with_left_out(mut report: Report, left_out: &BTreeMap<RepoPath, Unsaved>) -> Report {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (path, why) in left_out {
        by_reason.entry(why).or_default().push(path.clone());
    }
    for (why, paths) in by_reason {
        report = report.err(format!(
            "{} the snapshot leaves out what is {}:",
            style::doubtful("guard: warning:"),
            why.describe()
        ));
        report = report.err(steps::listed(&paths));
    }
    let listed: Vec<Value> = left_out.iter().map(|(path, reason)| json!({"path": path, "reason": reason})).collect();
    report.field("left_out", listed)
}

fn listing(repo: &Repo, snapshots: &[(ObjectId, Snapshot)], now: Timestamp) -> Report {
    let line = |(id, last): &(ObjectId, Snapshot)| {
        let Description { reason, agent, time } = &last.description;
        let age = time::rounded(now.duration_since(*time).max(jiff::SignedDuration::ZERO));
        let agent = agent.as_ref().map(|agent| format!(", by {agent}")).unwrap_or_default();
        let is_here = last.worktree == repo.root().display().to_string();
        let place = if is_here { String::new() } else { format!(", in {}", text::printable(&last.worktree)) };
        format!("{}  {age:>8} ago  {}{agent}{place}", id.short(), text::printable(reason))
    };
    let object = |(id, last): &(ObjectId, Snapshot)| {
        let Description { reason, agent, time } = &last.description;
        json!({"id": id, "time": time, "reason": reason, "agent": agent, "worktree": last.worktree})
    };
    let report = Report::passed().field("snapshots", snapshots.iter().map(object).collect::<Vec<_>>());
    snapshots.iter().map(line).fold(report, Report::out)
}
