use anyhow::Result;

use super::{Report, context};
use crate::git::Repo;
use crate::history::Viewer;
use crate::log::{self, Event, Kind};
use crate::model::text;

pub fn run() -> Result<Report> {
    let (mut events, viewer) = (log::read(&Repo::current()?)?, context::viewer());
    for event in &mut events {
        hide_arguments(event, &viewer);
    }
    let report = Report::passed().field("events", &events);
    Ok(if events.is_empty() {
        report.out("Nothing is logged yet.")
    } else {
        events.iter().map(line).fold(report, Report::out)
    })
}

/// A summary quotes the command after its rule or its outcome.
fn hide_arguments(event: &mut Event, viewer: &Viewer) {
    if matches!(event.kind, Kind::Refusal | Kind::Run) && event.agent.as_ref().is_some_and(|it| !viewer.may_read(it)) {
        event.summary.truncate(event.summary.find(':').unwrap_or(0));
    }
    if let Some(run) = &mut event.run {
        run.command = viewer.command(event.agent.as_ref(), &run.command);
    }
}

fn line(event: &Event) -> String {
    let kind = match event.kind {
        Kind::Refusal => "refusal",
        Kind::Harm => "harm",
        Kind::Override => "override",
        Kind::Snapshot => "snapshot",
        Kind::Run => "run",
    };
    let agent = event.agent.as_ref().map(|agent| format!("[{agent}] ")).unwrap_or_default();
    format!("{:.0}  {kind:<8}  {agent}{}", event.time, text::printable(&event.summary))
}
