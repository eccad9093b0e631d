use anyhow::Result;

use super::Report;
use crate::git::Repo;
use crate::log::{self, Event, Kind};
use crate::model::text;

pub fn run() -> Result<Report> {
    let events = log::read(&Repo::current()?)?;
    let report = Report::passed().field("events", &events);
    Ok(if events.is_empty() {
        report.out("Nothing is logged yet.")
    } else {
        events.iter().map(line).fold(report, Report::out)
    })
}

fn line(event: &Event) -> String {
    let kind = match event.kind {
        Kind::Refusal => "refusal",
        Kind::Override => "override",
        Kind::Snapshot => "snapshot",
        Kind::Run => "run",
    };
    let agent = event.agent.as_ref().map(|agent| format!("[{agent}] ")).unwrap_or_default();
    format!("{:.0}  {kind:<8}  {agent}{}", event.time, text::printable(&event.summary))
}
