//! Git's many commands, as the few things that they do to uncommitted work.

use anyhow::Result;
use bstr::ByteSlice;

use super::{Reader, Selection};
use crate::git::argv::{Staging, Word};
use crate::model::ObjectId;
use crate::shell::{self, Location};
use crate::tool_call::touch::Touch;

pub enum Operation {
    /// `checkout`, `restore`, `switch -f`, `reset` and their plumbing.
    Overwrite(Overwrite),
    /// Merges over local changes, or gives up a merge. What that destroys depends on choices that guard cannot see.
    Unforeseeable,
    Clean(Clean),
    /// `git rm`.
    Remove {
        selection: Selection,
        from_disk: bool,
        forced: bool,
    },
    /// `mv`, `apply` and `am`.
    Edit {
        touches: Vec<Touch>,
        stages: bool,
    },
    /// `add`, and what `commit` stages by itself.
    Stage {
        staging: Option<Staging>,
        selection: Selection,
        commits: bool,
    },
    StashPush(StashPush),
    /// `stash apply`, `pop`, `drop` and `clear`.
    StashTake {
        which: Which,
        applies: bool,
        drops: bool,
    },
    /// With `--force`.
    RemoveWorktree(Location),
    /// With `--force`, which throws away what is inside them.
    ResetSubmodules(Selection),
    /// By force. Full names, any of which may be unknown.
    DeleteRefs(Vec<String>),
    /// Puts the commits of these revisions on another ref.
    Keep(Vec<String>),
    Other,
}

#[expect(clippy::struct_excessive_bools, reason = "git's options set each of them independently")]
pub struct Overwrite {
    pub selection: Selection,
    pub source: Source,
    pub index: bool,
    pub disk: bool,
    /// Whether tracked files that the source lacks are left alone.
    pub overlay: bool,
    /// Whether files with unstaged changes are left alone.
    pub spares_unstaged: bool,
    pub submodules: bool,
}

#[derive(PartialEq)]
pub enum Source {
    Index,
    Head,
    Commit(ObjectId),
    /// Such as a branch that is yet to be fetched.
    Unknown,
}

pub struct Clean {
    pub selection: Selection,
    /// Whether it stays out of untracked directories.
    pub is_shallow: bool,
    pub repositories: bool,
    pub excluded: Vec<String>,
}

pub struct StashPush {
    pub selection: Selection,
    pub staged: bool,
    pub unstaged: bool,
    pub untracked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Which {
    /// Counted from the newest.
    Number(usize),
    Any,
}

fn text(word: &Word) -> String {
    word.to_str_lossy().into_owned()
}

impl Reader<'_> {
    pub(super) fn operation(&self) -> Result<Operation> {
        let (options, operands) = (self.options, self.options.operands.as_slice());
        let verb_is = |verb: &str| operands.first().is_some_and(|word| word == verb.as_bytes());
        let keep = |words: &[Word]| Operation::Keep(words.iter().map(text).collect());
        Ok(match self.command.name.as_str() {
            // With nothing to answer its questions, it does nothing. A terminal may still answer them.
            "checkout" | "restore" | "stash" | "clean" if self.asks() && self.launch.input().is_none() => {
                Operation::Unforeseeable
            }
            "checkout" => self.checkout()?,
            "switch" => self.switch()?,
            "restore" => self.restore()?,
            "reset" => self.reset()?,
            "read-tree" => self.read_tree()?,
            "checkout-index" => self.checkout_index(),
            "clean" => self.clean()?,
            "stash" => self.stash(),
            "branch" => self.branch(),
            "add" | "stage" | "commit" => self.stage(),
            "rm" if operands.is_empty() && !options.has("pathspec-from-file") => Operation::Other,
            "rm" => Operation::Remove {
                selection: self.select(operands),
                from_disk: !options.has("cached"),
                forced: options.has("force"),
            },
            "update-index" if options.has("force-remove") && !operands.is_empty() => {
                Operation::Remove { selection: self.select(operands), from_disk: false, forced: true }
            }
            "merge" | "rebase" | "cherry-pick" | "revert" | "am" if options.has_any(&["abort", "skip"]) => {
                Operation::Unforeseeable
            }
            "mv" => Operation::Edit { touches: self.moves(), stages: true },
            "apply" | "am" => {
                Operation::Edit { touches: self.patches(), stages: options.has_any(&["index", "cached"]) }
            }
            "worktree" if verb_is("remove") && options.has("force") => operands
                .get(1)
                .map_or(Operation::Other, |path| Operation::RemoveWorktree(self.directory().locate(path))),
            "submodule" if (verb_is("update") || verb_is("deinit")) && options.has("force") => {
                Operation::ResetSubmodules(self.select(&operands[1..]))
            }
            "update-ref" if options.has("d") && (verb_is("refs/stash") || verb_is("stash")) => clear_stashes(),
            "update-ref" if options.has("d") => Operation::DeleteRefs(operands.iter().take(1).map(text).collect()),
            "reflog" if self.empties_stash_log() => clear_stashes(),
            "merge" if !options.has("squash") => keep(operands),
            "rebase" => keep(operands.get(..1).unwrap_or_default()),
            "tag" | "push" if !options.has("delete") => match operands.get(1..).unwrap_or_default() {
                [] => keep(&[b"HEAD".to_vec()]),
                revisions => keep(revisions),
            },
            _ => Operation::Other,
        })
    }

