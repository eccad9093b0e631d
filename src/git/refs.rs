//! Branches, tags and stashes, and which commits only they hold.

use std::ffi::OsStr;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::replay::Replay;
use super::repo::Repo;
use crate::model::{Change, ObjectId, RepoPath};

/// How many commits are searched for a branch's changes, and how many of those are tried by merging.
const SEARCHED_COMMITS: &str = "--max-count=2000";
const TRIED_MERGES: usize = 40;
const SEARCHED_PATHS: usize = 200;

pub struct Stash {
    pub id: ObjectId,
    /// The branch that it was made on.
    pub branch: Option<String>,
}

fn revisions<'a>(tips: impl IntoIterator<Item = &'a ObjectId>, kept: impl IntoIterator<Item = &'a ObjectId>) -> String {
    tips.into_iter().map(|id| format!("{id}\n")).chain(kept.into_iter().map(|id| format!("^{id}\n"))).collect()
}

impl Repo {
    /// The object that a revision names, of whatever type.
    pub fn find_object(&self, revision: &str) -> Result<Option<ObjectId>> {
        match self.git(["rev-parse", "--quiet", "--verify", "--end-of-options", revision]).answer() {
            // Git fails outright on an upstream or a reflog entry that is not there, and on a path outside the tree.
            Err(_) if revision.contains("@{") || revision.contains([':', '\0']) => Ok(None),
            found => Ok(found?.and_then(|id| ObjectId::parse(id).ok())),
        }
    }

