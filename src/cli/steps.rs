//! Steps as text and JSON, and what `history`, `undo` and `restore` share.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context as _, Result};
use bstr::ByteSlice;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::context::{self, Context};
use super::{pager, style};
use crate::git::{Repo, hunks, unified_diff};
use crate::history::{Actor, History, Skip, Step, StepChange, Version, short_name, snapshot};
use crate::model::{AgentName, ChangeKind, RepoPath, group_by_directory, text};

const COMMAND_WIDTH: usize = 40;
const PATH_LINES: usize = 10;
pub const NO_HISTORY: &str = "There is no history yet. It begins with an agent's first tool call after \
    `guard init --host HOST`, or with `guard run`.";

pub const NOT_SHOWN: &str = "git ignores this file, so agents are not shown its content";

pub fn open(repo: &Repo) -> Result<Option<History<'_>>> {
    // Commands on snapshots say why one cannot be moved out of git.
    let _ = snapshot::import(repo, None);
    let history = History::recorded(repo, None)
        .context("cannot read the history; if it is damaged, run `guard history --repair`")?;
    Ok(history.map(|history| history.with_progress(pager::progress()).shown_to(context::viewer())))
}

pub fn warning(what: &str, cause: &anyhow::Error) -> String {
    format!("{} {what}: {}", style::doubtful("guard: warning:"), text::printable(format!("{cause:#}")))
}

/// Whoever runs this command, and how they wrote it.
pub fn actor(context: &Context) -> Actor {
    let words = std::env::args_os().skip(1).map(std::ffi::OsString::into_encoded_bytes);
    Actor::new(context.agent.clone(), &format!("guard {}", text::shell_words(words)))
}

/// A path as an argument of a command that is pasted into the current directory.
pub fn argument(repo: &Repo, path: &RepoPath) -> String {
    let here = std::env::current_dir().ok().and_then(|here| repo.relative(&here)).unwrap_or_default();
    match path.as_path().strip_prefix(here.as_path()) {
        Ok(inside) => RepoPath::new(inside.as_os_str().as_encoded_bytes()).shell_word(),
        Err(_) => text::path_word(repo.on_disk(path)),
    }
}

pub fn listed(paths: &[RepoPath]) -> String {
    group_by_directory(paths, PATH_LINES).iter().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}

/// Each with its reason, and with the command that writes it all the same.
pub fn skips(repo: &Repo, skipped: &[&Skip]) -> String {
    let mut lines = Vec::new();
    for Skip { path, reason, forced_by, .. } in skipped.iter().take(PATH_LINES) {
        lines.push(format!("    {path}: {}", text::printable(reason)));
        let force =
            forced_by.map(|step| style::command(format!("guard restore --from {step} {}", argument(repo, path))));
        lines.extend(force.map(|command| format!("      to put it back anyway, over any later change: {command}")));
    }
    lines.extend((skipped.len() > PATH_LINES).then(|| format!("    and {} more", skipped.len() - PATH_LINES)));
    lines.join("\n")
}

pub fn as_json(history: &History, step: &Step, changes: &[StepChange], with_patch: bool) -> Value {
    let change = |change: &StepChange| {
        let mut object = json!({"path": change.path, "change": change.kind().past_tense(), "undone": change.is_undone});
        if let Some(why) = unsaved(change) {
            object["unsaved"] = json!(why);
        }
        if with_patch {
            object["patch"] = json!(diff(history, change).map(|diff| diff.to_str_lossy().into_owned()));
        }
        object
    };
    json!({
        "id": step.id, "time": step.time, "agent": step.agent, "also": step.also(), "turn": step.turn, "command": step.command,
        "worktree": step.root.to_string_lossy(), "head": step.moved_head(), "dropped": step.dropped(),
        "unstaged": step.unstaged.keys().collect::<Vec<_>>(),
        "changes": changes.iter().map(change).collect::<Vec<_>>(),
    })
}

/// One line for each step, in columns. Each comes with those of its changes that were asked about.
pub fn table(history: &History, steps: &[(&Step, Vec<StepChange>)], with_patch: bool, now: Timestamp) -> String {
    let cells = |(step, _): &(&Step, _)| {
        let mut who = step.agent.as_ref().map_or_else(|| "nobody".to_owned(), ToString::to_string);
        if !step.also().is_empty() {
            let also = step.also().iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
            who = if step.agent.is_some() { format!("{who} or {also}") } else { format!("{also}, if still running") };
        }
        let command = step.command.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        [
            step.id.to_string(),
            ago(now.duration_since(step.time)),
            who,
            text::printable(text::abridged(&command, COMMAND_WIDTH)),
        ]
    };
    let rows: Vec<_> = steps.iter().map(cells).collect();
    let [ids, times, names, commands] = widths(&rows);
    let mut lines = Vec::new();
    for ([id, time, who, command], (step, changes)) in rows.iter().zip(steps) {
        let id = style::doubtful(format!("{id:<ids$}"));
        let who = in_colour_of(step.agent.as_ref(), format!("{who:<names$}"));
        lines.push(format!("{id}  {time:<times$}  {who}  {command:<commands$}  {}", summary(history, step, changes)));
        lines.extend(changes.iter().filter(|_| with_patch).map(|change| patch(history, change)));
    }
    lines.join("\n")
}

/// Of each column, in characters.
pub fn widths<const N: usize>(rows: &[[String; N]]) -> [usize; N] {
    std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
}

