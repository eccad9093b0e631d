//! What a command or a host's tool does to a file.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform::paths::{real, real_parent};
use crate::shell::{Location, Redirection};

#[derive(Clone)]
pub struct Touch {
    pub target: Location,
    pub effect: Effect,
}

/// A touch inside a working tree.
#[derive(Clone)]
pub struct Placed {
    pub path: RepoPath,
    /// False where the argument is unknown, and stands for any path below this one.
    pub exact: bool,
    /// The absolute path as a command gives it, before any symlink is followed.
    pub as_given: Option<PathBuf>,
    pub effect: Effect,
}

#[derive(Clone, PartialEq)]
pub enum Effect {
    Delete,
    /// Deletes whole directories.
    DeleteTree,
    MoveTo(Location),
    /// With the new content, where it is known.
    Overwrite(Option<Vec<u8>>),
    /// Changes the file and builds on what it holds, or creates it.
    Edit(Option<Edit>),
    /// Creates it if it is missing.
    Create,
    SetMode {
        executable: Option<bool>,
    },
}

#[derive(Clone, PartialEq)]
pub enum Edit {
    Append(Vec<u8>),
    Replace {
        old: Vec<u8>,
        new: Vec<u8>,
        everywhere: bool,
    },
    /// A patch's lines, which it does not say where to put.
    Lines {
        removed: Vec<u8>,
        added: Vec<u8>,
    },
}

impl Effect {
    pub fn removes(&self) -> bool {
        matches!(self, Self::Delete | Self::DeleteTree | Self::MoveTo(_))
    }

    /// Whether nothing is left of what was there.
    pub fn destroys(&self) -> bool {
        matches!(self, Self::Delete | Self::DeleteTree | Self::Overwrite(_))
    }

    /// What a file that holds `before` would hold, where that is known.
    pub fn content_after(&self, before: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Overwrite(content) => content.clone(),
            Self::Edit(Some(Edit::Append(more))) => Some([before, more].concat()),
            Self::Edit(Some(Edit::Replace { old, new, everywhere })) if !old.is_empty() => {
                Some(before.replacen(old, new, if *everywhere { usize::MAX } else { 1 }))
            }
            Self::Create | Self::SetMode { .. } => Some(before.to_vec()),
            _ => None,
        }
    }
}

impl Placed {
    /// Where a move leads, if that is known and inside the working tree.
    pub fn destination(&self, repo: &Repo) -> Option<RepoPath> {
        let Effect::MoveTo(Location::Exactly(path)) = &self.effect else { return None };
        repo.relative(&real_parent(path))
    }
}

impl From<Redirection> for Touch {
    fn from(Redirection { target, appends, content }: Redirection) -> Self {
        Self {
            target,
            effect: if appends { Effect::Edit(content.map(Edit::Append)) } else { Effect::Overwrite(content) },
        }
    }
}

impl Touch {
    /// `None` outside this working tree.
    pub fn place(&self, repo: &Repo) -> Option<Placed> {
        self.place_at(repo, &self.real_path())
    }

    pub fn place_at(&self, repo: &Repo, real_path: &Path) -> Option<Placed> {
        let path =
            if matches!(self.target, Location::Anywhere(_)) { RepoPath::default() } else { repo.relative(real_path)? };
        let exact = matches!(self.target, Location::Exactly(_));
        Some(Placed { path, exact, as_given: Some(self.target.path().to_owned()), effect: self.effect.clone() })
    }

    /// The path that the kernel would reach. Writing follows a final symlink, and removing does not.
    pub fn real_path(&self) -> PathBuf {
        match &self.target {
            Location::Exactly(path) => {
                let names_link = self.effect.removes() && !path.as_os_str().as_encoded_bytes().ends_with(b"/");
                if names_link && path.is_symlink() { real_parent(path) } else { real(path) }
            }
            Location::Below(path) | Location::Anywhere(path) => real(path),
        }
    }
}
