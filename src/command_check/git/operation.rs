//! Git's many commands, as the few things that they do to uncommitted work.

use super::selection::Selection;
use crate::git::argv::Staging;
use crate::model::ObjectId;
use crate::shell::Location;
use crate::tool_call::touch::Touch;

pub enum Operation {
    /// `checkout`, `restore`, `switch -f` and `reset`.
    Overwrite(Overwrite),
    /// What it destroys depends on choices that guard cannot see, as when it gives up a merge.
    Unforeseeable {
        /// Whether untracked files are at risk too.
        untracked: bool,
    },
    Clean(Clean),
    /// `git rm`.
    Remove {
        selection: Selection,
        from_disk: bool,
        forced: bool,
    },
    /// `mv`, `apply` and `am`.
    Edit {
        touches: Vec<Touch>,
        stages: bool,
    },
    /// `add`, and what `commit` stages by itself.
    Stage {
        staging: Option<Staging>,
        selection: Selection,
        commits: bool,
    },
    StashPush(StashPush),
    /// `stash apply`, `pop`, `drop` and `clear`.
    StashTake {
        which: Which,
        applies: bool,
        drops: bool,
    },
    RemoveWorktree {
        location: Location,
        is_forced: bool,
    },
    /// With `--force`, which throws away what is inside them.
    ResetSubmodules(Selection),
    Other,
}

impl Operation {
    /// The paths that its pathspecs select.
    pub fn selection(&self) -> Option<&Selection> {
        match self {
            Self::Overwrite(Overwrite { selection, .. })
            | Self::Clean(Clean { selection, .. })
            | Self::StashPush(StashPush { selection, .. })
            | Self::Remove { selection, .. }
            | Self::Stage { selection, .. }
            | Self::ResetSubmodules(selection) => Some(selection),
            _ => None,
        }
    }
}

#[expect(clippy::struct_excessive_bools, reason = "git's options set each of them independently")]
pub struct Overwrite {
    pub selection: Selection,
    pub source: Source,
    pub index: bool,
    pub disk: bool,
    /// Whether tracked files that the source lacks are left alone.
    pub overlay: bool,
    /// Whether files with unstaged changes are left alone.
    pub spares_unstaged: bool,
    pub submodules: bool,
}

#[derive(PartialEq)]
pub enum Source {
    Index,
    Head,
    Commit(ObjectId),
    /// Such as a branch that is yet to be fetched.
    Unknown,
}

pub struct Clean {
    pub selection: Selection,
    /// Whether it stays out of untracked directories.
    pub is_shallow: bool,
    pub repositories: bool,
    /// The patterns that it is told to treat as ignored.
    pub excluded: Vec<String>,
    /// Whether it takes only what is ignored, as with `-X`.
    pub only_ignored: bool,
}

pub struct StashPush {
    pub selection: Selection,
    pub staged: bool,
    pub unstaged: bool,
    pub untracked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Which {
    /// Counted from the newest.
    Number(usize),
    Any,
}
