//! What `init` did that the files alone do not show. It is written before the deed, and its existence means
//! that the hooks are installed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::written::Written;
use crate::git::Repo;
use crate::model::text;
use crate::platform::store::{StateFile, Stored};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub installed: bool,
    /// Each value of `core.hooksPath` under which guard has written hooks.
    pub hooks_paths: BTreeSet<Setting>,
    pub hosts: BTreeMap<String, Origin>,
    #[serde(default)]
    pub written: Written,
}

/// Where a host's settings file came from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Found,
    Created,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

pub fn file(repo: &Repo) -> StateFile<Record> {
    StateFile::at(crate::ownership::installation_record(repo))
}

/// A path in any encoding.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Setting(pub PathBuf);

impl From<Setting> for String {
    fn from(setting: Setting) -> Self {
        text::quoted_path(&setting.0)
    }
}

impl TryFrom<String> for Setting {
    type Error = &'static str;

    fn try_from(quoted: String) -> Result<Self, Self::Error> {
        let bytes = text::git_unquoted(quoted.as_bytes()).ok_or("a path is wrongly quoted")?;
        Ok(Self(OsString::from_vec(bytes).into()))
    }
}
