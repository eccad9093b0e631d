//! HEAD plus some authors' uncommitted lines, as a tree for a private checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};

use crate::git::{Repo, Source, Tree};
use crate::history::Authors;
use crate::model::{AgentName, Entry, Mode, RepoPath};
use crate::ownership::{Authorship, Part, Share, Taker};

/// The shares of one or more authors together.
#[derive(Default)]
pub struct Shares {
    pub tree: Tree,
    /// The files that stay as in HEAD, each with whose lines it also needs.
    pub blocked: BTreeMap<RepoPath, Authors>,
    /// The files that their programs may have changed, which stay as in HEAD too.
    pub doubtful: BTreeSet<RepoPath>,
}

impl Shares {
    /// `authors` are agents, or `nobody` for the lines that are no agent's. `is_meant` is as for a [`Taker`].
    pub fn of(authorship: &Authorship, authors: &[AgentName], is_meant: &dyn Fn(&RepoPath) -> bool) -> Result<Self> {
        let repo = authorship.history.repo;
        let (committed, mut shares) = (uncommitted(repo, &[])?, BTreeMap::new());
        if authors.iter().any(AgentName::is_nobody) {
            let all = authorship.by_author(committed.keys())?.into_iter();
            shares.extend(all.filter(|(by, _)| by.agents.is_empty()).flat_map(|(_, shares)| shares));
        }
        // Each agent's share of a file holds the lines of all these authors.
        for agent in authors.iter().filter(|name| !name.is_nobody()) {
            let taker = Taker { agent, with: authors, borrowed: &[], is_meant };
            for (path, share) in authorship.shares(&taker, committed.keys().cloned())? {
                if !matches!(share, Share::Doubtful) || !shares.contains_key(&path) {
                    shares.insert(path, share);
                }
            }
        }
        let mut all = Self { tree: Tree::of(repo.head()?), ..Self::default() };
        for (path, share) in shares {
            let head = committed.get(&path).and_then(Option::as_ref);
            match share {
                Share::Whole if head.is_none() && is_like_ignored(repo, &path)? => {}
                Share::Whole => drop(all.tree.files.insert(path, Source::Disk)),
                Share::Doubtful => drop(all.doubtful.insert(path)),
                Share::Blocked(blockers) => drop(all.blocked.insert(path, blockers)),
                Share::Part(part) => {
                    // A person's part has not been checked yet.
                    let blockers: Authors =
                        part.work.lines.iter().flat_map(|it| it.blockers(&|by| part.takes(by))).collect();
                    if blockers.is_empty() {
                        let mode = mode_of(repo, &path, head, &part)?;
                        all.tree.files.insert(path, Source::Text(mode, part.text));
                    } else {
                        all.blocked.insert(path, blockers);
                    }
                }
            }
        }
        Ok(all)
    }
}

/// HEAD plus everyone's lines.
pub fn everything(repo: &Repo) -> Result<Tree> {
    let mut tree = Tree::of(repo.head()?);
    for (path, head) in uncommitted(repo, &[])? {
        if head.is_some() || !is_like_ignored(repo, &path)? {
            tree.files.insert(path, Source::Disk);
        }
    }
    Ok(tree)
}

/// For an uncommitted path: whether it is an untracked repository, or a symlink to a directory elsewhere. A rule such as
/// `node_modules/` does not cover a symlink.
pub(super) fn is_like_ignored(repo: &Repo, path: &RepoPath) -> Result<bool> {
    let real = repo.on_disk(path);
    if !real.is_dir() {
        return Ok(false);
    }
    let is_elsewhere =
        if real.is_symlink() { !real.canonicalize()?.starts_with(repo.root()) } else { real.join(".git").exists() };
    Ok(is_elsewhere && !repo.tracks(path)?)
}

/// Who has uncommitted lines in which files. `nobody` stands for the lines that are no agent's.
pub fn files_by_author(authorship: &Authorship) -> Result<BTreeMap<AgentName, BTreeSet<RepoPath>>> {
    let owners = authorship.history.attributor().authors(&authorship.calls()?)?;
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for path in uncommitted(authorship.history.repo, &[])?.into_keys() {
        let authors = owners.get(&path).cloned().unwrap_or_else(Authors::nobody);
        for name in authors.agents.into_iter().chain(authors.nobody.then(nobody)) {
            files.entry(name).or_default().insert(path.clone());
        }
    }
    Ok(files)
}

pub fn nobody() -> AgentName {
    "nobody".parse().expect("the name is not blank")
}

/// Each uncommitted path at or below the places, with what HEAD holds there.
pub fn uncommitted(repo: &Repo, places: &[RepoPath]) -> Result<BTreeMap<RepoPath, Option<Entry>>> {
    let mut all = BTreeMap::<_, Option<Entry>>::new();
    for file in repo.uncommitted(&[])?.into_iter().filter(|it| it.path.is_selected_by(places)) {
        // A path that is in HEAD and untracked comes twice.
        let head = all.entry(file.path).or_default();
        *head = head.take().or(file.head.filter(|_| !file.is_repository));
    }
    Ok(all)
}

/// The mode with which a part of a file is committed.
pub fn mode_of(repo: &Repo, path: &RepoPath, head: Option<&Entry>, part: &Part) -> Result<Mode> {
    let has_modes = || anyhow::Ok(repo.config_text("core.filemode")?.is_none() || repo.config_flag("core.filemode")?);
    if head.is_some() && !part.has_mode || !has_modes()? {
        return Ok(head.map_or(Mode::File, |head| head.mode));
    }
    repo.look_at(path)?.and_then(|file| Mode::from_bits(file.mode())).with_context(|| format!("{path} has gone"))
}
