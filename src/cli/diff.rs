use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;
use serde::Serialize;

use super::{Context, Report, checking, commit, pager, steps, style};
use crate::checkout::share;
use crate::commit::mine::{self, Mine};
use crate::git::{Repo, Sides, changed_lines};
use crate::history::{Authors, Choice, StepOrTurn};
use crate::model::{AgentName, Entry, RepoPath, text};
use crate::ownership::{self, Authorship, Share, Taker};
use crate::task::verify::Contract;

const EXAMPLES: &str = "\
Examples:
  guard diff                    Everything uncommitted, author by author
  guard diff --mine             What `guard commit --mine` would commit
  guard diff --by bot -- a.rs   One agent's lines of one file
  guard diff t6 t7              What two turns changed, all told";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Steps from `guard history`, or turns from `guard history --turns`
    #[arg(value_name = "STEP|TURN", conflicts_with_all = ["by", "mine"])]
    ids: Vec<StepOrTurn>,
    /// This agent's share, as a patch that applies to HEAD; `nobody` stands for a person
    #[arg(long, value_name = "AGENT", conflicts_with = "mine")]
    by: Option<AgentName>,
    /// The calling agent's share
    #[arg(long)]
    mine: bool,
    /// With --by or --mine: also what is probably that agent's in the paths that this contract names
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// Count each file's changed lines, in place of the patch
    #[arg(long)]
    stat: bool,
    /// Only these files or directories
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// The changes of one author, or of some steps.
struct Section {
    authors: Option<Authors>,
    files: BTreeMap<RepoPath, Sides>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let places = repo.path_arguments(&self.paths)?;
        ensure!(self.task.is_none() || self.mine || self.by.is_some(), "--task goes with --by AGENT or --mine");
        if !self.ids.is_empty() {
            return self.of_steps(&repo, &places, context);
        }
        let caller = self.mine.then(|| context.certain_agent("give --by AGENT")).transpose()?;
        let authorship = Authorship::load(&repo, checking::stager(context).in_shell(), None)?;
        let authorship = authorship
            .context("no history is kept here, so guard knows no authors; `git diff HEAD` shows all changes")?;
        let named =
            self.by.as_ref().filter(|it| !it.is_nobody()).map(|it| authorship.history.agent_called(it)).transpose()?;
        let committed = share::uncommitted(&repo, &places)?;
        if let Some(agent) = caller.or(named.as_ref()) {
            return self.of_agent(&authorship, agent, &committed, context);
        }
        let mut sections = Vec::new();
        for (authors, shares) in authorship.by_author(committed.keys())? {
            if self.by.is_none() || authors.agents.is_empty() {
                let files = mine::sides(&authorship, shares, &committed)?;
                sections.push(Section { authors: self.by.is_none().then_some(authors), files });
            }
        }
        self.show(Report::passed(), &repo, &sections, context)
    }

    fn of_steps(&self, repo: &Repo, places: &[RepoPath], context: &Context) -> Result<Report> {
        let history = steps::open(repo)?.context(steps::NO_HISTORY)?;
        let (undoer, mut files, mut left) = (history.undoer(), BTreeMap::new(), Vec::new());
        let chosen = undoer.choose(&Choice::Ids(&self.ids), &[])?;
        for (path, changes) in undoer.changes_of(chosen.iter().map(|it| &it.step), places)? {
            let shown = changes.iter().try_for_each(|change| {
                ensure!(history.may_show(change)?, "{path}: {}", steps::NOT_SHOWN);
                Ok(())
            });
            match shown.and_then(|()| undoer.net_change(&path, &changes)) {
                Ok(sides) => drop(files.insert(path, sides)),
                Err(error) => left.push((steps::warning("the patch leaves a file out", &error), path)),
            }
        }
        let (warnings, left): (Vec<_>, Vec<_>) = left.into_iter().unzip();
        let report = Report::passed().field("left", left).err(warnings.join("\n"));
        self.show(report, repo, &[Section { authors: None, files }], context)
    }

    fn of_agent(
        &self,
        authorship: &Authorship,
        agent: &AgentName,
        committed: &BTreeMap<RepoPath, Option<Entry>>,
        context: &Context,
    ) -> Result<Report> {
        let repo = authorship.history.repo;
        let contract = self.task.as_deref().map(|path| Contract::read(repo, path)).transpose()?;
        let is_reserved = ownership::reserved_by(repo, agent, context.now)?;
        let is_meant = |path: &RepoPath| is_reserved(path) || contract.iter().any(|it| it.names(path));
        let taker = Taker { agent, with: &[], borrowed: &[], is_meant: &is_meant };
        let shares = authorship.shares(&taker, committed.keys().cloned())?;
        let is_blocked = shares.values().any(|share| matches!(share, Share::Blocked(_)));
        let (left, files) = (Mine::left_of(&shares), mine::sides(authorship, shares, committed)?);
        // A reviewer would pass an empty patch.
        let is_whole = !is_blocked && (!files.is_empty() || left.is_empty());
        let report = Report::passed_if(is_whole).field("left", left.keys().collect::<Vec<_>>());
        self.show(report.err(commit::left(&left)), repo, &[Section { authors: None, files }], context)
    }

    /// A pipe gets the very bytes, so that the patch applies.
    fn show(&self, report: Report, repo: &Repo, sections: &[Section], context: &Context) -> Result<Report> {
        let (mut patch, mut shown, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        for Section { authors, files } in sections {
            if let Some(authors) = authors {
                patch.extend(format!("{}\n", heading(authors)).bytes());
                shown.push(steps::in_colour_of(authors.agents.first(), heading(authors)));
            }
            if self.stat {
                let counted = files.iter().map(Count::of).collect::<Result<Vec<_>>>()?;
                shown.push(Count::table(&counted));
                counts.extend(counted);
            } else {
                let part = repo.patch(files)?;
                shown.push(steps::coloured(&part));
                patch.extend(part);
            }
        }
        Ok(if self.stat {
            pager::paged(report.field("files", counts), &shown.join("\n"), context)
        } else if io::stdout().is_terminal() {
            pager::paged(report.field("patch", patch.to_str_lossy()), &shown.join("\n"), context)
        } else {
            report.field("patch", patch.to_str_lossy()).bytes(patch)
        })
    }
}

fn heading(authors: &Authors) -> String {
    if authors.agents.is_empty() {
        "# A person's, or of unknown origin".to_owned()
    } else {
        format!("# {} work", text::printable(authors.possessive(None)))
    }
}

#[derive(Serialize)]
struct Count<'a> {
    path: &'a RepoPath,
    added: usize,
    removed: usize,
}

impl<'a> Count<'a> {
    fn of((path, sides): (&'a RepoPath, &Sides)) -> Result<Self> {
        let [added, removed] = changed_lines(sides)?;
        Ok(Self { path, added, removed })
    }

    fn table(counts: &[Self]) -> String {
        let row = |label: String, [added, removed]: [usize; 2]| [label, format!("+{added}"), format!("-{removed}")];
        let total = counts.iter().fold([0, 0], |[added, removed], it| [added + it.added, removed + it.removed]);
        let mut rows: Vec<_> = counts.iter().map(|it| row(it.path.to_string(), [it.added, it.removed])).collect();
        rows.push(row(text::count(counts.len(), "file"), total));
        let [labels, additions, _] = steps::widths(&rows);
        let line = |[label, added, removed]: &[String; 3]| {
            format!("{label:<labels$}  {} {}", style::added(format!("{added:>additions$}")), style::removed(removed))
        };
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