    /// The full name of the branch that is checked out. `None` when HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let name = match self.library.as_ref().map(|library| library.find_reference("HEAD")) {
            Some(Ok(head)) => head.symbolic_target_bytes().map(<[u8]>::to_vec),
            _ => self.git(["symbolic-ref", "--quiet", "HEAD"]).answer()?,
        };
        Ok(name.map(|name| name.to_str_lossy().into_owned()))
    }

    /// The full name of the branch that `git checkout -` goes to.
    pub fn previous_branch(&self) -> Result<Option<String>> {
        let name = self.git(["rev-parse", "--quiet", "--verify", "--symbolic-full-name", "@{-1}"]).answer()?;
        Ok(name.filter(|name| !name.is_empty()).map(|name| name.to_str_lossy().into_owned()))
    }

    /// The full names of `main`, `master` and the branch that origin has as its default.
    pub fn default_branches(&self) -> Result<Vec<String>> {
        let remote = self.git(["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]).answer()?;
        let own = remote.map(|name| name.to_str_lossy().replacen("refs/remotes/origin/", "refs/heads/", 1));
        Ok(["refs/heads/main", "refs/heads/master"].map(str::to_owned).into_iter().chain(own).collect())
    }

    /// Whether removing the repository would lose a stash, or a commit that no remote has.
    pub fn holds_only_copies(&self) -> Result<bool> {
        let refs = self.lasting_refs()?;
        let tips = |prefix| refs.iter().filter(move |(name, _)| name.starts_with(prefix)).map(|(_, id)| id);
        Ok(self.reference("refs/stash")?.is_some()
            || !self.commits_only_in(tips("refs/heads/"), tips("refs/remotes/"))?.is_empty())
    }

    /// `None` for a word that is no branch's short name.
    pub fn branch_tip(&self, name: &str) -> Result<Option<ObjectId>> {
        let is_name = !name.contains(['~', '^', ':', '\0']) && !name.contains("@{") && name.len() < 250;
        Ok(is_name.then(|| self.reference(&format!("refs/heads/{name}"))).transpose()?.flatten())
    }

    /// Newest first.
    pub fn stashes(&self) -> Result<Vec<Stash>> {
        let git = self.git(["stash", "list", "--no-show-signature", "--format=%H %gs"]);
        let stash = |line: &[u8]| {
            let (id, subject) = line.split_once_str(" ")?;
            let rest = subject.strip_prefix(b"WIP on ").or(subject.strip_prefix(b"On "));
            let branch =
                rest.and_then(|rest| rest.split_once_str(": ")).map(|(name, _)| name.to_str_lossy().into_owned());
            Some(Stash { id: ObjectId::parse(id).ok()?, branch })
        };
        git.output()?.lines().map(|line| stash(line).context("git listed an unknown kind of stash")).collect()
    }

    /// Branches, tags and remote branches, by their full names.
    pub fn lasting_refs(&self) -> Result<Vec<(String, ObjectId)>> {
        self.refs(["refs/heads", "refs/tags", "refs/remotes"])
    }

    /// The local and remote branches that have any of these commits, with their tips.
    pub fn refs_containing(&self, commits: &[&ObjectId]) -> Result<Vec<(String, ObjectId)>> {
        let filters = commits.iter().map(|id| format!("--contains={id}"));
        let filters = filters.chain(["refs/heads", "refs/remotes"].map(str::to_owned));
        if commits.is_empty() { Ok(Vec::new()) } else { self.refs(filters) }
    }

    /// What `git for-each-ref` lists for these arguments, whether or not the objects can be read.
    pub fn refs(&self, filters: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<(String, ObjectId)>> {
        let format = "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)";
        let listing = self.git(["for-each-ref", format]).args(filters).output()?;
        let refs = listing.lines().filter_map(|line| line.split_once_str(" "));
        refs.map(|(id, name)| Ok((name.to_str_lossy().into_owned(), ObjectId::parse(id)?))).collect()
    }

    /// The commits that `tips` reach and `kept` do not, newest first.
    pub fn commits_only_in<'a>(
        &self,
        tips: impl IntoIterator<Item = &'a ObjectId>,
        kept: impl IntoIterator<Item = &'a ObjectId>,
    ) -> Result<Vec<ObjectId>> {
        self.git(["rev-list", "--stdin"]).input(revisions(tips, kept)).output()?.lines().map(ObjectId::parse).collect()
    }

    /// The latest commits that `tips` reach and `base` does not, among them those that change any of `paths`.
    pub fn commits_changing(&self, paths: &[RepoPath], tips: &[ObjectId], base: &ObjectId) -> Result<Vec<ObjectId>> {
        let git = self.git(["rev-list", "--full-history", "--max-count=200", "--stdin"]).within(paths);
        git.input(revisions(tips, [base])).output()?.lines().map(ObjectId::parse).collect()
    }

    /// Whether a commit that `kept` reach has every change that only `tip` brings, as after a squash or a rebase.
    pub fn has_changes_of(&self, tip: &ObjectId, kept: &[ObjectId]) -> Result<bool> {
        let listing = self.git(["rev-list", "--boundary", "--stdin"]).input(revisions([tip], kept)).output()?;
        let Some(fork) = listing.lines().find_map(|line| line.strip_prefix(b"-")) else { return Ok(false) };
        let changes = self.changes_between(&ObjectId::parse(fork)?, tip)?;
        let paths = || changes.iter().map(|change| &change.path);
        let listed: Vec<_> =
            paths().map(RepoPath::as_bytes).filter(|path| !path.contains(&b'\n')).take(SEARCHED_PATHS).collect();
        if listed.is_empty() {
            return Ok(false);
        }
        let search = [revisions(kept, [tip]).as_bytes(), b"--\n", &bstr::join("\n", listed), b"\n"].concat();
        let git = self.git(["rev-list", "--no-merges", "--full-history", SEARCHED_COMMITS, "--stdin"]);
        let drivers = self.merge_drivers(paths())?.into_iter().filter(|(_, driver)| driver != b"union");
        let driven: Vec<_> = drivers.map(|(path, _)| path).collect();
        let mut candidates = Vec::new();
        for line in git.input(search).output()?.lines() {
            let commit = ObjectId::parse(line)?;
            let entries = self.entries_at(&commit, paths())?;
            let is_same = |change: &Change| entries.get(&change.path) == change.new.as_ref();
            if changes.iter().all(is_same) {
                return Ok(true);
            }
            let mut others = changes.iter().filter(|change| !is_same(change));
            // A merge driver may drop a side and call the merge clean.
            if others.all(|change| entries.get(&change.path) != change.old.as_ref() && !driven.contains(&change.path)) {
                candidates.push(commit);
            }
        }
        // The newest has most likely got the changes, and the oldest have least likely been edited over them.
        for commit in candidates.iter().take(1).chain(candidates.iter().skip(1).rev()).take(TRIED_MERGES) {
            let mut replay = Replay::in_scratch(self, commit)?;
            replay.merge(tip)?;
            if replay.conflicted.is_empty() && replay.clean_changes()?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The files and directories at the root of a commit.
    pub fn top_names(&self, commit: &ObjectId) -> Result<Vec<RepoPath>> {
        let listing = self.git(["ls-tree", "-z", "--name-only", "--full-tree", commit.as_str()]).output()?;
        Ok(listing.split_str("\0").filter(|name| !name.is_empty()).map(RepoPath::new).collect())
    }

    /// Whether git has it built in, or finds a program for it.
    pub fn has_subcommand(&self, name: &str) -> Result<bool> {
        Ok(self.git(["--list-cmds=main,others"]).output()?.lines().any(|known| known == name.as_bytes()))
    }

    /// The commits that a branch or HEAD has been at, as far as its reflog goes.
    pub fn past_tips(&self, name: &str) -> Result<Vec<ObjectId>> {
        let git = self.git(["rev-list", "--walk-reflogs", "--end-of-options", name, "--"]);
        git.output()?.lines().map(ObjectId::parse).collect()
    }
}
