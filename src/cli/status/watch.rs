//! `guard status --watch`. Between changes it only looks at the times of a few files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use anyhow::Result;
use console::truncate_str;
use jiff::Timestamp;

use super::{Asked, table};
use crate::cli::{Context, Report, steps, style};
use crate::git::Repo;
use crate::history::{History, Query, Viewer};
use crate::log::{self, Kind};
use crate::model::text;

const TICK: Duration = Duration::from_millis(250);
/// A person's edits touch none of the files that are watched, and ages grow.
const LONGEST_STILL: Duration = Duration::from_mins(1);
/// After a redraw it rests so many times as long, which leaves the processor to the agents.
const REST: u32 = 4;
const STEPS: usize = 6;
const EVENTS: usize = 4;

const CLEAR_SCREEN: &str = "\x1b[2J";
const TO_TOP: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[2K";
const CLEAR_BELOW: &str = "\x1b[J";

/// Runs until it is interrupted, or its output is closed.
pub fn run(context: &Context, repo: &Repo, viewer: &Viewer, look: impl Fn(&Asked) -> Result<Report>) -> Result<Report> {
    let (mut shown, mut clear) = (String::new(), CLEAR_SCREEN);
    loop {
        let (before, began) = ((stamps(repo), table::screen()), Instant::now());
        let context = &Context { now: Timestamp::now(), ..context.clone() };
        let asked = Asked { context, viewer, scans: false };
        let frame = match look(&asked).and_then(|report| Ok(report.out(latest(repo, &asked)?))) {
            Ok(report) => report.into_text(context.format),
            Err(error) => Report::failed(&error).into_text(context.format),
        };
        match before.1.filter(|_| !asked.is_json()) {
            Some(size) => draw(&frame, size, std::mem::take(&mut clear))?,
            None if frame != shown => anstream::stdout().write_all(frame.as_bytes())?,
            None => {}
        }
        shown = frame;
        thread::sleep(began.elapsed() * REST);
        while began.elapsed() < LONGEST_STILL && (stamps(repo), table::screen()) == before {
            thread::sleep(TICK);
        }
    }
}

/// Over the last frame. It changes none of the terminal's modes, so an interrupt leaves nothing to put back.
fn draw(frame: &str, (columns, rows): (usize, usize), clear: &str) -> io::Result<()> {
    let lines = fitted(frame, rows.saturating_sub(1));
    let is_coloured = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut out = io::BufWriter::new(io::stdout());
    write!(out, "{clear}{TO_TOP}")?;
    for line in lines {
        let line = if is_coloured { line } else { anstream::adapter::strip_str(&line).to_string() };
        writeln!(out, "{CLEAR_LINE}{}", truncate_str(&line, columns, "…"))?;
    }
    write!(out, "{CLEAR_BELOW}")?;
    out.flush()
}

/// Shortens the longest of the frame's paragraphs, so that those at the bottom stay in sight.
fn fitted(frame: &str, rows: usize) -> Vec<String> {
    let paragraphs: Vec<Vec<_>> = frame.split("\n\n").map(|paragraph| paragraph.lines().collect()).collect();
    let mut heights: Vec<_> = paragraphs.iter().map(Vec::len).collect();
    let gaps = heights.len() - 1;
    for _ in rows..heights.iter().sum::<usize>() + gaps {
        if let Some(longest) = heights.iter_mut().max().filter(|height| **height > 2) {
            *longest -= 1;
        }
    }
    let mut lines = Vec::new();
    for (paragraph, height) in paragraphs.iter().zip(heights) {
        let shown = if height < paragraph.len() { height - 1 } else { height };
        lines.extend(paragraph[..shown].iter().map(ToString::to_string));
        lines.extend((shown < height).then(|| format!("  and {}", text::count(paragraph.len() - shown, "more line"))));
        lines.push(String::new());
    }
    lines.truncate(rows.min(lines.len() - 1));
    lines
}

/// The newest first. They quote commands, so an agent is not shown them.
fn latest(repo: &Repo, asked: &Asked) -> Result<String> {
    if !matches!(asked.viewer, Viewer::Person) {
        return Ok(String::new());
    }
    let now = asked.context.now;
    let line = |event: &log::Event| {
        let who = event.agent.as_ref().map_or_else(|| "nobody".to_owned(), |agent| style::agent(agent, agent));
        format!("{}  {who}  {}", steps::ago(now.duration_since(event.time)), text::printable(&event.summary))
    };
    let events = log::read(repo)?;
    let troubles = events.iter().rev().filter(|event| !matches!(event.kind, Kind::Snapshot | Kind::Run));
    let mut sections =
        vec![("Latest denials and harm", troubles.take(EVENTS).map(line).collect::<Vec<_>>().join("\n"))];
    if let Some(history) = History::recorded(repo, None)? {
        let found = history.steps(&Query { all_worktrees: true, ..Query::default() }, STEPS)?;
        let rows: Vec<_> = found.iter().map(|step| (step, step.changes())).collect();
        sections.push(("Latest steps", steps::table(&history, &rows, false, now)));
    }
    sections.retain(|(_, text)| !text.is_empty());
    Ok(sections
        .iter()
        .map(|(title, text)| format!("\n{}\n{text}", style::strong(title)))
        .collect::<Vec<_>>()
        .join("\n"))
}

/// The sizes and times of guard's state, and of what git writes as it stages, commits or switches.
fn stamps(repo: &Repo) -> Vec<(u64, SystemTime)> {
    let inside = |directory: &Path| -> Vec<PathBuf> {
        fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    };
    let mut files = [inside(&repo.shared_state_dir()), inside(&repo.shared_state_dir().join("history"))].concat();
    // SQLite's readers write to that file too.
    files.retain(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"-shm"));
    for git_dir in inside(&repo.common_dir().join("worktrees")).into_iter().chain([repo.common_dir().to_owned()]) {
        files.extend(["HEAD", "index", "logs/HEAD"].map(|name| git_dir.join(name)));
    }
    let found = files.iter().filter_map(|path| path.metadata().ok()).filter(|file| file.is_file() && file.len() > 0);
    found.filter_map(|file| Some((file.len(), file.modified().ok()?))).collect()
}

#[cfg(test)]
mod tests {
    use super::fitted;

    #[test]
    fn a_long_table_gives_way_to_what_is_beneath_it() {
        let frame = "head\n1\n2\n3\n4\n5\n\nconflict\nfile\n";
        assert_eq!(fitted(frame, 9).join("\n"), frame.trim_end());
        assert_eq!(fitted(frame, 6), ["head", "1", "  and 4 more lines", "", "conflict", "file"]);
        assert_eq!(fitted(frame, 1), ["head"]);
    }
}
