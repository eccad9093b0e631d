//! Takes one tool call into the history of each worktree that it reaches, at the events before and after it.

mod failure;
mod harm;
mod reach;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::ByteSlice;
use jiff::{SignedDuration, Timestamp};

pub use failure::Failure;
pub use harm::Harm;
use reach::Reach;

use crate::git::Repo;
use crate::history::{Call, CallKind, EXPLAINED_SIZE, Expected, History, Lines, Unsaved};
use crate::hosts::ToolCall;
use crate::model::{AgentName, RepoPath, text};
use crate::platform::paths::real;
use crate::shell::{Location, Start};
use crate::tool_call::Request;
use crate::tool_call::touch::{Edit, Effect, Touch};

/// From guard's start. It leaves the hook time to take a snapshot and to answer.
const PATIENCE: SignedDuration = SignedDuration::from_secs(16);
/// How long a host may take to start the hook after a tool has finished.
const HOOK_DELAY: Duration = Duration::from_millis(600);
const LINE_LIMIT: usize = 64 << 10;

pub fn deadline(started: Timestamp) -> Instant {
    Instant::now() + Duration::try_from(PATIENCE - Timestamp::now().duration_since(started)).unwrap_or_default()
}

/// One event of one call.
pub struct Event<'a> {
    pub call: &'a ToolCall,
    pub agent: &'a AgentName,
    pub start: &'a Start,
    /// The worktree of the agent's directory.
    pub home: Option<&'a Repo>,
    /// Whether a repository that is not the agent's own wants a history.
    pub is_opted_in: fn(&Repo) -> bool,
    pub now: Timestamp,
}

/// A worktree that a call reaches.
pub enum Reached<'a> {
    Home(&'a Repo),
    Other(Box<Repo>),
}

impl std::ops::Deref for Reached<'_> {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        match self {
            Self::Home(repo) => repo,
            Self::Other(repo) => repo,
        }
    }
}

/// What the history could not save in a worktree.
#[derive(Default)]
pub struct Missed {
    /// Of what the call is seen to destroy.
    pub endangered: BTreeMap<RepoPath, Unsaved>,
    /// Of what has changed since the last scan.
    pub changed: BTreeMap<RepoPath, Unsaved>,
}

/// What a call did in a worktree.
pub struct Ended {
    pub harms: Vec<Harm>,
    pub unsaved: BTreeMap<RepoPath, Unsaved>,
}

impl<'a> Event<'a> {
    /// Opens the call. An error in one worktree leaves that one without a history of it, and stops nothing.
    pub fn begin(&self, destroyed: &[Location]) -> Vec<(Reached<'a>, Result<Missed>)> {
        let mut reach = Reach::of(&self.call.request, self.start);
        reach.add_destroyed(destroyed);
        let begin = |repo: &Repo| {
            let Some(history) = History::begin(repo, Some(deadline(self.now)))? else { return Ok(Missed::default()) };
            if !reach.may_write {
                return history.note_reading(self.agent, self.now).map(|()| Missed::default());
            }
            let call = self.describe(repo, &reach);
            let scanned = history.begin_call(&call)?;
            let is_endangered = |path: &RepoPath| match &self.call.request {
                Request::Files(touches) => touches
                    .iter()
                    .filter_map(|touch| touch.place(repo))
                    .any(|it| it.effect.destroys() && it.path == *path),
                _ => call.endangered.iter().any(|doomed| doomed.contains(path) || path.contains(doomed)),
            };
            let (endangered, mut changed): (_, BTreeMap<_, _>) =
                scanned.unsaved.into_iter().partition(|(path, _)| is_endangered(path));
            changed.retain(|path, _| scanned.newly_unsaved.contains(path));
            Ok(Missed { endangered, changed })
        };
        self.worktrees(&reach.places, &reach.endangered)
            .into_iter()
            .map(|repo| (begin(&repo), repo))
            .map(|(done, repo)| (repo, done))
            .collect()
    }

    /// For a call that is denied.
    pub fn abandon(&self, repo: &Repo) -> Result<()> {
        History::current(repo, Some(deadline(self.now)))?
            .map_or(Ok(()), |history| history.abandon_call(&self.key(), self.agent, self.now))
    }

    /// `None` for a worktree in which the call was not open.
    pub fn end(&self) -> Vec<(Reached<'a>, Result<Option<Ended>>)> {
        let (key, mut places) = (self.key(), Reach::of(&self.call.request, self.start).places);
        let began =
            self.call.duration.and_then(|duration| self.now.checked_sub(duration.saturating_add(HOOK_DELAY)).ok());
        let end = |repo: &Repo, others: &mut BTreeSet<PathBuf>| {
            let Some(history) = History::current(repo, Some(deadline(self.now)))? else { return Ok(None) };
            let open: Vec<_> = history.open_calls()?.into_iter().filter(|(call, _)| call.key == key).collect();
            others.extend(open.iter().map(|(_, root)| root.clone()));
            let Some((call, _)) = open.iter().find(|(_, root)| root == repo.root()) else { return Ok(None) };
            let mut scanned = history.end_call(&key, began)?;
            scanned.unsaved.retain(|path, _| scanned.newly_unsaved.contains(path));
            Ok(Some(Ended { harms: harm::find(&history, call, &scanned.steps)?, unsaved: scanned.unsaved }))
        };
        // The line may read differently now that it has run, and the home's history knows where it was opened.
        let mut ended = Vec::from_iter(self.home.map(|home| (Reached::Home(home), end(home, &mut places))));
        let others =
            self.worktrees(&places, &BTreeSet::new()).into_iter().filter(|repo| matches!(repo, Reached::Other(_)));
        ended.extend(others.map(|repo| (end(&repo, &mut BTreeSet::new()), repo)).map(|(done, repo)| (repo, done)));
        ended
    }

