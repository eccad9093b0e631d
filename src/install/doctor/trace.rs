//! Follows each hook from git to guard, in every worktree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::diagnosis::{Diagnosis, Issue, Surroundings};
use crate::git::{Hook, Repo};
use crate::install::account::shown;
use crate::install::files;
use crate::install::hooks::directory::HOOKS_PATH;
use crate::install::hooks::slot::{Occupant, Slot};
use crate::install::hooks::{config_hook, relay};
use crate::install::managers::{husky, lefthook};
use crate::install::script::{self, Condition, Script};
use crate::model::text;

pub struct Trace<'a> {
    pub repo: &'a Repo,
    pub worktree: &'a Repo,
    pub surroundings: &'a Surroundings,
    /// Where this worktree's git looks for hooks.
    pub directory: &'a Path,
    pub diagnosis: &'a mut Diagnosis,
    /// What the hooks that are reached would start.
    pub programs: &'a mut BTreeSet<PathBuf>,
}

/// What stops a hook on its way to guard, if anything.
type Obstacle = Option<Issue>;

impl Trace<'_> {
    /// `scope` is that of `core.hooksPath`.
    pub fn follow_all(&mut self, scope: Option<&str>) -> Result<()> {
        let mut broken = Vec::new();
        for hook in Hook::NEEDED {
            broken.extend(self.follow(hook)?.map(|obstacle| (hook, obstacle)));
        }
        if !broken.is_empty()
            && let Some(issue) = self.overriding(scope)
        {
            self.diagnosis.fail(issue);
            return Ok(());
        }
        for (index, (hook, obstacle)) in broken.iter().enumerate() {
            if broken[..index].iter().all(|(_, earlier)| earlier != obstacle) {
                self.diagnosis.fail(Issue::new(format!("{}, so {}", obstacle.message, hook.loss()), &obstacle.fix));
            }
        }
        Ok(())
    }

    /// A setting that outranks the repository's own, which is all that `init` changes.
    fn overriding(&self, scope: Option<&str>) -> Option<Issue> {
        let root = text::path_word(self.worktree.root());
        match scope? {
            "command" => Some(Issue::new(
                format!("this environment overrides {HOOKS_PATH}, so git runs none of guard's hooks"),
                "commit with `guard commit`, or remove the GIT_CONFIG_* variable that sets it",
            )),
            "worktree" => Some(Issue::new(
                format!("the worktree {root} has a {HOOKS_PATH} of its own, where guard's hooks are missing"),
                format!("git -C {root} config --worktree --unset {HOOKS_PATH} && {}", self.surroundings.init),
            )),
            _ => None,
        }
    }

    fn follow(&mut self, hook: Hook) -> Result<Obstacle> {
        if config_hook::is_active(self.worktree, hook)? {
            return self.reach(&config_hook::script(self.repo, hook), hook);
        }
        let obstacle = self.follow_file(hook)?;
        if obstacle.is_some() && config_hook::is_registered(self.worktree, hook)? {
            let cause = if self.worktree.runs_config_hooks()? { "has switched off" } else { "is too old to run" };
            return Ok(self.repairable(format!("this git {cause} guard's hooks in its configuration")));
        }
        Ok(obstacle)
    }

    fn follow_file(&mut self, hook: Hook) -> Result<Obstacle> {
        let slot = Slot::find(self.directory, hook.name())?;
        match &slot.occupant {
            Occupant::Nobody => {
                Ok(self.repairable(format!("guard's hooks are missing from {}", self.show(self.directory))))
            }
            _ if !files::is_executable(&slot.path) => {
                Ok(self.repairable(format!("{} is not executable", self.show(&slot.path))))
            }
            Occupant::Guard(script) => {
                if lefthook::wants(self.worktree, &slot, hook)? && !lefthook::calls_guard(self.worktree, hook)? {
                    let message = format!("lefthook's next install can remove guard's {hook} hook");
                    self.diagnosis.warn(Issue::new(message, lefthook::instructions(hook)));
                }
                Ok(self.judge(&slot.path, script, hook))
            }
            Occupant::Husky => self.follow_husky(hook),
            Occupant::Lefthook => self.follow_lefthook(&slot.path, hook),
            Occupant::PreCommit | Occupant::Other => self.follow_line(&slot.path, hook),
        }
    }

    fn follow_husky(&mut self, hook: Hook) -> Result<Obstacle> {
        if self.surroundings.husky_is_off {
            return Ok(Some(Issue::new(
                "HUSKY=0 switches husky's hooks off",
                "unset HUSKY, here and in husky's init.sh",
            )));
        }
        self.follow_line(&husky::script(self.directory, hook), hook)
    }

    fn follow_lefthook(&mut self, script: &Path, hook: Hook) -> Result<Obstacle> {
        if !lefthook::calls_guard(self.worktree, hook)? {
            return Ok(Some(Issue::new(format!("lefthook has taken the {hook} hook"), lefthook::instructions(hook))));
        }
        if self.surroundings.lefthook_is_off {
            return Ok(Some(Issue::new("LEFTHOOK=0 switches lefthook's hooks off", "unset LEFTHOOK")));
        }
        if !self.surroundings.names_lefthook && !lefthook::is_found_by(script, self.worktree)? {
            if !lefthook::is_provided_in(self.worktree)? {
                return Ok(Some(Issue::new("lefthook's scripts cannot find lefthook", "install lefthook")));
            }
            let message = "lefthook is not on PATH, and commits go unchecked unless the project's own tools provide it";
            self.diagnosis.warn(Issue::new(message, "install lefthook, or see that a commit prints its summary"));
        }
        self.reach(&relay::script(self.repo, hook), hook)
    }

    fn follow_line(&mut self, script: &Path, hook: Hook) -> Result<Obstacle> {
        if script.is_file() && relay::is_called_in(&files::read(script)?.unwrap_or_default(), hook) {
            return self.reach(&relay::script(self.repo, hook), hook);
        }
        Ok(self.repairable(format!("{} does not run guard", self.show(script))))
    }

    /// The last step, to a script in guard's own directory.
    fn reach(&mut self, path: &Path, hook: Hook) -> Result<Obstacle> {
        Ok(match Occupant::of(path)? {
            Occupant::Guard(script) if files::is_executable(path) => self.judge(path, &script, hook),
            _ => self.repairable(format!("{} is missing or damaged", self.show(path))),
        })
    }

    fn judge(&mut self, path: &Path, script: &Script, hook: Hook) -> Obstacle {
        let name = self.show(path);
        let is_whole = script.condition != Condition::Edited && script.name == hook.name();
        let Some(program) = script.program.as_ref().filter(|_| is_whole) else {
            return self.repairable(format!("{name} has been edited"));
        };
        if script.condition == Condition::Extended {
            let message = format!("the lines added at the end of {name} never run");
            self.diagnosis.warn(Issue::new(
                message,
                "replace the file with a script of just those lines, then run `guard init`, which keeps it running",
            ));
        }
        let latest = script::render(hook, program, script.next.as_ref());
        if script.condition == Condition::Intact && files::read(path).is_ok_and(|text| text != Some(latest)) {
            let message =
                "guard's hooks are from an earlier release, and would pass commits if the program were damaged";
            self.diagnosis.warn(Issue::new(message, &self.surroundings.init));
        }
        let fallback = self.surroundings.guard_on_path.as_ref().filter(|_| !files::is_executable(program));
        self.programs.insert(fallback.unwrap_or(program).clone());
        None
    }

    #[expect(clippy::unnecessary_wraps, reason = "every caller wants an obstacle")]
    fn repairable(&self, message: String) -> Obstacle {
        Some(Issue::new(message, &self.surroundings.init))
    }

    fn show(&self, path: &Path) -> String {
        shown(self.repo, path)
    }
}
