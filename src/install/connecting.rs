//! Registers guard in the project's settings for agent hosts.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::account::{Account, shown};
use super::files::{self, Program};
use super::hosts::{DIRECTORY_SETTING, SettingsFile};
use super::{exclude, written};
use crate::git::Repo;
use crate::hosts::Host;
use crate::platform::paths::find_program;

/// The new text of a settings file.
pub struct Edit {
    file: SettingsFile,
    text: String,
    /// Whether it suits every machine.
    is_portable: bool,
}

/// For the hosts that were `asked` for, and for the others that the project has connected already.
pub fn edits(repo: &Repo, program: &Program, asked: &[&'static Host]) -> Result<Vec<Edit>> {
    ensure!(
        asked.is_empty() || !repo.is_bare(),
        "a bare repository has no place for a host's settings; run this in a worktree"
    );
    let mut edits = Vec::new();
    for host in Host::all() {
        if asked.iter().any(|one| one.name == host.name) {
            edits.extend(edits_for(host, repo, program)?);
        } else if let Some(registered) = as_registered(host, repo, program) {
            // `doctor` reports settings that cannot be read.
            edits.extend(edits_for(host, repo, &registered).into_iter().flatten());
        }
    }
    Ok(edits)
}

fn edits_for(host: &'static Host, repo: &Repo, program: &Program) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for file in SettingsFile::in_project(host, repo.root()) {
        if let Some(text) = file.with_guard(program, &[])? {
            edits.push(Edit { file, text, is_portable: program.is_on_path() });
        }
    }
    Ok(edits)
}

/// This guard, as the project's settings name it. `None` if they start no guard, or another.
fn as_registered(host: &'static Host, repo: &Repo, program: &Program) -> Option<Program> {
    let path = SettingsFile::of_project(host, repo.root()).registration().ok()?.program?;
    let is_by_name = path.as_os_str() == "guard";
    (is_by_name || path == program.path).then(|| Program { on_path: is_by_name.then(|| path.clone()), path })
}

pub fn save(worktrees: &[Repo], program: &Program, edits: &[Edit], account: &mut Account) -> Result<()> {
    let repo = &worktrees[0];
    repo.set_local_setting(DIRECTORY_SETTING, Some(files::directory_of(&program.path).join("").as_os_str()))?;
    let is_in_use = |name: &&str| {
        let is_there = worktrees.iter().any(|worktree| worktree.root().join(name).exists());
        is_there || edits.iter().any(|edit| edit.file.path.ends_with(name))
    };
    let locals = Host::all().into_iter().flat_map(|host| &host.settings_files[1..]).copied();
    exclude::set(repo, &locals.filter(is_in_use).collect::<Vec<_>>())?;
    edits.iter().try_for_each(|edit| edit.save(repo, account))
}

impl Edit {
    fn save(&self, repo: &Repo, account: &mut Account) -> Result<()> {
        let SettingsFile { host, path, is_local } = &self.file;
        let (name, text) = (shown(repo, path), self.text.as_bytes());
        if *is_local {
            files::save(path, text)?;
            account.did(format!("wrote {name}, which {} also reads in a subdirectory, and git ignores", host.title));
            return Ok(());
        }
        if self.is_portable {
            let saved = written::save(repo, path, text, account)?;
            match host.commit_warning {
                Some(warning) => account.note(format!("think before you commit {name}: {warning}")),
                None => account.to_commit.extend(saved),
            }
        } else {
            files::save(path, text)?;
            account.note(format!("this guard is not on PATH, so {name} names its full path; do not commit that"));
        }
        account.did(format!("connected {} in {name}; {}", host.title, host.takes_effect));
        if let Some(gap) = host.project_gap {
            account.note(format!("{gap}; `guard init --host {} --user` covers that", host.name));
        }
        Ok(())
    }
}

/// The hosts that seem to be used on this machine or in this project, and that would not call guard here.
pub fn unconnected(repo: &Repo, user_settings: fn(&Host) -> Option<PathBuf>) -> Vec<&'static Host> {
    let is_found = |host: &Host| {
        let has_directory = |place: PathBuf| place.join(format!(".{}", host.name)).is_dir();
        find_program(host.name).is_some()
            || std::env::home_dir().into_iter().chain([repo.root().into()]).any(has_directory)
    };
    let is_connected = |host| {
        let users = user_settings(host).map(|path| SettingsFile { host, path, is_local: false });
        let mut files = users.into_iter().chain([SettingsFile::of_project(host, repo.root())]);
        files.any(|file| file.registration().is_ok_and(|registration| registration.program.is_some()))
    };
    let mut hosts = Host::all();
    hosts.retain(|host| !repo.is_bare() && is_found(host) && !is_connected(host));
    hosts.sort_by_key(|host| host.name);
    hosts
}
