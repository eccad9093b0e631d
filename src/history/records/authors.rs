//! Whose a change is.
//!
//! A change is first seen while calls are running, and only their ends tell which of them really ran. So it is noted
//! with its [`Candidate`]s, and [`whose`] gives the answer whenever one is needed.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::edits;
use crate::model::AgentName;

pub type CallId = i64;
pub type Lines = edits::Lines<Authors>;
pub type Portion = edits::Portion<Authors>;
pub type Run = edits::Run<Authors>;

/// What has become of a call, as far as one change is concerned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallState {
    Ended,
    /// It is known to be running: a live `guard run`, or the call in which guard itself runs.
    Running,
    /// It has begun, and may be running or waiting for a permission.
    Open,
    /// Its agent has been silent for so long that it is probably dead. Its end may still arrive.
    Silent,
    /// It never ended, or began only after the change.
    Void,
}

impl CallState {
    pub fn surely_ran(self) -> bool {
        matches!(self, Self::Ended | Self::Running)
    }

    pub fn may_have_run(self) -> bool {
        !matches!(self, Self::Silent | Self::Void)
    }
}

/// How well a call's own input explains a change, the weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", from = "StoredBasis")]
pub enum Basis {
    /// It was running.
    #[default]
    Running,
    /// It gave the file's path to some program.
    Argument,
    /// It ran the file's package manager, or code that holds the file's path: inline, or in its agent's own script.
    Script,
    /// It ran a command that writes the file.
    Command,
    /// It is a file tool whose text or patch gives this very result.
    Tool,
}

/// Format 1 of the history knew only whether a call named the file.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredBasis {
    Named(bool),
    Word(#[serde(with = "BasisWord")] Basis),
}

#[derive(Deserialize)]
#[serde(remote = "Basis", rename_all = "kebab-case")]
enum BasisWord {
    Running,
    Argument,
    Script,
    Command,
    Tool,
}

impl From<StoredBasis> for Basis {
    fn from(stored: StoredBasis) -> Self {
        match stored {
            StoredBasis::Named(true) => Self::Command,
            StoredBasis::Named(false) => Self::Running,
            StoredBasis::Word(basis) => basis,
        }
    }
}

impl Basis {
    pub fn is_written(self) -> bool {
        self >= Self::Script
    }

    /// Among overlapping calls the highest rank wins. Only writing a file ranks above having run.
    pub fn rank(self) -> Self {
        if self.is_written() { self } else { Self::Running }
    }
}

/// A call that may have made a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    /// `None` where it is known to have run.
    pub call: Option<CallId>,
    pub agent: AgentName,
    #[serde(alias = "names_file")]
    pub basis: Basis,
}

/// Whose a change is, or a line, or all the uncommitted work in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Authors {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub agents: BTreeSet<AgentName>,
    /// Whether some of it has no agent.
    pub nobody: bool,
    /// Whether a call wrote the file, or had its path as an argument.
    #[serde(rename = "named")]
    pub is_named: bool,
    /// Whether some of it was not written by its agent, so that a person may have saved it meanwhile.
    #[serde(rename = "unnamed")]
    pub is_probable: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unsettled: Vec<Unsettled>,
}

/// A change whose calls are not all over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Unsettled {
    seen: Timestamp,
    calls: Vec<Candidate>,
}

/// Tells what has become of a call, for a change that was seen at some time.
pub trait CallStates {
    fn of(&self, call: Option<CallId>, seen: Timestamp) -> Result<CallState>;
}

/// Whose one change is. What only open calls could have made is nobody's until one of them ends.
pub fn whose(candidates: &[(&Candidate, CallState)]) -> Authors {
    let possible = || candidates.iter().filter(|(_, state)| state.may_have_run());
    let strongest = possible().map(|(candidate, _)| candidate.basis.rank()).max();
    let winners = || possible().filter(|(candidate, _)| Some(candidate.basis.rank()) == strongest);
    let basis = winners().filter(|(_, state)| state.surely_ran()).map(|(candidate, _)| candidate.basis).max();
    Authors {
        agents: winners().map(|(candidate, _)| candidate.agent.clone()).collect(),
        nobody: basis.is_none(),
        is_named: basis > Some(Basis::Running),
        is_probable: basis.is_some_and(|basis| !basis.is_written()),
        unsettled: Vec::new(),
    }
}

