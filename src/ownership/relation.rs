//! How an author stands to the caller, and what that lets the caller do with the author's work.

use super::at_work::AtWork;
use crate::history::Authors;
use crate::model::AgentName;

/// The nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// The caller, or a subagent of its that has stopped.
    Mine,
    /// Its parent, or a subagent that is still at work. They share one environment, so git's hooks cannot tell them apart.
    Kin,
    ColleagueAtWork,
    IdleColleague,
    /// A person, or whoever guard did not see.
    Nobody,
}

impl Relation {
    /// Whether the caller may discard the work, sweep it in, or commit it with `--mine`.
    pub fn may_take(self) -> bool {
        self == Self::Mine
    }

    /// Whether a commit may hold it without a word.
    pub fn may_commit(self) -> bool {
        matches!(self, Self::Mine | Self::Kin)
    }

    /// Whether taking it is refused even where the caller names the file or the commit, since its author is using it.
    pub fn is_in_use(self) -> bool {
        self == Self::ColleagueAtWork
    }
}

impl AtWork {
    pub fn relation(&self, caller: Option<&AgentName>, author: &AgentName) -> Relation {
        let is_at_work = self.may_include(author);
        match caller {
            Some(caller) if !caller.is_uncertain() && (caller == author || caller.includes(author) && !is_at_work) => {
                Relation::Mine
            }
            Some(caller) if caller.is_kin(author) => Relation::Kin,
            _ if is_at_work => Relation::ColleagueAtWork,
            _ => Relation::IdleColleague,
        }
    }

    /// One for each of the authors. Work with none is nobody's.
    pub fn relations(&self, caller: Option<&AgentName>, authors: &Authors) -> impl Iterator<Item = Relation> {
        let nobody = (authors.nobody || authors.agents.is_empty()).then_some(Relation::Nobody);
        authors.agents.iter().map(move |author| self.relation(caller, author)).chain(nobody)
    }

    /// Whether the caller may take all of some work.
    pub fn is_own(&self, caller: Option<&AgentName>, authors: &Authors) -> bool {
        self.relations(caller, authors).all(Relation::may_take)
    }
}
