//! The paths that a contract names.
//!
//! A plain path starts at the root, unlike a pattern in `.gitignore`: a change to `docs/README.md` must not pass
//! for one to `README.md`.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use crate::model::RepoPath;
use crate::policy::{Case, Patterns};

pub struct Place {
    pub written: String,
    /// Whether it starts with `!`.
    pub excludes: bool,
    /// Its meaning as a plain path, which `app/[id]/` also has.
    pub path: RepoPath,
    wildcard: Option<Patterns>,
    case: Case,
}

impl Place {
    pub fn new(written: &str, root: &Path, case: Case) -> Result<Self> {
        let body = written.strip_prefix('!').unwrap_or(written);
        ensure!(!body.trim().is_empty(), "a path cannot be empty; write \".\" for the whole repository");
        ensure!(body.trim() == body, "{written:?} starts or ends with white space");
        ensure!(!Path::new(body).starts_with(root), "{written:?} is absolute; write it from the repository's root");
        let wildcard = body.contains(['*', '?', '[']).then(|| Patterns::new(vec![body.to_owned()], case));
        let wildcard = wildcard.transpose().map_err(|bad| anyhow!(bad.message))?;
        ensure!(
            wildcard.is_some() || !body.contains(|character: char| character == '\\' || character.is_control()),
            "{written:?} holds a backslash or its escape; write / between directories"
        );
        let path = RepoPath::default().join(body.as_bytes());
        let path = path.with_context(|| format!("{written:?} is outside the repository"))?;
        Ok(Self { written: written.to_owned(), excludes: body != written, path, wildcard, case })
    }

    pub fn is_plain(&self) -> bool {
        self.wildcard.is_none() && !self.excludes
    }

    pub fn covers(&self, file: &RepoPath) -> bool {
        self.case.contains(&self.path, file) || self.wildcard.as_ref().is_some_and(|pattern| pattern.matches(file))
    }
}

pub struct Places(pub Vec<Place>);

impl Places {
    /// The last entry that covers a file decides.
    pub fn covers(&self, file: &RepoPath) -> bool {
        self.0.iter().rfind(|place| place.covers(file)).is_some_and(|place| !place.excludes)
    }
}

impl fmt::Display for Places {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(|place| place.written.as_str()).collect::<Vec<_>>().join(", "))
    }
}
