//! One file of a forecast.

use crate::model::{ChangeKind, Entry, RepoPath};

#[derive(Clone, PartialEq)]
pub enum Content {
    /// What HEAD has at this path.
    Committed,
    /// Something that the line makes, or takes from another commit.
    Written,
    /// Work that is now at `origin`: in this entry of the index or a stash, else on disk alone.
    Work { origin: RepoPath, stored: Option<Entry> },
}

impl Content {
    pub fn origin(&self) -> Option<&RepoPath> {
        if let Self::Work { origin, .. } = self { Some(origin) } else { None }
    }
}

#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "git reports each on its own")]
pub struct File {
    pub in_head: bool,
    pub index: Option<Content>,
    pub disk: Option<Content>,
    pub conflicted: bool,
    pub is_repository: bool,
    /// For a repository: whether it is untracked, or has uncommitted work of its own.
    pub holds_work: bool,
}

impl File {
    pub fn clean(in_head: bool) -> Self {
        let content = in_head.then_some(Content::Committed);
        Self { in_head, index: content.clone(), disk: content, ..Self::default() }
    }

    pub fn is_tracked(&self) -> bool {
        self.index.is_some()
    }

    pub fn is_staged(&self) -> bool {
        self.index != self.in_head.then_some(Content::Committed)
    }

    pub fn is_as_in_head(&self) -> bool {
        self.disk == self.in_head.then_some(Content::Committed)
    }

    pub fn has_work(&self) -> bool {
        self.work_on_disk().or(self.work_in_index()).is_some()
    }

    pub fn work_on_disk(&self) -> Option<&RepoPath> {
        self.disk.as_ref()?.origin()
    }

    pub fn work_in_index(&self) -> Option<&RepoPath> {
        self.index.as_ref()?.origin()
    }

    /// How the disk differs from the index.
    pub fn unstaged_change(&self) -> Option<ChangeKind> {
        match (&self.index, &self.disk) {
            (index, disk) if index == disk => None,
            (_, None) => Some(ChangeKind::Delete),
            (None, _) => Some(ChangeKind::Add),
            _ => Some(ChangeKind::Modify),
        }
    }
}
