//! Which paths the history records. It has every tracked and untracked file, and some of the ignored ones.

use std::cell::{LazyCell, OnceCell};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::Result;
use bstr::ByteSlice;
use jiff::SignedDuration;

use super::on_disk::OnDisk;
use super::records::Unsaved;
use super::stamp::Stamp;
use crate::git::{self, Repo, Uncommitted};
use crate::model::RepoPath;
use crate::policy::{Case, HistoryPolicy, Patterns, Policy, Settings};

/// Ignored files that people cannot get back: settings, secrets, databases and notes.
const PRECIOUS: &str = ".env* *.env *.local *.local.* *.tfstate* *.tfvars .npmrc .netrc credentials* secrets* *.pem *.key \
    *.p12 *.pfx *.jks *.keystore id_rsa* id_ecdsa* id_ed25519* *.db *.db-* *.sqlite* *.duckdb *.md *.txt *.org *.ipynb \
    notes* todo*";
const DATABASES: [&str; 3] = [".db", ".sqlite", ".duckdb"];

/// What a build or an install makes again.
const CACHE_NAMES: &str = "target node_modules .venv venv dist build obj __pycache__ .pytest_cache .mypy_cache \
    .ruff_cache .hypothesis .tox .nox .eggs .gradle .next .nuxt .svelte-kit .angular .turbo .parcel-cache .cache \
    .pnpm-store bower_components coverage htmlcov .nyc_output .terraform Pods DerivedData _build .build .dart_tool \
    .zig-cache zig-out .stack-work dist-newstyle .DS_Store";
const CACHE_ENDINGS: &str = ".o .a .so .dylib .pyc .class .rlib .egg-info .tsbuildinfo";
const CACHE_MARKS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

/// What programs write as they run, by the name of a file or of a directory above it.
const LOG_NAMES: &str = "log logs nohup.out .coverage .eslintcache .idea .vs";
const LOG_ENDINGS: &str = ".log .pid .swp .swo";

/// An ignored file up to this size is kept whatever its name, unless git lists more than `MOST_SMALL` such files.
const SMALL: u64 = 1 << 20;
const MOST_SMALL: usize = 10_000;
/// Every scan pays for each file that is watched, so the ignored directories that hold more are not.
const MOST_WATCHED: usize = 2000;
const MOST_WATCHED_IN_ONE: usize = 500;
/// No hook has the time to save more.
const MOST_IGNORED: usize = 100_000;

/// Why an ignored file is recorded.
#[derive(Clone, Copy, PartialEq)]
pub enum Kept {
    Always,
    /// As long as it is small. It may well be generated, so it counts as nobody's work.
    Small,
    /// For as long as the call that writes or destroys it.
    ForCall,
}

#[derive(Default)]
pub struct Ignored {
    pub kept: Vec<(RepoPath, Kept)>,
    /// Files and directories that were not looked into.
    pub unseen: BTreeSet<RepoPath>,
    /// Directories that were to be looked into, and could not be.
    pub unfinished: Vec<(RepoPath, Unsaved)>,
}

/// What the policies in force say together. Whichever keeps more wins, as the strictest does elsewhere.
pub struct Coverage<'a> {
    repo: &'a Repo,
    /// A line that only reads needs none, so they are read late.
    settings: OnceCell<Settings>,
    precious: LazyCell<Option<Patterns>>,
}

