//! The table with which `guard status` begins: a line for each agent.

use std::io;

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use jiff::Timestamp;

use super::owners::Agent;
use crate::cli::style;
use crate::model::text;

/// Of a line that goes to no terminal.
const USUAL_WIDTH: usize = 160;
const WIDEST_CELL: usize = 40;
/// With less room than this, the work and the prompt get a line of their own.
const NARROWEST_PROMPT: usize = 12;
const GAP: &str = "  ";

/// Each text is printable, and may be coloured.
#[derive(Default)]
pub struct Line {
    pub agent: String,
    pub state: String,
    /// Empty in a table of one worktree.
    pub place: String,
    pub work: Vec<String>,
    pub asked: String,
}

impl Line {
    pub fn of(agent: &Agent, now: Timestamp) -> Self {
        let state = match agent.last_seen {
            _ if agent.at_work => style::added("at work"),
            Some(seen) => format!("stopped {}m", now.duration_since(seen).as_mins().max(0)),
            None => "ended".to_owned(),
        };
        let mut work = text::count(agent.files, "file");
        if agent.added + agent.removed > 0 {
            work = format!(
                "{work} {} {}",
                style::added(format!("+{}", agent.added)),
                style::removed(format!("-{}", agent.removed))
            );
        }
        let words: Vec<_> = agent.prompt.iter().flat_map(|prompt| prompt.split_whitespace()).collect();
        Self {
            agent: style::agent(&agent.name, &agent.name),
            state,
            place: String::new(),
            work: Vec::from_iter((agent.files > 0).then_some(work)),
            asked: text::printable(words.join(" ")),
        }
    }

    fn cells(&self) -> Vec<String> {
        let or_dash =
            |text: &str| truncate_str(if text.is_empty() { "-" } else { text }, WIDEST_CELL, "…").into_owned();
        let place = (!self.place.is_empty()).then(|| or_dash(&self.place));
        [or_dash(&self.agent), or_dash(&self.state)]
            .into_iter()
            .chain(place)
            .chain([or_dash(&self.work.join(", "))])
            .collect()
    }
}

/// The terminal's columns and rows.
pub fn screen() -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_col > 0)?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

pub fn render(lines: &[Line]) -> String {
    let Some(first) = lines.first() else { return String::new() };
    let place = if first.place.is_empty() { "" } else { "WHERE" };
    let heading = Line {
        agent: "AGENT".into(),
        state: "STATE".into(),
        place: place.into(),
        work: vec!["WORK".into()],
        asked: String::new(),
    };
    let rows: Vec<_> = [&heading].into_iter().chain(lines).map(Line::cells).collect();
    let widest = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(widest).collect();
    let padded = |row: &[String]| {
        row.iter()
            .zip(&widths)
            .map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None) + GAP)
            .collect::<String>()
    };
    let columns = screen().map_or(USUAL_WIDTH, |(columns, _)| columns);
    let room = columns.saturating_sub(measure_text_width(&padded(&rows[0])));
    let mut text = Vec::new();
    if room >= NARROWEST_PROMPT {
        let title = if lines.iter().any(|line| !line.asked.is_empty()) { "ASKED" } else { "" };
        let asked = [title].into_iter().chain(lines.iter().map(|line| line.asked.as_str()));
        text.extend(rows.iter().zip(asked).map(|(row, asked)| padded(row) + asked));
    } else {
        let without_work = widths.len() - 1;
        text.push(padded(&rows[0][..without_work]));
        for (row, line) in rows[1..].iter().zip(lines) {
            text.extend([padded(&row[..without_work]), format!("{GAP}{}{GAP}{}", row[without_work], line.asked)]);
        }
    }
    text[0] = style::strong(text[0].trim_end());
    text.iter().map(|line| truncate_str(line.trim_end(), columns, "…")).collect::<Vec<_>>().join("\n")
}
