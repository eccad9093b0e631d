//! Whether each host will call guard, and whether it ever has.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::diagnosis::{Diagnosis, HostInUse, Issue, Surroundings};
use crate::git::Repo;
use crate::hosts::Host;
use crate::install::account::shown;
use crate::install::files;
use crate::install::hosts::{DIRECTORY_SETTING, Registration, SettingsFile, calls};

/// One settings file, as far as it can be read.
struct Examined {
    name: String,
    /// The command that registers guard there.
    fix: String,
    registration: Result<Registration>,
}

impl Examined {
    fn program(&self) -> Option<&Path> {
        self.registration.as_ref().ok()?.program.as_deref()
    }
}

/// `was_registered` says that `init` did so in this clone. Otherwise the settings may be for a teammate's host.
pub fn diagnose(
    host: &'static Host,
    was_registered: bool,
    worktrees: &[Repo],
    surroundings: &Surroundings,
    diagnosis: &mut Diagnosis,
) {
    let (repo, title) = (&worktrees[0], host.title);
    let examine = |path, option| {
        let file = SettingsFile { host, path, is_local: false };
        let fix = format!("{} --host {}{option}", surroundings.init, host.name);
        Examined { name: shown(repo, &file.path), fix, registration: file.registration() }
    };
    let projects: Vec<_> =
        worktrees.iter().map(|one| examine(SettingsFile::of_project(host, one.root()).path, "")).collect();
    let user = (surroundings.user_settings)(host).map(|path| examine(path, " --user"));
    let is_everywhere = user.as_ref().is_some_and(|user| user.program().is_some());
    let lacking: Vec<_> = projects.iter().filter(|file| file.program().is_none()).collect();
    let is_nowhere = !is_everywhere && lacking.len() == projects.len();
    if is_nowhere && !was_registered {
        return;
    }
    let report = if was_registered || is_everywhere { Diagnosis::fail } else { Diagnosis::warn };
    for file in projects.iter().chain(user.iter().filter(|_| is_everywhere)) {
        let Examined { name, fix, registration } = file;
        match (registration, file.program()) {
            (Err(error), _) => {
                return report(diagnosis, Issue::new(format!("{error:#}"), format!("correct {name} in an editor")));
            }
            (_, Some(program)) if !starts(program, repo, surroundings) => {
                report(diagnosis, Issue::new(format!("{name} starts a guard that is not there"), fix));
            }
            (Ok(Registration { lacks, left_out, .. }), Some(_)) => {
                let risk = format!("so the history can miss what {title} changes");
                if !lacks.is_empty() {
                    diagnosis.warn(Issue::new(format!("{name} lacks {}, {risk}", lacks.join(", ")), fix));
                }
                if !left_out.is_empty() {
                    let message = format!("your own matcher in {name} lacks {}, {risk}", left_out.join(", "));
                    let fix = format!("add `|{}` to the matchers of `guard hook` in that file", left_out.join("|"));
                    diagnosis.warn(Issue::new(message, fix));
                }
            }
            _ => {}
        }
    }
    // The most specific file that has a say decides.
    let locals: Vec<_> = host.settings_files[1..].iter().map(|file| examine(repo.root().join(file), "")).collect();
    let mut files = locals.iter().chain(&projects[..1]).chain(&user);
    let switch = files.find_map(|file| Some((&file.name, file.registration.as_ref().ok()?.enables_hooks?)));
    if let Some((name, false)) = switch {
        report(
            diagnosis,
            Issue::new(
                format!("{name} switches hooks off"),
                "remove `disableAllHooks` or `hooksConfig.enabled` from that file",
            ),
        );
    }
    if let Some(Examined { name, fix, .. }) = locals.iter().find(|file| file.program().is_none())
        && !is_everywhere
        && projects[0].program().is_some()
    {
        diagnosis.warn(Issue::new(format!("{name} lacks guard, so {title} is not judged in a subdirectory"), fix));
    }
    // Settings reach other worktrees by being committed, so only having them nowhere is a failure.
    if let Some(Examined { name, fix, .. }) = lacking.first().filter(|_| !is_everywhere) {
        let absence = format!("`guard hook` is missing from {name}, so {title}'s commands are not judged");
        if is_nowhere {
            return diagnosis.fail(Issue::new(absence, fix));
        }
        diagnosis.warn(Issue::new(absence, format!("commit {}, and merge it there", host.settings_files[0])));
    }
    let (name, last_called) = (host.name, calls::last_call(repo, host));
    diagnosis.hosts.push(HostInUse { host, name, in_user_settings: is_everywhere, last_called });
}

fn starts(program: &Path, repo: &Repo, surroundings: &Surroundings) -> bool {
    let is_in = |directory: OsString| files::is_executable(&Path::new(&directory).join(program));
    match program.to_str() {
        Some("guard") if surroundings.guard_on_path.is_some() => true,
        Some("guard") => repo.local_setting(DIRECTORY_SETTING).is_ok_and(|directory| directory.is_some_and(is_in)),
        _ => program.is_relative() || files::is_executable(program),
    }
}

/// Apart from the rest, since it is true right after every `init`.
pub fn warn_of_silence(surroundings: &Surroundings, diagnosis: &mut Diagnosis) {
    for HostInUse { host, in_user_settings, .. } in
        diagnosis.hosts.clone().iter().filter(|one| one.last_called.is_none())
    {
        let message =
            format!("{} has never called guard in this repository, so none of its commands was judged", host.title);
        let mut fix = host.activation.to_owned();
        if let Some(gap) = host.project_gap.filter(|_| !in_user_settings) {
            fix = format!("{fix}\n  {gap}; to cover that, run: {} --host {} --user", surroundings.init, host.name);
        }
        diagnosis.warn(Issue::new(message, fix));
    }
}
