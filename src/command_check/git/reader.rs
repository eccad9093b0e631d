//! What the readers of single subcommands work from.

use anyhow::Result;
use bstr::ByteSlice;

use super::refs::Head;
use super::settings::Settings;
use crate::git::Repo;
use crate::git::argv::{GitCommand, Options, Word};
use crate::model::{ObjectId, RepoPath};
use crate::shell::{self, Command, Directory, Location};

pub struct Reader<'a> {
    pub repo: &'a Repo,
    pub command: &'a GitCommand,
    pub options: &'a Options,
    pub launch: &'a Command,
    pub settings: &'a Settings<'a>,
    pub head: &'a Head,
}

pub fn text(word: impl AsRef<[u8]>) -> String {
    word.as_ref().to_str_lossy().into_owned()
}

impl Reader<'_> {
    pub fn directory(&self) -> &Directory {
        &self.launch.directory
    }

    pub fn prefix(&self) -> RepoPath {
        self.repo.relative(&self.directory().path).unwrap_or_default()
    }

    pub fn verb_is(&self, verb: &str) -> bool {
        self.options.operands.first().is_some_and(|word| word == verb.as_bytes())
    }

    /// The commit that a revision would name when the command runs. `None` where only running would tell.
    pub fn commit_named(&self, revision: &[u8]) -> Result<Option<ObjectId>> {
        let (name, steps) = revision.split_at(revision.find_byteset("~^").unwrap_or(revision.len()));
        let name = match (name, &self.head.commit) {
            (b"HEAD" | b"@", Some(commit)) if steps.is_empty() => return Ok(Some(commit.clone())),
            (b"HEAD" | b"@", Some(commit)) => commit.to_string(),
            (b"HEAD" | b"@", None) => return Ok(None),
            (b"-" | b"@{-1}", _) if self.head.is_switched => return Ok(None),
            (b"-", _) => "@{-1}".to_owned(),
            _ => text(name),
        };
        self.repo.find_object(&format!("{name}{}^{{commit}}", text(steps)))
    }

    /// Without `--`, the first operand is a revision if it can be one.
    pub fn revision_and_paths(&self) -> Result<(Option<&Word>, &[Word])> {
        let operands = self.options.operands.as_slice();
        let has_revision = match (self.options.separator, operands.first()) {
            (Some(before), _) => before > 0,
            (None, Some(first)) if shell::is_known(first) => {
                first == b"-" || self.repo.find_object(&text(first))?.is_some()
            }
            (None, _) => false,
        };
        Ok(if has_revision { (operands.first(), &operands[1..]) } else { (None, operands) })
    }

    pub fn may_be_path(&self, word: &Word) -> bool {
        word.find_byteset("*?[:").is_some()
            || word.starts_with(b"./")
            || matches!(self.directory().locate(word), Location::Exactly(path) if path.exists())
    }
}
