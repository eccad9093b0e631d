use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;

use super::{Context, Report, checking, commit, pager, steps};
use crate::commit::mine::{self, Mine};
use crate::git::{Repo, Sides};
use crate::history::{Choice, StepOrTurn, placing};
use crate::model::{AgentName, RepoPath, text};
use crate::ownership::{self, Authorship, Taker};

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
    /// Only these files or directories
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let places = repo.path_arguments(&self.paths)?;
        let patch = |files: &BTreeMap<RepoPath, Sides>| repo.patch(files, placing::workspace(&repo)?.path());
        if !self.ids.is_empty() {
            let history = steps::open(&repo)?.context(steps::NO_HISTORY)?;
            let (chosen, mut files, mut left) =
                (history.undoer().choose(&Choice::Ids(&self.ids), &[])?, BTreeMap::new(), Vec::new());
            for (path, changes) in history.undoer().changes_of(chosen.iter().map(|it| &it.step), &places)? {
                let shown = changes.iter().try_for_each(|change| {
                    ensure!(history.may_show(change)?, "{path}: {}", steps::NOT_SHOWN);
                    Ok(())
                });
                match shown.and_then(|()| history.undoer().net_change(&path, &changes)) {
                    Ok(sides) => drop(files.insert(path, sides)),
                    Err(error) => left.push((steps::warning("the patch leaves a file out", &error), path)),
                }
            }
            let (warnings, left): (Vec<_>, Vec<_>) = left.into_iter().unzip();
            return Ok(shown(patch(&files)?, context).field("left", left).err(warnings.join("\n")));
        }
        let caller = self.mine.then(|| context.certain_agent("give --by AGENT")).transpose()?;
        let authorship = Authorship::load(&repo, checking::stager(context).in_shell(), None)?;
        let authorship = authorship
            .context("no history is kept here, so guard knows no authors; `git diff HEAD` shows all changes")?;
        let named =
            self.by.as_ref().filter(|it| !it.is_nobody()).map(|it| authorship.history.agent_called(it)).transpose()?;
        let committed = mine::uncommitted(&repo, &places)?;
        if let Some(agent) = caller.or(named.as_ref()) {
            let taker = Taker {
                agent,
                with: &[],
                borrowed: &[],
                is_meant: &ownership::reserved_by(&repo, agent, context.now)?,
            };
            let shares = authorship.shares(&taker, committed.keys().cloned())?;
            let left = Mine::left_of(&shares);
            let report = shown(patch(&mine::sides(&authorship, shares, &committed)?)?, context);
            return Ok(report.field("left", left.keys().collect::<Vec<_>>()).err(commit::left(&left)));
        }
        let mut all = Vec::new();
        for (authors, shares) in authorship.by_author(committed.keys())? {
            if self.by.is_none() {
                let whose = if authors.agents.is_empty() {
                    "A person's, or of unknown origin".to_owned()
                } else {
                    format!("{} work", authors.possessive(None))
                };
                all.extend(format!("# {}\n", text::printable(whose)).bytes());
            }
            if self.by.is_none() || authors.agents.is_empty() {
                all.extend(patch(&mine::sides(&authorship, shares, &committed)?)?);
            }
        }
        Ok(shown(all, context))
    }
}

/// A pipe gets the very bytes, so that the patch applies.
fn shown(patch: Vec<u8>, context: &Context) -> Report {
    let report = Report::passed().field("patch", patch.to_str_lossy());
    if io::stdout().is_terminal() {
        pager::paged(report, &steps::coloured(&patch), context)
    } else {
        report.bytes(patch)
    }
}
