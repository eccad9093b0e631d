use std::path::PathBuf;

use anyhow::{Context as _, Result};
use jiff::SignedDuration;

use super::context::Context;
use super::report::Report;
use super::{pager, steps, style};
use crate::git::Repo;
use crate::history::{History, Selection, StepId, Written};
use crate::model::{AgentName, RepoPath, text, time};

const EXAMPLES: &str = "\
Examples:
  guard undo                     Show the latest turn, and the command that undoes it
  guard undo k7                  Take one step back, and keep what anyone did since
  guard undo k7 -- notes.txt     The same, for one file
  guard undo --by bot --since 2h Take back two hours of one agent's work";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Steps from `guard history`
    #[arg(value_name = "STEP", conflicts_with = "by")]
    steps: Vec<StepId>,
    /// Every step of this agent and its subagents in this worktree
    #[arg(long, value_name = "AGENT")]
    by: Option<AgentName>,
    /// Only steps this recent, such as 30m, 2h or 1d
    #[arg(long, value_name = "DURATION", requires = "by", conflicts_with = "steps", value_parser = time::parse_duration)]
    since: Option<SignedDuration>,
    /// Say what would be undone, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Only these files or directories
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let paths = repo.path_arguments(&self.paths)?;
        let history = steps::open(&repo)?;
        let selection = match (&self.by, &self.steps[..]) {
            (Some(agent), _) => Selection::By(agent, steps::since(self.since, context)),
            (None, []) => {
                return history
                    .map_or(Ok(nothing().out(steps::NO_HISTORY)), |history| latest_turn(&history, &paths, context));
            }
            (None, ids) => Selection::Steps(ids),
        };
        let history = history.context("there is no history yet, and so no step to undo; `guard init --host HOST` records what agents do from now on")?;
        let actor = steps::actor(context);
        let written = history.undo(&selection, &paths, Some(&actor).filter(|_| !self.dry_run))?;
        Ok(describe(&repo, &written, self.dry_run))
    }
}

fn nothing() -> Report {
    Report::passed().field("undone", [(); 0]).field("skipped", [(); 0]).field("step", ())
}

fn latest_turn(history: &History, paths: &[RepoPath], context: &Context) -> Result<Report> {
    history.catch_up()?;
    let turn = history.latest_turn()?;
    let rows: Vec<_> = turn.iter().map(|step| (step, step.changes())).collect();
    let report = nothing().field(
        "turn",
        rows.iter().map(|(step, changes)| steps::as_json(history, step, changes, false)).collect::<Vec<_>>(),
    );
    let Some(agent) = turn.first().and_then(|step| step.agent.as_ref()) else {
        return Ok(report.out("No agent has changed anything here. `guard history` lists what others did."));
    };
    let mut command: Vec<_> =
        ["guard undo".to_owned()].into_iter().chain(turn.iter().rev().map(|step| step.id.to_string())).collect();
    command.extend((!paths.is_empty()).then(|| "--".to_owned()));
    command.extend(paths.iter().map(|path| steps::argument(history.repo, path)));
    let (command, table) = (command.join(" "), steps::table(history, &rows, false, context.now));
    let text = format!(
        "The latest turn was {}'s:\n{table}\n\nNothing has been changed. To take it back: {}",
        agent.root(),
        style::command(&command)
    );
    Ok(pager::paged(report.field("command", command), &text, context))
}

fn describe(repo: &Repo, Written { paths, skipped, step }: &Written, is_dry_run: bool) -> Report {
    let (failed, left): (Vec<_>, Vec<_>) = skipped.iter().partition(|skip| skip.is_failure);
    let mut report =
        Report::passed_if(failed.is_empty()).field("undone", paths).field("skipped", skipped).field("step", step);
    let files = |count| text::count(count, "file");
    if !paths.is_empty() {
        let verb = if is_dry_run { "Would undo" } else { "Undid" };
        report = report.out(format!("{verb} the changes to {}:", files(paths.len()))).out(steps::listed(paths));
    } else if skipped.is_empty() {
        report = report.out("Nothing to undo: those changes are not in the working tree.");
    }
    if !left.is_empty() {
        report = report.out("Left alone:").out(steps::skips(repo, &left));
    }
    if let Some(step) = step {
        report = report.out(format!(
            "This undo is step {step}. To take it back: {}",
            style::command(format!("guard undo {step}"))
        ));
    }
    if !failed.is_empty() {
        let headline = format!("guard: {} not undo {}", if is_dry_run { "could" } else { "did" }, files(failed.len()));
        report = report.err(style::bad(headline)).err(steps::skips(repo, &failed));
    }
    report
}