impl Authors {
    pub fn nobody() -> Self {
        Self { nobody: true, ..Self::default() }
    }

    pub fn written_by(agent: &AgentName) -> Self {
        Self { agents: [agent.clone()].into(), is_named: true, ..Self::default() }
    }

    /// Of a change that one of `calls` made, or nobody if there are none.
    pub fn among(calls: Vec<Candidate>, seen: Timestamp) -> Self {
        Self { unsettled: vec![Unsettled { seen, calls }], ..Self::default() }
    }

    /// Whether there is no work that could be anyone's.
    pub fn is_empty(&self) -> bool {
        self.agents.is_empty() && !self.nobody && self.unsettled.is_empty()
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.agents.extend(other.agents.iter().cloned());
        self.nobody |= other.nobody;
        self.is_named |= other.is_named;
        self.is_probable |= other.is_probable;
        for change in &other.unsettled {
            if self.unsettled.iter().all(|known| known.calls != change.calls) {
                self.unsettled.push(change.clone());
            }
        }
        self
    }

    /// Folds in the changes whose calls are all over, so that what is stored stays small.
    pub fn settled(mut self, states: &impl CallStates) -> Result<Self> {
        for Unsettled { seen, calls } in std::mem::take(&mut self.unsettled) {
            let mut left = Vec::new();
            for candidate in calls {
                match states.of(candidate.call, seen)? {
                    CallState::Void => {}
                    CallState::Ended => left.push(Candidate { call: None, ..candidate }),
                    _ => left.push(candidate),
                }
            }
            let is_over = left.iter().all(|candidate| candidate.call.is_none());
            let rest = Self::among(left, seen);
            self = self.and(&if is_over { rest.resolved(states)? } else { rest });
        }
        Ok(self)
    }

    /// As things stand.
    pub fn resolved(mut self, states: &impl CallStates) -> Result<Self> {
        for Unsettled { seen, calls } in std::mem::take(&mut self.unsettled) {
            let judged = calls.iter().map(|candidate| Ok((candidate, states.of(candidate.call, seen)?)));
            self = self.and(&whose(&judged.collect::<Result<Vec<_>>>()?));
        }
        self.nobody |= self.agents.is_empty();
        Ok(self)
    }

    /// The agents, with those whose calls are still open.
    pub fn possible_agents(&self) -> BTreeSet<&AgentName> {
        let open = self.unsettled.iter().flat_map(|change| &change.calls).map(|candidate| &candidate.agent);
        self.agents.iter().chain(open).collect()
    }

    pub fn are_several(&self) -> bool {
        self.possible_agents().len() + usize::from(self.nobody) > 1
    }

    /// Whether both are the same agents, however sure that is.
    pub fn are_same(&self, other: &Self) -> bool {
        self.nobody == other.nobody && self.possible_agents() == other.possible_agents()
    }

    /// Whether these authors are not a subset of `other`.
    pub fn go_beyond(&self, other: &Self) -> bool {
        self.nobody && !other.nobody || !self.possible_agents().is_subset(&other.possible_agents())
    }

    /// Whether all of it is by agents that pass the test.
    pub fn are_all(&self, test: impl Fn(&AgentName) -> bool) -> bool {
        !self.nobody && !self.agents.is_empty() && self.agents.iter().all(test)
    }

    /// Stands before "work": `bee's`, `your own and bee's`, `bee's and someone else's`.
    pub fn possessive(&self, reader: Option<&AgentName>) -> String {
        let others = if self.agents.is_empty() { "someone's" } else { "someone else's" };
        let name = |agent| if Some(agent) == reader { "your own".to_owned() } else { format!("{agent}'s") };
        let agents = self.agents.iter().map(name);
        agents.chain(self.nobody.then(|| others.to_owned())).collect::<Vec<_>>().join(" and ")
    }
}

