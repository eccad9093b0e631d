//! Finding a repository, and what it says about itself.

use std::cell::{OnceCell, RefCell};
use std::env;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::{ErrorCode, RepositoryOpenFlags};

use super::Git;
use super::batch::Batch;
use super::replay::ScratchObjects;
use super::settings::Settings;
use crate::model::text;
use crate::platform::store;

pub struct Repo {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    index: PathBuf,
    bare: bool,
    /// `None` where git2 cannot open the repository, as with reftable or SHA-256.
    pub(super) library: Option<git2::Repository>,
    pub(super) kept: Kept,
}

/// What is kept from one question to the next.
#[derive(Default)]
pub(super) struct Kept {
    pub cat_file: RefCell<Option<Batch>>,
    pub check_ignore: RefCell<Option<Batch>>,
    pub settings: RefCell<Settings>,
    /// Objects that this process can read as if the repository had them.
    pub private_objects: OnceCell<ScratchObjects>,
}

impl Repo {
    /// The repository that git would use here, with `GIT_DIR`, `GIT_WORK_TREE` and `GIT_INDEX_FILE`.
    pub fn current() -> Result<Self> {
        let here = env::current_dir().context("cannot read the current directory")?;
        // With GIT_DIR alone, git takes the current directory for the worktree and git2 does not.
        let agrees = |repo: &Self| match env::var_os("GIT_DIR") {
            Some(_) => repo.bare || repo.root == here,
            None => repo.is_found_from(&here),
        };
        let found = match git2::Repository::open_from_env().ok().and_then(Self::from_library).filter(agrees) {
            Some(repo) => Some(repo),
            None => Self::ask_git(&here, |git| git)?,
        };
        let mut repo = found.with_context(|| {
            format!("not a git repository: {}; run guard inside one, or name one with -C DIR", here.display())
        })?;
        repo = repo.despite_stray_bare()?;
        if let Some(index) = env::var_os("GIT_INDEX_FILE") {
            repo.index = repo.root.join(index);
        }
        Ok(repo)
    }

    /// The repository around `directory`, whatever hook guard runs in. `None` outside any.
    pub fn containing(directory: &Path) -> Result<Option<Self>> {
        let ceilings = env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
        let found =
            match git2::Repository::open_ext(directory, RepositoryOpenFlags::empty(), env::split_paths(&ceilings)) {
                Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
                opened => match opened.ok().and_then(Self::from_library).filter(|repo| repo.is_found_from(directory)) {
                    None => Self::ask_git(directory, Git::without_inherited_repository),
                    found => Ok(found),
                },
            };
        found?.map(Self::despite_stray_bare).transpose()
    }

    /// The repository whose top is `directory`, and none that only lies around it.
    pub fn rooted_at(directory: &Path) -> Result<Option<Self>> {
        Ok(Self::containing(directory)?.filter(|repo| repo.root() == directory))
    }

    /// `git init` under a linked worktree's `GIT_DIR` sets `core.bare`, but the checkout and its work are still there.
    fn despite_stray_bare(self) -> Result<Self> {
        let may_be_checkout = self.bare && self.git_dir.ends_with(".git") && self.index.exists();
        let Some(root) = self.git_dir.parent().filter(|_| may_be_checkout).map(Path::to_owned) else { return Ok(self) };
        if !self.tracked_paths()?.iter().any(|path| root.join(path.as_path()).exists()) {
            return Ok(self);
        }
        self.library.iter().try_for_each(|library| library.set_workdir(&root, false))?;
        Ok(Self { root, bare: false, ..self })
    }

    /// Git takes a linked worktree to be where its `.git` file is. Git2 follows the link back from the git
    /// directory, which still leads to the old place once the worktree has been copied or renamed.
    fn is_found_from(&self, directory: &Path) -> bool {
        let is_nearest = |directory: PathBuf| {
            directory.starts_with(&self.git_dir)
                || directory.ancestors().find(|place| place.join(".git").is_file()) == Some(&self.root)
        };
        self.git_dir == self.common_dir || directory.canonicalize().is_ok_and(is_nearest)
    }

    fn from_library(library: git2::Repository) -> Option<Self> {
        // Git does not hash what it reads either, and hashing is most of the cost of a large tree.
        git2::opts::strict_hash_verification(false);
        let tidy = |path: &Path| path.components().collect::<PathBuf>();
        let git_dir = tidy(library.path());
        Some(Self {
            root: library.workdir().map_or_else(|| git_dir.clone(), tidy),
            common_dir: library.commondir().canonicalize().ok()?,
            index: git_dir.join("index"),
            git_dir,
            bare: library.workdir().is_none(),
            library: Some(library),
            kept: Kept::default(),
        })
    }

