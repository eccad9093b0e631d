//! Who has changed a file since it last matched HEAD.
//!
//! A change is first seen while calls are running, and only their ends tell which of them really ran. So it is noted
//! with all of its calls, and settled later.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::AgentName;

pub type CallId = i64;

/// What has become of a call, as far as one change is concerned.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Ended,
    /// It is known to be running: a live `guard run`, or the call in which guard itself runs.
    Running,
    /// It has begun, and may be running, waiting for a permission or long dead.
    Open,
    /// It never ended, or began only after the change.
    Void,
}

impl Fate {
    pub fn surely_ran(self) -> bool {
        matches!(self, Self::Ended | Self::Running)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Authors {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub agents: BTreeSet<AgentName>,
    /// Whether some of the change has no agent.
    pub nobody: bool,
    /// Whether any of the steps named the file, or ran a script of its agent's own that did.
    pub named: bool,
    /// Whether any of the steps did not name it themselves.
    pub unnamed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unsettled: Vec<Unsettled>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Unsettled {
    seen: Timestamp,
    calls: Vec<Author>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    /// `None` for one of guard's own commands.
    pub call: Option<CallId>,
    pub agent: AgentName,
    pub names_file: bool,
    #[serde(default)]
    pub script_names_file: bool,
}

impl Authors {
    pub fn nobody() -> Self {
        Self { nobody: true, ..Self::default() }
    }

    /// Adds a change that one of `calls` made, or nobody if there are none.
    pub fn add(&mut self, calls: Vec<Author>, seen: Timestamp) {
        if self.unsettled.iter().all(|earlier| earlier.calls != calls) {
            self.unsettled.push(Unsettled { seen, calls });
        }
    }

    pub fn join(&mut self, other: &Self) {
        self.agents.extend(other.agents.iter().cloned());
        self.nobody |= other.nobody;
        self.named |= other.named;
        self.unnamed |= other.unnamed;
        other.unsettled.iter().for_each(|change| self.add(change.calls.clone(), change.seen));
    }

    /// Folds in the changes whose calls are all over.
    pub fn settle(&mut self, fate: &impl Fn(Option<CallId>, Timestamp) -> Fate) {
        let is_over = |change: &mut Unsettled| {
            change.calls.iter().all(|author| matches!(fate(author.call, change.seen), Fate::Ended | Fate::Void))
        };
        for change in self.unsettled.extract_if(.., is_over).collect::<Vec<_>>() {
            self.fold(change, fate);
        }
    }

    /// As things stand. What only open calls could have made is nobody's until one of them ends.
    pub fn resolved(mut self, fate: &impl Fn(Option<CallId>, Timestamp) -> Fate) -> Self {
        for change in std::mem::take(&mut self.unsettled) {
            self.fold(change, fate);
        }
        self.nobody |= self.agents.is_empty();
        self
    }

    fn fold(&mut self, Unsettled { seen, mut calls }: Unsettled, fate: &impl Fn(Option<CallId>, Timestamp) -> Fate) {
        calls.retain(|author| fate(author.call, seen) != Fate::Void);
        let sure: Vec<_> = calls.iter().filter(|author| fate(author.call, seen).surely_ran()).collect();
        let is_named = sure.iter().any(|author| author.names_file);
        self.nobody |= sure.is_empty();
        self.named |= is_named || sure.iter().any(|author| author.script_names_file);
        self.unnamed |= !is_named;
        self.agents.extend(calls.into_iter().map(|author| author.agent));
    }
}