impl edits::Author for Authors {
    fn joined(&self, other: &Self) -> Self {
        self.clone().and(other)
    }

    fn is_same(&self, other: &Self) -> bool {
        self.are_same(other)
    }
}

impl<'a> FromIterator<&'a Self> for Authors {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}

#[cfg(test)]
mod tests {
    use super::Basis::{Argument, Command, Script, Tool};
    use super::CallState::{Ended, Open, Silent, Void};
    use super::*;

    const RAN: Basis = Basis::Running;

    fn answer(calls: &[(&str, Basis, CallState)]) -> String {
        let candidate =
            |&(name, basis, _): &(&str, _, _)| Candidate { call: None, agent: name.parse().unwrap(), basis };
        let candidates: Vec<_> = calls.iter().map(candidate).collect();
        let authors = whose(&candidates.iter().zip(calls.iter().map(|call| call.2)).collect::<Vec<_>>());
        let marks = [(authors.nobody, "nobody"), (authors.is_probable, "probable"), (authors.is_named, "named")];
        let marks = marks.into_iter().filter_map(|(is_set, word)| is_set.then_some(word));
        authors.agents.iter().map(AgentName::as_str).chain(marks).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_a_calls_own_input_makes_a_change_written() {
        assert_eq!(answer(&[]), "nobody");
        assert_eq!(answer(&[("ant", RAN, Ended)]), "ant probable");
        assert_eq!(answer(&[("ant", Argument, Ended)]), "ant probable named");
        assert_eq!(answer(&[("ant", Script, Ended)]), "ant named");
    }

    #[test]
    fn the_strongest_wins_and_a_tie_is_shared() {
        assert_eq!(answer(&[("ant", Command, Ended), ("bee", Tool, Ended), ("cat", RAN, Ended)]), "bee named");
        assert_eq!(answer(&[("ant", Command, Ended), ("bee", Command, Ended)]), "ant bee named");
        assert_eq!(answer(&[("ant", Argument, Ended), ("bee", RAN, Ended)]), "ant bee probable named");
    }

    #[test]
    fn a_call_owns_nothing_until_it_is_known_to_have_run() {
        assert_eq!(answer(&[("ant", Tool, Open)]), "ant nobody");
        assert_eq!(answer(&[("ant", Tool, Open), ("bee", RAN, Ended)]), "ant nobody");
        assert_eq!(answer(&[("ant", RAN, Open), ("bee", RAN, Ended)]), "ant bee probable");
        for state in [Silent, Void] {
            assert_eq!(answer(&[("ant", Tool, state)]), "nobody");
            assert_eq!(answer(&[("ant", Tool, state), ("bee", RAN, Ended)]), "bee probable");
        }
    }

    impl CallStates for CallState {
        fn of(&self, call: Option<CallId>, _: Timestamp) -> Result<CallState> {
            Ok(call.map_or(Ended, |_| *self))
        }
    }

    #[test]
    fn a_silent_call_keeps_its_claim_until_its_end_arrives() {
        let call = Candidate { call: Some(1), agent: "ant".parse().unwrap(), basis: Command };
        let stored = Authors::among(vec![call], Timestamp::UNIX_EPOCH).settled(&Silent).unwrap();
        assert_eq!(stored.clone().resolved(&Silent).unwrap(), Authors::nobody());
        assert!(stored.resolved(&Ended).unwrap().are_all(|agent| agent.as_str() == "ant"));
    }

    #[test]
    fn reads_what_format_1_stored() {
        let stored = r#"{"unsettled": [{"seen": "2026-01-01T00:00:00Z", "calls": [{"call": 1, "agent": "ant",
            "names_file": true, "script_names_file": false}]}]}"#;
        let authors: Authors = serde_json::from_str(stored).unwrap();
        let again: Authors = serde_json::from_value(serde_json::to_value(&authors).unwrap()).unwrap();
        assert_eq!(again.unsettled[0].calls[0].basis, Command);
    }
}
