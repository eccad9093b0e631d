//! `guard status --all`: every worktree on one line, and which of them are heading for a conflict.

use std::num::NonZero;
use std::path::Path;
use std::thread;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::{Owned, at_work, owned};
use crate::cli::{Context, Format, Report, style};
use crate::git::{Repo, Status, Unfinished, Work, Worktree};
use crate::model::{AgentName, RepoPath, group_by_directory, text};
use crate::ownership::Authorship;

const PATHS_PER_CONFLICT: usize = 3;

#[derive(Default, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the JSON")]
struct Row {
    path: String,
    branch: Option<String>,
    at_work: Vec<AgentName>,
    uncommitted: Vec<Owned>,
    locked: bool,
    missing: bool,
    unborn: bool,
    unfinished: Option<Unfinished>,
    error: Option<String>,
    #[serde(skip)]
    is_current: bool,
    /// The shortest way to write its path from the current worktree.
    #[serde(skip)]
    label: String,
    #[serde(skip)]
    seen: Option<(Repo, Status)>,
}

#[derive(Serialize)]
struct Conflict<'a> {
    worktrees: [&'a str; 2],
    paths: &'a [RepoPath],
}

pub fn run(context: &Context, repo: &Repo) -> Result<Report> {
    let (worktrees, here) = (repo.registered_worktrees()?, repo.root());
    let share = worktrees.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)).max(1);
    let rows: Vec<_> = thread::scope(|scope| {
        let look = |some: &[Worktree]| some.iter().map(|worktree| Row::of(context, worktree, here)).collect::<Vec<_>>();
        let threads: Vec<_> = worktrees.chunks(share).map(|some| scope.spawn(move || look(some))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let (merged, works): (Vec<_>, Vec<_>) = rows.iter().filter_map(|row| Some((row, row.work()?))).unzip();
    let conflicts = repo.conflicts_among(&works).context("cannot tell which worktrees conflict")?;
    let conflicts: Vec<_> = conflicts.into_iter().map(|(pair, paths)| (pair.map(|side| merged[side]), paths)).collect();
    let fields: Vec<_> = conflicts
        .iter()
        .map(|(pair, paths)| Conflict { worktrees: pair.map(|row| row.path.as_str()), paths })
        .collect();
    let report = Report::passed().out(table(&rows)).field("worktrees", &rows).field("conflicts", fields);
    Ok(if conflicts.is_empty() {
        report.out(if works.len() > 1 {
            format!("\n{}", style::good("No two worktrees conflict."))
        } else {
            String::new()
        })
    } else {
        let line = |([one, other], paths): &([&Row; 2], Vec<RepoPath>)| {
            format!("  {} and {}: {}", one.label, other.label, group_by_directory(paths, PATHS_PER_CONFLICT).join(", "))
        };
        conflicts.iter().map(line).fold(report.out(format!("\n{}", style::bad("Heading for a conflict"))), Report::out)
    })
}

impl Row {
    /// A worktree that cannot be read is shown as such.
    fn of(context: &Context, worktree: &Worktree, here: &Path) -> Self {
        let root = worktree.root.as_path();
        let beside =
            here.parent().and_then(|parent| root.strip_prefix(parent).ok()).map(|name| Path::new("..").join(name));
        let label = root.strip_prefix(here).map(Path::to_owned).ok().or(beside).unwrap_or_else(|| root.to_owned());
        let mut row = Self {
            path: text::git_quoted(root.as_os_str().as_encoded_bytes()),
            label: RepoPath::new(label.into_os_string().into_encoded_bytes()).to_string(),
            is_current: root == here,
            branch: worktree.branch.clone(),
            locked: worktree.is_locked,
            missing: !root.join(".git").exists() && root != here,
            ..Self::default()
        };
        if !row.missing {
            row.error = row.look(context, root).err().map(|error| format!("{error:#}"));
        }
        row.branch = row.branch.map(|name| name.trim_start_matches("refs/heads/").to_owned());
        row
    }

    fn look(&mut self, context: &Context, root: &Path) -> Result<()> {
        let repo = Repo::containing(root)?.context("it is no worktree any more")?;
        let status = repo.status(&[], false)?;
        (self.unborn, self.unfinished) = (status.head.is_none(), repo.unfinished()?);
        if self.branch.is_none() {
            self.branch = repo.branch_being_rebased()?;
        }
        // Finding owners takes a second scan, and only the JSON shows them.
        let is_wanted = context.format == Format::Json && !status.uncommitted.is_empty();
        let authorship = is_wanted.then(|| Authorship::load(&repo, None, None).ok()?).flatten();
        self.uncommitted = owned(&status, authorship.as_ref(), true)?;
        drop(authorship);
        let at_work = at_work(context, &repo);
        self.seen = Some((repo, status));
        self.at_work = at_work.context("who is at work is unknown, because the history cannot be read")?;
        Ok(())
    }

    /// Halfway through a merge or a rebase, the files on disk are nobody's result.
    fn work(&self) -> Option<Work<'_>> {
        let (repo, status) = self.seen.as_ref()?;
        let uncommitted = if self.unfinished.is_some() { &[] } else { &status.uncommitted[..] };
        Some(Work { repo, head: status.head.as_ref()?, uncommitted })
    }

    fn cells(&self) -> [String; 4] {
        let or_dash = |text: String| if text.is_empty() { "-".to_owned() } else { text };
        let paths: Vec<_> = self.uncommitted.iter().map(|file| file.path.clone()).collect();
        let uncommitted = match &paths[..] {
            [] => String::new(),
            [only] => text::abridged(&only.to_string(), 40),
            _ => text::count(paths.len(), "file"),
        };
        [
            format!("{} {}", if self.is_current { '*' } else { ' ' }, self.label),
            self.branch.as_ref().map_or_else(|| "(detached)".to_owned(), text::printable),
            or_dash(self.at_work.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
            or_dash(uncommitted),
        ]
    }

    fn notes(&self) -> String {
        let states = [(self.locked, "locked"), (self.missing, "missing"), (self.unborn, "unborn")];
        let states = states.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word.to_owned());
        let unfinished = self.unfinished.map(|operation| format!("{operation} under way"));
        let error = self.error.as_ref().map(|error| format!("unreadable: {}", text::printable(error)));
        states.chain(unfinished).chain(error).collect::<Vec<_>>().join(", ")
    }
}

fn table(rows: &[Row]) -> String {
    let heading = ["  WORKTREE", "BRANCH", "AT WORK", "UNCOMMITTED"].map(str::to_owned);
    let cells: Vec<_> = rows.iter().map(Row::cells).collect();
    let width =
        |column: usize| cells.iter().chain([&heading]).map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: [_; 4] = std::array::from_fn(width);
    let padded = |line: &[String; 4]| {
        line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect::<Vec<_>>().join("  ")
    };
    let lines = rows.iter().zip(&cells).map(|(row, line)| match row.notes() {
        notes if notes.is_empty() => padded(line).trim_end().to_owned(),
        notes => format!("{}  {}", padded(line), style::doubtful(notes)),
    });
    [style::strong(padded(&heading).trim_end())].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}
