//! Who staged each path in this worktree, how, and at which content. It holds only what is staged now, and a
//! bounded memory of stashes and commits.
//!
//! Guard learns of a staging command in two ways: git's hook runs under it, or the agent hook foresees it. Only the
//! second tells subagents apart, and works where git's hooks are off or cannot see the git process.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::git::argv::{GitCommand, Method, Staging};
use crate::git::{Commit, CommitMark, Repo};
use crate::model::{AgentName, Change, ChangeKind, Entry, ObjectId, RepoPath, text};
use crate::platform::store::{Damaged, StateFile, Stored};

const STASHED_PATHS_KEPT: usize = 1000;
const COMMITS_KEPT: usize = 20;
/// How long a foreseen command may wait to run, where the host never says that its call has ended.
const FORESEEN_FOR: SignedDuration = SignedDuration::from_hours(24);

/// Whoever runs a git command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stager {
    pub agent: Option<AgentName>,
    /// Whether an agent host's marker was in the environment.
    pub in_host: bool,
    /// The host's id for a subagent, which only the agent hook is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
}

impl Stager {
    pub fn is_agent(&self) -> bool {
        self.agent.is_some() || self.in_host
    }

    /// The agent in whose shell this process runs, and whose call is therefore still open.
    pub fn in_shell(&self) -> Option<&AgentName> {
        self.agent.as_ref().filter(|_| self.in_host)
    }

    /// Whether both are one agent or its subagents, which share one environment.
    pub fn is_kin_of(&self, other: &Self) -> bool {
        let Some((one, another)) = self.agent.as_ref().zip(other.agent.as_ref()) else {
            return self.agent == other.agent;
        };
        let are_subagents = self.subagent.is_some() || other.subagent.is_some();
        one.is_kin(another) || are_subagents && one.root().is_same_agent(&another.root())
    }
}

/// How one path was staged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// `None` for a deletion.
    pub content: Option<Entry>,
    pub method: Method,
    pub by: Stager,
    pub command: String,
    /// Whether the subagent has stopped, and so has handed its work to the agent that started it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub handed_over: bool,
}

impl Record {
    pub fn is_persons_sweep(&self) -> bool {
        self.method == Method::Swept && !self.by.is_agent()
    }

    /// A hook runs after git lets go of the index, so it often sees what others staged. Hence the first command
    /// keeps a path, unless a later one tells more. A sweep never takes a path from another agent.
    fn yields_to(&self, later: &Self) -> bool {
        let is_takeover = later.method == Method::Swept && self.by.agent.is_some() && !self.by.is_kin_of(&later.by);
        let is_passed_on = later.method == Method::Named && self.by.is_kin_of(&later.by) && self.by != later.by;
        self.content != later.content || later.method > self.method && !is_takeover || is_passed_on
    }
}

/// A git command that the agent hook has let through, and whose staging has not been seen yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Foreseen {
    pub by: Stager,
    /// The words after `git`, quoted as paths are.
    pub words: Vec<String>,
    pub directory: RepoPath,
    /// A digest of the shell line that holds it.
    pub line: String,
    pub time: Timestamp,
    /// What was staged unseen before it, and so is not its doing.
    pub before: BTreeMap<RepoPath, Option<Entry>>,
}

impl Foreseen {
    pub fn command(&self) -> Option<GitCommand> {
        let words: Option<Vec<_>> = self.words.iter().map(|word| text::git_unquoted(word.as_bytes())).collect();
        GitCommand::parse(&words?)
    }
}

/// A commit that `cherry-pick -n` or `revert -n` applied to the index, of which git keeps no record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picked {
    pub commit: ObjectId,
    pub onto: ObjectId,
    pub reverted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    staged: BTreeMap<RepoPath, Record>,
    /// What stashes took out of the index, oldest first.
    stashed: Vec<(RepoPath, Record)>,
    /// The agents that made the latest commits, oldest first.
    commits: Vec<(ObjectId, AgentName)>,
    /// The same, for commits that were last seen before git made them.
    #[serde(default)]
    marked_commits: Vec<(CommitMark, AgentName)>,
    pub picked: Vec<Picked>,
    /// From where to where the last reset moved HEAD that also rewrote the index, and so was no squash.
    pub index_reset: Option<(ObjectId, ObjectId)>,
    #[serde(default)]
    pub(super) foreseen: Vec<Foreseen>,
    /// The paths that have conflicted while HEAD was this commit, which git forgets at a reset.
    #[serde(default)]
    conflicted: Option<(ObjectId, BTreeSet<RepoPath>)>,
    /// Whether the journal was found damaged, and something that it may have known of is still staged.
    #[serde(default)]
    pub was_damaged: bool,
}

/// Losing it only means staging again, and a sync would be most of the cost of `git add`.
impl Stored for Journal {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
    const IS_PRIVATE: bool = true;
}