    fn asks(&self) -> bool {
        self.options.has_any(&["patch", "interactive"])
    }

    fn stage(&self) -> Operation {
        let selection = self.select(&self.options.operands);
        let staging = if selection.is_known { Staging::of(self.command, self.repo, &self.prefix()) } else { None };
        Operation::Stage { staging, selection, commits: self.command.name == "commit" }
    }

    fn clean(&self) -> Result<Operation> {
        let (options, operands) = (self.options, &self.options.operands);
        let may_be_flags = operands.iter().any(|word| word.starts_with(shell::UNKNOWN.as_bytes()));
        let is_forced =
            options.has("force") || self.asks() || may_be_flags || self.flag("clean.requireForce")? == Some(false);
        if !is_forced || options.has("X") {
            return Ok(Operation::Other);
        }
        let here = [b".".to_vec()];
        Ok(Operation::Clean(Clean {
            selection: self.select_words(if operands.is_empty() { &here } else { operands }),
            is_shallow: operands.is_empty() && !options.has("d"),
            repositories: options.occurrences("force").count() > 1,
            excluded: options
                .occurrences("exclude")
                .flatten()
                .map(|pattern| pattern.to_str_lossy().into_owned())
                .collect(),
        }))
    }

    fn stash(&self) -> Operation {
        let (options, operands) = (self.options, self.options.operands.as_slice());
        let verb = self.command.args.first().filter(|word| !word.starts_with(b"-"));
        let which = |position: usize| {
            let Some(name) = operands.get(position) else { return Which::Number(0) };
            let digits = name.rsplit_once_str("@{").and_then(|(_, rest)| rest.strip_suffix(b"}")).unwrap_or(name);
            digits.to_str_lossy().parse().map_or(Which::Any, Which::Number)
        };
        let paths = match verb.map(Vec::as_slice) {
            None => operands,
            Some(b"push") => &operands[1..],
            Some(b"save") => &[],
            Some(b"apply") => return Operation::StashTake { which: which(1), applies: true, drops: false },
            Some(b"pop") => return Operation::StashTake { which: which(1), applies: true, drops: true },
            Some(b"branch") => return Operation::StashTake { which: which(2), applies: true, drops: true },
            Some(b"drop") => return Operation::StashTake { which: which(1), applies: false, drops: true },
            Some(b"clear") => return clear_stashes(),
            Some(_) => return Operation::Other,
        };
        Operation::StashPush(StashPush {
            selection: self.select(paths),
            staged: !options.has("keep-index"),
            unstaged: !options.has("staged"),
            untracked: options.has_any(&["include-untracked", "all"]),
        })
    }

    fn empties_stash_log(&self) -> bool {
        let [verb, logs @ ..] = self.options.operands.as_slice() else { return false };
        let is_stash = self.options.has("all") || logs.iter().any(|log| log.contains_str("stash"));
        is_stash && (verb != b"expire" || matches!(self.options.value("expire"), Some(b"now" | b"all")))
    }

    fn branch(&self) -> Operation {
        let (options, operands) = (self.options, self.options.operands.as_slice());
        let forces = |letter, name| options.has(letter) || options.has(name) && options.has("force");
        let full = |name: &Word| format!("refs/heads/{}", text(name));
        match operands {
            _ if options.has("remotes") => Operation::Other,
            _ if forces("D", "delete") => Operation::DeleteRefs(operands.iter().map(full).collect()),
            _ if options.has("delete") => Operation::Other,
            [old, new] if old != new && (forces("M", "move") || forces("C", "copy")) => {
                Operation::DeleteRefs(vec![full(new)])
            }
            [_, start] if !options.has_any(&["move", "copy"]) => Operation::Keep(vec![text(start)]),
            [_] if !options.has_any(&["move", "M"]) => Operation::Keep(vec!["HEAD".to_owned()]),
            _ => Operation::Other,
        }
    }
}

fn clear_stashes() -> Operation {
    Operation::StashTake { which: Which::Any, applies: false, drops: true }
}