impl<'a> Coverage<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        let precious = || Patterns::new(PRECIOUS.split(' ').map(str::to_owned).collect(), Case::Ignored).ok();
        Self { repo, settings: OnceCell::new(), precious: LazyCell::new(precious) }
    }

    fn read(&self) -> &Settings {
        self.settings.get_or_init(|| Settings::of(self.repo))
    }

    pub fn policies(&self) -> Result<&[Policy]> {
        self.read().readable()
    }

    fn settings(&self) -> impl Iterator<Item = &HistoryPolicy> {
        self.read().policies.iter().map(|policy| &policy.history)
    }

    /// Whether every policy can be read and passes the test. An unreadable one may keep more than the others.
    fn all(&self, test: impl Fn(&Policy) -> bool) -> bool {
        self.read().unreadable.is_none() && self.read().policies.iter().all(test)
    }

    pub fn is_enabled(&self) -> bool {
        self.read().policies.is_empty() || self.settings().any(|history| history.enabled)
    }

    pub fn keeps_prompts(&self) -> bool {
        self.all(|policy| policy.history.prompts)
    }

    pub fn gives_notices(&self) -> bool {
        self.read().policies.iter().all(|policy| policy.notices)
    }

    /// The size and age. `None` while the policy cannot be read, when nothing may be dropped.
    pub fn budget(&self) -> Option<(u64, SignedDuration)> {
        let budget = self
            .settings()
            .map(|history| history.max_size)
            .max()
            .zip(self.settings().map(|history| history.max_age).max());
        budget.filter(|_| self.all(|_| true))
    }

    pub fn skips(&self, path: &RepoPath, is_directory: bool) -> bool {
        self.settings().next().is_some() && self.settings().all(|history| history.skip.matches_as(path, is_directory))
    }

    fn protected(&self) -> impl Iterator<Item = &Patterns> {
        self.read().policies.iter().flat_map(|policy| &policy.protections).map(|protection| &protection.paths)
    }

    fn keeps(&self, path: &RepoPath, is_directory: bool) -> bool {
        let mut lists = self.settings().map(|history| &history.keep).chain(self.protected());
        lists.any(|list| list.matches_as(path, is_directory))
    }

    fn is_precious(&self, path: &RepoPath) -> bool {
        // A directory called `build` may hold a project's own scripts.
        let is_beside_sources = || !matches!(self.repo.entry_in_head(&path.parent()), Ok(None));
        self.precious.as_ref().is_some_and(|precious| precious.matches(&name_of(path)))
            && (!is_cache(path) || is_cache(&path.parent()) && is_beside_sources())
    }

    /// For an ignored file that a call names. `is_hidden` if it lies in an ignored directory.
    pub fn reason_to_keep(&self, path: &RepoPath, is_hidden: bool) -> Kept {
        let is_small = || !self.repo.on_disk(path).metadata().is_ok_and(|found| found.is_file() && found.len() > SMALL);
        if self.keeps(path, false) || !is_hidden && self.is_precious(path) {
            Kept::Always
        } else if !is_hidden && !is_cache(path) && !is_log(path) && is_small() {
            Kept::Small
        } else {
            Kept::ForCall
        }
    }

    /// A protected name such as `*.pem` is not hunted through ignored directories, since every scan would pay for it.
    fn may_keep_below(&self, directory: &RepoPath, is_cache: bool) -> bool {
        let kept = self.settings().flat_map(|history| history.keep.written()).map(|pattern| (pattern, !is_cache));
        let protected = self.protected().flat_map(Patterns::written).map(|pattern| (pattern, false));
        kept.chain(protected).filter(|(pattern, _)| !pattern.starts_with('!')).any(|(pattern, is_hunted)| {
            let is_anchored = pattern.trim_end_matches('/').contains('/');
            let parts = pattern.split('/').filter(|part| !matches!(*part, "" | "."));
            let start: Vec<_> = parts.take_while(|part| is_anchored && !part.contains(['*', '?', '['])).collect();
            let start = RepoPath::new(start.join("/"));
            if start.is_root() { is_hunted } else { start.contains(directory) || directory.contains(&start) }
        })
    }

    /// Sorts what git lists as ignored. `destroyed` are files and directories that a call is about to destroy.
    pub fn sort(
        &self,
        listed: impl Iterator<Item = (RepoPath, bool)>,
        destroyed: &BTreeSet<RepoPath>,
        deadline: Instant,
    ) -> Ignored {
        let (repo, mut ignored) = (self.repo, Ignored::default());
        let mut pending: Vec<_> = listed.map(|(path, is_directory)| (path, is_directory, true)).collect();
        let is_crowded = pending.iter().filter(|(path, ..)| !is_cache(path) && !is_log(path)).count() > MOST_SMALL;
        while let Some((path, is_directory, is_listed)) = pending.pop() {
            let is_cache = is_cache(&path);
            let is_destroyed = !is_cache && path.containers().any(|container| destroyed.contains(container));
            if self.skips(&path, is_directory) {
                ignored.unseen.insert(path);
            } else if !is_directory {
                match self.reason_to_keep(&path, !is_listed) {
                    Kept::Always => ignored.kept.push((path, Kept::Always)),
                    Kept::Small if !is_crowded => ignored.kept.push((path, Kept::Small)),
                    _ if is_destroyed => ignored.kept.push((path, Kept::ForCall)),
                    _ => drop(ignored.unseen.insert(path)),
                }
            } else {
                let holds = |name| repo.on_disk(&path).join(name).exists();
                let is_at_risk = is_destroyed || !is_cache && destroyed.iter().any(|inner| path.contains(inner));
                let is_wanted = self.keeps(&path, true)
                    || self.may_keep_below(&path, is_cache)
                    || is_at_risk && !CACHE_MARKS.into_iter().any(holds);
                // A repository has a history of its own.
                let is_wanted = is_wanted && !holds(".git");
                let entries = fs::read_dir(repo.on_disk(&path));
                let why = match entries {
                    Err(_) => Some(Unsaved::Unreadable),
                    Ok(_) if ignored.kept.len() > MOST_IGNORED && !self.keeps(&path, true) => Some(Unsaved::TooMany),
                    Ok(_) => (Instant::now() > deadline).then_some(Unsaved::NoTime),
                };
                let Some(entries) = entries.ok().filter(|_| is_wanted && why.is_none()) else {
                    ignored.unfinished.extend(why.filter(|_| is_wanted).map(|why| (path.clone(), why)));
                    ignored.unseen.insert(path);
                    continue;
                };
                pending.extend(entries.flatten().filter_map(|entry| {
                    Some((path.join(entry.file_name().as_encoded_bytes())?, entry.file_type().ok()?.is_dir(), false))
                }));
            }
        }
        if ignored.unfinished.iter().any(|(_, why)| *why == Unsaved::TooMany) {
            // Part of such a crowd is of no use, and would take the hook's whole time to save.
            let crowd = ignored.kept.extract_if(.., |(path, kept)| *kept == Kept::ForCall && !destroyed.contains(path));
            for (path, _) in crowd {
                ignored.unfinished.push((path.parent(), Unsaved::TooMany));
                ignored.unseen.insert(path.parent());
            }
            ignored.unfinished.dedup();
        }
        ignored
    }

    /// The stamps of the files at or below those ignored paths that could hold work, as many as a scan can afford.
    pub fn watch<'p>(&self, unseen: impl Iterator<Item = &'p RepoPath>) -> BTreeMap<RepoPath, Stamp> {
        let mut groups: Vec<_> = unseen.filter_map(|path| self.files_to_watch(path)).take(MOST_WATCHED).collect();
        groups.sort_by_key(Vec::len);
        let files = groups.into_iter().flatten().take(MOST_WATCHED);
        files.filter_map(|path| Some((path.clone(), OnDisk::stamp_at(self.repo, &path)?))).collect()
    }

    /// `None` where there are none, or too many.
    fn files_to_watch(&self, top: &RepoPath) -> Option<Vec<RepoPath>> {
        let is_wanted =
            |path: &RepoPath, is_directory| !is_cache(path) && !is_log(path) && !self.skips(path, is_directory);
        let is_directory = is_wanted(top, true).then(|| self.repo.on_disk(top).symlink_metadata().ok())??.is_dir();
        let (mut pending, mut files, mut seen) = (vec![(top.clone(), is_directory)], Vec::new(), 0);
        while let Some((path, is_directory)) = pending.pop() {
            let holds = |name| self.repo.on_disk(&path).join(name).exists();
            if !is_directory {
                files.push(path);
            } else if !CACHE_MARKS.into_iter().chain([".git"]).any(holds) {
                for entry in fs::read_dir(self.repo.on_disk(&path)).into_iter().flatten().flatten() {
                    seen += 1;
                    (seen <= MOST_WATCHED_IN_ONE).then_some(())?;
                    let inner = path.join(entry.file_name().as_encoded_bytes())?;
                    let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
                    pending.extend(is_wanted(&inner, is_directory).then_some((inner, is_directory)));
                }
            }
        }
        (!files.is_empty()).then_some(files)
    }

    /// The files and directories that would have been saved before these paths are destroyed.
    pub fn files_within(&self, destroyed: &BTreeSet<RepoPath>, deadline: Instant) -> Result<Vec<RepoPath>> {
        if destroyed.is_empty() || !self.is_enabled() {
            return Ok(Vec::new());
        }
        let status = self.repo.status(&[], true)?;
        let Ignored { kept, unfinished, .. } = self.sort(status.ignored(), destroyed, deadline);
        let ignored = kept.into_iter().map(|(path, _)| path).chain(unfinished.into_iter().map(|(path, _)| path));
        let holds_work =
            |file: &Uncommitted| file.disk == git::OnDisk::Different || file.index.is_some() && file.index != file.head;
        let work = status.uncommitted.into_iter().filter(|file| !file.is_repository && holds_work(file));
        let work = work.map(|file| file.path).filter(|path| !self.skips(path, false));
        Ok(ignored.chain(work).filter(|path| path.containers().any(|it| destroyed.contains(it))).collect())
    }
}

