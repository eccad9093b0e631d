//! Follows each hook from git to guard, in every worktree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::diagnosis::{Diagnosis, Issue, Surroundings};
use crate::git::{Hook, Repo};
use crate::install::account::shown;
use crate::install::files;
use crate::install::hooks::directory::HOOKS_PATH;
use crate::install::hooks::slot::{Occupant, Slot};
use crate::install::script::{self, Condition, Script};

pub struct Trace<'a> {
    pub repo: &'a Repo,
    pub surroundings: &'a Surroundings,
    /// Where this worktree's git looks for hooks.
    pub directory: &'a Path,
    pub diagnosis: &'a mut Diagnosis,
    /// What the hooks that are reached would start.
    pub programs: &'a mut BTreeSet<PathBuf>,
}

/// What stops a hook on its way to guard, if anything.
type Obstacle = Option<String>;

impl Trace<'_> {
    /// `scope` is that of `core.hooksPath`.
    pub fn follow_all(&mut self, scope: Option<&str>) -> Result<()> {
        let mut broken = Vec::new();
        for hook in Hook::NEEDED {
            broken.extend(self.follow(hook)?.map(|obstacle| (hook, obstacle)));
        }
        if !broken.is_empty() && scope == Some("command") {
            self.diagnosis.fail(Issue::new(
                format!("this environment overrides {HOOKS_PATH}, so git runs none of guard's hooks"),
                "commit with `guard commit`, or remove the GIT_CONFIG_* variable that sets it",
            ));
            return Ok(());
        }
        for (index, (hook, obstacle)) in broken.iter().enumerate() {
            if broken[..index].iter().all(|(_, earlier)| earlier != obstacle) {
                self.diagnosis.fail(Issue::new(format!("{obstacle}, so {}", hook.loss()), &self.surroundings.init));
            }
        }
        Ok(())
    }

    fn follow(&mut self, hook: Hook) -> Result<Obstacle> {
        let slot = Slot::find(self.directory, hook.name())?;
        let name = shown(self.repo, &slot.path);
        Ok(match &slot.occupant {
            Occupant::Nobody => Some(format!("guard's hooks are missing from {}", shown(self.repo, self.directory))),
            _ if !files::is_executable(&slot.path) => Some(format!("{name} is not executable")),
            Occupant::Guard(script) => self.judge(&slot.path, script, hook)?,
            _ => Some(format!("{name} does not run guard")),
        })
    }

    fn judge(&mut self, path: &Path, script: &Script, hook: Hook) -> Result<Obstacle> {
        let (name, init) = (shown(self.repo, path), &self.surroundings.init);
        let is_whole = script.condition != Condition::Edited && script.name == hook.name();
        let Some(program) = script.program.as_ref().filter(|_| is_whole) else {
            return Ok(Some(format!("{name} has been edited")));
        };
        let text = files::read(path)?.unwrap_or_default();
        if hook == Hook::PrepareCommitMsg && !text.contains_str(" --confirm ") {
            self.diagnosis.fail(Issue::new(format!("{name} is from an earlier release, and stops every commit"), init));
        } else if script.condition == Condition::Extended {
            self.diagnosis.warn(Issue::new(
                format!("the lines added at the end of {name} never run"),
                "replace the file with a script of just those lines, then run `guard init`, which keeps it running",
            ));
        } else if text != script::render(hook, program, script.next.as_ref()) {
            self.diagnosis.warn(Issue::new("guard's hooks are from an earlier release", init));
        }
        let fallback = self.surroundings.guard_on_path.as_ref().filter(|_| !files::is_executable(program));
        self.programs.insert(fallback.unwrap_or(program).clone());
        Ok(None)
    }
}
