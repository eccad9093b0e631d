//! `guard.toml` as it is written. The comments here are also the JSON schema's descriptions.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::model::{ChangeKind, Rule};

pub type PatternList = Vec<Spanned<String>>;

/// Keys that earlier releases had. A policy may still hold them, and they do nothing.
pub const RETIRED_KEYS: [&str; 2] = ["staging.agents_only", "history.routine_snapshots"];

/// Guard's policy for one repository. Everything is optional.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "guard.toml")]
pub struct PolicyFile {
    /// Paths that commits may not change.
    pub protect: Vec<Protect>,
    pub branches: Branches,
    pub deletions: Deletions,
    pub staging: Staging,
    /// The level of any rule.
    pub rules: BTreeMap<Rule, Level>,
    pub agents: Agents,
    pub review: Review,
    pub history: History,
    pub checkout: Checkout,
    #[serde(skip)]
    pub retired: Vec<&'static str>,
}

impl PolicyFile {
    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut root = DeTable::parse(text)?;
        let retired = RETIRED_KEYS.into_iter().filter(|key| remove(root.get_mut(), key).is_some()).collect();
        Ok(Self { retired, ..Self::deserialize(Deserializer::from(root))? })
    }

    pub fn path_patterns(&self) -> impl Iterator<Item = &Spanned<String>> {
        let lists =
            [&self.deletions.allow, &self.review.paths, &self.history.keep, &self.history.skip, &self.checkout.link];
        self.protect.iter().map(|entry| &entry.paths).chain(lists).flatten()
    }
}

fn remove<'a>(root: &mut DeTable<'a>, dotted_key: &str) -> Option<Spanned<DeValue<'a>>> {
    let (table, key) = dotted_key.split_once('.')?;
    let DeValue::Table(table) = root.get_mut(table)?.get_mut() else { return None };
    table.remove(key)
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Checkout {
    /// Patterns of ignored paths that a private checkout links to, in place of copying them.
    #[schemars(with = "Vec<String>")]
    pub link: PatternList,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Protect {
    /// Patterns, as in .gitignore.
    #[schemars(with = "Vec<String>")]
    pub paths: PatternList,
    /// Shown in refusals.
    pub reason: Option<String>,
    /// The kinds of change that are allowed all the same.
    #[serde(default)]
    pub allow: BTreeSet<ChangeKind>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Branches {
    /// Branches that an agent may not commit on, push to, reset or delete. A star matches anything.
    #[schemars(with = "Vec<String>")]
    pub protect: PatternList,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Deletions {
    /// Patterns whose deletion is always expected.
    #[schemars(with = "Vec<String>")]
    pub allow: PatternList,
    /// Above this many deletions, staging by name is not enough.
    pub max: usize,
    /// Staging by name is never enough.
    pub strict: bool,
}

impl Default for Deletions {
    fn default() -> Self {
        Self { allow: Vec::new(), max: 20, strict: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Staging {
    /// The most paths that a commit may hold which nobody named.
    pub max_unnamed: usize,
    /// Refuse a sweep even where it takes only the agent's own work.
    pub strict: bool,
}

impl Default for Staging {
    fn default() -> Self {
        Self { max_unnamed: 20, strict: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Error,
    Warn,
    Off,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agents {
    /// Agent names or host agent types that may only read, test and edit in place.
    pub verifiers: Vec<String>,
    /// Whether agents are told of each other, and of what became of their lines.
    pub notices: bool,
}

impl Default for Agents {
    fn default() -> Self {
        Self { verifiers: Vec::new(), notices: true }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    /// Commits that touch these patterns need the review gate.
    #[schemars(with = "Vec<String>")]
    pub paths: PatternList,
    /// How many distinct reviewers must pass the change.
    #[schemars(with = "usize", range(min = 1))]
    pub quorum: Spanned<usize>,
    /// How many distinct vendors those reviewers must come from.
    #[schemars(with = "usize", range(min = 1))]
    pub vendors: Spanned<usize>,
    /// How many reviewers may fail it.
    pub max_dissent: usize,
    /// How long a pass counts, at most 24h.
    #[schemars(with = "String")]
    pub max_age: Spanned<String>,
    /// Model name patterns, and their vendors, beyond the built-in ones.
    pub vendor_of: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// Whether to record what agents do to the working tree.
    pub enabled: bool,
    /// Patterns of ignored paths to record, beyond the usual ones.
    #[schemars(with = "Vec<String>")]
    pub keep: PatternList,
    /// Patterns of paths that are never recorded, and may be destroyed freely.
    #[schemars(with = "Vec<String>")]
    pub skip: PatternList,
    /// How much space it may take. The oldest steps go first.
    #[schemars(with = "String")]
    pub max_size: Spanned<String>,
    /// How long a step is kept.
    #[schemars(with = "String")]
    pub max_age: Spanned<String>,
    /// Whether to keep the start of each prompt.
    pub prompts: bool,
}

impl Default for History {
    fn default() -> Self {
        let [max_size, max_age] = ["2GiB", "14d"].map(|text| Spanned::new(0..0, text.to_owned()));
        Self { enabled: true, keep: Vec::new(), skip: Vec::new(), max_size, max_age, prompts: true }
    }
}

impl Default for Review {
    fn default() -> Self {
        Self {
            paths: Vec::new(),
            quorum: Spanned::new(0..0, 1),
            vendors: Spanned::new(0..0, 1),
            max_dissent: 0,
            max_age: Spanned::new(0..0, "4h".to_owned()),
            vendor_of: BTreeMap::new(),
        }
    }
}
