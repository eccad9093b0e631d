//! Whether each host will call guard.

use std::path::PathBuf;

use super::diagnosis::{Diagnosis, Issue, Surroundings};
use crate::git::Repo;
use crate::hosts::{Host, Moment};
use crate::install::account::shown;
use crate::install::files;
use crate::install::hosts::{path_in, settings};

/// Settings reach other worktrees by being committed, so only having them nowhere is a failure.
pub fn diagnose(host: &'static Host, worktrees: &[Repo], surroundings: &Surroundings, diagnosis: &mut Diagnosis) {
    let register = format!("{} --host {}", surroundings.init, host.name);
    let mut lacking = Vec::new();
    for worktree in worktrees {
        let name = shown(&worktrees[0], &path_in(host, worktree));
        let settings = match settings(host, worktree) {
            Ok(settings) => settings,
            Err(error) => return diagnosis.fail(Issue::new(format!("{error:#}"), format!("mend {name}"))),
        };
        let programs: Option<Vec<_>> = host
            .events
            .iter()
            .filter(|(_, moment)| *moment == Moment::BeforeTool)
            .map(|(event, _)| settings.program_for(event))
            .collect();
        let absent: Vec<_> =
            host.events.iter().map(|(event, _)| *event).filter(|event| settings.program_for(event).is_none()).collect();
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
            Some(_) if !absent.is_empty() => {
                let message = format!(
                    "{name} does not call guard at {}, so the history misses what {} does",
                    absent.join(", "),
                    host.title
                );
                diagnosis.warn(Issue::new(message, &register));
            }
            Some(_) => {}
        }
    }
    let absence = |name| format!("`guard hook` is missing from {name}, so {}'s commands are not judged", host.title);
    if lacking.len() == worktrees.len() {
        diagnosis.fail(Issue::new(absence(&lacking[0]), register));
    } else if let Some(name) = lacking.first() {
        diagnosis.warn(Issue::new(absence(name), format!("commit {}, and merge it there", host.settings_files[0])));
    }
}
