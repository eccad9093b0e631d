use std::path::PathBuf;

use anyhow::Result;
use jiff::SignedDuration;

use super::context::{Context, Format};
use super::report::Report;
use super::{pager, steps, style};
use crate::git::Repo;
use crate::history::{History, Query, Step, StepChange};
use crate::model::{AgentName, ChangeKind, RepoPath, text, time};
use crate::recorder::Failure;

const EXAMPLES: &str = "\
Examples:
  guard history notes.txt            What happened to this file, and how to get it back
  guard history --by bot --patch     Everything that one agent changed, line by line
  guard history --all --since 2h     The last two hours in every worktree";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only steps that changed these files or directories, which need not exist any more
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this agent's steps, and its subagents'; `nobody` lists what no agent did
    #[arg(long, value_name = "AGENT")]
    by: Option<AgentName>,
    /// Only steps this recent, such as 30m, 2h or 1d
    #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
    since: Option<SignedDuration>,
    /// Show each change line by line
    #[arg(short, long)]
    patch: bool,
    /// The steps of every worktree, removed ones too
    #[arg(long)]
    all: bool,
    /// List at most this many steps; 0 lists all
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 200)]
    limit: usize,
    /// Set a damaged history aside, so that a new one can begin
    #[arg(long, conflicts_with_all = ["paths", "by", "since", "patch", "all"])]
    repair: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        if self.repair {
            return repair(&repo);
        }
        let paths = repo.path_arguments(&self.paths)?;
        let Some(history) = steps::open(&repo)? else {
            return Ok(Report::passed().field("steps", [(); 0]).field("more", false).out(steps::NO_HISTORY));
        };
        let stale = history.catch_up().err().map(|error| {
            format!(
                "{} the latest changes could not be recorded: {}",
                style::doubtful("guard: warning:"),
                text::printable(format!("{error:#}"))
            )
        });
        let by_nobody = self.by.as_ref().is_some_and(|agent| agent.as_str() == "nobody");
        let query = Query {
            paths: &paths,
            by: self.by.as_ref().filter(|_| !by_nobody),
            by_nobody,
            since: steps::since(self.since, context),
            all_worktrees: self.all,
        };
        let limit = if self.limit == 0 { usize::MAX } else { self.limit };
        let mut found = history.steps(&query, limit.saturating_add(1))?;
        let has_more = found.len() > limit;
        found.truncate(limit);
        let is_wanted =
            |change: &StepChange| paths.is_empty() || paths.iter().any(|place| place.contains(&change.path));
        let report = Report::passed().err(stale.unwrap_or_default());
        if context.format == Format::Json {
            let listed = found.iter().map(|step| steps::as_json(&history, step, &step.changes(), self.patch));
            return Ok(report.field("steps", listed.collect::<Vec<_>>()).field("more", has_more));
        }
        let rows: Vec<_> =
            found.iter().map(|step| (step, step.changes().into_iter().filter(is_wanted).collect())).collect();
        let mut text = vec![steps::table(&history, &rows, self.patch, context.now)];
        text.extend(has_more.then(|| "There are earlier steps, which --limit 0 lists.".to_owned()));
        if rows.is_empty() {
            let elsewhere = !self.all && !history.steps(&Query { all_worktrees: true, ..query }, 1)?.is_empty();
            text = vec![
                if elsewhere {
                    "No such step in this worktree. --all lists those of the others."
                } else {
                    "No such step is in the history."
                }
                .to_owned(),
            ];
        }
        text.extend(way_back(&repo, &rows, &paths));
        Ok(pager::paged(report, &text.join("\n"), context))
    }
}

/// The one command that someone who has lost a file wants next: it takes back the latest step that took any away.
fn way_back(repo: &Repo, rows: &[(&Step, Vec<StepChange>)], paths: &[RepoPath]) -> Option<String> {
    let is_open = |change: &StepChange| !change.is_undone && change.record.undoes.is_empty();
    let takes_away = |change: &StepChange| is_open(change) && change.kind() != ChangeKind::Add;
    let (step, _) = rows.iter().find(|(_, changes)| changes.iter().any(takes_away))?;
    let (id, words) = (step.id, paths.iter().map(|path| steps::argument(repo, path)).collect::<Vec<_>>().join(" "));
    let (purpose, command) = match (step.is_here, words.is_empty()) {
        (true, true) => (format!("To take {id} back"), format!("guard undo {id}")),
        (true, false) => (format!("To take {id}'s change back"), format!("guard undo {id} -- {words}")),
        (false, _) => {
            (format!("To write back here what was there before {id}"), format!("guard restore --from {id} {words}"))
        }
    };
    Some(format!("\n{purpose}: {}", style::command(command.trim_end())))
}

fn repair(repo: &Repo) -> Result<Report> {
    let aside = History::repair(repo)?;
    Failure::of(repo).clear();
    let line = aside.as_ref().map_or_else(
        || "The history is sound.".to_owned(),
        |aside| {
            format!("Moved the damaged history to {}. A new one begins with the next tool call.", steps::shown(aside))
        },
    );
    Ok(Report::passed().field("repaired", aside.is_some()).out(line))
}
