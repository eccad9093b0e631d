//! What a step did to the branch that is checked out.

use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::model::{ObjectId, RepoPath, text};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchMove {
    /// The full name of the branch that is checked out afterwards.
    pub name: String,
    pub switched_from: Option<String>,
    /// Where that branch was.
    pub start: Option<ObjectId>,
    /// If the step ended a rebase that an earlier one began: where the branch was before that.
    pub rebased_from: Option<ObjectId>,
    /// The commits that the step made, the latest first.
    pub made: Vec<ObjectId>,
    /// Those that it left on no branch or remote, with their changes gone. The latest come first.
    pub dropped: Vec<ObjectId>,
    /// The files that did not simply follow HEAD, because they held uncommitted work before or after.
    pub left: Vec<RepoPath>,
    /// For an undo: the paths whose entries in the index did not follow HEAD.
    pub staged: Vec<RepoPath>,
    /// Whether an agent ran `git push` while the branch was here.
    #[serde(default)]
    pub is_pushed: bool,
    /// For a landing: the full names and the tips of the branches that it removed.
    #[serde(default)]
    pub removed: Vec<(String, ObjectId)>,
}

impl BranchMove {
    /// This and then another, in the same step.
    pub fn then(self, later: Self) -> Self {
        if later.switched_from.is_some() {
            return Self { switched_from: self.switched_from.or(later.switched_from), ..later };
        }
        let dropped = [later.dropped, self.dropped].concat();
        Self { made: [later.made, self.made].concat(), dropped, left: [self.left, later.left].concat(), ..self }
    }
}

pub fn short_name(branch: &str) -> String {
    text::printable(branch.strip_prefix("refs/heads/").unwrap_or(branch))
}

impl Step {
    /// From where to where it moved the branch that was checked out after it.
    pub fn moved_branch(&self) -> Option<(Option<&ObjectId>, Option<&ObjectId>)> {
        let start = self.branch.as_ref().map_or(&self.head.from, |branch| &branch.start);
        (*start != self.head.to || self.ends_rebase()).then_some((start.as_ref(), self.head.to.as_ref()))
    }

    /// Whether it ended a rebase that an earlier step began.
    pub fn ends_rebase(&self) -> bool {
        self.branch.as_ref().is_some_and(|branch| branch.rebased_from.is_some())
    }

    pub fn dropped(&self) -> &[ObjectId] {
        self.branch.as_ref().map_or(&[], |branch| &branch.dropped)
    }

    pub fn made(&self) -> &[ObjectId] {
        self.branch.as_ref().map_or(&[], |branch| &branch.made)
    }
}
