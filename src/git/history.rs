//! Refs, commits and how they are related.

use std::fmt;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use git2::ErrorCode;

use super::Repo;
use super::operation::read_note;
use crate::model::{ObjectId, RepoPath, text};

pub struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    /// The first line of the message, safe to print.
    pub subject: String,
    /// The author's name and address, and when it was written. A rebase or an amend keeps these.
    pub author: Vec<u8>,
    pub author_email: String,
}

impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} \"{}\"", self.id.short(), text::abridged(&self.subject, 50))
    }
}

/// From a commit's header, in lower case.
fn author_email(header: &[u8]) -> String {
    let email =
        header.lines().find_map(|line| line.strip_prefix(b"author ")?.split(|byte| b"<>".contains(byte)).nth(1));
    text::printable(email.unwrap_or_default().to_lowercase())
}

impl Repo {
    /// The addresses that git would give the author and the committer of a new commit, in lower case.
    pub fn own_emails(&self) -> Vec<String> {
        ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].into_iter().filter_map(|role| self.email_of(role)).collect()
    }

    /// `None` where git has no identity.
    pub fn email_of(&self, role: &str) -> Option<String> {
        Some(author_email(&[b"author ", &self.git(["var", role]).line().ok()?[..]].concat()))
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<ObjectId>> {
        if let Some(Ok(id)) = self.library.as_ref().map(|library| library.refname_to_id("HEAD")) {
            return Ok(Some(ObjectId::from_raw(id.as_bytes())));
        }
        let head = self.git(["rev-parse", "--quiet", "--verify", "HEAD"]).answer()?;
        // A damaged branch must not pass for a new one, in which nothing can have been deleted.
        if head.is_none() {
            self.git(["symbolic-ref", "HEAD"]).output().context("HEAD is damaged")?;
        }
        head.map(ObjectId::parse).transpose()
    }

    /// What a ref with this full name points at, such as `ORIG_HEAD` or `refs/stash`.
    pub fn reference(&self, name: &str) -> Result<Option<ObjectId>> {
        match self.library.as_ref().map(|library| library.refname_to_id(name)) {
            Some(Ok(id)) => Ok(Some(ObjectId::from_raw(id.as_bytes()))),
            Some(Err(error)) if error.code() == ErrorCode::NotFound => Ok(None),
            _ => self.find_commit(name),
        }
    }

    /// The commit that a revision names, if any.
    pub fn find_commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let git = self.git(["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
        git.answer()?.map(ObjectId::parse).transpose()
    }

    /// The commit that a user's revision names.
    pub fn resolve_commit(&self, revision: &str) -> Result<ObjectId> {
        match self.find_commit(revision)? {
            Some(commit) => Ok(commit),
            None => bail!("unknown revision `{revision}`{}", self.shallow_hint()),
        }
    }

    /// The commits that revisions and ranges name, as `cherry-pick` and `revert` read them.
    pub fn commits_named(&self, revisions: &[String], oldest_first: bool) -> Result<Vec<ObjectId>> {
        let git = self.git(["rev-list", "--no-walk=unsorted", "--end-of-options"]).args(revisions).arg("--");
        let mut commits: Vec<_> = git.output()?.lines().map(ObjectId::parse).collect::<Result<_>>()?;
        if oldest_first && revisions.iter().any(|revision| revision.contains("..")) {
            commits.reverse();
        }
        Ok(commits)
    }

    /// The commit of each line of a file on disk that has one, by the line's number from 1.
    pub fn commits_of_lines(&self, path: &RepoPath) -> Result<HashMap<usize, ObjectId>> {
        let mut commits = HashMap::new();
        if self.entry_in_head(path)?.is_none() {
            return Ok(commits);
        }
        let blame = self.git(["blame", "--porcelain", "--no-textconv", "--"]).args([path.as_path()]).output()?;
        // Each line's header has its commit, and its numbers then and now.
        for line in blame.lines().filter(|line| !line.starts_with(b"\t")) {
            let words: Vec<_> = line.fields().collect();
            let [id, _, number, ..] = words[..] else { continue };
            if let Some(id) = ObjectId::parse(id).ok().filter(|_| id.iter().any(|digit| *digit != b'0')) {
                commits.insert(number.to_str()?.parse()?, id);
            }
        }
        Ok(commits)
    }

    pub fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Result<Option<ObjectId>> {
        self.git(["merge-base", one.as_str(), other.as_str()]).answer()?.map(ObjectId::parse).transpose()
    }

    /// The values of a trailer on the commits that `tip` has and `start` has not, the latest first.
    pub fn trailers(&self, key: &str, start: &ObjectId, tip: &ObjectId) -> Result<Vec<(ObjectId, Vec<u8>)>> {
        let format = format!("--format=%H%x00%(trailers:key={key},valueonly,unfold,separator=%x00)");
        let listing =
            self.git(["rev-list", "--no-commit-header", &format, &format!("{start}..{tip}"), "--"]).output()?;
        let commits = listing.lines().filter_map(|line| line.split_once_str("\0"));
        let values = commits.flat_map(|(id, values)| values.split_str("\0").map(move |value| (id, value)));
        values
            .filter(|(_, value)| !value.is_empty())
            .map(|(id, value)| Ok((ObjectId::parse(id)?, value.to_vec())))
            .collect()
    }

    /// Ends a message about missing history.
    pub fn shallow_hint(&self) -> &'static str {
        if self.common_dir().join("shallow").exists() {
            "; this clone is shallow, so try `git fetch --unshallow`"
        } else {
            ""
        }
    }

    pub fn commit(&self, id: &ObjectId) -> Result<Commit> {
        let object = self.object(id)?;
        let (header, message) = object.split_once_str("\n\n").unwrap_or((&object, b""));
        let ids =
            |field: &'static [u8]| header.lines().filter_map(move |line| line.strip_prefix(field)).map(ObjectId::parse);
        Ok(Commit {
            id: id.clone(),
            tree: ids(b"tree ").next().with_context(|| format!("{id} is not a commit"))??,
            parents: ids(b"parent ").collect::<Result<_>>()?,
            author: header.lines().find_map(|line| line.strip_prefix(b"author ")).unwrap_or_default().to_vec(),
            author_email: author_email(header),
            subject: text::printable(message.lines().next().unwrap_or_default()),
        })
    }

    /// Whether a commit is a stash or one of guard's snapshots, which no check has seen.
    pub fn is_uncommitted_work(&self, id: &ObjectId) -> Result<bool> {
        // A shallow clone may lack a merge's second parent, but never a stash's, which was made here.
        let index = self.commit(id)?.parents.get(1).and_then(|parent| self.commit(parent).ok());
        Ok(index.is_some_and(|index| index.subject.starts_with("index on ")) || self.own_commit(id)?.is_some())
    }

    /// Up to `limit` commits from `tip` along first parents, as far as this clone has them.
    pub fn first_parents(&self, tip: &ObjectId, limit: usize) -> Result<Vec<Commit>> {
        let boundary = read_note(&self.common_dir().join("shallow"))?;
        let mut commits = Vec::new();
        let mut next = Some(tip.clone());
        while let Some(id) = next.filter(|_| commits.len() < limit) {
            let commit = self.commit(&id)?;
            next = commit.parents.first().filter(|_| !boundary.contains_str(id.as_str())).cloned();
            commits.push(commit);
        }
        Ok(commits)
    }
}
