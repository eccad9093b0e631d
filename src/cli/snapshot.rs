use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::{Context, Report, style};
use crate::git::Repo;
use crate::history::snapshot::{self, Description, Kind, LeftOut, Snapshot};
use crate::model::{group_by_directory, text, time};

const PATH_LINES: usize = 10;

const EXAMPLES: &str = "\
Examples:
  before=$(guard snapshot)         Record staged, unstaged and untracked files
  git show $before:src/a.rs        Print one of them
  guard restore --from $before     Write them back";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files or directories that it must hold, though large or named and ignored; exit 1 if it cannot
    #[arg(value_name = "PATH", conflicts_with = "list")]
    paths: Vec<PathBuf>,
    /// List the snapshots of all worktrees, the latest first
    #[arg(long)]
    list: bool,
    /// What to call the snapshot in the list
    #[arg(short, long, value_name = "TEXT", default_value = "on request", conflicts_with = "list")]
    message: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        if self.list {
            let warning = |name| {
                format!(
                    "{} a snapshot is damaged; drop it with `git update-ref -d {name}`",
                    style::doubtful("guard: warning:")
                )
            };
            let report = listing(&repo, &snapshot::list(&repo)?, context.now);
            return Ok(snapshot::damaged(&repo)?.iter().map(warning).fold(report, Report::err));
        }
        let paths = repo.path_arguments(&self.paths)?;
        let taken = snapshot::take_as(Kind::Asked, &repo, &description(context, self.message), &paths, &|_| false)?;
        let report =
            Report::passed_if(taken.unsaved(&paths).is_empty()).field("snapshot", &taken.id).field("new", taken.is_new);
        Ok(report.field("left_out", &taken.left_out).out(&taken.id).err(left_out_warning(&taken.left_out)))
    }
}

pub fn description(context: &Context, reason: impl Into<String>) -> Description {
    Description { reason: reason.into(), agent: context.agent.clone(), time: context.now }
}

/// Empty where nothing was left out.
pub fn left_out_warning(left_out: &[LeftOut]) -> String {
    let mut left_out: Vec<_> = left_out.iter().collect();
    left_out.sort_by_key(|left| left.reason.describe());
    let mut lines = Vec::new();
    for group in left_out.chunk_by(|one, other| one.reason == other.reason) {
        let paths: Vec<_> = group.iter().map(|left| left.path.clone()).collect();
        let label = style::doubtful("guard: warning:");
        lines.push(format!("{label} the snapshot leaves out what is {}:", group[0].reason.describe()));
        lines.extend(group_by_directory(&paths, PATH_LINES).iter().map(|line| format!("    {line}")));
    }
    lines.join("\n")
}

fn listing(repo: &Repo, snapshots: &[Snapshot], now: Timestamp) -> Report {
    let line = |Snapshot { id, last, .. }: &Snapshot| {
        let Description { reason, agent, time } = &last.description;
        let age = time::rounded(now.duration_since(*time).max(jiff::SignedDuration::ZERO));
        let agent = agent.as_ref().map(|agent| format!(", by {agent}")).unwrap_or_default();
        let is_here = last.worktree == repo.root().display().to_string();
        let place = if is_here { String::new() } else { format!(", in {}", text::printable(&last.worktree)) };
        format!("{}  {age:>8} ago  {}{agent}{place}", id.short(), text::printable(reason))
    };
    let object = |Snapshot { id, last, .. }: &Snapshot| {
        let Description { reason, agent, time } = &last.description;
        json!({"id": id, "time": time, "reason": reason, "agent": agent, "worktree": last.worktree})
    };
    let report = Report::passed().field("snapshots", snapshots.iter().map(object).collect::<Vec<_>>());
    snapshots.iter().map(line).fold(report, Report::out)
}
