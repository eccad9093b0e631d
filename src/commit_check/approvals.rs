//! `Guard-Approve: PATH` trailers, by which a person's approval travels with a branch.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::git::{Commit, Repo};
use crate::model::{Finding, ObjectId, RepoPath, Severity, text};

const KEY: &str = "Guard-Approve";

#[derive(Default)]
pub struct Approvals(BTreeMap<RepoPath, Commit>);

impl Approvals {
    /// Those of the commits that `tip` has and `start` has not. A value that is no path in the repository approves nothing.
    pub fn in_range(repo: &Repo, start: &ObjectId, tip: &ObjectId) -> Result<Self> {
        let mut approvals = BTreeMap::new();
        for (id, value) in repo.trailers(KEY, start, tip)? {
            let path = text::git_unquoted(&value).filter(|path| !path.is_empty());
            if let Some(path) = path.and_then(|path| RepoPath::default().join(&path)) {
                approvals.insert(path, repo.commit(&id)?);
            }
        }
        Ok(Self(approvals))
    }

    /// Turns what is approved of a refusal into a warning for each approving commit.
    pub fn apply(&self, finding: Finding) -> Vec<Finding> {
        if self.0.is_empty() || !finding.refuses() || finding.paths.is_empty() {
            return vec![finding];
        }
        let mut by_commit = BTreeMap::<_, Vec<_>>::new();
        for path in &finding.paths {
            let commit = path.containers().find_map(|container| self.0.get(container));
            by_commit.entry(commit.map(ToString::to_string)).or_default().push(path.clone());
        }
        let whole = Finding { paths: Vec::new(), ..finding };
        let is_split = by_commit.len() > 1;
        let part = |(commit, paths): (Option<String>, Vec<RepoPath>)| {
            let share = if is_split { format!("{} of them ", paths.len()) } else { String::new() };
            match commit {
                Some(commit) => {
                    let message = format!("{} ({share}approved in {commit})", whole.message);
                    Finding { severity: Severity::Warn, paths, message, hint: None, ..whole.clone() }
                }
                None if is_split => {
                    Finding { paths, message: format!("{} ({share}not approved)", whole.message), ..whole.clone() }
                }
                None => Finding { paths, ..whole.clone() },
            }
        };
        by_commit.into_iter().map(part).collect()
    }
}

/// The commit that approves these files and directories, and takes nothing that is staged.
pub fn command(places: &[RepoPath]) -> String {
    let trailer = |place: &RepoPath| {
        // Git trims a trailer's value.
        let value = match text::git_quoted(place.as_bytes()) {
            plain if plain.trim() != plain => format!("\"{}\"", plain.replace('\\', r"\\").replace('"', "\\\"")),
            _ if place.is_root() => ".".to_owned(),
            value => value,
        };
        format!("--trailer {}", text::shell_word(format!("{KEY}: {value}")))
    };
    let trailers: Vec<_> = places.iter().map(trailer).collect();
    format!("git commit --allow-empty {} --only -m 'Approve what guard refused'", trailers.join(" "))
}
