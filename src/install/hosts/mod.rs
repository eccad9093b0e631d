//! Registers `guard hook` in an agent host's project settings.

mod format;
mod json_text;
mod settings;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

pub use format::Host;
use settings::Settings;

use super::record::Origin;
use super::{Account, Diagnosis, Issue, Program, Surroundings, files, shown};
use crate::git::Repo;
use crate::model::text;

/// Settings with guard in them, not yet saved.
pub struct Registration {
    host: Host,
    settings: Settings,
    names_this_machine: bool,
}

impl Host {
    fn settings(self, worktree: &Repo) -> Result<Settings> {
        Settings::read(self.path_in(worktree), self.is_flat())
    }

    pub(super) fn path_in(self, worktree: &Repo) -> PathBuf {
        worktree.root().join(self.file())
    }

    pub(super) fn origin(self, worktree: &Repo) -> Origin {
        if files::exists(&self.path_in(worktree)) { Origin::Found } else { Origin::Created }
    }

    pub(super) fn registration(self, repo: &Repo, program: &Program) -> Result<Registration> {
        ensure!(!repo.is_bare(), "a bare repository has no place for {}; run this in a worktree", self.file());
        // The bare name works on every machine that the settings are committed to.
        let names_this_machine = program.on_path.as_ref() != Some(&program.path);
        let start = if names_this_machine { program.path.as_os_str().as_encoded_bytes() } else { b"guard" };
        let command = text::shell_words([start, b"hook"]);
        let mut settings = self.settings(repo)?;
        for event in self.events() {
            settings.put(event.name, self.entry(&event, &command))?;
        }
        Ok(Registration { host: self, settings, names_this_machine })
    }

    pub(super) fn unregister(
        self,
        repo: &Repo,
        worktree: &Repo,
        origin: Option<Origin>,
        account: &mut Account,
    ) -> Result<()> {
        let path = self.path_in(worktree);
        // Settings that never named guard are no concern, even if they do not parse.
        if !files::read(&path)?.is_some_and(|text| text.contains_str("guard")) {
            return Ok(());
        }
        let mut settings = self.settings(worktree)?;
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

    /// Settings reach other worktrees by being committed, so only having them nowhere is a failure.
    pub(super) fn diagnose(self, worktrees: &[Repo], surroundings: &Surroundings, diagnosis: &mut Diagnosis) {
        let register = format!("{} --host {}", surroundings.init, self.argument());
        let mut lacking = Vec::new();
        for worktree in worktrees {
            let name = shown(&worktrees[0], &self.path_in(worktree));
            let settings = match self.settings(worktree) {
                Ok(settings) => settings,
                Err(error) => return diagnosis.fail(Issue::new(format!("{error:#}"), format!("mend {name}"))),
            };
            let programs: Option<Vec<_>> = self.events().iter().map(|event| settings.program_for(event.name)).collect();
            let starts = |program: &PathBuf| match program.to_str() {
                Some("guard") => surroundings.guard_on_path.is_some(),
                _ => program.is_relative() || files::is_executable(program),
            };
            match programs {
                None => lacking.push(name),
                Some(programs) if !programs.iter().all(starts) => {
                    diagnosis.fail(Issue::new(format!("{name} starts a guard that is not there"), &register));
                }
                Some(_) if settings.switches_hooks_off() => {
                    diagnosis.fail(Issue::new(format!("{name} switches hooks off"), "remove that setting"));
                }
                Some(_) => {}
            }
        }
        let absence = |name| format!("`guard hook` is missing from {name}, so {self}'s commands are not judged");
        if lacking.len() == worktrees.len() {
            diagnosis.fail(Issue::new(absence(&lacking[0]), register));
        } else if let Some(name) = lacking.first() {
            diagnosis.warn(Issue::new(absence(name), format!("commit {}, and merge it there", self.file())));
        }
    }
}

impl Registration {
    pub(super) fn save(self, account: &mut Account) -> Result<()> {
        let (host, file) = (self.host, self.host.file());
        if self.settings.save()? {
            account.did(format!("registered `guard hook` for {host} in {file}"));
            account.note(host.activation());
            if self.names_this_machine {
                account.note(format!("this guard is not on PATH, so {file} names its full path; do not commit that"));
            }
        }
        Ok(())
    }
}
