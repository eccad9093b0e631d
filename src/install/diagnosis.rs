//! Follows each hook from git to guard, in every worktree. It runs none, since people's hooks push and deploy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::script::{Condition, Script};
use super::site::{self, HOOKS_PATH, Site};
use super::slot::{Occupant, Slot};
use super::{config_hook, files, hosts, husky, lefthook, record, relay, shown};
use crate::git::Hook;
use crate::git::Repo;
use crate::hosts::Host;
use crate::model::text;
use crate::platform::process::version_of;

/// What the environment adds to the files.
pub struct Surroundings {
    /// The command that repairs most things.
    pub init: String,
    /// What the bare name `guard` starts.
    pub guard_on_path: Option<PathBuf>,
    pub husky_is_off: bool,
    pub lefthook_is_off: bool,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Issue {
    pub message: String,
    pub fix: String,
}

impl Issue {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into() }
    }
}

#[derive(Default)]
pub struct Diagnosis {
    pub worktrees: usize,
    /// Why guard is not in force.
    pub problems: Vec<Issue>,
    pub warnings: Vec<Issue>,
}

impl Diagnosis {
    /// Worktrees mostly share their hooks, and so their troubles.
    pub fn fail(&mut self, issue: Issue) {
        super::add_once(&mut self.problems, issue);
    }

    pub fn warn(&mut self, issue: Issue) {
        super::add_once(&mut self.warnings, issue);
    }
}

pub fn diagnose(repo: &Repo, surroundings: &Surroundings) -> Result<Diagnosis> {
    let worktrees = site::worktrees(repo)?;
    let mut diagnosis = Diagnosis { worktrees: worktrees.len(), ..Diagnosis::default() };
    let record = record::file(repo).load_or_reset()?;
    if !record.installed {
        diagnosis.fail(Issue::new("guard is not installed in this repository", &surroundings.init));
        return Ok(diagnosis);
    }
    let programs = &mut BTreeSet::new();
    for worktree in &worktrees {
        let (directory, scope) = &Site::in_use(worktree)?;
        Trace { repo, worktree, surroundings, directory, diagnosis: &mut diagnosis, programs }
            .follow_all(scope.as_deref())?;
    }
    for program in programs.iter().filter(|program| !is_guard(program)) {
        let fault = if program.exists() { "not this guard" } else { "gone" };
        let message = format!("the hooks start {}, which is {fault}, so no commit is checked", shown(repo, program));
        diagnosis.fail(Issue::new(message, &surroundings.init));
    }
    let site = Site::configured(&worktrees[0], &worktrees)?;
    if site.is_per_worktree()
        && site.directory == Site::in_use(site.worktree)?.0
        && !config_hook::is_active(site.worktree, Hook::PrepareCommitMsg)?
    {
        let message = format!("{HOOKS_PATH} is relative, so a new worktree has none of guard's hooks");
        diagnosis.warn(Issue::new(message, "run `guard init` after `git worktree add`, or with git 2.54 or later"));
    }
    for host in record.hosts.keys().filter_map(|name| Host::named(name)) {
        hosts::diagnose(host, &worktrees, surroundings, &mut diagnosis);
    }
    Ok(diagnosis)
}

/// Other programs are called `guard` too.
fn is_guard(program: &Path) -> bool {
    version_of(program).is_some_and(|version| version.starts_with(b"guard "))
}

struct Trace<'a> {
    repo: &'a Repo,
    worktree: &'a Repo,
    surroundings: &'a Surroundings,
    /// Where this worktree's git looks for hooks.
    directory: &'a Path,
    diagnosis: &'a mut Diagnosis,
    /// What the hooks that are reached would start.
    programs: &'a mut BTreeSet<PathBuf>,
}

/// What stops a hook on its way to guard, if anything.
type Obstacle = Option<Issue>;

impl Trace<'_> {
    /// `scope` is that of `core.hooksPath`.
    fn follow_all(&mut self, scope: Option<&str>) -> Result<()> {
        let mut broken = Vec::new();
        for hook in Hook::ESSENTIAL {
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
        let root = text::shell_word(self.worktree.root().as_os_str().as_encoded_bytes());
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
        if !lefthook::is_found_by(script, self.worktree) {
            return Ok(Some(Issue::new("lefthook's scripts cannot find lefthook", "install lefthook")));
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
            self.diagnosis
                .warn(Issue::new(message, "make them the whole hook, then run `guard init` to go in front of it"));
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