impl Journal {
    /// The journal as it bears on these staged changes, which are sorted by path.
    pub fn load(repo: &Repo, changes: &[Change], now: Timestamp) -> Result<Self> {
        let mut journal = Self::as_stored(repo)?;
        journal.settle(repo, changes, now)?;
        Ok(journal)
    }

    pub(super) fn as_stored(repo: &Repo) -> Result<Self> {
        let damaged = |_| Self { was_damaged: true, ..Self::default() };
        file(repo).load().or_else(|error| error.downcast::<Damaged>().map(damaged))
    }

    pub(super) fn update(repo: &Repo, edit: impl Fn(&mut Self) -> Result<()>) -> Result<()> {
        let file = file(repo).only_for(repo.readers());
        match file.update(&edit) {
            Err(error) if error.is::<Damaged>() => file.update_or_reset(|journal| {
                journal.was_damaged = true;
                // The damage must be on record even if the edit fails.
                Ok(edit(journal))
            })?,
            other => other,
        }
    }

    /// How this very content was staged, if that is known.
    pub fn staging_of(&self, change: &Change) -> Option<&Record> {
        self.staged.get(&change.path).filter(|staged| staged.content == change.new)
    }

    /// `None` too where a person staged it.
    pub fn agent_that_staged(&self, change: &Change) -> Option<&AgentName> {
        self.staging_of(change)?.by.agent.as_ref()
    }

    pub fn maker_of(&self, repo: &Repo, commit: &Commit) -> Result<Option<&AgentName>> {
        if let Some((_, agent)) = self.commits.iter().rfind(|(id, _)| *id == commit.id) {
            return Ok(Some(agent));
        }
        let mut fitting = self
            .marked_commits
            .iter()
            .rev()
            .filter_map(|(mark, agent)| mark.fits(repo, commit).map(|fits| fits.then_some(agent)).transpose());
        fitting.next().transpose()
    }

    pub fn has_conflicted(&self, head: &ObjectId, path: &RepoPath) -> bool {
        self.conflicted.as_ref().is_some_and(|(since, paths)| since == head && paths.contains(path))
    }

    pub(super) fn note_conflicts(&mut self, head: Option<&ObjectId>, paths: Vec<RepoPath>) {
        self.conflicted.take_if(|(since, _)| Some(&*since) != head);
        if let Some(head) = head.filter(|_| !paths.is_empty()) {
            self.conflicted.get_or_insert_with(|| (head.clone(), BTreeSet::new())).1.extend(paths);
        }
    }

    pub(super) fn mark_commit(&mut self, mark: &CommitMark, agent: &AgentName) {
        self.marked_commits.push((mark.clone(), agent.clone()));
        self.marked_commits.drain(..self.marked_commits.len().saturating_sub(COMMITS_KEPT));
    }

    /// Takes what is staged now as nobody's, so that it is not mistaken for staging whose hook has yet to run.
    pub(super) fn record_unseen(&mut self, changes: &[Change], command: &str) {
        for change in changes {
            if self.staging_of(change).is_none() {
                let (content, by, command) = (change.new.clone(), Stager::default(), command.to_owned());
                self.staged.insert(
                    change.path.clone(),
                    Record { content, method: Method::Unknown, by, command, handed_over: false },
                );
            }
        }
    }

    /// Whether it may know of staging by a subagent.
    pub fn knows_subagents(repo: &Repo) -> Result<bool> {
        let journal = Self::as_stored(repo)?;
        let mut stagers = journal.staged.values().map(|one| &one.by).chain(journal.foreseen.iter().map(|one| &one.by));
        Ok(stagers.any(|by| by.subagent.is_some()) || old_notes(repo).path().exists())
    }

    pub(super) fn is_idle(&self) -> bool {
        self.staged.is_empty() && self.picked.is_empty() && self.foreseen.is_empty() && !self.was_damaged
    }

    /// Records those of the changes that a command can have staged, and says whether there were any.
    pub(super) fn record<'a>(
        &mut self,
        staging: &Staging,
        command: &GitCommand,
        by: &Stager,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> bool {
        let (command, mut any) = (command.to_string(), false);
        for change in changes {
            let is_known = self.staging_of(change).is_some();
            // A file that is new since HEAD may have been in the index already, as after `add -N`.
            let kind = if change.removes_path() { ChangeKind::Delete } else { ChangeKind::Modify };
            let Some(method) = staging.method(&change.path, kind) else { continue };
            let is_out_of_reach = method != Method::Named && staging.method(&change.path, change.kind()).is_none();
            // Picking hunks says nothing about paths that were staged before.
            if is_known && (is_out_of_reach || matches!(staging, Staging::Interactive(_))) {
                continue;
            }
            let (content, by, command) = (change.new.clone(), by.clone(), command.clone());
            let record = Record { content, method, by, command, handed_over: false };
            if self.staged.get(&change.path).is_none_or(|earlier| earlier.yields_to(&record)) {
                self.staged.insert(change.path.clone(), record);
            }
            any = true;
        }
        any
    }

