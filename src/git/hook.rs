use std::fmt;

/// The git hooks that guard uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Hook {
    /// The same refusal as the last check, before slow linters run.
    PreCommit,
    /// The last check, which `--no-verify` does not skip.
    PrepareCommitMsg,
    /// Only the last release installs it. It spends declarations, and notes who made the commit.
    PostCommit,
    /// Keeps the staging journal.
    PostIndexChange,
}

impl Hook {
    pub const ALL: [Self; 4] = [Self::PreCommit, Self::PrepareCommitMsg, Self::PostCommit, Self::PostIndexChange];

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
            Self::PostCommit => "post-commit",
            Self::PostIndexChange => "post-index-change",
        }
    }

    /// What goes wrong when this hook does not run.
    pub fn loss(self) -> &'static str {
        match self {
            Self::PreCommit | Self::PrepareCommitMsg => "commits can land unchecked",
            Self::PostCommit => "declarations outlive their commit",
            Self::PostIndexChange => "guard cannot see how files are staged",
        }
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
