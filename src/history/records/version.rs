//! What a path held at some moment.

use serde::{Deserialize, Serialize};

use crate::model::{Entry, Mode, ObjectId, RepoPath};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub id: ObjectId,
    pub mode: Mode,
    pub place: Place,
}

/// Where a version's bytes are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// The file was as in HEAD, so git has it.
    Git,
    Store {
        size: u64,
        permissions: u32,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        directories: PrivateDirectories,
        /// For a file that git converts and calls unchanged: the id of its bytes. The version's id is then its blob's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bytes: Option<ObjectId>,
        /// For a file that the worktree reaches through an ignored symlink: what that points at.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        link: Option<RepoPath>,
    },
    /// The id then only tells it from other versions.
    Nowhere(Unsaved),
}

/// The permissions of the directories above a file that not everyone may enter, each with its depth from 0.
pub type PrivateDirectories = Vec<(usize, u32)>;

/// Why a file could not be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unsaved {
    TooLarge,
    NoRoom,
    NoTime,
    TooMany,
    Unreadable,
    BeingWritten,
    NotRecorded,
    /// Only its changes are noticed.
    Ignored,
    Repository,
    ReservedName,
    Forgotten,
    Damaged,
}

impl Unsaved {
    /// Reads on from "it is".
    pub fn describe(self) -> &'static str {
        match self {
            Self::TooLarge => "too large, at over half of history.max_size",
            Self::NoRoom => "too large for what is left of history.max_size",
            Self::NoTime => "more than could be read in the time that a hook has",
            Self::TooMany => "a directory with too many untracked files",
            Self::Unreadable => "unreadable",
            Self::BeingWritten => "being written",
            Self::NotRecorded => "in a cache, a nested repository or history.skip, where nothing is recorded",
            Self::Ignored => "a large ignored file or one in an ignored directory, which history.keep does not list",
            Self::Repository => "in a repository of its own",
            Self::ReservedName => "named in a way that git cannot store",
            Self::Forgotten => "erased by `guard forget`",
            Self::Damaged => "damaged in the history",
        }
    }
}

impl Version {
    /// `None` for a directory or a submodule.
    pub fn committed(entry: &Entry) -> Option<Self> {
        let is_content = entry.mode.is_file() || entry.mode == Mode::Symlink;
        is_content.then(|| Self { id: entry.id.clone(), mode: entry.mode, place: Place::Git })
    }

    /// For a file that is there, and that the history does not hold.
    pub fn nowhere(id: ObjectId, why: Unsaved) -> Self {
        Self { id, mode: Mode::File, place: Place::Nowhere(why) }
    }

    pub fn unsaved(&self) -> Option<Unsaved> {
        if let Place::Nowhere(why) = self.place { Some(why) } else { None }
    }

    /// The id and the size of its bytes, where the store holds them.
    pub fn stored(&self) -> Option<(&ObjectId, u64)> {
        if let Place::Store { size, bytes, .. } = &self.place {
            Some((bytes.as_ref().unwrap_or(&self.id), *size))
        } else {
            None
        }
    }

    pub fn below(mut self, private: PrivateDirectories) -> Self {
        if let Place::Store { directories, .. } = &mut self.place {
            *directories = private;
        }
        self
    }

    pub fn permissions(&self) -> Option<u32> {
        if let Place::Store { permissions, .. } = self.place { Some(permissions) } else { None }
    }
}

/// Whether two states of a path are the same, wherever their bytes are. `None` is no file.
pub fn are_same(one: Option<&Version>, other: Option<&Version>) -> bool {
    let Some((one, other)) = one.zip(other) else { return one.is_none() && other.is_none() };
    let permissions = one.permissions().zip(other.permissions());
    let bytes = one.stored().zip(other.stored());
    bytes.map_or(one.id == other.id, |(one, other)| one == other)
        && one.mode == other.mode
        && permissions.is_none_or(|(one, other)| one == other)
}

/// A version of a file, and the one in HEAD that it differs from.
#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub path: &'a RepoPath,
    pub now: Option<&'a Version>,
    pub head: Option<&'a Version>,
}
