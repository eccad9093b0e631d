//! Reads the commands that make, move, delete or switch branches.

use anyhow::Result;
use bstr::ByteSlice;

use super::reader::{Reader, text};
use super::refs::{Head, RefChange, Refs, Target, full_name};
use crate::git::argv::Word;
use crate::model::ObjectId;
use crate::shell::UNKNOWN;

fn forced(name: String, to: Target) -> RefChange {
    RefChange { name, to, is_forced: true }
}

impl Reader<'_> {
    pub(super) fn refs(&self) -> Result<Refs> {
        let (options, operands) = (self.options, self.options.operands.as_slice());
        let mut refs = Refs::default();
        match (self.command.name.as_str(), operands) {
            ("checkout" | "switch", _) => self.read_switch(&mut refs)?,
            ("branch", _) if !options.has("remotes") => self.read_branch(&mut refs)?,
            ("push" | "send-pack", _) => self.read_push(&mut refs)?,
            ("fetch" | "pull", [remote, refspecs @ ..]) => refs.changes = self.fetched(&text(remote), refspecs)?,
            ("reset", _) => refs.changes.extend(self.reset_target()?.map(|to| forced(self.head.name().to_owned(), to))),
            ("update-ref", [name, ..]) if options.has("d") => refs.changes.push(self.update(name, None)?),
            ("update-ref", [name, to, ..]) => refs.changes.push(self.update(name, Some(to))?),
            ("worktree", _) if self.verb_is("add") => {
                if let Some(name) = options.value("B").or(options.value("b")) {
                    refs.changes.extend(self.made(name, operands.get(2), options.has("B"))?);
                }
            }
            ("symbolic-ref", [_, name]) if self.verb_is("HEAD") => {
                refs.switch =
                    Some(Head { branch: Some(text(name)), commit: self.commit_named(name)?, is_switched: true });
            }
            ("stash", [_, name, ..]) if self.verb_is("branch") => refs.switch = Some(on_branch(name)),
            ("bisect", [verb, rest @ ..]) if verb != b"start" || rest.len() > 1 => {
                refs.switch = Some(Head { is_switched: true, ..Head::default() });
            }
            ("merge", revisions) => refs.kept = self.commits_named(revisions)?,
            ("rebase", [upstream, branch @ ..]) => {
                refs.kept.extend(self.commit_named(upstream)?);
                refs.switch = branch.first().map(|branch| self.head_at(branch)).transpose()?;
            }
            ("tag", names) if options.has("delete") => {
                refs.changes.extend(names.iter().map(|name| forced(tag_name(name), Target::Deleted)));
            }
            ("tag", [name, rest @ ..]) => {
                let commit = self.commit_named(rest.first().map_or(b"HEAD", Vec::as_slice))?;
                refs.changes.extend(options.has("force").then(|| forced(tag_name(name), Target::of(commit.clone()))));
                refs.kept.extend(commit);
            }
            _ => {}
        }
        let stays =
            |new: &mut Head| new.branch == self.head.branch && (new.branch.is_some() || new.commit == self.head.commit);
        refs.switch.take_if(stays);
        let head = self.head;
        refs.changes.retain(|change| {
            change.name != head.name() || head.commit.is_none() || change.to.commit() != head.commit.as_ref()
        });
        Ok(refs)
    }

    fn commits_named(&self, revisions: &[Word]) -> Result<Vec<ObjectId>> {
        revisions.iter().filter_map(|revision| self.commit_named(revision).transpose()).collect()
    }

    /// A branch that is made at `start`, or moved there by force.
    fn made(&self, name: &[u8], start: Option<&Word>, is_forced: bool) -> Result<Option<RefChange>> {
        if !is_forced && self.repo.branch_tip(&text(name))?.is_some() {
            return Ok(None);
        }
        let to = Target::of(self.commit_named(start.map_or(b"HEAD", Vec::as_slice))?);
        Ok(Some(RefChange { name: full_name(&text(name)), to, is_forced }))
    }

    fn read_switch(&self, refs: &mut Refs) -> Result<()> {
        let (options, start) = (self.options, self.options.operands.first());
        let new = ["b", "B", "create", "force-create", "orphan"].into_iter().find_map(|name| options.value(name));
        let tracked = start.filter(|_| options.has("track")).and_then(|start| Some(start.split_once_str("/")?.1));
        if let Some(name) = new.or(tracked) {
            let is_forced = options.has_any(&["B", "force-create"]);
            let change = self.made(name, start, is_forced)?.filter(|_| !options.has("orphan"));
            let commit = change.as_ref().and_then(|change| change.to.commit().cloned());
            refs.switch = Some(Head { commit, ..on_branch(name) });
            refs.changes.extend(change);
        } else if options.has("detach") {
            let commit = self.commit_named(start.map_or(b"HEAD", Vec::as_slice))?;
            refs.switch = Some(Head { branch: None, commit, is_switched: true });
        } else if let [revision] = options.operands.as_slice()
            && (self.command.name == "switch" || self.is_branch_to_check_out(revision)?)
        {
            refs.switch = Some(self.head_at(revision)?);
        }
        Ok(())
    }

    /// A name that is neither a revision nor a path may be a branch that only a remote has so far.
    fn is_branch_to_check_out(&self, word: &Word) -> Result<bool> {
        if self.options.separator == Some(0) || self.options.has_any(&["patch", "pathspec-from-file", "ours", "theirs"])
        {
            return Ok(false);
        }
        let is_tracked = self.prefix().join(word).map_or(Ok(None), |path| self.repo.entry_in_head(&path))?.is_some();
        Ok(self.revision_and_paths()?.0.is_some() || !self.may_be_path(word) && !is_tracked)
    }

    /// Where checking out a revision leaves HEAD.
    fn head_at(&self, revision: &[u8]) -> Result<Head> {
        let commit = self.commit_named(revision)?;
        let branch = match revision {
            b"HEAD" | b"@" => self.head.branch.clone(),
            b"-" | b"@{-1}" if self.head.is_switched => Some(full_name(UNKNOWN)),
            b"-" | b"@{-1}" => self.repo.previous_branch()?,
            name if commit.is_none() || self.repo.branch_tip(&text(name))?.is_some() => Some(full_name(&text(name))),
            _ => None,
        };
        Ok(Head { branch, commit, is_switched: true })
    }

    fn read_branch(&self, refs: &mut Refs) -> Result<()> {
        let (options, operands) = (self.options, self.options.operands.as_slice());
        let is_forced = options.has_any(&["force", "D", "M", "C"]);
        if options.has_any(&["delete", "D"]) {
            let delete = |name| RefChange { name: full_name(&text(name)), to: Target::Deleted, is_forced };
            refs.changes.extend(operands.iter().map(delete));
        } else if options.has_any(&["move", "M", "copy", "C"]) {
            let (old, start, new) = match operands {
                [new] => (self.head.name().to_owned(), None, new),
                [old, new] => (full_name(&text(old)), Some(old), new),
                _ => return Ok(()),
            };
            let Some(change) = self.made(new, start, is_forced)?.filter(|change| change.name != old) else {
                return Ok(());
            };
            refs.changes.push(change);
            if options.has_any(&["move", "M"]) {
                refs.switch =
                    (old == self.head.name()).then(|| Head { commit: self.head.commit.clone(), ..on_branch(new) });
                refs.changes.push(RefChange { name: old, to: Target::Deleted, is_forced: false });
            }
        } else if let [name, start @ ..] = operands
            && !options.has_any(&["set-upstream-to", "unset-upstream", "edit-description", "delete-merged"])
        {
            refs.changes.extend(self.made(name, start.first(), is_forced)?);
        }
        Ok(())
    }

    fn reset_target(&self) -> Result<Option<Target>> {
        let takes_no_paths = self.options.has_any(&["hard", "soft", "merge", "keep"]);
        let revision = match self.options.operands.as_slice() {
            [revision]
                if self.options.separator != Some(0) && !self.options.has_any(&["patch", "pathspec-from-file"]) =>
            {
                revision
            }
            _ => return Ok(None),
        };
        let moves =
            !matches!(&revision[..], b"HEAD" | b"@") && (takes_no_paths || self.revision_and_paths()?.0.is_some());
        moves.then(|| self.commit_named(revision).map(Target::of)).transpose()
    }

    /// What plumbing does to a ref. A value of zeros, or none, deletes it.
    fn update(&self, name: &[u8], value: Option<&Word>) -> Result<RefChange> {
        let name =
            if name == b"HEAD" && !self.options.has("no-deref") { self.head.name().to_owned() } else { text(name) };
        let value = value.filter(|value| value.iter().any(|digit| *digit != b'0'));
        Ok(forced(name, value.map_or(Ok(Target::Deleted), |value| self.commit_named(value).map(Target::of))?))
    }
}

fn on_branch(name: &[u8]) -> Head {
    Head { branch: Some(full_name(&text(name))), commit: None, is_switched: true }
}

fn tag_name(name: &[u8]) -> String {
    format!("refs/tags/{}", text(name))
}
