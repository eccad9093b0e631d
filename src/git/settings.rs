//! Git's configuration. Git itself is asked, since git2 misses `git -c`, some conditional includes, and the system's
//! file wherever git was installed outside `/usr`.

use std::cell::Ref;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Repo;
use crate::model::{RepoPath, text};
use crate::platform::access::Readers;

/// Every check needs these. They describe one clone, so the system's file has no bearing on them.
const OF_CLONE: [&str; 4] = ["core.filemode", "core.ignorecase", "core.sharedrepository", "guard.people"];

/// Keys and their values.
pub type Settings = Vec<(Vec<u8>, Vec<u8>)>;

impl Repo {
    /// Every key and its value, with the one that wins last. A key alone means true. Git is asked once.
    pub fn settings(&self) -> Result<Ref<'_, Settings>> {
        if self.kept.settings.borrow().is_empty() {
            let listing = self.git(["config", "-z", "--list"]).output()?;
            let pairs = listing.split_str("\0").map(|entry| entry.split_once_str("\n").unwrap_or((entry, b"true")));
            self.kept.settings.replace(pairs.map(|(key, value)| (key.to_vec(), value.to_vec())).collect());
        }
        Ok(self.kept.settings.borrow())
    }

    /// The value of a setting that wins.
    pub fn config_text(&self, key: &str) -> Result<Option<Vec<u8>>> {
        if let Some(config) = OF_CLONE.contains(&key).then(|| self.library_config()).flatten() {
            match config.get_entry(key) {
                Ok(entry) => return Ok(Some(if entry.has_value() { entry.value_bytes() } else { b"true" }.to_vec())),
                Err(error) if error.code() == git2::ErrorCode::NotFound => return Ok(None),
                Err(_) => {}
            }
        }
        let settings = self.settings()?;
        let found = settings.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(key.as_bytes()));
        Ok(found.map(|(_, value)| value.clone()))
    }

    /// `None` where git may have settings that git2 misses.
    fn library_config(&self) -> Option<git2::Config> {
        let config = self.library.as_ref()?.config().ok()?;
        let has_conditions = config.entries(Some("^includeif")).ok()?.next().is_some();
        let is_overridden =
            ["GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"].into_iter().any(|it| env::var_os(it).is_some());
        (!has_conditions && !is_overridden).then_some(config)
    }

    /// A boolean setting, false when unset.
    pub fn config_flag(&self, key: &str) -> Result<bool> {
        let Some(value) = self.config_text(key)? else { return Ok(false) };
        let flag = git2::Config::parse_bool(&value[..]).ok();
        flag.with_context(|| format!("git's setting {key} is `{}`, which is no boolean", text::printable(value)))
    }

    /// Who may read state that can quote a command. A setting that cannot be read shares nothing.
    pub fn readers(&self) -> Readers {
        let setting = self.config_text("core.sharedrepository").ok().flatten();
        setting.map_or(Readers::Owner, |setting| Readers::under(&setting.to_str_lossy()))
    }

    /// The names of the hooks in git's configuration, which `core.hooksPath` does not switch off.
    pub(super) fn configured_hooks(&self) -> Result<Vec<String>> {
        let name = |key: &[u8]| Some(key.strip_prefix(b"hook.")?.strip_suffix(b".event")?.to_str_lossy().into_owned());
        Ok(self.settings()?.iter().filter_map(|(key, _)| name(key)).collect())
    }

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
            self.kept.settings.take();
        }
        Ok(())
    }

    /// Whether this git has the daemon that `core.fsmonitor = true` starts.
    pub fn has_file_monitor(&self) -> Result<bool> {
        Ok(self.git(["version", "--build-options"]).output()?.contains_str("fsmonitor--daemon"))
    }

    pub fn tracks(&self, path: &RepoPath) -> Result<bool> {
        Ok(!self.git(["ls-files", "--"]).arg(path.as_path()).output()?.is_empty())
    }
}
