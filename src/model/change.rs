use std::fmt;

use serde::{Deserialize, Serialize};

use super::RepoPath;

/// A full SHA-1 or SHA-256 object name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(Box<str>);

impl ObjectId {
    pub fn parse(hex: impl AsRef<[u8]>) -> anyhow::Result<Self> {
        let hex = String::from_utf8_lossy(hex.as_ref());
        anyhow::ensure!(
            matches!(hex.len(), 40 | 64) && hex.bytes().all(|digit| digit.is_ascii_hexdigit()),
            "{hex:?} is not an object id"
        );
        Ok(Self(hex.into()))
    }

    pub fn from_raw(raw: &[u8]) -> Self {
        // Several times quicker than `hex::encode`, which shows in a change of many files.
        let mut digits = vec![0; raw.len() * 2];
        hex::encode_to_slice(raw, &mut digits).expect("there are two digits for each byte");
        Self(String::from_utf8(digits).expect("digits are text").into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl TryFrom<String> for ObjectId {
    type Error = anyhow::Error;

    fn try_from(hex: String) -> anyhow::Result<Self> {
        Self::parse(hex)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Gitlink,
    Directory,
}

impl Mode {
    /// Reads a mode as git does, which has only one permission bit. Zero means absent.
    pub fn from_bits(bits: u32) -> Option<Self> {
        match bits & 0o170_000 {
            0 => None,
            0o100_000 if bits & 0o100 == 0 => Some(Self::File),
            0o100_000 => Some(Self::Executable),
            0o120_000 => Some(Self::Symlink),
            0o040_000 => Some(Self::Directory),
            _ => Some(Self::Gitlink),
        }
    }

    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Gitlink => "160000",
            Self::Directory => "40000",
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

/// What a tree or the index holds at one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: Mode,
    pub id: ObjectId,
}

impl Entry {
    /// Reads an octal mode and an id as git lists them. `None` where the mode is zero.
    pub fn parse(mode: impl AsRef<[u8]>, id: impl AsRef<[u8]>) -> anyhow::Result<Option<Self>> {
        let mode = Mode::from_bits(u32::from_str_radix(str::from_utf8(mode.as_ref())?, 8)?);
        mode.map(|mode| Ok(Self { mode, id: ObjectId::parse(id)? })).transpose()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Add,
    Modify,
    Delete,
}

impl ChangeKind {
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Add => "added",
            Self::Modify => "modified",
            Self::Delete => "deleted",
        }
    }
}

/// One path that differs between two states. A rename is two changes that name each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    /// The other half, where `git diff -M` calls this a rename.
    pub rename: Option<RepoPath>,
}

impl AsRef<RepoPath> for Change {
    fn as_ref(&self) -> &RepoPath {
        &self.path
    }
}

impl Change {
    pub fn new(path: RepoPath, old: Option<Entry>, new: Option<Entry>) -> Self {
        Self { path, old, new, rename: None }
    }

    /// Looks a path up in changes that are sorted by path.
    pub fn find<'a>(changes: &'a [Self], path: &RepoPath) -> Option<&'a Self> {
        changes.binary_search_by(|change| change.path.cmp(path)).ok().map(|index| &changes[index])
    }

    pub fn old_file(&self) -> Option<(&RepoPath, &Entry)> {
        Some((&self.path, self.old.as_ref()?))
    }

    pub fn new_file(&self) -> Option<(&RepoPath, &Entry)> {
        Some((&self.path, self.new.as_ref()?))
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.old, &self.new) {
            (_, None) => ChangeKind::Delete,
            (None, Some(_)) => ChangeKind::Add,
            (Some(_), Some(_)) => ChangeKind::Modify,
        }
    }

    /// Whether the path goes away, by deletion or by a move.
    pub fn removes_path(&self) -> bool {
        self.new.is_none()
    }

    /// Whether the content goes away: a rename is no deletion.
    pub fn is_deletion(&self) -> bool {
        self.removes_path() && self.rename.is_none()
    }

    /// The two blobs, where a regular file's content changed.
    pub fn edit(&self) -> Option<(&ObjectId, &ObjectId)> {
        let (old, new) = (self.old.as_ref()?, self.new.as_ref()?);
        (old.mode.is_file() && new.mode.is_file() && old.id != new.id).then_some((&old.id, &new.id))
    }
}
