//! Colour. It is dropped on the way out wherever the stream is no terminal or `NO_COLOR` is set.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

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

pub fn agent(_: &crate::model::AgentName, text: impl Display) -> String {
    text.to_string()
}

pub fn command(text: impl Display) -> String {
    paint(AnsiColor::Cyan.on_default(), text)
}
