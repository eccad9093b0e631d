//! Where each worktree's git looks for hooks, and whether guard may write there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::slot::Slot;
use crate::git::Repo;
use crate::install::files;
use crate::platform::paths::real;

pub const HOOKS_PATH: &str = "core.hooksPath";

/// Where guard redirects git, from the common git directory.
pub const FORWARDERS: &str = "guard/forwarders";
/// Where earlier releases kept the repository's own value.
pub const REPLACED: &str = "guard.replacedHooksPath";

/// Also true of the value in a repository that has since been moved or copied.
pub fn is_ours(setting: &OsStr) -> bool {
    Path::new(setting).ends_with(FORWARDERS)
}

/// Every worktree that is on disk, the current one first. For a bare repository without any, itself.
pub fn worktrees(repo: &Repo) -> Result<Vec<Repo>> {
    let mut all = vec![Repo::current()?];
    for worktree in repo.worktrees()?.iter().filter(|worktree| real(&worktree.root) != repo.root()) {
        // What has taken the place of a deleted worktree is not this repository's.
        let ours = |other: &Repo| other.common_dir() == repo.common_dir() && !other.is_bare();
        all.extend(Repo::containing(&worktree.root)?.filter(ours));
    }
    if repo.is_bare() && all.len() > 1 {
        all.remove(0);
    }
    Ok(all)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// In the git directory.
    Private,
    /// Among a worktree's files.
    InWorktree,
    /// Anywhere else, where other repositories may use it too.
    Shared,
}

pub struct HooksDirectory<'a> {
    pub worktree: &'a Repo,
    /// The value of `core.hooksPath`.
    pub setting: Option<PathBuf>,
    pub path: PathBuf,
    pub kind: Kind,
    /// The file in which a setting can outrank that value.
    pub config_file: PathBuf,
    /// Whether git looks among guard's forwarders instead.
    pub is_redirected: bool,
}

impl<'a> HooksDirectory<'a> {
    /// Where git looks at this moment, and the scope of the setting that says so.
    pub fn in_use(worktree: &Repo) -> Result<(PathBuf, Option<String>)> {
        let (scope, setting) = worktree.path_settings(HOOKS_PATH)?.pop().unzip();
        Ok((directory_for(worktree, setting.as_deref().map(Path::new)), scope))
    }

    /// Where git looks apart from guard's own redirection and one process's overrides.
    pub fn configured(worktree: &'a Repo, all: &[Repo]) -> Result<Self> {
        let mut settings = worktree.path_settings(HOOKS_PATH)?;
        settings.retain(|(scope, _)| scope != "command");
        let is_redirected = settings.last().is_some_and(|(_, value)| is_ours(value));
        settings.retain(|(_, value)| !is_ours(value));
        if is_redirected {
            settings.extend(worktree.path_settings(REPLACED)?);
        }
        let (scope, setting) = settings.pop().map(|(scope, value)| (scope, PathBuf::from(value))).unzip();
        let is_absolute = setting.as_ref().is_some_and(|setting| setting.is_absolute());
        let dir = Self { is_redirected, ..Self::at(worktree, all, setting) };
        Ok(match scope.as_deref() {
            // A home directory can be a worktree, and hold the hooks of every repository.
            Some("global" | "system") if is_absolute => Self { kind: Kind::Shared, ..dir },
            Some("worktree") => Self { config_file: worktree.git_dir().join("config.worktree"), ..dir },
            _ => dir,
        })
    }

    pub fn at(worktree: &'a Repo, all: &[Repo], setting: Option<PathBuf>) -> Self {
        let directory = directory_for(worktree, setting.as_deref());
        let kind = if directory.starts_with(worktree.common_dir()) {
            if directory == worktree.common_dir() { Kind::Shared } else { Kind::Private }
        } else if all.iter().any(|other| is_among_files_of(other, &directory)) {
            Kind::InWorktree
        } else {
            Kind::Shared
        };
        let config_file = worktree.common_dir().join("config");
        Self { worktree, setting, path: directory, kind, config_file, is_redirected: false }
    }

    /// Whether each worktree has a directory of its own, so that a new one starts without guard's hooks.
    pub fn is_per_worktree(&self) -> bool {
        match &self.setting {
            Some(setting) => setting.is_relative(),
            // In a fresh clone, husky has yet to set the path that it is going to use.
            None => self.worktree.root().join(".husky").is_dir(),
        }
    }

    /// Whether guard's script can go into this slot, if need be in front of what is there.
    pub fn has_room(&self, slot: &Slot) -> Result<bool> {
        Ok(self.kind == Kind::Private && (slot.is_guards() || !slot.path.is_dir() && !self.has_alias_of(&slot.path)?))
    }

    /// A symlink to the slot, under another hook's name, would start guard in place of what it means to.
    fn has_alias_of(&self, slot: &Path) -> Result<bool> {
        let leads_to_slot = |link: PathBuf| {
            let target = self.path.join(link);
            target.file_name() == slot.file_name() && target.parent().map(real) == Some(self.path.clone())
        };
        Ok(files::entries(&self.path)?.iter().filter_map(|entry| entry.read_link().ok()).any(leads_to_slot))
    }
}

/// What lies in a submodule or a nested clone is another repository's.
fn is_among_files_of(worktree: &Repo, directory: &Path) -> bool {
    directory.ancestors().find(|above| *above == worktree.root() || above.join(".git").exists())
        == Some(worktree.root())
}

fn directory_for(worktree: &Repo, setting: Option<&Path>) -> PathBuf {
    real(&match setting {
        None => worktree.common_dir().join("hooks"),
        // Git joins the hook's name to it with a slash.
        Some(setting) if setting.as_os_str().is_empty() => PathBuf::from("/"),
        Some(setting) => worktree.root().join(setting),
    })
}