    /// Hosts that give no id may run several calls at once, which their inputs then tell apart.
    fn key(&self) -> String {
        let input = || {
            let mut hasher = blake3::Hasher::new();
            hasher.update(self.command().as_bytes());
            for touch in if let Request::Files(touches) = &self.call.request { &touches[..] } else { &[] } {
                hasher.update(&serde_json::to_vec(&expected(&touch.effect, b"")).unwrap_or_default());
                if let Effect::Edit(Some(Edit::Replace { old, new, .. })) = &touch.effect {
                    hasher.update(old).update(new);
                }
            }
            hasher.finalize().to_hex().to_string()
        };
        format!("{} {}", self.agent.as_str(), self.call.id.clone().unwrap_or_else(input))
    }

    fn command(&self) -> String {
        let touches = match &self.call.request {
            Request::Shell(line) | Request::Opaque(line) => return text::abridged(line.trim(), LINE_LIMIT),
            Request::Program(name) => return name.clone(),
            Request::RemoveWorktree => return "remove the worktree".to_owned(),
            Request::Files(touches) => touches,
        };
        let describe = |touch: &Touch| {
            let verb = match touch.effect {
                Effect::Overwrite(_) => "write",
                Effect::MoveTo(_) => "move",
                Effect::Delete | Effect::DeleteTree => "delete",
                _ => "edit",
            };
            let path = touch.real_path();
            let inside = self.home.and_then(|home| path.strip_prefix(home.root()).ok());
            format!("{verb} {}", inside.unwrap_or(&path).display())
        };
        touches.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    fn describe(&self, repo: &Repo, reach: &Reach) -> Call {
        let (kind, endangered) = if let Request::Files(touches) = &self.call.request {
            let mut files = BTreeMap::new();
            for placed in touches.iter().filter_map(|touch| touch.place(repo)).filter(|placed| placed.exact) {
                let before = read_small(&repo.on_disk(&placed.path));
                let expected = before.map_or(Expected::Anything, |before| expected(&placed.effect, &before));
                files.entry(placed.path).and_modify(|twice| *twice = Expected::Anything).or_insert(expected);
            }
            let paths = files.keys().cloned().collect();
            (CallKind::Files(files), paths)
        } else {
            let place = |path: &PathBuf| {
                if repo.root().starts_with(path) { Some(RepoPath::default()) } else { repo.relative(path) }
            };
            (
                CallKind::Shell { applies_stash: reach.applies_stash },
                reach.endangered.iter().filter_map(place).collect(),
            )
        };
        Call {
            key: self.key(),
            agent: self.agent.clone(),
            command: self.command(),
            kind,
            endangered,
            scripts: reach.scripts.iter().filter_map(|script| repo.relative(script)).collect(),
            started: self.now,
        }
    }

    /// The home, the worktrees around `places`, and those of the same repository that lie inside `doomed`.
    fn worktrees(&self, places: &BTreeSet<PathBuf>, doomed: &BTreeSet<PathBuf>) -> Vec<Reached<'a>> {
        let root_above = |path: &Path| path.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned);
        let directories: BTreeSet<_> =
            places.iter().filter_map(|path| if path.is_dir() { Some(&**path) } else { path.parent() }).collect();
        let mut roots: BTreeSet<_> = directories.into_iter().filter_map(root_above).collect();
        if let Some(home) = self.home {
            let has_others = doomed.iter().any(|path| path.is_dir()) && home.common_dir().join("worktrees").exists();
            let others = has_others
                .then(|| home.worktrees().ok())
                .flatten()
                .into_iter()
                .flatten()
                .map(|worktree| real(&worktree.root));
            roots.extend(others.filter(|root| doomed.iter().any(|path| root.starts_with(path))));
            roots.remove(home.root());
        }
        let is_kin = |repo: &Repo| self.home.is_some_and(|home| repo.common_dir().starts_with(home.common_dir()));
        let others = roots.iter().filter_map(|root| Repo::containing(root).ok()?);
        let others = others.filter(|repo| !repo.is_bare() && (is_kin(repo) || (self.is_opted_in)(repo)));
        self.home.map(Reached::Home).into_iter().chain(others.map(|repo| Reached::Other(Box::new(repo)))).collect()
    }
}

/// What a file holds, which is nothing if it is missing. `None` if that is too much, or cannot be told.
fn read_small(path: &Path) -> Option<Vec<u8>> {
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() <= EXPLAINED_SIZE => std::fs::read(path).ok(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Some(Vec::new()),
        _ => None,
    }
}

fn expected(effect: &Effect, before: &[u8]) -> Expected {
    // Hosts match an edit's text whatever the file's line endings are.
    let plain = |text: &[u8]| text.replace("\r\n", "\n");
    let after = match effect {
        _ if effect.removes() => return Expected::Nothing,
        Effect::Edit(Some(Edit::Lines { removed, added })) => {
            return Expected::Lines(Lines::of(before).patched(removed, added));
        }
        Effect::Edit(Some(Edit::Replace { old, new, everywhere })) => {
            let edit = Edit::Replace { old: plain(old), new: plain(new), everywhere: *everywhere };
            Effect::Edit(Some(edit)).content_after(&plain(before))
        }
        _ => effect.content_after(before),
    };
    after.map_or(Expected::Anything, |after| Expected::Lines(Lines::of(&after)))
}
