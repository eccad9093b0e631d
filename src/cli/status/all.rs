//! `guard status --all`: the agents and the work of every worktree, and which are heading for a conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::path::Path;
use std::thread;

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use serde::Serialize;

use super::Asked;
use super::owners::{self, Agent, Owned, Owners};
use super::table::{self, Line};
use crate::cli::{Report, steps, style};
use crate::git::{Repo, Status, Unfinished, Work, Worktree};
use crate::model::{AgentName, ObjectId, RepoPath, text};

const CONFLICT_LINES: usize = 10;

#[derive(Default, Serialize)]
struct Row {
    path: String,
    branch: Option<String>,
    /// How many of its commits the main worktree lacks.
    ahead: usize,
    at_work: Vec<AgentName>,
    uncommitted: Vec<Owned>,
    locked: bool,
    missing: bool,
    unborn: bool,
    unfinished: Option<Unfinished>,
    error: Option<String>,
    #[serde(skip)]
    agents: Vec<Agent>,
    /// `.` for the current worktree, and else its name, or its path where another has that name too.
    #[serde(skip)]
    label: String,
    #[serde(skip)]
    seen: Option<(Repo, Status)>,
}

#[derive(Serialize)]
struct Conflict<'a> {
    worktrees: [&'a str; 2],
    paths: Vec<RepoPath>,
    #[serde(skip)]
    labels: [&'a str; 2],
}

pub fn look(asked: &Asked, repo: &Repo) -> Result<Report> {
    let (worktrees, main) = (repo.registered_worktrees()?, repo.main_worktree()?);
    let main = main.as_ref().unwrap_or(repo);
    let (here, base) = (repo.root(), main.head()?);
    let row = |worktree| Row::of(asked, worktree, label(worktree, &worktrees, here), base.as_ref());
    let share = worktrees.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)).max(1);
    let rows: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> =
            worktrees.chunks(share).map(|some| scope.spawn(|| some.iter().map(row).collect::<Vec<_>>())).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let conflicts = conflicts(main, &rows).context("cannot tell which worktrees conflict")?;
    let lines: Vec<_> = rows.iter().flat_map(|row| row.lines(asked.context.now)).collect();
    let errors = rows.iter().filter_map(|row| Some(format!("{}: {}", row.label, text::printable(row.error.as_ref()?))));
    let verdict = match conflicts[..] {
        [] if rows.len() > 1 => format!("\n{}", style::good("No two worktrees conflict.")),
        [] => String::new(),
        _ => format!("\n{}\n{}", style::bad("Heading for a conflict"), by_file(&conflicts)),
    };
    Ok(errors
        .fold(Report::passed().out(table::render(&lines)), Report::out)
        .out(verdict)
        .field("agents", rows.iter().flat_map(|row| &row.agents).collect::<Vec<_>>())
        .field("worktrees", &rows)
        .field("conflicts", conflicts))
}

fn label(worktree: &Worktree, all: &[Worktree], here: &Path) -> String {
    let is_unique = |name: &_| all.iter().filter(|other| other.root.file_name() == Some(*name)).count() == 1;
    match worktree.root.file_name().filter(is_unique) {
        _ if worktree.root == here => ".".to_owned(),
        Some(name) => steps::shown(Path::new(name)),
        None => steps::shown(&worktree.root),
    }
}

fn conflicts<'a>(main: &Repo, rows: &'a [Row]) -> Result<Vec<Conflict<'a>>> {
    let base = main.head()?;
    let is_in_play =
        |(row, work): &(&Row, Work)| row.ahead > 0 || !work.uncommitted.is_empty() || work.repo.root() == main.root();
    let (rows, works): (Vec<_>, Vec<_>) =
        rows.iter().filter_map(|row| Some((row, row.work()?))).filter(is_in_play).unzip();
    // What a merged branch has committed is the main worktree's now, and only its uncommitted work can conflict.
    let has_part_in = |side: usize, path: &RepoPath| {
        let is_merged = rows[side].ahead == 0 && Some(works[side].head) != base.as_ref();
        !is_merged || works[side].uncommitted.iter().any(|file| path.contains(&file.path) || file.path.contains(path))
    };
    let mut conflicts = Vec::new();
    for (pair, mut paths) in main.conflicts_among(&works)? {
        paths.retain(|path| pair.iter().all(|&side| has_part_in(side, path)));
        if !paths.is_empty() {
            let pair = pair.map(|side| rows[side]);
            conflicts.push(Conflict {
                worktrees: pair.map(|row| &*row.path),
                labels: pair.map(|row| &*row.label),
                paths,
            });
        }
    }
    Ok(conflicts)
}

