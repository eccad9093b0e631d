//! Where policies come from. A change is judged under every one in force, so it cannot loosen its own check.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use toml::Spanned;

use super::{Case, FILE_NAME, Policy};
use crate::git::Repo;
use crate::model::{Entry, Mode, ObjectId, RepoPath};
use crate::platform::input;

/// HEAD's policy and the working tree's, else the main worktree's, else the defaults. Never empty.
pub fn in_force(repo: &Repo) -> Result<Vec<Policy>> {
    let Settings { policies, unreadable } = Settings::of(repo);
    unreadable.map_or(Ok(policies), Err)
}

/// The policies in force, for work that must go on while one of them has a typo.
pub struct Settings {
    /// Those that can be read.
    pub policies: Vec<Policy>,
    /// Why another cannot.
    pub unreadable: Option<anyhow::Error>,
}

impl Settings {
    pub fn of(repo: &Repo) -> Self {
        let read = || {
            let mut texts = texts_in(repo)?;
            if texts.is_empty()
                && let Some(main) = repo.main_worktree()?
            {
                texts = texts_in(&main)?;
            }
            texts.dedup_by(|one, other| matches!((one, other), (Ok((one, _)), Ok((other, _))) if one == other));
            if texts.is_empty() {
                texts.push(Ok(Default::default()));
            }
            let case = Case::of(repo)?;
            anyhow::Ok(texts.into_iter().map(move |text| text.and_then(|(text, name)| parse(repo, &text, &name, case))))
        };
        let mut settings = Self { policies: Vec::new(), unreadable: None };
        for policy in read().map_or_else(|error| vec![Err(error)], Iterator::collect) {
            match policy {
                Ok(policy) => settings.policies.push(policy),
                Err(error) => drop(settings.unreadable.get_or_insert(error)),
            }
        }
        settings
    }

    /// If the working tree's cannot be read, HEAD's still applies. With neither, the defaults do not stand in.
    pub fn readable(&self) -> Result<&[Policy]> {
        match &self.unreadable {
            Some(error) if self.policies.is_empty() => bail!("{error:#}"),
            _ => Ok(&self.policies),
        }
    }
}

/// The policy that a commit holds, else the defaults.
pub fn at_commit(repo: &Repo, commit: &ObjectId) -> Result<Policy> {
    let name = format!("{}:{FILE_NAME}", commit.short());
    Policy::parse(&committed_text(repo, commit, &name)?.unwrap_or_default(), &name, Case::of(repo)?)
}

pub fn from_entry(repo: &Repo, entry: &Entry, name: &str) -> Result<Policy> {
    Policy::parse(&text_of(repo, entry, name)?, name, Case::of(repo)?)
}

pub fn from_file(repo: &Repo, path: &Path) -> Result<Policy> {
    parse(repo, &input::read_text(path)?, &path.display().to_string(), Case::of(repo)?)
}

/// A leading slash means the repository's root, so a path of this machine would match nothing. A committed policy with
/// one still opens, or it could not be mended.
fn parse(repo: &Repo, text: &str, name: &str, case: Case) -> Result<Policy> {
    let policy = Policy::parse(text, name, case)?;
    let is_absolute = |pattern: &&Spanned<String>| {
        let pattern = pattern.get_ref().trim_start_matches('!');
        let Some(top) = pattern.strip_prefix('/').and_then(|rest| rest.split_once('/')).map(|(top, _)| top) else {
            return pattern.starts_with("~/");
        };
        !repo.root().join(top).exists()
            && (["home", "Users"].contains(&top) || repo.relative(Path::new(pattern)).is_some())
    };
    if let Some(pattern) = policy.written.path_patterns().find(is_absolute).filter(|_| !name.starts_with("HEAD:")) {
        let message =
            format!("bad pattern {:?}: it is an absolute path; write it from the repository's root", pattern.get_ref());
        return Err(input::error_at(text, name, pattern.span().start, &message));
    }
    Ok(policy)
}

/// Each text with its name. The working tree's comes first, so that a shared error names the file to edit.
fn texts_in(repo: &Repo) -> Result<Vec<Result<(String, String)>>> {
    let mut texts = Vec::new();
    let path = repo.root().join(FILE_NAME);
    if path.symlink_metadata().is_ok() {
        texts.push(input::read_text(&path).map(|text| (text, path.display().to_string())));
    }
    if let Some(head) = repo.head()? {
        let name = format!("HEAD:{FILE_NAME}");
        texts.extend(committed_text(repo, &head, &name).transpose().map(|text| Ok((text?, name))));
    }
    Ok(texts)
}

fn committed_text(repo: &Repo, commit: &ObjectId, name: &str) -> Result<Option<String>> {
    repo.entry_at(commit, &RepoPath::new(FILE_NAME))?.map(|entry| text_of(repo, &entry, name)).transpose()
}

fn text_of(repo: &Repo, entry: &Entry, name: &str) -> Result<String> {
    ensure!(
        entry.mode != Mode::Symlink,
        "{name} is a symlink, whose target could change unchecked; commit the file itself"
    );
    ensure!(entry.mode.is_file(), "{name} is not a file");
    input::decode(repo.blob(&entry.id)?.as_slice(), name)
}
