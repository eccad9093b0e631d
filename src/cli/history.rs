use std::path::PathBuf;

use anyhow::Result;
use jiff::SignedDuration;

use super::context::{Context, Format};
use super::offer::offered;
use super::report::Report;
use super::{pager, steps, turns};
use crate::git::Repo;
use crate::history::{
    Choice, Failure, History, NoSuchChoice, Query, Repaired, Step, StepChange, StepOrTurn, Turn, still_dropped,
};
use crate::model::{AgentName, ChangeKind, RepoPath, text, time};

const EXAMPLES: &str = "\
Examples:
  guard history --turns              Each prompt, and what came of it
  guard history k7 --patch           One step, line by line
  guard history notes.txt            What happened to this file, and how to get it back
  guard history --by bot --patch     Everything that one agent changed, line by line
  guard history --all --since 2h     The last two hours in every worktree";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// Only steps that changed these files or directories, which need not exist any more; or steps and turns by id
    #[arg(value_name = "PATH|STEP|TURN")]
    paths: Vec<PathBuf>,
    /// Only this agent's steps, and its subagents'; `nobody` lists what no agent did
    #[arg(long, value_name = "AGENT")]
    by: Option<AgentName>,
    /// Only steps this recent, such as 30m, 2h or 1d
    #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
    since: Option<SignedDuration>,
    /// List turns: what an agent did from one prompt to the next
    #[arg(long, conflicts_with = "patch")]
    turns: bool,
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
    #[arg(long, conflicts_with_all = ["paths", "by", "since", "patch", "all", "turns"])]
    repair: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        if self.repair {
            return repair(&repo);
        }
        let mut paths = repo.path_arguments(&self.paths)?;
        let Some(history) = steps::open(&repo)? else {
            return Ok(Report::passed()
                .field(if self.turns { "turns" } else { "steps" }, [(); 0])
                .field("more", false)
                .out(steps::NO_HISTORY));
        };
        let stale = history
            .recorder()
            .catch_up()
            .err()
            .map(|error| steps::warning("the latest changes could not be recorded", &error));
        let report = Report::passed().err(stale.unwrap_or_default());
        let by_nobody = self.by.as_ref().is_some_and(AgentName::is_nobody);
        let by = self.by.as_ref().filter(|_| !by_nobody).map(|name| match history.agent_called(name) {
            Err(error) if matches!(error.downcast_ref(), Some(NoSuchChoice { is_ambiguous: false, .. })) => {
                Ok(name.clone())
            }
            called => called,
        });
        let (by, since) = (by.transpose()?, self.since.map(|duration| time::before(context.now, duration)));
        let limit = if self.limit == 0 { usize::MAX } else { self.limit };
        let ids = self.ids(&history, &paths)?;
        paths.retain(|_| ids.is_empty());
        let query = Query { paths: &paths, by: by.as_ref(), by_nobody, since, all_worktrees: self.all };
        if self.turns {
            return list_turns(&history, &query, limit, report, context);
        }
        let mut found = if ids.is_empty() {
            history.steps(&query, limit.saturating_add(1))?
        } else {
            history.undoer().choose(&Choice::Ids(&ids), &[])?.into_iter().rev().map(|chosen| chosen.step).collect()
        };
        let has_more = found.len() > limit;
        found.truncate(limit);
        let is_wanted = |change: &StepChange| change.path.is_selected_by(&paths);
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
        text.extend(way_back(&history, &rows, &paths, context)?);
        Ok(pager::paged(report, &text.join("\n"), context))
    }

    /// The arguments as steps and turns, unless one of them is or was a path. Else nothing.
    fn ids(&self, history: &History, paths: &[RepoPath]) -> Result<Vec<StepOrTurn>> {
        let ids: Option<Vec<_>> = self.paths.iter().map(|word| word.to_str()?.parse().ok()).collect();
        let Some(ids) = ids.filter(|ids| !ids.is_empty() && !self.turns) else { return Ok(Vec::new()) };
        let is_path = self.paths.iter().any(|path| path.exists())
            || !history.steps(&Query { paths, all_worktrees: true, ..Query::default() }, 1)?.is_empty();
        Ok(if is_path { Vec::new() } else { ids })
    }
}