    /// Gives the changes that no git hook saw to the foreseen commands that explain them, which are then spent.
    pub(super) fn settle(&mut self, repo: &Repo, changes: &[Change], now: Timestamp) -> Result<()> {
        let mut foreseen = std::mem::take(&mut self.foreseen);
        let unseen: Vec<_> = changes.iter().filter(|change| self.staging_of(change).is_none()).collect();
        foreseen.retain(|one| {
            let Some(command) = one.command().filter(|_| now.duration_since(one.time) < FORESEEN_FOR) else {
                return false;
            };
            let fresh = unseen.iter().copied().filter(|change| one.before.get(&change.path) != Some(&change.new));
            // A commit stages only into an index of its own.
            let staging = Staging::of(&command, repo, &one.directory).filter(|_| command.name != "commit");
            !staging.is_some_and(|staging| self.record(&staging, &command, &one.by, fresh))
        });
        self.foreseen = foreseen;
        for (path, OldNote { subagent, finished, time, base }) in old_notes(repo).load_or_reset()? {
            let is_live = |change: &&Change| change.old == base && now.duration_since(time) < FORESEEN_FOR;
            if let Some(change) = Change::find(changes, &path).filter(is_live) {
                self.record_unseen(std::slice::from_ref(change), "git add");
                self.staged
                    .entry(path)
                    .and_modify(|record| (record.by.subagent, record.handed_over) = (Some(subagent), finished));
            }
        }
        Ok(())
    }

    /// Like [`settle`](Self::settle), for a journal that is about to be saved.
    pub(super) fn settle_for_good(&mut self, repo: &Repo, changes: &[Change], now: Timestamp) -> Result<()> {
        self.settle(repo, changes, now)?;
        let is_doubtful = |change| self.staging_of(change).is_none_or(|record| record.method == Method::Unknown);
        self.was_damaged = self.was_damaged && changes.iter().any(is_doubtful);
        // If it stays, it is only taken in again.
        let _ = fs::remove_file(old_notes(repo).path());
        Ok(())
    }

    pub(super) fn hand_over(&mut self, subagent: &str) {
        let own = self.staged.values_mut().filter(|record| record.by.subagent.as_deref() == Some(subagent));
        own.for_each(|record| record.handed_over = true);
    }

    /// Keeps a path's owner and method under new content. False if the path is not in the journal.
    pub(super) fn follow(&mut self, change: &Change) -> bool {
        self.staged.get_mut(&change.path).map(|staged| staged.content.clone_from(&change.new)).is_some()
    }

    /// Drops and returns what is no longer among the changes, which are sorted by path.
    pub(super) fn keep_only(&mut self, changes: &[Change]) -> Vec<(RepoPath, Record)> {
        let is_gone = |path: &RepoPath, staged: &mut Record| !holds(changes, path, staged);
        self.staged.extract_if(.., is_gone).collect()
    }

    /// Sets aside what a stash took, and brings back what it returned.
    pub(super) fn follow_stash(&mut self, changes: &[Change]) {
        let taken = self.keep_only(changes);
        self.staged.extend(self.stashed.extract_if(.., |(path, staged)| holds(changes, path, staged)));
        self.stashed.extend(taken);
        self.stashed.drain(..self.stashed.len().saturating_sub(STASHED_PATHS_KEPT));
    }

    pub(super) fn note_commit(&mut self, repo: &Repo, agent: Option<&AgentName>, commit: &ObjectId) -> Result<()> {
        let paths: Vec<_> = self.staged.keys().cloned().collect();
        let committed = repo.entries_at(commit, &paths)?;
        self.staged.retain(|path, staged| committed.get(path) != staged.content.as_ref());
        self.picked.clear();
        self.commits.extend(agent.map(|agent| (commit.clone(), agent.clone())));
        self.commits.drain(..self.commits.len().saturating_sub(COMMITS_KEPT));
        Ok(())
    }
}

fn holds(changes: &[Change], path: &RepoPath, staged: &Record) -> bool {
    Change::find(changes, path).is_some_and(|change| change.new == staged.content)
}

fn file(repo: &Repo) -> StateFile<Journal> {
    StateFile::at(repo.worktree_state_dir().join("journal.json"))
}

/// What release 0.1 kept apart from the journal: the subagent that staged a path, over this entry of HEAD.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct OldNote {
    subagent: String,
    finished: bool,
    time: Timestamp,
    base: Option<Entry>,
}

impl Stored for BTreeMap<RepoPath, OldNote> {
    const VERSION: u32 = 1;
}

fn old_notes(repo: &Repo) -> StateFile<BTreeMap<RepoPath, OldNote>> {
    StateFile::at(repo.worktree_state_dir().join("subagents.json"))
}
