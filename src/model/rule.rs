use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Warn,
    Error,
}

/// A name that a finding can carry and that `[rules]` accepts. Each file in `rules/` registers its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    /// The findings of a lower rank matter more, and come first.
    pub rank: u8,
    pub name: &'static str,
    /// Unless the policy says otherwise.
    pub severity: Severity,
}

inventory::collect!(Rule);

static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut rules: Vec<_> = inventory::iter::<Rule>().collect();
    rules.sort();
    rules.iter().map(|rule| rule.name).collect()
});

impl Rule {
    pub fn named(name: &str) -> Option<Self> {
        inventory::iter::<Self>().find(|rule| rule.name == name).copied()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| de::Error::unknown_variant(&name, &NAMES))
    }
}

impl JsonSchema for Rule {
    fn schema_name() -> Cow<'static, str> {
        "Rule".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": *NAMES })
    }
}
