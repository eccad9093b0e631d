//! The merge of one branch, made aside, and the project's hooks on it.

use std::fs;

use anyhow::{Context, Result, bail};
use jiff::SignedDuration;

use super::{Branch, Held, How, Landing};
use crate::checkout::{Access, Trial};
use crate::commit::carry::with_change;
use crate::git::{PrivateCommit, Repo, Source, Tree};
use crate::install::project_hooks;
use crate::model::{Change, Entry, ObjectId, RepoPath};

/// Those that judge the files, and then those that judge a merge commit's message.
const HOOKS: [&str; 4] = ["pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg"];

pub struct Merged {
    pub tree: ObjectId,
    pub kept_both: Vec<RepoPath>,
    pub changed_by_hooks: Vec<RepoPath>,
    /// The branch's own tree, where the target could simply move to it.
    fast_forward: Option<ObjectId>,
    message: Vec<u8>,
}

impl Merged {
    /// The inner error is the paths that conflict.
    pub fn of(
        repo: &Repo,
        tip: &ObjectId,
        base: &ObjectId,
        branch: &Branch,
        may_keep_both: bool,
    ) -> Result<Result<Self, Vec<RepoPath>>> {
        let mut message = format!("Merge branch '{}'\n", branch.name);
        if base == tip {
            let tree = repo.commit(&branch.tip)?.tree;
            let may_fast_forward =
                repo.config_text("merge.ff")?.is_none_or(|value| value == b"only") || repo.config_flag("merge.ff")?;
            let fast_forward = may_fast_forward.then(|| tree.clone());
            let (kept_both, changed_by_hooks) = Default::default();
            return Ok(Ok(Self { tree, kept_both, changed_by_hooks, fast_forward, message: message.into() }));
        }
        let merge = repo.merge_aside(tip, &branch.tip)?;
        let (mut resolved, mut conflicts) = (Vec::new(), Vec::new());
        for (path, sides) in merge.conflicts {
            let with_both = |[base, ours, theirs]: [Entry; 3]| {
                with_change(repo, &Change::new(path.clone(), Some(base), Some(ours)), Some(&theirs))
            };
            match sides.filter(|_| may_keep_both).map(with_both).transpose()?.flatten() {
                Some(entry) => resolved.push((path, entry)),
                None => conflicts.push(path),
            }
        }
        if !conflicts.is_empty() {
            return Ok(Err(conflicts));
        }
        let mut tree = merge.tree;
        if !resolved.is_empty() {
            let files = resolved.iter().map(|(path, entry)| (path.clone(), Source::Stored(entry.clone())));
            tree = repo.store_tree(&Tree::of(Some(tree)).with(files), None)?;
            message += "\nKept the edits of both sides in:\n";
            message.extend(resolved.iter().map(|(path, _)| format!("  {path}\n")));
        }
        let kept_both = resolved.into_iter().map(|(path, _)| path).collect();
        Ok(Ok(Self { tree, kept_both, changed_by_hooks: Vec::new(), fast_forward: None, message: message.into() }))
    }

    fn is_fast_forward(&self) -> bool {
        self.fast_forward.as_ref() == Some(&self.tree)
    }

    pub fn commit(&self, repo: &Repo, tip: &ObjectId, branch: &Branch) -> Result<(ObjectId, How)> {
        if self.is_fast_forward() {
            return Ok((branch.tip.clone(), How::FastForward));
        }
        Ok((repo.merge_commit(&self.tree, [tip, &branch.tip], self.message.clone())?, How::Merge))
    }
}

impl Landing<'_> {
    /// What the hooks stage, or do to the message, becomes part of the merge.
    pub(super) fn run_hooks(&mut self, branch: &Branch, merged: &mut Merged) -> Result<Option<Held>> {
        let repo = self.repo;
        if !project_hooks::exist(repo, &HOOKS)? {
            return Ok(None);
        }
        (self.order.progress)(&format!("running the hooks on the merge of {}", branch.name));
        let (checkout, interrupts) = self.fill(&merged.tree, Access::Real)?;
        let private = PrivateCommit::new(repo, None)?;
        private.move_to(&checkout.git)?;
        let (before, message) = (merged.tree.clone(), private.message_file());
        fs::write(&message, &merged.message)?;
        let arguments: [&[_]; 4] = [&[], &[], &[message.as_os_str(), "merge".as_ref()], &[message.as_os_str()]];
        for (name, arguments) in HOOKS.into_iter().zip(arguments) {
            if !arguments.is_empty() && merged.is_fast_forward() {
                break;
            }
            let trial =
                Trial::of(private.hook(checkout.bare_shell(), name, arguments)?, SignedDuration::MAX, interrupts)?;
            checkout.require_whole()?;
            if !trial.passed() {
                return Ok(Some(Held::Hook(name, trial)));
            } else if arguments.is_empty() {
                merged.tree = private.tree()?;
            }
        }
        let staged = repo.changes_without_renames(&before, &merged.tree)?;
        if let Some(path) = checkout.copy_among(&staged) {
            bail!("a hook staged {path}, which only an uncommitted rule ignores; commit that .gitignore first");
        }
        merged.changed_by_hooks = staged.into_iter().map(|change| change.path).collect();
        merged.message = fs::read(message).context("a hook has removed the message")?;
        Ok(None)
    }
}