    fn ask_git(directory: &Path, prepare: impl Fn(Git) -> Git) -> Result<Option<Self>> {
        let ask = |options: &[&str]| prepare(Git::at(directory, ["rev-parse", "--path-format=absolute"])).args(options);
        let questions = ["--is-inside-work-tree", "--git-dir", "--git-common-dir", "--show-cdup"];
        let answer = match ask(&questions).output() {
            Err(error) if error.to_string().contains("not a git repository (or any") => return Ok(None),
            other => other?,
        };
        let mut lines = answer.lines();
        let bare = lines.next() != Some(b"true");
        let mut path = || anyhow::Ok(directory.join(lines.next().unwrap_or_default().to_path()?).canonicalize()?);
        let (git_dir, common_dir) = (path()?, path()?);
        Ok(Some(Self {
            root: if bare { git_dir.clone() } else { path()? },
            index: git_dir.join("index"),
            git_dir,
            common_dir,
            bare,
            library: None,
            kept: Kept::default(),
        }))
    }

    /// The top of the working tree, or the git directory of a bare repository.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_bare(&self) -> bool {
        self.bare
    }

    pub fn require_working_tree(&self) -> Result<()> {
        anyhow::ensure!(
            !self.is_bare(),
            "{} is not in a working tree; run guard in one, or name one with -C DIR",
            self.root().display()
        );
        Ok(())
    }

    /// This worktree's own git directory.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn index_file(&self) -> &Path {
        &self.index
    }

    /// Whether the index is one that a command such as `git commit -a` built for itself.
    pub fn has_temporary_index(&self) -> bool {
        let own = self.git_dir.join("index");
        self.index != own && self.index.canonicalize().ok() != Some(own)
    }

    /// The same repository, seen through another index.
    pub fn with_index(&self, index: PathBuf) -> Result<Self> {
        // A sandbox may have mounted an empty `.git` inside the git directory.
        let exactly = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::NO_DOTGIT;
        let open = |library: &git2::Repository| {
            let again = git2::Repository::open_ext(library.path(), exactly, [""; 0])?;
            if again.is_bare() && !self.bare {
                again.set_workdir(&self.root, false)?;
            }
            anyhow::Ok(again)
        };
        Ok(Self {
            root: self.root.clone(),
            git_dir: self.git_dir.clone(),
            common_dir: self.common_dir.clone(),
            index,
            bare: self.bare,
            library: self.library.as_ref().map(open).transpose()?,
            kept: Kept::default(),
        })
    }

    /// Where guard keeps what all worktrees share.
    pub fn shared_state_dir(&self) -> PathBuf {
        self.common_dir.join("guard")
    }

    /// Where guard keeps what belongs to this worktree.
    pub fn worktree_state_dir(&self) -> PathBuf {
        self.git_dir.join("guard")
    }

    /// A private, temporary directory. It is under the git directory, from where a file can be renamed into the working
    /// tree, unless that cannot be written, as in a sandbox.
    pub fn workspace(&self) -> Result<tempfile::TempDir> {
        let own = store::scratch_directory(&self.worktree_state_dir().join("scratch"));
        let directory = own.or_else(|error| tempfile::TempDir::with_prefix("guard-").or(Err(error)))?;
        fs::set_permissions(&directory, Permissions::from_mode(0o700))?;
        Ok(directory)
    }

    /// A git command on this repository and index, run at the root.
    pub fn git<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Git {
        let git = Git::at(&self.root, args).without_inherited_repository();
        let mut git = git.env("GIT_DIR", &self.git_dir).env("GIT_INDEX_FILE", &self.index);
        if let Some(private) = self.kept.private_objects.get() {
            // Without quotes, a colon would part two paths.
            let path = text::quoted_path(private.path());
            let quoted = if path.starts_with('"') { path } else { format!("\"{path}\"") };
            git = git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted);
        }
        if self.bare { git } else { git.env("GIT_WORK_TREE", &self.root) }
    }

    /// Like [`git`](Self::git), for guard's own writes to refs and scratch indexes, which concern no hook.
    pub fn git_without_hooks<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Git {
        // Where the configuration cannot be read, the command itself fails and says why.
        let configured = self.configured_hooks().unwrap_or_default();
        let disabled = configured.iter().map(|name| format!("--config-env=hook.{name}.enabled=GUARD_FALSE"));
        self.git(["-c", "core.hooksPath=/dev/null"]).args(disabled).env("GUARD_FALSE", "false").args(args)
    }

    /// The main worktree, if this is a linked one and the repository is not bare.
    pub fn main_worktree(&self) -> Result<Option<Self>> {
        if self.git_dir == self.common_dir {
            return Ok(None);
        }
        let start = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        Ok(Self::containing(start.unwrap_or(&self.common_dir))?.filter(|main| !main.bare))
    }
}
