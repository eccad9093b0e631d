//! Git's configuration, as far as installing hooks needs it. Git itself is asked, since git will run the hooks.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;

use anyhow::Result;
use bstr::ByteSlice;

use super::Repo;
use crate::model::RepoPath;

/// The first git that runs hooks named in its configuration.
const CONFIG_HOOKS_SINCE: [u32; 2] = [2, 54];

impl Repo {
    /// Every value of a path setting after its scope, such as `global` or `local`. The last one wins.
    pub fn path_settings(&self, key: &str) -> Result<Vec<(String, OsString)>> {
        let listing = self.git(["config", "-z", "--show-scope", "--type=path", "--get-all", key]).answer()?;
        let fields: Vec<_> = listing.iter().flat_map(|listing| listing.split_str("\0")).collect();
        let setting = |pair: &[&[u8]]| (pair[0].to_str_lossy().into_owned(), OsString::from_vec(pair[1].to_vec()));
        Ok(fields.chunks_exact(2).map(setting).collect())
    }

    /// A value as it is written in the repository's own configuration file.
    pub fn local_setting(&self, key: &str) -> Result<Option<OsString>> {
        Ok(self.git(["config", "--local", "--get", key]).answer()?.map(OsString::from_vec))
    }

    /// `None` removes the setting.
    pub fn set_local_setting(&self, key: &str, value: Option<&OsStr>) -> Result<()> {
        if self.local_setting(key)?.as_deref() != value {
            let action = if value.is_some() { "--replace-all" } else { "--unset-all" };
            self.git(["config", "--local", action, key]).args(value).outliving_guard().output()?;
        }
        Ok(())
    }

    /// Whether this git has the daemon that `core.fsmonitor = true` starts.
    pub fn has_file_monitor(&self) -> Result<bool> {
        Ok(self.git(["version", "--build-options"]).output()?.contains_str("fsmonitor--daemon"))
    }

    pub fn runs_config_hooks(&self) -> Result<bool> {
        let version = self.git(["version"]).line()?;
        let numbers =
            version.split(|byte| !byte.is_ascii_digit()).filter_map(|run| run.to_str().ok()?.parse::<u32>().ok());
        Ok(numbers.ge(CONFIG_HOOKS_SINCE))
    }

    /// Whether this git would run the configured hook `name` on `event`.
    pub fn runs_config_hook(&self, name: &str, event: &str) -> Result<bool> {
        if !self.runs_config_hooks()? {
            return Ok(false);
        }
        let listing = self.git(["hook", "list", event]).answer()?.unwrap_or_default();
        Ok(listing.lines().any(|line| line == name.as_bytes()))
    }

    pub fn tracks(&self, path: &RepoPath) -> Result<bool> {
        Ok(!self.git(["ls-files", "--"]).arg(path.as_path()).output()?.is_empty())
    }
}