fn by_file(conflicts: &[Conflict]) -> String {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for conflict in conflicts {
        for path in &conflict.paths {
            files.entry(path).or_default().extend(conflict.labels);
        }
    }
    let more = (files.len() > CONFLICT_LINES).then(|| format!("  and {} more", files.len() - CONFLICT_LINES));
    let line = |(path, labels)| format!("  {path}: {}", Vec::from_iter(labels).join(", "));
    files.into_iter().take(CONFLICT_LINES).map(line).chain(more).collect::<Vec<_>>().join("\n")
}

impl Row {
    /// A worktree that cannot be read is shown as such.
    fn of(asked: &Asked, worktree: &Worktree, label: String, base: Option<&ObjectId>) -> Self {
        let root = worktree.root.as_path();
        let mut row = Self {
            path: text::quoted_path(root),
            branch: worktree.branch.clone(),
            locked: worktree.is_locked,
            missing: !root.join(".git").exists() && label != ".",
            label,
            ..Self::default()
        };
        if !row.missing {
            row.error = row.look(asked, root, base).err().map(|error| format!("{error:#}"));
        }
        row.branch = row.branch.map(|name| name.trim_start_matches("refs/heads/").to_owned());
        row
    }

    fn look(&mut self, asked: &Asked, root: &Path, base: Option<&ObjectId>) -> Result<()> {
        let repo = Repo::containing(root)?.context("it is no worktree any more")?;
        let status = owners::uncommitted_work(&repo)?;
        (self.unborn, self.unfinished) = (status.head.is_none(), repo.unfinished()?);
        if self.branch.is_none() {
            self.branch = repo.branch_being_rebased()?;
        }
        // A history of its own, such as one for published pages, is never landed.
        if let Some((base, head)) = base.zip(status.head.as_ref()).filter(|(base, head)| base != head)
            && repo.merge_base(base, head)?.is_some()
        {
            self.ahead = repo.commits_named(&[format!("{base}..{head}")], false)?.len();
        }
        let (owners, read) = match Owners::of(&repo, &status, asked) {
            Ok(owners) => (owners, Ok(())),
            Err(error) => (Owners::unknown(&status), Err(error)),
        };
        (self.at_work, self.uncommitted, self.agents) = (owners.at_work(), owners.uncommitted, owners.agents);
        self.seen = Some((repo, status));
        read.context("who is at work is unknown, because the history cannot be read")
    }

    /// Halfway through a merge or a rebase, the files on disk are nobody's result.
    fn work(&self) -> Option<Work<'_>> {
        let (repo, status) = self.seen.as_ref()?;
        let uncommitted = if self.unfinished.is_some() { &[] } else { &status.uncommitted[..] };
        Some(Work { repo, head: status.head.as_ref()?, uncommitted })
    }

    /// One for each agent, and one for the work that is no agent's. The first also speaks of the worktree itself.
    fn lines(&self, now: Timestamp) -> Vec<Line> {
        let mut lines: Vec<_> = self.agents.iter().map(|agent| Line::of(agent, now)).collect();
        let unowned = self.uncommitted.iter().filter(|file| file.nobody || file.agents.is_empty()).count();
        if unowned > 0 || lines.is_empty() {
            lines.push(Line {
                agent: if unowned > 0 { "nobody".to_owned() } else { String::new() },
                work: Vec::from_iter((unowned > 0).then(|| text::count(unowned, "file"))),
                ..Line::default()
            });
        }
        for line in &mut lines {
            line.place.clone_from(&self.label);
        }
        let work = &mut lines[0].work;
        if self.ahead > 0 {
            let branch = self.branch.as_ref().map(text::printable).filter(|branch| *branch != self.label);
            let source = branch.map(|branch| format!(" from {branch}")).unwrap_or_default();
            work.push(format!("{} to land{source}", text::count(self.ahead, "commit")));
        }
        work.extend(self.unfinished.map(|operation| style::doubtful(format!("{operation} under way"))));
        let states = [
            (self.locked, "locked"),
            (self.missing, "missing"),
            (self.unborn, "unborn"),
            (self.error.is_some(), "unreadable"),
        ];
        work.extend(states.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| style::doubtful(word)));
        lines
    }
}
