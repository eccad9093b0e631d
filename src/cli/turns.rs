//! Turns as text and JSON.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{steps, style};
use crate::git::changed_lines;
use crate::history::{History, Turn};
use crate::model::text;

const PROMPT_WIDTH: usize = 50;
/// The lines of a turn that changed more files are not counted.
const FILES_COUNTED: usize = 100;

pub fn as_json(turn: &Turn) -> Value {
    let Turn { id, time, agent, conversation, prompt, .. } = turn;
    let steps: Vec<_> = turn.changing_steps().map(|step| step.id).collect();
    json!({"id": id, "time": time, "agent": agent, "conversation": conversation, "prompt": prompt, "steps": steps, "undone": turn.is_undone()})
}

/// The start of its prompt, in quotation marks and on one line. Empty where none is kept.
pub fn prompt(turn: &Turn) -> String {
    let quoted =
        |prompt: &String| format!("\"{}\"", text::printable(text::abridged(&on_one_line(prompt), PROMPT_WIDTH)));
    turn.prompt.as_ref().map(quoted).unwrap_or_default()
}

pub fn on_one_line(prompt: &str) -> String {
    prompt.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn table(history: &History, turns: &[Turn], now: Timestamp) -> Result<String> {
    let cells = |turn: &Turn| {
        [turn.id.to_string(), steps::ago(now.duration_since(turn.time)), turn.agent.to_string(), prompt(turn)]
    };
    let rows: Vec<_> = turns.iter().map(cells).collect();
    let [ids, times, names, prompts] = steps::widths(&rows);
    let line = |([id, time, agent, prompt], turn): (&[String; 4], &Turn)| {
        let id = style::doubtful(format!("{id:<ids$}"));
        let agent = style::agent(&turn.agent, format!("{agent:<names$}"));
        Ok(format!("{id}  {time:<times$}  {agent}  {prompt:<prompts$}  {}", summary(history, turn)?))
    };
    Ok(rows.iter().zip(turns).map(line).collect::<Result<Vec<_>>>()?.join("\n"))
}

fn summary(history: &History, turn: &Turn) -> Result<String> {
    let changes = history.undoer().changes_of(&turn.steps, &[])?;
    let mut files = text::count(changes.len(), "file");
    if changes.len() <= FILES_COUNTED {
        let (mut added, mut removed) = (0, 0);
        for (path, changes) in &changes {
            // What was not saved, or is no text, has no lines.
            let Ok(sides) = history.undoer().net_change(path, changes) else { continue };
            let [more, fewer] = changed_lines(&sides)?;
            (added, removed) = (added + more, removed + fewer);
        }
        files = format!("{files} (+{added} -{removed})");
    }
    let made = turn.steps.iter().map(|step| step.made().len()).sum();
    let dropped = turn.steps.iter().map(|step| step.dropped().len()).sum();
    let parts = [
        (!changes.is_empty()).then_some(files),
        (made > 0).then(|| text::count(made, "commit")),
        (dropped > 0).then(|| format!("dropped {}", text::count(dropped, "commit"))),
        (made + dropped == 0 && turn.steps.iter().any(|step| step.moved_head().is_some()))
            .then(|| "moved HEAD".to_owned()),
        turn.is_undone().then(|| "undone".to_owned()),
        turn.steps.iter().find(|step| !step.is_here).map(|step| format!("in {}", steps::shown(&step.root))),
    ];
    Ok(parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
