//! What a git command would do.

mod checkout;
mod operation;
mod reading;
mod selection;
mod tables;

use anyhow::Result;
use bstr::ByteSlice;

pub use operation::{Clean, Operation, Overwrite, Source, StashPush, Which};
pub use reading::{is_builtin, reads_only, setting_changed};
pub use selection::Selection;
pub use tables::options;

use crate::git::Repo;
use crate::git::argv::{GitCommand, Options, Word};
use crate::model::{Change, RepoPath};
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

/// What the readers of single subcommands work from.
struct Reader<'a> {
    repo: &'a Repo,
    command: &'a GitCommand,
    options: &'a Options,
    launch: &'a Command,
}

impl GitCall {
    pub fn new(repo: &Repo, command: GitCommand, launch: Command) -> Result<Self> {
        let options = options(&command);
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
                if selection.is_known && selection.is_given && !is_merging(repo) =>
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

/// Whether a merge, rebase, cherry-pick or revert is half done.
pub fn is_merging(repo: &Repo) -> bool {
    let marks = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
    marks.iter().any(|mark| repo.git_dir().join(mark).exists())
}

/// The settings that the command line and the environment give git, as `key=value`.
pub fn passed_settings(command: &GitCommand, launch: &Command) -> Vec<Word> {
    let environment = &launch.environment;
    let numbered = environment.iter().filter_map(|(name, key)| {
        let value = environment.get(&format!("GIT_CONFIG_VALUE_{}", name.strip_prefix("GIT_CONFIG_KEY_")?));
        Some([&key[..], b"=", value.map_or(&[], Vec::as_slice)].concat())
    });
    let packed = environment.get("GIT_CONFIG_PARAMETERS").and_then(|list| shlex::bytes::split(list));
    numbered.chain(packed.into_iter().flatten()).chain(command.settings.iter().cloned()).collect()
}

/// The last value that `settings` give a key. A key alone means true.
pub fn value_among(settings: &[Word], key: &str) -> Option<Word> {
    let mut pairs = settings.iter().map(|setting| setting.split_once_str("=").unwrap_or((setting, b"true")));
    pairs.rfind(|(name, _)| name.eq_ignore_ascii_case(key.as_bytes())).map(|(_, value)| value.to_vec())
}

impl Reader<'_> {
    fn directory(&self) -> &Directory {
        &self.launch.directory
    }

    fn prefix(&self) -> RepoPath {
        self.repo.relative(&self.directory().path).unwrap_or_default()
    }

    /// A boolean setting, wherever it is made.
    fn flag(&self, key: &str) -> Result<Option<bool>> {
        let passed = value_among(&passed_settings(self.command, self.launch), key);
        let value = passed.map_or_else(|| self.repo.last_setting(key), |value| Ok(Some(value)))?;
        Ok(value.map(|value| !matches!(&value.to_ascii_lowercase()[..], b"false" | b"no" | b"off" | b"0")))
    }

    /// What `git mv` does on disk.
    fn moves(&self) -> Vec<Touch> {
        let spares = (!self.options.has("force")).then(|| b"-n".to_vec());
        let words: Vec<_> = spares.into_iter().chain([b"--".to_vec()]).chain(self.options.operands.clone()).collect();
        programs::transfer("mv", self.directory(), &shell::Options::parse(&words, ""))
    }

    /// What `git apply` and `git am` do on disk.
    fn patches(&self) -> Vec<Touch> {
        let files = self.options.operands.iter().filter(|word| *word != b"-");
        let mut patches: Vec<_> = files.map(|file| patch::read(&self.directory().locate(file))).collect();
        if patches.is_empty() {
            patches.extend(patch::fed_to(self.launch));
        }
        let strip = self.options.value("p").and_then(|number| number.to_str().ok()?.parse().ok()).unwrap_or(1);
        let base = Directory::at(self.repo.root()).enter(self.options.value("directory").unwrap_or_default());
        patches.iter().flat_map(|text| patch::unified(text, strip, self.options.has("reverse"), &base)).collect()
    }
}