fn name_of(path: &RepoPath) -> RepoPath {
    RepoPath::new(path.as_bytes().rsplit_str("/").next().unwrap_or_default())
}

/// Names of files and directories, and endings of names.
struct Names {
    whole: HashSet<&'static [u8]>,
    endings: Vec<&'static [u8]>,
}

impl Names {
    fn of(whole: &'static str, endings: &'static str) -> Self {
        Self {
            whole: whole.split(' ').map(str::as_bytes).collect(),
            endings: endings.split(' ').map(str::as_bytes).collect(),
        }
    }

    fn has_one_in(&self, path: &RepoPath) -> bool {
        let mut names = path.as_bytes().split(|byte| *byte == b'/');
        names.any(|name| self.whole.contains(name) || self.endings.iter().any(|ending| name.ends_with(ending)))
    }
}

/// For an ignored path.
pub fn is_cache(path: &RepoPath) -> bool {
    static CACHES: LazyLock<Names> = LazyLock::new(|| Names::of(CACHE_NAMES, CACHE_ENDINGS));
    CACHES.has_one_in(path)
}

/// For an ignored path.
pub fn is_log(path: &RepoPath) -> bool {
    static LOGS: LazyLock<Names> = LazyLock::new(|| Names::of(LOG_NAMES, LOG_ENDINGS));
    LOGS.has_one_in(path) || path.as_bytes().contains_str(".log.")
}

/// A database, or the log that SQLite keeps beside one.
pub fn is_database(path: &RepoPath) -> bool {
    let name = path.as_bytes().to_ascii_lowercase();
    let name = ["-wal", "-shm", "-journal", "3"]
        .iter()
        .fold(&name[..], |name, end| name.strip_suffix(end.as_bytes()).unwrap_or(name));
    DATABASES.iter().any(|ending| name.ends_with(ending.as_bytes()))
}
