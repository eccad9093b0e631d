//! A task's contract as it is written. The comments here are also the JSON schema's descriptions.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

pub type Text = Spanned<String>;

/// What must hold when a task is done. Paths start at the repository's root. In a list they name files or
/// directories, and may hold the wildcards of .gitignore.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "guard task contract")]
pub struct ContractFile {
    /// Where the task may change files. Changes elsewhere fail, unless they lie in another agent's claim.
    #[schemars(with = "Option<Vec<String>>")]
    pub scope: Option<Vec<Text>>,
    /// Each of these must differ from the base.
    #[schemars(with = "Vec<String>")]
    pub must_change: Vec<Text>,
    /// The file that the agent writes when it cannot go on.
    #[schemars(with = "Option<String>")]
    pub blocker: Option<Text>,
    /// Files that must exist, not be blank, and be new since the base.
    pub artifact: Vec<ArtifactEntry>,
    /// Patterns that no file may hold.
    pub absent: Vec<PatternEntry>,
    /// Patterns that some file must hold.
    pub present: Vec<PatternEntry>,
    /// Commands that must exit with 0.
    pub command: Vec<CommandEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArtifactEntry {
    /// One file.
    #[schemars(with = "String")]
    pub path: Text,
    /// Regular expressions that the file must all match. `^` and `$` match at each line.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub matches: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PatternEntry {
    /// A regular expression, matched line by line unless it holds `\n` or `(?s)`.
    #[schemars(with = "String")]
    pub pattern: Text,
    /// Where to look; by default, in every file that is not ignored. Matching no file is a failure.
    #[serde(rename = "in")]
    #[schemars(with = "Option<Vec<String>>")]
    pub within: Option<Spanned<Vec<Text>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandEntry {
    /// A line for `sh`, run at the repository's root.
    #[schemars(with = "String")]
    pub run: Text,
    /// How long each run of it may take, such as 90s or 1h; by default 10m.
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Text>,
    /// Runs the command in a scratch copy, where it must pass, and then fail with these paths as they are at the base.
    #[schemars(with = "Option<Vec<String>>")]
    pub fails_without: Option<Spanned<Vec<Text>>>,
    /// A regular expression that the output of that failure must match. Without it, any failure counts except
    /// one to build or start.
    #[schemars(with = "Option<String>")]
    pub fails_with: Option<Text>,
}
