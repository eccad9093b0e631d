//! The git hooks that guard uses, and the configuration that leads git to them.

use std::fmt;
use std::path::Path;

use anyhow::Result;

use super::{Git, Repo};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// The same refusal as the last check, before slow linters run and before git writes the shared message file.
    PreCommit,
    /// The last check, which `--no-verify` does not skip.
    PrepareCommitMsg,
    /// Keeps the staging journal.
    PostIndexChange,
}

impl Hook {
    pub const ALL: [Self; 3] = [Self::PreCommit, Self::PrepareCommitMsg, Self::PostIndexChange];

    /// Guard gives its whole protection with these two. `pre-commit` only refuses sooner.
    pub const NEEDED: [Self; 2] = [Self::PrepareCommitMsg, Self::PostIndexChange];

    pub fn is_needed(self) -> bool {
        Self::NEEDED.contains(&self)
    }

    /// What guard answers a script that asks whether it has judged the commit.
    pub const CONFIRMATION: &str = "judged";

    pub fn name(self) -> &'static str {
        match self {
            Self::PreCommit => "pre-commit",
            Self::PrepareCommitMsg => "prepare-commit-msg",
            Self::PostIndexChange => "post-index-change",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|hook| hook.name() == name)
    }

    /// What goes wrong when this hook does not run.
    pub fn loss(self) -> &'static str {
        match self {
            Self::PreCommit | Self::PrepareCommitMsg => "commits can land unchecked",
            Self::PostIndexChange => "guard cannot see how files are staged",
        }
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Repo {
    fn configure(&self, file: &Path) -> Git {
        self.git(["config", "--file"]).arg(file).outliving_guard()
    }

    pub fn set_setting_in(&self, file: &Path, key: &str, value: &Path) -> Result<()> {
        self.configure(file).arg(key).arg(value).output().map(drop)
    }

    pub fn add_include(&self, file: &Path, included: &Path) -> Result<()> {
        self.configure(file).args(["--add", "include.path"]).arg(included).output().map(drop)
    }

    /// Says whether the file included any whose path has this ending.
    pub fn remove_include(&self, file: &Path, ending: &str) -> Result<bool> {
        let ask = |action| self.configure(file).args([action, "include.path", &format!("{ending}$")]);
        let is_included = ask("--get").answer()?.is_some();
        if is_included {
            ask("--unset-all").output()?;
        }
        Ok(is_included)
    }
}
