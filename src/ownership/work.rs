//! Whose uncommitted work a file holds. Where the history is missing, off or unreadable, it is nobody's.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;

use super::at_work::{AtWork, PATIENCE};
use crate::git::Repo;
use crate::history::{Authors, CallKind, Calls, History};
use crate::model::{AgentName, Change, ObjectId, RepoPath};

/// The history, brought up to date.
pub struct Authorship<'a> {
    pub history: History<'a>,
    pub at_work: AtWork,
    /// The key of the call in which guard runs.
    own_call: Option<String>,
}

impl<'a> Authorship<'a> {
    /// `None` where no history is kept. Without `files` it looks at all, which takes as long as `git status`.
    ///
    /// `running` is the agent in whose shell guard runs, if it does. What its call has done so far counts as done.
    pub fn load(repo: &'a Repo, running: Option<&AgentName>, files: Option<&[RepoPath]>) -> Result<Option<Self>> {
        let Some(history) = History::current(repo, Some(Instant::now() + PATIENCE))? else { return Ok(None) };
        files.map_or_else(|| history.recorder().catch_up(), |files| history.recorder().catch_up_with(files))?;
        let mut calls = history.running_calls()?.into_iter().filter(|call| call.kind == CallKind::Program);
        let own_call = calls.rfind(|call| Some(&call.agent) == running).map(|call| call.key);
        Ok(Some(Self { at_work: AtWork::of(&history, Timestamp::now())?, history, own_call }))
    }

    pub fn calls(&self) -> Result<Calls<'_>> {
        self.history.calls(self.own_call.as_deref())
    }
}

/// Whose each file is, as a whole.
#[derive(Default)]
pub struct Owners {
    files: BTreeMap<RepoPath, Authors>,
    pub at_work: AtWork,
    own_call: Option<String>,
    /// False too where it cannot be read.
    pub has_history: bool,
}

impl Owners {
    /// See [`Authorship::load`].
    pub fn load(repo: &Repo, running: Option<&AgentName>) -> Self {
        let known = |authorship: Authorship| {
            let files = authorship.history.attributor().authors(&authorship.calls()?)?;
            Ok(Self { files, at_work: authorship.at_work, own_call: authorship.own_call, has_history: true })
        };
        let without = || Ok(Self { at_work: AtWork::Known(Vec::new()), ..Self::default() });
        let unknown = |_| Self { at_work: AtWork::Unknown, ..Self::default() };
        Authorship::load(repo, running, None)
            .and_then(|found| found.map_or_else(without, known))
            .unwrap_or_else(unknown)
    }

    /// Of the change on disk.
    pub fn of(&self, path: &RepoPath) -> Authors {
        self.files.get(path).cloned().unwrap_or_else(Authors::nobody)
    }

    /// Of versions that are staged or stashed, and need not be on disk. `None` stands for a deletion.
    pub fn of_versions(&self, repo: &Repo, versions: &[(&RepoPath, Option<&ObjectId>)]) -> Vec<Authors> {
        let read = || {
            let history = History::current(repo, Some(Instant::now() + PATIENCE)).ok()??;
            let calls = history.calls(self.own_call.as_deref()).ok()?;
            versions.iter().map(|(path, id)| history.attributor().authors_of(path, *id, &calls).ok()).collect()
        };
        // What cannot be told is nobody's, and so is protected.
        (!versions.is_empty()).then(read).flatten().unwrap_or_else(|| vec![Authors::nobody(); versions.len()])
    }

    /// Whether a sweep that takes this work counts as naming it, as when a formatter ran after an edit.
    pub fn may_sweep(&self, caller: Option<&AgentName>, authors: &Authors) -> bool {
        authors.is_named && self.at_work.is_own(caller, authors)
    }

    /// Those of the staged changes that the caller may sweep in.
    pub fn sweepable(&self, repo: &Repo, caller: Option<&AgentName>, staged: &[&Change]) -> Result<HashSet<RepoPath>> {
        // Git may convert what it stages, so a file is known by what is on disk wherever that is what was staged.
        let edited = repo.differing_on_disk(staged.iter().copied().filter_map(Change::new_file))?;
        let is_gone_by = |change: &&Change| {
            edited.contains(&change.path) || change.removes_path() && repo.is_file_on_disk(&change.path)
        };
        let (earlier, current): (Vec<_>, Vec<_>) = staged.iter().copied().partition(is_gone_by);
        let versions: Vec<_> =
            earlier.iter().map(|change| (&change.path, change.new.as_ref().map(|entry| &entry.id))).collect();
        let earlier = earlier.iter().zip(self.of_versions(repo, &versions));
        let all = current.iter().map(|change| (change, self.of(&change.path))).chain(earlier);
        Ok(all.filter(|(_, authors)| self.may_sweep(caller, authors)).map(|(change, _)| change.path.clone()).collect())
    }
}
