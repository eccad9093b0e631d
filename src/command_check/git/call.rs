//! Reads a git command into its operation.

use anyhow::Result;
use bstr::ByteSlice;

use super::operation::{Clean, Operation, Overwrite, Source};
use super::reader::Reader;
use super::refs::{Head, Refs};
use super::selection::Selection;
use super::settings::{Setting, Settings};
use super::unusual::Unusual;
use crate::git::Repo;
use crate::git::argv::{Commits, GitCommand, Options, Risk, Staging, Subcommand};
use crate::model::{Change, RepoPath};
use crate::shell::{self, Command, Directory};
use crate::tool_call::touch::{Effect, Placed, Touch};
use crate::tool_call::{content, patch, programs};

/// A git command in a known repository, with its aliases expanded.
pub struct GitCall {
    pub command: GitCommand,
    pub options: Options,
    /// The simple command that starts git, in the directory that `-C` leads to.
    pub launch: Command,
    pub operation: Operation,
    pub refs: Refs,
    /// Set where the operation and the refs do not tell all that it does.
    pub unusual: Option<Unusual>,
    /// Where HEAD is when it starts.
    pub head: Head,
}

impl GitCall {
    pub fn new(repo: &Repo, command: GitCommand, launch: Command, settings: &Settings, head: Head) -> Result<Self> {
        let options = command.options();
        let reader = Reader { repo, command: &command, options: &options, launch: &launch, settings, head: &head };
        let (operation, refs) = (reader.operation()?, reader.refs()?);
        let unusual = reader.unusual(&operation)?;
        Ok(Self { command, options, launch, operation, refs, unusual, head })
    }

    pub fn passed_settings(&self) -> Vec<Setting> {
        Setting::passed_to(&self.command, &self.launch)
    }

    pub fn head_afterwards(&self) -> Head {
        let mut head = self.refs.switch.as_ref().unwrap_or(&self.head).clone();
        if let Some(change) = self.refs.changes.iter().find(|change| change.name == head.name()) {
            head.commit = change.to.commit().cloned();
        }
        head.commit.take_if(|_| self.command.commits() != Commits::Never);
        head
    }

    /// Whether git stops being in the middle of a merge, as a side effect, and leaves the merged files.
    pub fn forgets_merge(&self) -> bool {
        match &self.operation {
            Operation::Overwrite(Overwrite { selection, disk, .. }) => !selection.is_given && !disk,
            Operation::StashPush(push) => !push.selection.is_given,
            Operation::Other => self.command.name == "checkout",
            _ => false,
        }
    }

    /// Whether it concludes or gives up any merge, pick or rebase that is half done.
    pub fn ends_operation(&self) -> bool {
        let resets = matches!(&self.operation, Operation::Overwrite(overwrite) if !overwrite.selection.is_given);
        let ends = self.options.has_any(&["abort", "continue", "skip", "quit"]);
        ends || resets
            || self.command.name == "commit"
            || self.command.name == "reset" && self.options.has("merge")
            || self.forgets_merge()
    }

    /// Whether only running it would tell which files it takes: an argument is unknown, or it asks about each.
    pub fn hides_its_files(&self) -> bool {
        let is_hidden = |selection: &Selection| !selection.is_known || self.options.has_any(&["patch", "interactive"]);
        self.operation.selection().is_some_and(is_hidden)
    }

    /// The paths at and below which it removes files that git ignores.
    pub fn removes_ignored(&self) -> Vec<RepoPath> {
        let is_asked = self.options.has_any(if self.command.name == "stash" { &["all"] } else { &["x", "X"] });
        match &self.operation {
            Operation::Clean(clean) if is_asked || clean.excluded.iter().any(|pattern| pattern.starts_with('!')) => {
                clean.selection.scopes.clone()
            }
            Operation::StashPush(push) if is_asked => push.selection.scopes.clone(),
            Operation::Unforeseeable { untracked: true } if is_asked => vec![RepoPath::default()],
            _ => Vec::new(),
        }
    }