fn list_turns(history: &History, query: &Query, limit: usize, report: Report, context: &Context) -> Result<Report> {
    let is_wanted = |change: &StepChange| query.paths.iter().any(|place| place.contains(&change.path));
    let matches = |step: &Step| {
        query.since.is_none_or(|since| step.time >= since)
            && (query.paths.is_empty() || step.changes().iter().any(is_wanted))
    };
    let mut found = history
        .turns_among(query, limit.saturating_add(1), |turn| !query.by_nobody && turn.steps.iter().any(matches))?;
    let has_more = found.len() > limit;
    found.truncate(limit);
    if context.format == Format::Json {
        return Ok(report.field("turns", found.iter().map(turns::as_json).collect::<Vec<_>>()).field("more", has_more));
    } else if found.is_empty() {
        return Ok(report.out("No such turn has changed anything here. `guard history` lists single steps."));
    }
    let mut text = vec![turns::table(history, &found, context.now)?];
    text.extend(has_more.then(|| "There are earlier turns, which --limit 0 lists.".to_owned()));
    let caller = context.agent.as_ref();
    let in_progress = caller.map(|caller| history.turn_in_progress(caller)).transpose()?.flatten();
    let is_here = |turn: &&Turn| turn.steps.iter().all(|step| step.is_here);
    let is_offered =
        |turn: &&Turn| turn.counts() && Some(turn.id) != in_progress && caller.is_none_or(|it| *it == turn.agent);
    if let Some(turn) = found.iter().filter(is_here).find(is_offered) {
        let which = if turn.id == found[0].id { "the last one".to_owned() } else { turn.id.to_string() };
        text.push(format!("\nTo take {which} back: {}", offered(&format!("guard undo {}", turn.id), context)));
    }
    Ok(pager::paged(report, &text.join("\n"), context))
}

/// The one command that someone who has lost a file wants next: it takes back the latest step that took any away.
fn way_back(
    history: &History,
    rows: &[(&Step, Vec<StepChange>)],
    paths: &[RepoPath],
    context: &Context,
) -> Result<Option<String>> {
    let is_open = |change: &StepChange| !change.is_undone && change.record.undoes.is_empty();
    let takes_away = |change: &StepChange| is_open(change) && change.kind() != ChangeKind::Add;
    let drops = |step: &Step| {
        paths.is_empty() && step.is_here && !step.dropped().is_empty() && !step.is_undone && !step.is_undo()
    };
    // The hook would deny an agent the undo of another's step.
    let mut own = rows.iter().filter(|(step, _)| context.agent.as_ref().is_none_or(|agent| step.is_only_by(agent)));
    let Some((step, changes)) =
        own.find(|(step, changes)| drops(step) || changes.iter().any(takes_away) || !step.unstaged.is_empty())
    else {
        return Ok(None);
    };
    let (id, words) =
        (step.id, paths.iter().map(|path| steps::argument(history.repo, path)).collect::<Vec<_>>().join(" "));
    let (purpose, command) = match (step.is_here, words.is_empty()) {
        _ if drops(step) && !still_dropped(history, step)?.is_empty() => {
            (format!("To bring back the commits that {id} dropped"), format!("guard undo --commits {id}"))
        }
        _ if !drops(step) && !changes.iter().any(takes_away) => (
            format!("To write back what was staged before {id}"),
            format!("guard restore --from {id} --staged {words}"),
        ),
        (true, true) => (format!("To take {id} back"), format!("guard undo {id}")),
        (true, false) => (format!("To take {id}'s change back"), format!("guard undo {id} -- {words}")),
        (false, _) => {
            (format!("To write back here what was there before {id}"), format!("guard restore --from {id} {words}"))
        }
    };
    Ok(Some(format!("\n{purpose}: {}", offered(command.trim_end(), context))))
}

fn repair(repo: &Repo) -> Result<Report> {
    let repaired = History::repair(repo)?;
    Failure::of(repo).clear();
    let line = match &repaired {
        Repaired::Nothing => "The history is sound.".to_owned(),
        Repaired::Dropped(count) => {
            format!("Dropped {}. The rest of the history is sound.", text::count(*count, "damaged version"))
        }
        Repaired::SetAside(aside) => {
            format!("Moved the damaged history to {}. A new one begins with the next tool call.", steps::shown(aside))
        }
    };
    Ok(Report::passed().field("repaired", !matches!(repaired, Repaired::Nothing)).out(line))
}
