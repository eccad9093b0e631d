//! The settings that a git command would run under.

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::Repo;
use crate::git::argv::{GitCommand, Subcommand, Word};
use crate::shell::{Command, UNKNOWN};

#[derive(Clone)]
pub struct Setting {
    pub key: Word,
    pub value: Word,
}

impl Setting {
    /// From `key=value`. A key alone means true.
    fn parse(word: &[u8]) -> Self {
        let (key, value) = word.split_once_str("=").unwrap_or((word, b"true"));
        Self { key: key.to_vec(), value: value.to_vec() }
    }

    /// What the command line and the environment give git.
    pub fn passed_to(command: &GitCommand, launch: &Command) -> Vec<Self> {
        let variable = |name: &str| launch.environment.get(name).cloned().unwrap_or_else(|| UNKNOWN.into());
        let numbered = launch.environment.iter().filter_map(|(name, key)| {
            let number = name.strip_prefix("GIT_CONFIG_KEY_")?;
            Some(Self { key: key.clone(), value: variable(&format!("GIT_CONFIG_VALUE_{number}")) })
        });
        let packed = launch.environment.get("GIT_CONFIG_PARAMETERS").and_then(|list| shlex::bytes::split(list));
        let plain = packed.iter().flatten().chain(&command.settings).map(|word| Self::parse(word));
        let indirect = command.settings_from_variables.iter().map(|word| Self::parse(word));
        let indirect = indirect.map(|Self { key, value }| Self { key, value: variable(&value.to_str_lossy()) });
        numbered.chain(plain).chain(indirect).collect()
    }
}

/// How git reads a boolean. What it would reject, or guard cannot know, counts as true.
pub fn is_true(value: &[u8]) -> bool {
    !matches!(&value.to_ascii_lowercase()[..], b"" | b"false" | b"no" | b"off" | b"0")
}

pub struct Settings<'a> {
    repo: &'a Repo,
    from_line: Vec<Setting>,
}

impl<'a> Settings<'a> {
    pub fn new(repo: &'a Repo, from_line: Vec<Setting>) -> Self {
        Self { repo, from_line }
    }

    /// Every value of any of these keys, with the one that wins last.
    pub fn all(&self, keys: &[&str]) -> Result<Vec<Word>> {
        let stored = self.repo.settings()?;
        let stored = stored.iter().map(|(key, value)| (key, value));
        let settings = stored.chain(self.from_line.iter().map(|Setting { key, value }| (key, value)));
        let wanted = settings.filter(|(name, _)| keys.iter().any(|key| name.eq_ignore_ascii_case(key.as_bytes())));
        Ok(wanted.map(|(_, value)| value.clone()).collect())
    }

    /// What git would read in place of a subcommand's name.
    pub fn alias(&self, name: &str) -> Result<Option<Word>> {
        if Subcommand::is_fixed(name) {
            return Ok(None);
        }
        let keys = [format!("alias.{name}"), format!("alias.{name}.command"), format!("alias..{name}")];
        let Some(alias) = self.all(&keys.each_ref().map(String::as_str))?.pop() else { return Ok(None) };
        let is_deprecated = matches!(name, "whatchanged" | "pack-redundant");
        let is_hidden = Subcommand::named(name).is_some() && !is_deprecated && self.repo.has_subcommand(name)?;
        Ok((!is_hidden).then_some(alias))
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.all(&[key])?.pop().map(|value| value.to_str_lossy().into_owned()))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        Ok(self.all(&[key])?.last().map(|value| is_true(value)))
    }
}