    /// The files that it would make differ from HEAD.
    pub fn touches(&self, repo: &Repo) -> Result<Vec<Placed>> {
        let placed = |path, removes| Placed {
            path,
            exact: true,
            as_given: None,
            effect: if removes { Effect::Delete } else { Effect::Overwrite(None) },
        };
        let Some(head) = repo.head()? else { return Ok(Vec::new()) };
        Ok(match &self.operation {
            Operation::Remove { selection, .. } if selection.is_known || selection.is_vague() => {
                let files = repo.files_in(head.as_str(), &selection.scopes)?.into_keys();
                files.filter(|path| selection.matches(path)).map(|path| placed(path, true)).collect()
            }
            Operation::Overwrite(Overwrite { source: Source::Commit(commit), selection, overlay, .. })
                if (selection.is_known || selection.is_vague())
                    && selection.is_given
                    && repo.unfinished()?.is_none() =>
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

impl Reader<'_> {
    fn operation(&self) -> Result<Operation> {
        let (options, operands) = (self.options, self.options.operands.as_slice());
        let verb_is = |verb| self.verb_is(verb);
        Ok(match self.command.name.as_str() {
            // With nothing to answer its questions, it does nothing. A terminal may still answer them.
            "checkout" | "restore" | "stash" | "clean" if self.asks() && self.launch.input().is_none() => {
                Operation::Unforeseeable { untracked: self.command.name == "clean" }
            }
            "checkout" => self.checkout()?,
            "switch" => self.switch()?,
            "restore" => self.restore()?,
            "reset" => self.reset()?,
            "clean" => self.clean()?,
            "stash" => self.stash(),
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
                Operation::Unforeseeable { untracked: false }
            }
            "mv" => Operation::Edit { touches: self.moves(), stages: true },
            "apply" | "am" => {
                Operation::Edit { touches: self.patches()?, stages: options.has_any(&["index", "cached"]) }
            }
            "worktree" if verb_is("remove") && operands.len() > 1 => Operation::RemoveWorktree {
                location: self.directory().locate(&operands[1]),
                is_forced: options.has("force"),
            },
            "submodule" | "submodule--helper" if (verb_is("update") || verb_is("deinit")) && options.has("force") => {
                Operation::ResetSubmodules(self.select(&operands[1..]))
            }
            "sparse-checkout" if verb_is("clean") => Operation::Unforeseeable { untracked: true },
            // These destroy work only as read above, or through the refs and the files that they name.
            "branch" | "fetch" | "push" | "send-pack" | "refs" | "update-ref" | "update-index" | "worktree"
            | "bisect" | "submodule" | "sparse-checkout" | "merge" | "pull" | "rebase" | "cherry-pick" | "revert"
            | "history" | "merge-file" | "reflog" | "gc" | "maintenance" => Operation::Other,
            name => match Subcommand::named(name).map(|known| known.risk) {
                Some(Risk::Reads | Risk::Keeps) => Operation::Other,
                Some(Risk::Destroys) | None => Operation::Unforeseeable { untracked: false },
            },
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
        let before_separator = &operands[..options.separator.unwrap_or(operands.len())];
        let may_be_flags = before_separator.iter().any(|word| word.starts_with(shell::UNKNOWN.as_bytes()));
        let is_forced = options.has("force")
            || self.asks()
            || may_be_flags
            || self.settings.flag("clean.requireForce")? == Some(false);
        if !is_forced {
            return Ok(Operation::Other);
        }
        let here = [b".".to_vec()];
        Ok(Operation::Clean(Clean {
            selection: self.select_words(if operands.is_empty() { &here } else { operands }),
            is_shallow: operands.is_empty() && !options.has("d"),
            repositories: options.occurrences("force").count() > 1,
            excluded: options.occurrences("exclude").flatten().map(super::reader::text).collect(),
            only_ignored: options.has("X"),
        }))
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
            files.map(|file| content::read_by(self.launch, &self.directory().locate(file))).collect::<Result<_>>()?;
        if patches.is_empty() {
            patches.extend(content::fed_to(self.launch)?);
        }
        let strip = self.options.value("p").and_then(|number| number.to_str().ok()?.parse().ok()).unwrap_or(1);
        let base = Directory::at(self.repo.root()).enter(self.options.value("directory").unwrap_or_default());
        Ok(patches.iter().flat_map(|text| patch::unified(text, strip, self.options.has("reverse"), &base)).collect())
    }
}
