//! Registers `guard hook` in an agent host's project settings.

pub mod calls;
mod settings;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use settings::Settings;

use super::account::{Account, shown};
use super::files::{self, Program};
use super::record::Origin;
use crate::git::Repo;
use crate::hosts::Host;
use crate::model::text;

/// Settings with guard in them, not yet saved.
pub struct Registration {
    host: &'static Host,
    settings: Settings,
    names_this_machine: bool,
}

pub fn settings(host: &'static Host, worktree: &Repo) -> Result<Settings> {
    Settings::read(path_in(host, worktree), host.is_flat)
}

pub fn path_in(host: &'static Host, worktree: &Repo) -> PathBuf {
    worktree.root().join(host.settings_files[0])
}

pub fn origin(host: &'static Host, worktree: &Repo) -> Origin {
    if files::exists(&path_in(host, worktree)) { Origin::Found } else { Origin::Created }
}

pub fn registration(host: &'static Host, repo: &Repo, program: &Program) -> Result<Registration> {
    ensure!(!repo.is_bare(), "a bare repository has no place for {}; run this in a worktree", host.settings_files[0]);
    // The bare name works on every machine that the settings are committed to.
    let names_this_machine = program.on_path.as_ref() != Some(&program.path);
    let start = if names_this_machine { program.path.as_os_str().as_encoded_bytes() } else { b"guard" };
    let command = text::shell_words([start, b"hook"]);
    let mut settings = settings(host, repo)?;
    for &(event, moment) in host.events {
        settings.put(event, &host.entry(moment, &command))?;
    }
    Ok(Registration { host, settings, names_this_machine })
}

pub fn unregister(
    host: &'static Host,
    repo: &Repo,
    worktree: &Repo,
    origin: Option<Origin>,
    account: &mut Account,
) -> Result<()> {
    let path = path_in(host, worktree);
    // Settings that never named guard are no concern, even if they do not parse.
    if !files::read(&path)?.is_some_and(|text| text.contains_str("guard")) {
        return Ok(());
    }
    let settings = settings(host, worktree)?;
    if !settings.remove_guard() {
        return Ok(());
    }
    if settings.is_blank() && origin != Some(Origin::Found) && !path.is_symlink() {
        files::remove(&path)?;
        path.ancestors().skip(1).take_while(|above| *above != worktree.root()).for_each(files::remove_if_empty);
    } else {
        settings.save()?;
    }
    account.did(format!("removed `guard hook` from {}", shown(repo, &path)));
    Ok(())
}

impl Registration {
    pub(super) fn save(self, account: &mut Account) -> Result<()> {
        let (host, file) = (self.host.title, self.host.settings_files[0]);
        if self.settings.save()? {
            account.did(format!("registered `guard hook` for {host} in {file}"));
            account.note(self.host.activation);
            if self.names_this_machine {
                account.note(format!("this guard is not on PATH, so {file} names its full path; do not commit that"));
            }
        }
        Ok(())
    }
}
