//! The policy, validated and compiled before any rule runs.

mod branches;
mod edit;
mod file;
mod history;
mod patterns;
mod protection;
mod review;
mod sources;

use anyhow::Result;

pub use file::{PolicyFile, RETIRED_KEYS, Staging};
pub use history::HistoryPolicy;
pub use patterns::{Case, Patterns};
pub use protection::{PathChange, Protection};
pub use review::ReviewPolicy;
pub use sources::{Settings, at_commit, from_entry, from_file, in_force};

use crate::model::{AgentName, Rule, Severity};
use crate::platform::input;
use file::{Level, PatternList};

pub const FILE_NAME: &str = "guard.toml";

/// Groups of choices in one pattern multiply.
const MOST_CHOICES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Policy {
    written: PolicyFile,
    pub case: Case,
    pub protections: Vec<Protection>,
    branches: globset::GlobSet,
    pub deletions: DeletionPolicy,
    pub staging: Staging,
    pub review: ReviewPolicy,
    pub history: HistoryPolicy,
    pub notices: bool,
    /// What a private checkout links to, in place of copying it.
    pub checkout_links: Patterns,
}

#[derive(Clone, Debug)]
pub struct DeletionPolicy {
    pub always_expected: Patterns,
    pub max: usize,
    pub strict: bool,
}

/// A policy's text and name, so that an error can point at its line.
struct Source<'a> {
    text: &'a str,
    name: &'a str,
    case: Case,
}

impl Source<'_> {
    fn error<T>(&self, at: &toml::Spanned<T>, message: &str) -> anyhow::Error {
        input::error_at(self.text, self.name, at.span().start, message)
    }

    fn patterns(&self, list: &PatternList) -> Result<Patterns> {
        let (mut origins, mut written) = (Vec::new(), Vec::new());
        for pattern in list {
            let groups = pattern.get_ref().split('{').map(|group| group.split(',').count());
            if groups.fold(1, usize::saturating_mul) > MOST_CHOICES {
                return Err(self.error(pattern, "this pattern offers too many choices; split it up"));
            }
            written.extend(patterns::with_each_choice(pattern.get_ref()));
            origins.resize(written.len(), pattern);
        }
        Patterns::new(written, self.case).map_err(|bad| self.error(origins[bad.index], &bad.message))
    }
}

impl Policy {
    /// `name` stands for the file in errors. Empty text gives the defaults.
    pub fn parse(text: &str, name: &str, case: Case) -> Result<Self> {
        let written = PolicyFile::parse(text).map_err(|error| input::toml_error(text, name, &error))?;
        let source = Source { text, name, case };
        let protections = written.protect.iter().map(|entry| {
            Ok(Protection {
                paths: source.patterns(&entry.paths)?,
                reason: entry.reason.clone(),
                allowed: entry.allow.iter().copied().collect(),
            })
        });
        Ok(Self {
            case,
            protections: protections.collect::<Result<_>>()?,
            branches: source.branches(&written.branches.protect)?,
            deletions: DeletionPolicy {
                always_expected: source.patterns(&written.deletions.allow)?,
                max: written.deletions.max,
                strict: written.deletions.strict,
            },
            staging: written.staging,
            review: ReviewPolicy::compile(&written.review, &source)?,
            history: HistoryPolicy::compile(&written.history, &source)?,
            notices: written.agents.notices,
            checkout_links: source.patterns(&written.checkout.link)?,
            written,
        })
    }

    /// The dotted names of the keys in it that no longer do anything.
    pub fn retired_keys(&self) -> Vec<&'static str> {
        self.written.retired.clone()
    }

    /// `None` where the rule is off.
    pub fn severity(&self, rule: Rule) -> Option<Severity> {
        match self.written.rules.get(&rule) {
            None => Some(rule.severity),
            Some(Level::Error) => Some(Severity::Error),
            Some(Level::Warn) => Some(Severity::Warn),
            Some(Level::Off) => None,
        }
    }

    /// By name or by the host's agent type, in any case. A verifier's subagents are verifiers too.
    pub fn is_verifier(&self, agent: &AgentName) -> bool {
        let lowered = |name: &str| name.to_lowercase().parse::<AgentName>().ok();
        let mut listed = self.written.agents.verifiers.iter().filter_map(|verifier| lowered(verifier));
        lowered(agent.as_str()).is_some_and(|agent| listed.any(|verifier| verifier.includes(&agent)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retired_key_opens_however_it_is_written() {
        let retired = |text| Policy::parse(text, FILE_NAME, Case::Sensitive).unwrap().retired_keys();
        assert_eq!(retired("[staging]\nstrict = true\n# agents_only = true"), [""; 0]);
        assert_eq!(retired("[staging]\nagents_only = false"), ["staging.agents_only"]);
        assert_eq!(retired("staging.agents_only = true\nhistory = { routine_snapshots = false }"), file::RETIRED_KEYS);
    }
}
