//! The agent's own account of its work, every part of which is a claim to test.

mod truth;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::{Error, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(super) use truth::check;

use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform::input;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"status\"")]
pub struct AgentReport {
    #[serde(deserialize_with = "in_any_case")]
    status: Status,
    changed: Option<Vec<Edit>>,
    commit: Option<String>,
    because: Option<Vec<Premise>>,
    /// Words for people, which claim nothing that guard could test.
    #[serde(rename = "summary")]
    _summary: Option<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    #[serde(alias = "completed", alias = "complete", alias = "success", alias = "succeeded", alias = "finished")]
    Done,
    Blocked,
}

#[derive(Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "a path, or an object with a \"path\"")]
struct Edit {
    path: PathBuf,
    /// The first and the last.
    lines: Option<[u32; 2]>,
}

impl<'de> Deserialize<'de> for Edit {
    fn deserialize<D: Deserializer<'de>>(entry: D) -> Result<Self, D::Error> {
        match Value::deserialize(entry)? {
            Value::String(path) => Ok(Self { path: path.into(), lines: None }),
            other => Self::deserialize(other).map_err(D::Error::custom),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"kind\" and a \"path\"")]
struct Premise {
    #[serde(deserialize_with = "in_any_case")]
    kind: PremiseKind,
    path: PathBuf,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum PremiseKind {
    Conflict,
    Missing,
    Exists,
    Claimed,
}

impl AgentReport {
    pub fn read(path: &Path) -> Result<Self> {
        let text = input::read_text(path)?;
        Self::parse(&text).with_context(|| format!("{} is no valid report", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let report: Self = serde_json::from_str(&object_in(text)?)?;
        for [first, last] in report.edits().iter().filter_map(|edit| edit.lines) {
            ensure!(1 <= first && first <= last, "[{first}, {last}] is not a first and a last line, counted from 1");
        }
        let mut paths = report.edits().iter().map(|edit| &edit.path).chain(report.premises().iter().map(|it| &it.path));
        ensure!(paths.all(|path| !path.as_os_str().is_empty()), "a path cannot be empty");
        Ok(report)
    }

    fn edits(&self) -> &[Edit] {
        self.changed.as_deref().unwrap_or_default()
    }

    fn premises(&self) -> &[Premise] {
        self.because.as_deref().unwrap_or_default()
    }
}

fn in_any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(word: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(word)?.trim().to_lowercase().into_deserializer())
}

/// Models put the object in a Markdown fence, with words around it, or answer with the status alone.
fn object_in(text: &str) -> Result<String> {
    let word = text.trim_matches(|letter: char| letter.is_whitespace() || "`*.!\"".contains(letter));
    if in_any_case::<_, Status>(Value::from(word)).is_ok() {
        return Ok(format!(r#"{{"status": "{word}"}}"#));
    } else if text.trim_start().starts_with('{') {
        return Ok(text.to_owned());
    }
    // A fence starts a line, which three backticks in a JSON string cannot.
    let lines: Vec<_> = text.lines().collect();
    let parts = lines.split(|line| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence)));
    let fenced = parts.skip(1).step_by(2).map(|lines| lines.join("\n"));
    let mut objects: Vec<_> =
        fenced.filter(|block| block.trim_start().starts_with('{') && block.contains("\"status\"")).collect();
    ensure!(objects.len() < 2, "it holds {} reports, and must hold one", objects.len());
    objects.pop().context("it must be one JSON object, such as {\"status\": \"done\"}, alone or in a Markdown fence")
}

/// Agents give paths from the root, or absolute ones. `None` for one outside the repository.
fn locate(repo: &Repo, path: &Path) -> Option<RepoPath> {
    if path.is_absolute() { repo.relative(path) } else { RepoPath::default().join(path.as_os_str().as_bytes()) }
}