pub fn ago(age: SignedDuration) -> String {
    match age.as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} hours ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

fn summary(history: &History, step: &Step, changes: &[StepChange]) -> String {
    let mut parts = Vec::new();
    if let Some(first) = changes.first() {
        let mut part = format!("{} {}", letter(first), first.path);
        let counts = texts(history, first).and_then(|[old, new]| hunks(&old, &new).ok()).unwrap_or_default();
        let added = ('+', counts.iter().map(|hunk| hunk.new.len()).sum::<usize>());
        let removed = ('-', counts.iter().map(|hunk| hunk.old.len()).sum());
        let counts: Vec<_> = [added, removed]
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(sign, count)| format!("{sign}{count}"))
            .collect();
        let note = unsaved(first).map_or(counts.join(" "), |why| format!("not saved: it was {}", why.describe()));
        let _ = if note.is_empty() { Ok(()) } else { write!(part, " ({note})") };
        parts.push(part);
        let others = step.changes().len() - 1;
        parts.extend((others > 0).then(|| format!("and {others} more")));
    }
    parts.extend(head_move(history, step));
    parts.extend(step.unstaged.keys().next().map(|first| match step.unstaged.len() {
        1 => format!("dropped what was staged of {first}"),
        count => format!("dropped what was staged of {count} files"),
    }));
    parts.extend(
        (step.is_undone || !changes.is_empty() && changes.iter().all(|change| change.is_undone))
            .then(|| "undone".to_owned()),
    );
    parts.extend((!step.is_here).then(|| format!("in {}", shown(&step.root))));
    parts.join(", ")
}

fn head_move(history: &History, step: &Step) -> Option<String> {
    let head = step.moved_head().or(step.ends_rebase().then_some(&step.head))?;
    let [from, to] = [&head.from, &head.to].map(|id| id.as_ref().map_or("no commit", |id| id.short()));
    let mut told = if from == to { "ended a rebase".to_owned() } else { format!("HEAD moved from {from} to {to}") };
    if let Some(moved) = step.branch.as_ref().filter(|moved| moved.switched_from.is_some()) {
        let _ = write!(told, ", switching to {}", short_name(&moved.name));
    }
    if let [latest, ..] = step.made()
        && let Ok(commit) = history.repo.commit(latest)
        && step.head.to.as_ref() == Some(latest)
    {
        told = told.replacen(&format!("to {to}"), &format!("to {commit}"), 1);
    }
    if let dropped @ [latest, ..] = step.dropped() {
        let latest =
            history.repo.commit(latest).map_or_else(|_| latest.short().to_owned(), |commit| commit.to_string());
        let _ = write!(told, ", dropping {}: {latest}", text::count(dropped.len(), "commit"));
    }
    Some(told)
}

pub fn shown(path: &Path) -> String {
    text::printable(path.as_os_str().as_encoded_bytes())
}

fn letter(change: &StepChange) -> &'static str {
    match change.kind() {
        ChangeKind::Add => "A",
        ChangeKind::Modify => "M",
        ChangeKind::Delete => "D",
    }
}

fn unsaved(change: &StepChange) -> Option<crate::history::Unsaved> {
    change.record.before.iter().chain(&change.record.after).find_map(Version::unsaved)
}

/// Before and after. `None` where either is no text, or cannot be had.
fn texts(history: &History, change: &StepChange) -> Option<[Vec<u8>; 2]> {
    let text = |version: &Option<Version>| match version {
        Some(version) => history.text(&change.path, version).ok()?.filter(|text| !text.contains(&0)),
        None => Some(Vec::new()),
    };
    Some([text(&change.record.before)?, text(&change.record.after)?])
}

fn diff(history: &History, change: &StepChange) -> Option<Vec<u8>> {
    history.may_show(change).ok()?.then(|| texts(history, change))?.and_then(|[old, new]| unified_diff(&old, &new).ok())
}

fn patch(history: &History, change: &StepChange) -> String {
    let side = |version: &Option<Version>, prefix| {
        version.as_ref().map_or("/dev/null".to_owned(), |_| format!("{prefix}/{}", change.path))
    };
    let mut lines = vec![style::strong(format!(
        "--- {}\n+++ {}",
        side(&change.record.before, "a"),
        side(&change.record.after, "b")
    ))];
    let Some(diff) = diff(history, change) else {
        let why =
            if history.may_show(change).unwrap_or(false) { "not text, too large, or not saved" } else { NOT_SHOWN };
        return format!("{}\n({why})\n", lines[0]);
    };
    lines.push(coloured(&diff));
    lines.join("\n") + "\n"
}

/// A patch as a terminal can show it.
pub fn coloured(patch: &[u8]) -> String {
    let line = |line: &[u8]| {
        let safe = with_tabs(line);
        match line.first() {
            Some(b'+') => style::added(safe),
            Some(b'-') => style::removed(safe),
            Some(b'@') => style::command(safe),
            _ => safe,
        }
    };
    patch.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A line of a file as a terminal can show it.
pub fn with_tabs(line: &[u8]) -> String {
    line.split_str("\t").map(text::printable).collect::<Vec<_>>().join("\t")
}

/// Nobody has no colour.
pub fn in_colour_of(agent: Option<&AgentName>, text: String) -> String {
    agent.map(|agent| style::agent(agent, &text)).unwrap_or(text)
}
