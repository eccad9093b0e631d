//! What a git command does to branches, here and on a remote.

use crate::model::ObjectId;

/// Where a worktree's HEAD would be at some point in a line.
#[derive(Clone, Default)]
pub struct Head {
    /// The full name, part of which may be unknown. `None` when detached.
    pub branch: Option<String>,
    /// `None` before the first commit, and where only running would tell.
    pub commit: Option<ObjectId>,
    /// Whether the line has taken it to another branch.
    pub is_switched: bool,
}

impl Head {
    /// The ref that a commit or a reset moves.
    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("HEAD")
    }
}

#[derive(Default)]
pub struct Refs {
    /// Set if the worktree leaves its branch.
    pub switch: Option<Head>,
    pub changes: Vec<RefChange>,
    /// Commits that it merges, tags or pushes, which are safe from then on.
    pub kept: Vec<ObjectId>,
    pub push: Option<Push>,
}

pub struct RefChange {
    /// The full name, part of which may be unknown.
    pub name: String,
    pub to: Target,
    /// False where git itself refuses to lose commits.
    pub is_forced: bool,
}

#[derive(Clone, PartialEq)]
pub enum Target {
    Deleted,
    Commit(ObjectId),
    Unknown,
}

impl Target {
    pub fn of(commit: Option<ObjectId>) -> Self {
        commit.map_or(Self::Unknown, Self::Commit)
    }

    pub fn commit(&self) -> Option<&ObjectId> {
        if let Self::Commit(commit) = self { Some(commit) } else { None }
    }
}

pub struct Push {
    pub remote: String,
    pub updates: Vec<Update>,
}

/// One ref on the remote.
pub struct Update {
    /// What is pushed. `None` deletes the ref.
    pub source: Option<String>,
    /// The full name, part of which may be unknown.
    pub destination: String,
    /// The ref here that records it, if fetching would keep one.
    pub tracking: Option<String>,
    pub force: Force,
}

/// What a push may replace.
#[derive(Clone, Copy, PartialEq)]
pub enum Force {
    None,
    /// Only what the pusher has named, or has had on its branch.
    Checked,
    /// Whatever the last fetch brought.
    Lease,
    /// Whatever is there.
    Blind,
}

pub fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn short_name(name: &str) -> &str {
    name.strip_prefix("refs/heads/").unwrap_or(name)
}
