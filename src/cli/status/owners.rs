//! Whose the uncommitted work in one worktree is, and which agents are there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::Asked;
use crate::cli::checking;
use crate::git::{Repo, Status};
use crate::history::{Authors, Calls, History, Query, Work};
use crate::model::{AgentName, RepoPath, text};
use crate::ownership::Authorship;

const PATIENCE: Duration = Duration::from_secs(8);
/// Counting reads each file. Past so many, the text gives only the number of files.
const MOST_COUNTED: usize = 1000;

#[derive(Default)]
pub struct Owners {
    pub uncommitted: Vec<Owned>,
    /// Those at work first.
    pub agents: Vec<Agent>,
    pub at_work_elsewhere: usize,
}

/// An uncommitted change, and whose it is.
#[derive(Serialize)]
pub struct Owned {
    pub path: RepoPath,
    pub agents: BTreeSet<AgentName>,
    pub nobody: bool,
    pub lines: Vec<Count>,
}

/// One author's lines in a file. Lines that several may have written count for each of them.
#[derive(Serialize)]
pub struct Count {
    pub agent: Option<AgentName>,
    pub added: usize,
    pub removed: usize,
}

/// An agent whose conversation goes on, or that has left work behind.
#[derive(Serialize)]
pub struct Agent {
    pub name: AgentName,
    pub at_work: bool,
    pub worktree: String,
    pub prompt: Option<String>,
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    /// `None` once its conversation is over.
    pub last_seen: Option<Timestamp>,
}

impl Owners {
    pub fn of(repo: &Repo, status: &Status, asked: &Asked) -> Result<Self> {
        if asked.scans {
            if let Some(authorship) = Authorship::load(repo, checking::stager(asked.context).in_shell(), None)? {
                return Self::read(&authorship.history, &authorship.calls()?, status, asked);
            }
        } else if let Some(history) = History::current(repo, Some(Instant::now() + PATIENCE))? {
            return Self::read(&history, &history.calls(None)?, status, asked);
        }
        Ok(Self::unknown(status))
    }

    /// All the work is nobody's.
    pub fn unknown(status: &Status) -> Self {
        let unowned =
            |path: &RepoPath| Owned { path: path.clone(), agents: BTreeSet::new(), nobody: true, lines: vec![] };
        Self { uncommitted: paths(status).into_iter().map(unowned).collect(), ..Self::default() }
    }

    fn read(history: &History, calls: &Calls, status: &Status, asked: &Asked) -> Result<Self> {
        let mut authors = history.attributor().authors(calls)?;
        let is_few = authors.values().filter(|it| !it.agents.is_empty()).count() <= MOST_COUNTED;
        let is_counted = |it: &Authors| asked.is_json() || it.are_several() || is_few && !it.agents.is_empty();
        history.learn_conversions(authors.iter().filter(|(_, it)| is_counted(it)).map(|(path, _)| path))?;
        let mut owners = Self::default();
        for path in paths(status) {
            let of_file = authors.remove(path).unwrap_or_else(Authors::nobody);
            let work = if is_counted(&of_file) { history.attributor().work_in(path, calls)? } else { None };
            let Authors { agents, nobody, .. } = of_file;
            let lines = work.as_ref().map(counts).unwrap_or_default();
            owners.uncommitted.push(Owned { path: path.clone(), agents, nobody, lines });
        }
        owners.find_agents(history, asked)?;
        Ok(owners)
    }

    fn find_agents(&mut self, history: &History, asked: &Asked) -> Result<()> {
        let mut states = BTreeMap::new();
        for (present, is_here) in history.present(asked.context.now)? {
            if !is_here {
                self.at_work_elsewhere += usize::from(present.is_at_work);
            } else if present.is_at_work || present.agent.parent().is_none() || self.has_files_of(&present.agent) {
                states.insert(present.agent, (present.is_at_work, Some(present.seen)));
            }
        }
        for name in self.uncommitted.iter().flat_map(|file| &file.agents) {
            states.entry(name.clone()).or_default();
        }
        if states.is_empty() && history.repo.git_dir() != history.repo.common_dir() {
            // A linked worktree is known by the task that it was last used for.
            history.visit_steps(&Query::default(), |step| {
                states.extend(step.agent.map(|name| (name.root(), (false, None))));
                states.is_empty()
            })?;
        }
        for (name, (at_work, last_seen)) in states {
            let counts =
                || self.uncommitted.iter().flat_map(|file| &file.lines).filter(|it| it.agent.as_ref() == Some(&name));
            self.agents.push(Agent {
                at_work,
                worktree: text::quoted_path(history.repo.root()),
                prompt: history.latest_prompt(&name)?.filter(|_| asked.viewer.may_read(&name.root())),
                files: self.uncommitted.iter().filter(|file| file.agents.contains(&name)).count(),
                added: counts().map(|count| count.added).sum(),
                removed: counts().map(|count| count.removed).sum(),
                last_seen,
                name,
            });
        }
        self.agents.sort_by_key(|agent| !agent.at_work);
        Ok(())
    }

    fn has_files_of(&self, agent: &AgentName) -> bool {
        self.uncommitted.iter().any(|file| file.agents.contains(agent))
    }

    pub fn at_work(&self) -> Vec<AgentName> {
        self.agents.iter().filter(|agent| agent.at_work).map(|agent| agent.name.clone()).collect()
    }
}

/// Git lists a nested worktree as if it were untracked work.
pub fn uncommitted_work(repo: &Repo) -> Result<Status> {
    let mut status = repo.status(&[], false)?;
    status.uncommitted.retain(|found| !(found.is_repository && repo.is_nested_worktree(&found.path)));
    Ok(status)
}

fn paths(status: &Status) -> BTreeSet<&RepoPath> {
    status.uncommitted.iter().map(|file| &file.path).collect()
}

fn counts(work: &Work) -> Vec<Count> {
    let mut counts = BTreeMap::<_, (usize, usize)>::new();
    for portion in work.portions() {
        for author in portion.authors.agents.into_iter().map(Some).chain(portion.authors.nobody.then_some(None)) {
            let count = counts.entry(author).or_default();
            *count = (count.0 + portion.added, count.1 + portion.removed);
        }
    }
    counts.into_iter().map(|(agent, (added, removed))| Count { agent, added, removed }).collect()
}
