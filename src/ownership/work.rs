//! Whose uncommitted work a file holds. Where the history is missing, damaged or switched off, it is nobody's.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::git::Repo;
use crate::history::{AtWork, Authors, CallKind, History};
use crate::model::{AgentName, Change, ObjectId, RepoPath};

/// A hook that waits for this has more to do before its own time is up.
const PATIENCE: Duration = Duration::from_secs(8);

/// What a file's uncommitted change is to one caller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// Every step that changed it was the caller's alone, and named it.
    Own,
    /// The same, but some did not name it, so a person may have saved it meanwhile.
    Probable { named_once: bool },
    /// Someone else's, or nobody's.
    Foreign,
}

impl Standing {
    /// Whether a sweep that takes the file counts as naming it, as when a formatter ran after an edit.
    pub fn may_be_swept(self) -> bool {
        matches!(self, Self::Own | Self::Probable { named_once: true })
    }
}

impl AgentName {
    /// Whether the two share claims, declarations and commits: one is the other or its subagent, or may be.
    pub fn acts_for(&self, other: &Self) -> bool {
        let is_doubtful = (self.is_uncertain() || other.is_uncertain()) && self.root().is_same_agent(&other.root());
        let is_above = |one: &Self, other: &Self| other.lineage().any(|above| above.is_same_agent(one));
        is_above(self, other) || is_above(other, self) || is_doubtful
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Owner {
    pub agents: BTreeSet<AgentName>,
    /// Whether some of the change has no agent.
    pub nobody: bool,
}

#[derive(Default)]
pub struct Owners {
    files: BTreeMap<RepoPath, Authors>,
    /// In any worktree.
    working: BTreeSet<AgentName>,
    /// The key of the call in which guard runs.
    own_call: Option<String>,
    pub has_history: bool,
}

impl Owners {
    /// Brings the history up to date, which takes as long as `git status`.
    ///
    /// `running` is the agent in whose shell guard runs, if it does. What its call has done so far counts as done.
    pub fn load(repo: &Repo, running: Option<&AgentName>) -> Self {
        let load = || {
            let Some(history) = History::current(repo, Some(Instant::now() + PATIENCE))? else {
                return Ok(Self::default());
            };
            history.catch_up()?;
            let calls = history.open_calls()?.into_iter().map(|(call, _)| call);
            let mut calls = calls.filter(|call| matches!(call.kind, CallKind::Shell { .. }));
            let own_call = calls.rfind(|call| Some(&call.agent) == running).map(|call| call.key);
            anyhow::Ok(Self {
                files: history.authors(own_call.as_deref())?,
                working: working(&history)?,
                own_call,
                has_history: true,
            })
        };
        load().unwrap_or_default()
    }

    /// For judging authors that are at hand already.
    pub fn of_no_files(history: &History) -> Result<Self> {
        Ok(Self { working: working(history)?, ..Self::default() })
    }

    /// Of the change on disk.
    pub fn of(&self, path: &RepoPath) -> Owner {
        self.files.get(path).map_or(Owner { nobody: true, ..Owner::default() }, Owner::from)
    }

    /// Of the change on disk.
    pub fn standing(&self, caller: Option<&AgentName>, path: &RepoPath) -> Standing {
        self.files.get(path).map_or(Standing::Foreign, |authors| self.standing_of(caller, authors))
    }

    /// Of a version that is staged or stashed, and need not be on disk. `None` stands for a deletion.
    pub fn of_version(
        &self,
        repo: &Repo,
        caller: Option<&AgentName>,
        versions: &[(&RepoPath, Option<&ObjectId>)],
    ) -> Vec<(Owner, Standing)> {
        let history =
            (!versions.is_empty()).then(|| History::current(repo, Some(Instant::now() + PATIENCE)).ok()?).flatten();
        let judge = |&(path, id): &(&RepoPath, Option<&ObjectId>)| {
            let authors =
                history.as_ref().and_then(|history| history.authors_of(path, id, self.own_call.as_deref()).ok());
            let authors = authors.unwrap_or_else(Authors::nobody);
            (Owner::from(&authors), self.standing_of(caller, &authors))
        };
        versions.iter().map(judge).collect()
    }

    /// Those of the staged changes that the caller may sweep in.
    pub fn sweepable(&self, repo: &Repo, caller: Option<&AgentName>, staged: &[&Change]) -> Result<HashSet<RepoPath>> {
        // Git may convert what it stages, so a file is known by what is on disk wherever that is what was staged.
        let edited =
            repo.differing_on_disk(staged.iter().filter_map(|change| Some((&change.path, change.new.as_ref()?))))?;
        let is_gone_by = |change: &&Change| {
            edited.contains(&change.path) || change.removes_path() && repo.is_file_on_disk(&change.path)
        };
        let (earlier, current): (Vec<_>, Vec<_>) = staged.iter().copied().partition(is_gone_by);
        let versions: Vec<_> =
            earlier.iter().map(|change| (&change.path, change.new.as_ref().map(|entry| &entry.id))).collect();
        let earlier = earlier
            .iter()
            .zip(self.of_version(repo, caller, &versions))
            .map(|(change, (_, standing))| (change, standing));
        let all = current.iter().map(|change| (change, self.standing(caller, &change.path))).chain(earlier);
        Ok(all.filter(|(_, standing)| standing.may_be_swept()).map(|(change, _)| change.path.clone()).collect())
    }

    /// The work of the caller's subagents counts as its own once they have stopped.
    pub fn standing_of(&self, caller: Option<&AgentName>, authors: &Authors) -> Standing {
        let Some(caller) = caller.filter(|caller| !caller.is_uncertain()) else { return Standing::Foreign };
        let is_own = |agent: &AgentName| agent == caller || caller.includes(agent) && !self.is_at_work(agent);
        match authors {
            _ if authors.nobody || !authors.agents.iter().all(is_own) => Standing::Foreign,
            Authors { unnamed: true, named, .. } => Standing::Probable { named_once: *named },
            _ => Standing::Own,
        }
    }

    /// In any worktree.
    pub fn is_at_work(&self, agent: &AgentName) -> bool {
        self.working.contains(agent)
    }
}

impl From<&Authors> for Owner {
    fn from(authors: &Authors) -> Self {
        Self { agents: authors.agents.clone(), nobody: authors.nobody }
    }
}

impl Owner {
    pub fn and(mut self, other: Self) -> Self {
        self.agents.extend(other.agents);
        Self { nobody: self.nobody || other.nobody, ..self }
    }

    /// Stands before "work": `bee's`, `your own and bee's`, `bee's and someone else's`.
    pub fn possessive(&self, reader: Option<&AgentName>) -> String {
        let others = if self.agents.is_empty() { "someone's" } else { "someone else's" };
        let name = |agent| if Some(agent) == reader { "your own".to_owned() } else { format!("{agent}'s") };
        let agents = self.agents.iter().map(name);
        agents.chain(self.nobody.then(|| others.to_owned())).collect::<Vec<_>>().join(" and ")
    }
}

fn working(history: &History) -> Result<BTreeSet<AgentName>> {
    Ok(history.at_work(Timestamp::now())?.into_iter().map(|(at_work, _)| at_work.agent).collect())
}

/// The agents at work in this worktree, by name, or with `anywhere` in any. It scans nothing.
pub fn at_work(repo: &Repo, now: Timestamp, anywhere: bool) -> Vec<AtWork> {
    let load = || History::current(repo, Some(Instant::now() + PATIENCE)).ok()??.at_work(now).ok();
    let here = load().into_iter().flatten().filter(|(_, is_here)| *is_here || anywhere);
    here.map(|(found, _)| found).collect()
}
