//! Whether a command stages a path by its name or sweeps it in.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{GitCommand, Options, Pathspec, PathspecMode, Word};
use crate::git::Repo;
use crate::model::{ChangeKind, RepoPath};

/// How a path came to be staged, from the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Unknown,
    Swept,
    Named,
}

/// What a git command takes into the index.
#[derive(Debug)]
pub enum Staging {
    /// `add`, `commit -a` and `commit PATH`.
    Add {
        pathspec: Pathspec,
        new_files: bool,
        deletions: bool,
    },
    Remove(Pathspec),
    /// The sources and the places that they go to.
    Move(Pathspec),
    /// Files as another commit has them, as in `checkout REV -- PATH`.
    Take(Pathspec),
    /// Someone picks each change, as in `add -p`.
    Interactive(Pathspec),
    /// The paths come from a stream.
    Unseen,
}

impl Staging {
    /// `None` for a command that stages nothing itself. `prefix` is the directory that it runs in.
    pub fn of(command: &GitCommand, repo: &Repo, prefix: &RepoPath) -> Option<Self> {
        if command.is(&["checkout", "restore", "reset"]) {
            return Self::of_taking(command, repo, prefix);
        }
        let options = command.is(&["add", "stage", "rm", "mv", "commit"]).then(|| command.options())?;
        if options.has_any(&["dry-run", "intent-to-add", "resolved", "refresh", "short", "porcelain", "long"]) {
            return None;
        }
        let Some(words) = Pathspec::words_of(&options, &repo.on_disk(prefix)) else { return Some(Self::Unseen) };
        let pathspec = Pathspec::parse(&words, command.pathspec_mode, repo, prefix);
        let tracked_only = options.has_any(&["update", "renormalize"]);
        let picks = options.has_any(&["patch", "interactive"]) || options.has("edit") && command.name != "commit";
        match command.name.as_str() {
            _ if picks => Some(Self::Interactive(pathspec)),
            _ if words.is_empty() && !tracked_only && !options.has("all") => None,
            "rm" => Some(Self::Remove(pathspec)),
            "mv" => Self::of_move(&words, repo, prefix),
            name => Some(Self::Add {
                pathspec,
                new_files: name != "commit" && !tracked_only,
                deletions: takes_deletions(&options),
            }),
        }
    }

    fn of_taking(command: &GitCommand, repo: &Repo, prefix: &RepoPath) -> Option<Self> {
        let mut options = Some(command.options()).filter(|options| !options.has("patch"))?;
        let is_revision = |word: &Word| matches!(repo.find_object(&word.to_str_lossy()), Ok(Some(_)));
        match (options.separator, options.operands.as_slice()) {
            _ if command.name == "restore" => (options.has("staged") && options.has("source")).then_some(())?,
            (None, [_]) if !options.has("pathspec-from-file") => return None,
            (Some(1), _) => drop(options.operands.remove(0)),
            (None, [first, ..]) if is_revision(first) => drop(options.operands.remove(0)),
            _ => return None,
        }
        let words = Pathspec::words_of(&options, &repo.on_disk(prefix)).filter(|words| !words.is_empty())?;
        Some(Self::Take(Pathspec::parse(&words, command.pathspec_mode, repo, prefix)))
    }

    /// Meant for a move that has happened: the disk then shows whether the destination was a directory.
    fn of_move(operands: &[Word], repo: &Repo, prefix: &RepoPath) -> Option<Self> {
        let resolve = |word: &Word| match word.as_slice() {
            [b'/', ..] => repo.relative(RepoPath::new(word.clone()).as_path()),
            relative => prefix.join(relative),
        };
        let mut paths: Vec<_> = operands.iter().map(resolve).collect::<Option<_>>()?;
        let destination = paths.pop()?;
        let head = repo.head().ok().flatten();
        let was_there = |path: &RepoPath| head.iter().any(|head| matches!(repo.entry_at(head, path), Ok(Some(_))));
        let target = |source: &RepoPath| {
            let name = source.as_bytes().rsplit(|&byte| byte == b'/').next()?;
            let inside = destination.join(name)?;
            // `git mv app new` also leaves a `new/app` where there was an `app/app`.
            let is_rename = !repo.exists_on_disk(&inside) || !was_there(&destination) && was_there(&source.join(name)?);
            Some(if is_rename && paths.len() == 1 { destination.clone() } else { inside })
        };
        let both = paths.iter().cloned().chain(paths.iter().filter_map(target));
        let words: Vec<_> = both.map(|path| path.as_bytes().to_vec()).collect();
        Some(Self::Move(Pathspec::parse(&words, PathspecMode::Literal, repo, &RepoPath::default())))
    }

    /// How this command would stage a change, or `None` if the change cannot be its doing. `Add` stands for a
    /// path that the index does not know yet.
    pub fn method(&self, path: &RepoPath, kind: ChangeKind) -> Option<Method> {
        let named_or = |named, otherwise| if named { Method::Named } else { otherwise };
        match self {
            Self::Add { new_files: false, .. } if kind == ChangeKind::Add => None,
            Self::Add { deletions: false, .. } if kind == ChangeKind::Delete => None,
            Self::Add { pathspec, .. } => pathspec.matches(path).then(|| named_or(pathspec.names(path), Method::Swept)),
            Self::Remove(pathspec) => (kind == ChangeKind::Delete && pathspec.matches(path))
                .then(|| named_or(pathspec.names_container_of(path), Method::Unknown)),
            Self::Move(pathspec) => pathspec.names_container_of(path).then_some(Method::Named),
            Self::Take(pathspec) => pathspec.matches(path).then(|| named_or(pathspec.names(path), Method::Unknown)),
            Self::Interactive(pathspec) => pathspec.matches(path).then_some(Method::Named),
            Self::Unseen => Some(Method::Unknown),
        }
    }
}

fn takes_deletions(options: &Options) -> bool {
    options.has("update") || !options.has("ignore-removal") && options.setting("all") != Some(false)
}
