//! Colour. It is dropped on the way out wherever the stream is no terminal or `NO_COLOR` is set.

use std::fmt::Display;

use anstyle::{Ansi256Color, AnsiColor, Style};

use crate::model::AgentName;

/// Legible on dark and light backgrounds, and unlike the red and green of a diff.
const AGENT_COLOURS: [u8; 12] = [27, 33, 37, 63, 67, 99, 129, 136, 164, 166, 169, 173];

fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn bad(text: impl Display) -> String {
    paint(AnsiColor::Red.on_default().bold(), text)
}

pub fn doubtful(text: impl Display) -> String {
    paint(AnsiColor::Yellow.on_default().bold(), text)
}

pub fn good(text: impl Display) -> String {
    paint(AnsiColor::Green.on_default().bold(), text)
}

pub fn added(text: impl Display) -> String {
    paint(AnsiColor::Green.on_default(), text)
}

pub fn removed(text: impl Display) -> String {
    paint(AnsiColor::Red.on_default(), text)
}

pub fn strong(text: impl Display) -> String {
    paint(Style::new().bold(), text)
}

pub fn command(text: impl Display) -> String {
    paint(AnsiColor::Cyan.on_default(), text)
}

/// In the agent's own colour, which its subagents share. It follows from the name, so it is the same everywhere.
pub fn agent(name: &AgentName, text: impl Display) -> String {
    let position = usize::from(blake3::hash(name.root().as_str().as_bytes()).as_bytes()[0]) % AGENT_COLOURS.len();
    paint(Ansi256Color(AGENT_COLOURS[position]).on_default(), text)
}
