//! The names that guard makes up for a host's conversations, and which names belong together.

use super::Host;
use crate::model::AgentName;

/// Enough that two of a repository's conversations will not share a name, and so each other's work.
const HASH_DIGITS: usize = 8;

/// Stands for a conversation or a subagent that cannot be told. Such a caller owns nothing.
pub const UNKNOWN: &str = "?";

impl AgentName {
    pub fn derived(host: &Host, conversation: Option<&str>) -> Self {
        // Codex's ids share their first digits.
        let hash = conversation.map(|id| blake3::hash(id.trim().as_bytes()).to_hex());
        let name = format!("{}-{}", host.name, hash.as_ref().map_or(UNKNOWN, |hash| &hash[..HASH_DIGITS]));
        name.parse().expect("a host has a name")
    }

    /// For a derived name: its host, and what follows that.
    pub fn derivation(&self) -> Option<(&'static Host, &str)> {
        let (host, rest) = self.as_str().split_once('-')?;
        let hash = rest.split('/').next()?;
        let is_hash =
            hash == UNKNOWN || hash.len() == HASH_DIGITS && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
        Host::named(host).filter(|_| is_hash).map(|host| (host, rest))
    }

    /// Whether guard made the name up, for an agent that was given none or for one of its subagents.
    pub fn is_derived(&self) -> bool {
        self.derivation().is_some()
    }

    pub fn is_uncertain(&self) -> bool {
        self.as_str().split(['-', '/']).any(|part| part == UNKNOWN)
    }

    /// Hosts imitate each other, so not every event of a conversation is known for its host's.
    pub fn is_same_agent(&self, other: &Self) -> bool {
        self == other || self.derivation().zip(other.derivation()).is_some_and(|((_, one), (_, other))| one == other)
    }

    /// Whether the two share claims, declarations and commits: one is the other or its subagent, or may be.
    pub fn is_kin(&self, other: &Self) -> bool {
        let is_doubtful = (self.is_uncertain() || other.is_uncertain()) && self.root().is_same_agent(&other.root());
        let is_above = |one: &Self, other: &Self| other.lineage().any(|above| above.is_same_agent(one));
        is_above(self, other) || is_above(other, self) || is_doubtful
    }
}
