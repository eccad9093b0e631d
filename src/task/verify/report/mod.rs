//! The agent's own account of its work, every part of which is a claim to test.

mod truth;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub(super) use truth::check;

use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform::input;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"status\"")]
pub struct AgentReport {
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
    Done,
    Blocked,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"path\"")]
struct Edit {
    path: PathBuf,
    /// The first and the last.
    lines: Option<[u32; 2]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"kind\" and a \"path\"")]
struct Premise {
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
        ensure!(text.trim_start().starts_with('{'), "it must be one JSON object, such as {{\"status\": \"done\"}}");
        let report: Self = serde_json::from_str(text)?;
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

/// Agents give paths from the root, or absolute ones. `None` for one outside the repository.
fn locate(repo: &Repo, path: &Path) -> Option<RepoPath> {
    if path.is_absolute() { repo.relative(path) } else { RepoPath::default().join(path.as_os_str().as_bytes()) }
}
