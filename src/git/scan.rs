//! What the history asks of git at each scan.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use bstr::ByteSlice;

use super::diff::parse_paths;
use super::repo::Repo;
use super::scratch::{IndexEntry, ScratchIndex};
use super::status::{STATUS, Status};
use crate::model::{ObjectId, RepoPath};

/// Begins guard's own entries in the reflog.
const UNDO: &str = "guard undo";
const MOVES_READ: &str = "--max-count=50";

/// One entry of HEAD's reflog.
pub struct HeadMove {
    pub from: ObjectId,
    pub to: ObjectId,
    action: Vec<u8>,
}

impl HeadMove {
    /// Whether it committed what was on disk, rather than what another commit held.
    pub fn is_commit(&self) -> bool {
        self.action.starts_with(b"commit") && !self.action.starts_with(b"commit (merge)")
    }

    pub(super) fn is_git_reset(&self) -> bool {
        self.action.starts_with(b"reset: ")
    }

    pub fn is_reset(&self) -> bool {
        self.is_git_reset() || self.action.starts_with(UNDO.as_bytes())
    }

    pub fn is_checkout(&self) -> bool {
        self.action.starts_with(b"checkout:")
    }

    /// Whether HEAD went to a new commit, rather than to one that there was.
    pub fn makes_commit(&self) -> bool {
        let (command, rest) = self.action.split_once_str(": ").unwrap_or((&self.action, b""));
        let only_moves =
            ["(start)", "(finish)", "(abort)", "(reset)"].iter().any(|end| command.ends_with(end.as_bytes()));
        let only_moves = only_moves || command == b"branch";
        let is_fast_forward = !command.starts_with(b"commit") && rest.to_ascii_lowercase().starts_with(b"fast-forward");
        !self.is_reset() && !self.is_checkout() && !only_moves && !is_fast_forward
    }
}

impl Repo {
    /// The status by a copy of the index, which is made if it is not there. Git may refresh a copy, so it reads a
    /// touched file once and keeps its caches warm, and in a copy no file is hidden from it.
    /// `meanwhile` runs while git does.
    pub fn status_by_copy(
        &self,
        copy: &Path,
        with_ignored: bool,
        deadline: Instant,
        meanwhile: impl FnOnce(),
    ) -> Result<Status> {
        let start = |index: &ScratchIndex| {
            // Git uses its untracked cache only for the listing that is configured.
            let git = index.git(["-c", "status.showUntrackedFiles=all"]).args(STATUS).env("GIT_OPTIONAL_LOCKS", "1");
            let git = git.args(["--ignore-submodules=all", "--branch", "--no-ahead-behind"]);
            git.args(with_ignored.then_some("--ignored=matching")).start()
        };
        if copy.exists() {
            let running = start(&ScratchIndex::empty(self, copy.to_owned()))?;
            meanwhile();
            return Status::parse(&running.output_by(deadline)?);
        }
        let draft = copy.with_extension(std::process::id().to_string());
        let real = self.has_temporary_index().then(|| self.with_index(self.git_dir().join("index"))).transpose()?;
        let index = ScratchIndex::copy(real.as_ref().unwrap_or(self), draft.clone())?;
        let running = start(&index)?;
        meanwhile();
        let entries = index.git(["ls-files", "-z", "-v", "--stage"]).output();
        let mut listing = running.output_by(deadline)?;
        let mut hidden = IndexEntry::parse_all(&entries?, |record| !matches!(record[0], b'H' | b'M'))?;
        hidden.retain(|line| line.stage == 0 && (!line.skip_worktree || self.exists_on_disk(&line.path)));
        if !hidden.is_empty() {
            index.set(hidden.iter().map(|line| (&line.path, Some(&line.entry))))?;
            listing = start(&index)?.output_by(deadline)?;
        }
        if draft.exists() {
            fs::rename(draft, copy)?;
        }
        Status::parse(&listing)
    }

    /// Moves a branch, or a detached HEAD, only if it is still at the first of the two commits.
    pub fn move_branch(&self, branch: &str, [from, to]: [&ObjectId; 2], reason: &str) -> Result<()> {
        let git = self.git_without_hooks(["update-ref", "--create-reflog", "-m", &format!("{UNDO}: {reason}"), branch]);
        git.args([to.as_str(), from.as_str()]).outliving_guard().output().map(drop)
    }

    /// Makes a branch again, unless its name has been taken.
    pub fn restore_branch(&self, branch: &str, tip: &ObjectId) -> Result<()> {
        if self.reference(branch)?.is_some() {
            return Ok(());
        }
        self.git_without_hooks(["update-ref", "--create-reflog", "-m", UNDO, branch, tip.as_str(), ""])
            .output()
            .map(drop)
    }

    /// False where git has pruned it.
    pub fn has_object(&self, id: &ObjectId) -> Result<bool> {
        Ok(self.blob_size(id).is_ok() || self.git(["cat-file", "-e", id.as_str()]).answer()?.is_some())
    }

    pub fn has_untracked_cache(&self) -> bool {
        // `keep` is a value too, and no boolean.
        ["core.untrackedcache", "feature.manyfiles"].iter().any(|key| self.config_flag(key).unwrap_or(false))
    }

    pub fn directories_in(&self, commit: &ObjectId) -> Result<Vec<RepoPath>> {
        Ok(parse_paths(&self.git(["ls-tree", "-r", "-d", "-z", "--name-only", commit.as_str()]).output()?))
    }

    /// How HEAD has moved since it was last at `earlier`, the latest first, as far as its reflog tells.
    pub fn head_moves_since(&self, earlier: Option<&ObjectId>) -> Result<Vec<HeadMove>> {
        let git = self.git(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", MOVES_READ]);
        let reflog = git.args(["HEAD", "--"]).output()?;
        let entries: Vec<_> = reflog.lines().filter_map(|line| line.split_once_str(" ")).collect();
        let is_later = |pair: &&[(&[u8], &[u8])]| earlier.is_none_or(|id| id.as_str().as_bytes() != pair[0].0);
        let read = |pair: &[(&[u8], &[u8])]| {
            Ok(HeadMove {
                from: ObjectId::parse(pair[1].0)?,
                to: ObjectId::parse(pair[0].0)?,
                action: pair[0].1.into(),
            })
        };
        entries.windows(2).take_while(is_later).map(read).collect()
    }
}
