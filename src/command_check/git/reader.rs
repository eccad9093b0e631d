//! What the readers of single subcommands work from.

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::Repo;
use crate::git::argv::{GitCommand, Options, Word};
use crate::model::RepoPath;
use crate::shell::{Command, Directory};

pub struct Reader<'a> {
    pub repo: &'a Repo,
    pub command: &'a GitCommand,
    pub options: &'a Options,
    pub launch: &'a Command,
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
    pub fn directory(&self) -> &Directory {
        &self.launch.directory
    }

    pub fn prefix(&self) -> RepoPath {
        self.repo.relative(&self.directory().path).unwrap_or_default()
    }

    /// A boolean setting, wherever it is made.
    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        let passed = value_among(&passed_settings(self.command, self.launch), key);
        let value = passed.map_or_else(|| self.repo.last_setting(key), |value| Ok(Some(value)))?;
        Ok(value.map(|value| !matches!(&value.to_ascii_lowercase()[..], b"false" | b"no" | b"off" | b"0")))
    }
}
