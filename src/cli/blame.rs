use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;
use serde::Serialize;

use super::offer::offered;
use super::{Context, Report, context, pager, steps, style, turns};
use crate::git::Repo;
use crate::history::{History, Origin, StepId, Turn, TurnId, Viewer};
use crate::model::{AgentName, ObjectId, RepoPath, text};

const EXAMPLES: &str = "\
Examples:
  guard blame src/a.rs       Each line's agent, turn and prompt
  guard blame src/a.rs:42    One line, with the undo and the conversation to resume";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, or one of its lines
    #[arg(value_name = "FILE[:LINE]")]
    place: PathBuf,
}

#[derive(Serialize)]
struct Line<'a> {
    number: usize,
    agent: Option<AgentName>,
    step: Option<StepId>,
    turn: Option<TurnId>,
    prompt: Option<&'a str>,
    commit: Option<&'a ObjectId>,
    #[serde(skip)]
    text: &'a [u8],
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let (file, number) = self.file_and_line();
        let path = repo.path_arguments(&[file])?.remove(0);
        ensure!(repo.is_file_on_disk(&path), "{path} is no file here; `guard history PATH` lists what became of one");
        ensure!(!repo.on_disk(&path).is_symlink(), "{path} is a symlink; name the file that it leads to");
        let is_person = matches!(context::viewer(), Viewer::Person);
        ensure!(is_person || !repo.is_ignored(&path)?, "{path} is ignored, so an agent is not shown it");
        let bytes = std::fs::read(repo.on_disk(&path)).with_context(|| format!("cannot read {path}"))?;
        ensure!(!bytes.contains(&0), "{path} is no text; `guard history PATH` lists the steps that changed it");

        let history = steps::open(&repo)?.context(steps::NO_HISTORY)?;
        history.recorder().catch_up()?;
        let (origins, commits) = (history.attributor().blame(&path, &bytes)?, repo.commits_of_lines(&path)?);
        let ids: BTreeSet<_> = origins.iter().filter_map(|origin| origin.turn).collect();
        let turns = ids.into_iter().map(|id| Ok((id, history.turn(id)?))).collect::<Result<BTreeMap<_, _>>>()?;
        let mut lines = Vec::new();
        for (number, (Origin { agent, step, turn }, text)) in (1..).zip(origins.into_iter().zip(bytes.lines())) {
            let prompt = turn.and_then(|id| turns.get(&id)?.prompt.as_deref());
            lines.push(Line { number, agent, step, turn, prompt, commit: commits.get(&number), text });
        }
        let Some(number) = number else {
            return Ok(pager::paged(Report::passed().field("lines", &lines), &table(&lines, &turns), context));
        };
        let count = text::count(lines.len(), "line");
        let line = lines.iter().find(|line| line.number == number).with_context(|| format!("{path} has {count}"))?;
        let story = story(&history, &path, line, line.turn.and_then(|id| turns.get(&id)), context)?;
        Ok(Report::passed().field("lines", [line]).out(story))
    }

    /// A file's own name may end like a line's number.
    fn file_and_line(&self) -> (PathBuf, Option<usize>) {
        let parts = self.place.to_str().filter(|_| !self.place.exists()).and_then(|place| place.rsplit_once(':'));
        let line = parts.and_then(|(file, number)| Some((file.into(), Some(number.parse().ok()?))));
        line.unwrap_or_else(|| (self.place.clone(), None))
    }
}

/// The lines, and beneath them what each turn was asked.
fn table(lines: &[Line], turns: &BTreeMap<TurnId, Turn>) -> String {
    let cells = |line: &Line| {
        let commit = line.commit.map_or("uncommitted", ObjectId::short).to_owned();
        let agent = line.agent.as_ref().map(ToString::to_string).unwrap_or_default();
        [commit, agent, line.turn.map(|id| id.to_string()).unwrap_or_default(), line.number.to_string()]
    };
    let rows: Vec<_> = lines.iter().map(cells).collect();
    let [commits, names, ids, numbers] = steps::widths(&rows);
    let mut shown = Vec::new();
    for ([commit, agent, turn, number], line) in rows.iter().zip(lines) {
        let who = steps::in_colour_of(line.agent.as_ref(), format!("{agent:<names$} {turn:<ids$}"));
        shown.push(format!("{commit:<commits$} {who} {number:>numbers$}  {}", steps::with_tabs(line.text)));
    }
    shown.extend((!turns.is_empty()).then(String::new));
    for turn in turns.values() {
        let who = style::agent(&turn.agent, format!("{:<ids$}  {:<names$}", turn.id, turn.agent));
        shown.push(format!("{who}  {}", turns::prompt(turn)));
    }
    shown.join("\n")
}

fn story(history: &History, path: &RepoPath, line: &Line, turn: Option<&Turn>, context: &Context) -> Result<String> {
    let commit = line.commit.map(|id| history.repo.commit(id)).transpose()?;
    let author = match (&line.agent, line.step) {
        (Some(agent), Some(step)) => format!("{}, in step {step}", style::agent(agent, agent)),
        (Some(agent), None) => style::agent(agent, agent),
        (None, _) => "a person, or someone before the history began".to_owned(),
    };
    let mut rows = vec![("Written by", author), ("Commit", commit.map_or("none yet".to_owned(), |it| it.to_string()))];
    if let Some(turn) = turn {
        let asked = turn.prompt.as_deref().map(|prompt| text::printable(turns::on_one_line(prompt)));
        rows.push(("Turn", format!("{}, {}", turn.id, steps::ago(context.now.duration_since(turn.time)))));
        rows.extend(asked.map(|asked| ("Asked", asked)));
        rows.extend(turn.conversation.as_ref().map(|id| ("Conversation", text::printable(id))));
    }
    let mut story = vec![format!("{path}:{}: {}", line.number, steps::with_tabs(line.text.trim_ascii()))];
    story.extend(rows.iter().map(|(label, value)| format!("  {label:<12}  {value}")));
    let is_offered = |turn: &&Turn| {
        turn.steps.iter().all(|step| step.is_here) && context.agent.as_ref().is_none_or(|it| *it == turn.agent)
    };
    if let Some((turn, step)) = turn.filter(is_offered).zip(line.step) {
        story.push(format!("\nTo take the turn back: {}", offered(&format!("guard undo {}", turn.id), context)));
        story.push(format!("To take only that step back: {}", offered(&format!("guard undo {step}"), context)));
    }
    Ok(story.join("\n"))
}
