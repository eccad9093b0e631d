//! Reads a git command into its operation.

use anyhow::Result;
use bstr::ByteSlice;

use super::operation::{Clean, Operation, Overwrite, Source, StashPush, Which};
use super::reader::Reader;
use crate::git::Repo;
use crate::git::argv::{GitCommand, Options, Staging, Word};
use crate::model::Change;
use crate::shell::{self, Command, Directory};
use crate::tool_call::touch::{Effect, Placed, Touch};
use crate::tool_call::{patch, programs};

/// A git command in a known repository, with its aliases expanded.
pub struct GitCall {
    pub command: GitCommand,
    pub options: Options,
    /// The simple command that starts git, in the directory that `-C` leads to.
    pub launch: Command,
    pub operation: Operation,
}

impl GitCall {
    pub fn new(repo: &Repo, command: GitCommand, launch: Command) -> Result<Self> {
        let options = command.options();
        let operation = Reader { repo, command: &command, options: &options, launch: &launch }.operation()?;
        Ok(Self { command, options, launch, operation })
    }

    /// The files that it would make differ from HEAD.
    pub fn touches(&self, repo: &Repo) -> Result<Vec<Placed>> {
        let placed = |path, removes| Placed {
            path,
            exact: true,
            effect: if removes { Effect::Delete } else { Effect::Overwrite(None) },
        };
        let Some(head) = repo.head()? else { return Ok(Vec::new()) };
        Ok(match &self.operation {
            Operation::Remove { selection, .. } if selection.is_known => {
                let files = repo.files_in(head.as_str(), &selection.scopes)?.into_keys();
                files.filter(|path| selection.matches(path)).map(|path| placed(path, true)).collect()
            }
            Operation::Overwrite(Overwrite { source: Source::Commit(commit), selection, overlay, .. })
                if selection.is_known && selection.is_given && repo.unfinished()?.is_none() =>
            {
                let is_taken =
                    |change: &Change| selection.matches(&change.path) && !(*overlay && change.removes_path());
                let changes = repo.changes_between(&head, commit)?.into_iter().filter(is_taken);
                changes.map(|change| placed(change.path, change.new.is_none())).collect()
            }
            Operation::Edit { touches, .. } => touches.iter().filter_map(|touch| touch.place(repo)).collect(),
            _ => Vec::new(),
        })
    }
}

fn text(word: &Word) -> String {
    word.to_str_lossy().into_owned()
}

impl Reader<'_> {
    fn operation(&self) -> Result<Operation> {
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
                Operation::Edit { touches: self.patches()?, stages: options.has_any(&["index", "cached"]) }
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

    /// What `git mv` does on disk.
    fn moves(&self) -> Vec<Touch> {
        let spares = (!self.options.has("force")).then(|| b"-n".to_vec());
        let words: Vec<_> = spares.into_iter().chain([b"--".to_vec()]).chain(self.options.operands.clone()).collect();
        programs::transfer("mv", self.directory(), &shell::Options::parse(&words, ""))
    }

    /// What `git apply` and `git am` do on disk.
    fn patches(&self) -> Result<Vec<Touch>> {
        let files = self.options.operands.iter().filter(|word| *word != b"-");
        let mut patches: Vec<_> =
            files.map(|file| patch::read(&self.directory().locate(file))).collect::<Result<_>>()?;
        if patches.is_empty() {
            patches.extend(patch::fed_to(self.launch)?);
        }
        let strip = self.options.value("p").and_then(|number| number.to_str().ok()?.parse().ok()).unwrap_or(1);
        let base = Directory::at(self.repo.root()).enter(self.options.value("directory").unwrap_or_default());
        Ok(patches.iter().flat_map(|text| patch::unified(text, strip, self.options.has("reverse"), &base)).collect())
    }
}

fn clear_stashes() -> Operation {
    Operation::StashTake { which: Which::Any, applies: false, drops: true }
}
