//! Reads a request into its plan and into actions on worktrees, and puts each action before the rules.

mod git_commands;
mod guard_commands;
mod wipes;
mod worktree_check;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use worktree_check::Judgement;
use worktree_check::WorktreeCheck;

use super::Scope;
use super::plan::Plan;
use crate::command_check::action::{Action, Kind};
use crate::command_check::git::{Head, Setting};
use crate::command_check::{Caller, Worktree};
use crate::git::Repo;
use crate::git::argv::GitCommand;
use crate::model::{RepoPath, text};
use crate::platform::paths;
use crate::shell::{self, Command, Directory, Instruction, Location};
use crate::tool_call::touch::{Effect, Placed, Touch};
use crate::tool_call::{Request, programs};

const PLAIN_FIND: &str = "give `find` only `-name`, `-path` and `-type`, with `!` if need be, or name each file";

/// The plan, and a judgement for each worktree that the request could change. A harmless request opens none.
pub fn judge(request: &Request, caller: &Caller, scope: Scope) -> Result<(Plan, Vec<Judgement>)> {
    let Judge { plan, checks, .. } = read(request, caller, scope, Purpose::Judging)?;
    Ok((plan, checks.into_iter().map(WorktreeCheck::judgement).collect()))
}

pub fn plan_only(request: &Request, caller: &Caller, scope: Scope) -> Result<Plan> {
    Ok(read(request, caller, scope, Purpose::Planning)?.plan)
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Judging,
    Planning,
}

fn read<'a>(request: &'a Request, caller: &'a Caller, scope: Scope, purpose: Purpose) -> Result<Judge<'a>> {
    let line = if let Request::Shell(line) = request { line } else { "" };
    let mut judge = Judge {
        caller,
        scope,
        purpose,
        line,
        spelling: line.bytes().filter(|byte| *byte != b'\\').collect(),
        plan: Plan::default(),
        is_before_pop: false,
        plain_form: None,
        checks: Vec::new(),
        known: HashMap::new(),
        made: Vec::new(),
        removed_links: Vec::new(),
        fresh: Vec::new(),
        linked: Vec::new(),
        settings: Vec::new(),
    };
    let here = Directory::at(&caller.shell.directory);
    match request {
        Request::Shell(line) => {
            let steps = shell::read(line, &caller.shell)?;
            judge.judge_empty_variables(&steps)?;
            judge.steps(steps)?;
        }
        Request::Opaque(_) => judge.steps(vec![Instruction::Unread(String::new(), here)])?,
        Request::Program(_) => judge.plan.enter(&here.path),
        Request::RemoveWorktree => {
            if let Some(index) = judge.check_of(&paths::real(&here.path))? {
                judge.plan.destroy(judge.checks[index].worktree.repo.root().to_owned());
            }
            judge.steps(vec![Instruction::Unread(String::new(), here)])?;
        }
        Request::Files(touches) => {
            for touch in touches {
                judge.plan.add_tool(touch);
            }
            judge.judge_files(touches, "this edit", true)?;
        }
    }
    Ok(judge)
}

struct Judge<'a> {
    caller: &'a Caller,
    scope: Scope,
    purpose: Purpose,
    line: &'a str,
    /// The line without its backslashes, which tells a file that it names from one that a pattern found.
    spelling: Vec<u8>,
    plan: Plan,
    /// Whether a later command of the line is `git stash pop`.
    is_before_pop: bool,
    /// Set while a command is judged that has an unusual form.
    plain_form: Option<&'static str>,
    checks: Vec<WorktreeCheck>,
    /// The check for each directory that has been looked up.
    known: HashMap<PathBuf, Option<usize>>,
    /// The directories that the line makes.
    made: Vec<PathBuf>,
    /// The symlinks that the line has removed, through which a later path no longer leads.
    removed_links: Vec<PathBuf>,
    /// The repositories that the line makes, in which nothing is at stake yet.
    fresh: Vec<PathBuf>,
    /// The linked worktrees among those, each with the check of its repository and where its HEAD will be.
    linked: Vec<(PathBuf, usize, Head)>,
    /// What the line's `git config` commands set.
    settings: Vec<Setting>,
}

impl Judge<'_> {
    fn steps(&mut self, steps: Vec<Instruction>) -> Result<()> {
        let last_pop = steps.iter().rposition(pops_stash);
        for (position, step) in steps.into_iter().enumerate() {
            self.is_before_pop = last_pop > Some(position);
            match step {
                Instruction::Run(command) => {
                    self.plain_form = command.has_unusual_search().then_some(PLAIN_FIND);
                    self.command(command)?;
                    self.plain_form = None;
                }
                Instruction::Redirect(redirection) => self.files(&[redirection.into()], "this redirection", true)?,
                Instruction::Assign(name, directory) if name == "GUARD_OVERRIDE" => {
                    self.plain(Kind::Override, &directory, name)?;
                }
                Instruction::Assign(..) => {}
                Instruction::Unread(text, directory) => {
                    self.plan.enter(&directory.path);
                    self.plain(Kind::Unread(text), &directory, "this command".to_owned())?;
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, command: Command) -> Result<()> {
        let arguments =
            || std::iter::once(command.program.clone().into_bytes()).chain(command.arguments()).collect::<Vec<_>>();
        self.plan.add_command(&command);
        if command.program != "git" {
            self.plan.add_arguments(&command, &self.spelling);
        }
        match command.program.as_str() {
            "guard" => self.guard(&command),
            "mkdir" => {
                self.made.extend(command.arguments().iter().filter_map(|word| exactly(&command.directory, word)));
                Ok(())
            }
            name if name == "git" || name.starts_with("git-") => {
                GitCommand::from_arguments(&arguments()).map_or(Ok(()), |git| self.git(git, command, 0))
            }
            // It fetches a pull request's branch and switches to it.
            "gh" if command.arguments().starts_with(&[b"pr".to_vec(), b"checkout".to_vec()]) => {
                let switch = GitCommand {
                    name: "switch".to_owned(),
                    args: vec![shell::UNKNOWN.into()],
                    ..GitCommand::default()
                };
                self.git(switch, command, 0)
            }
            _ if self.refuses_wipe(&command)? => Ok(()),
            name => {
                let touches = programs::touches(&command)?;
                self.plan.add_copies(&command, &touches);
                let label = if command.has_unusual_search() { "find" } else { name };
                self.files(&touches, &format!("`{}`", text::printable(label)), command.certain)?;
                if matches!(name, "cp" | "ln" | "mv" | "rsync") {
                    let filled = || touches.iter().filter(|touch| !touch.effect.removes());
                    self.put_back_links(|link| filled().any(|touch| touch.target.path().starts_with(link)));
                }
                Ok(())
            }
        }
    }

    /// For a command that may make removed symlinks again. Each is taken to lead where it did.
    fn put_back_links(&mut self, may_be_back: impl Fn(&Path) -> bool) {
        self.removed_links.retain(|link| !may_be_back(link) || self.made.contains(&paths::real_parent(link)));
    }

    /// The check for the worktree around a path, which need not exist.
    fn check_of(&mut self, path: &Path) -> Result<Option<usize>> {
        let is_directory = |path: &&Path| path.symlink_metadata().is_ok_and(|file| file.is_dir());
        let directory = path
            .ancestors()
            .find(is_directory)
            .filter(|directory| !directory.starts_with("/dev/fd") && *directory != Path::new("/dev"));
        let Some(directory) = directory.filter(|_| !self.fresh.iter().any(|fresh| path.starts_with(fresh))) else {
            return Ok(None);
        };
        if let Some(known) = self.known.get(directory) {
            return Ok(*known);
        }
        let found = self.scope.find(directory)?.map(|repo| self.open(repo)).transpose()?;
        self.known.insert(directory.to_owned(), found);
        Ok(found)
    }

    fn open(&mut self, repo: Repo) -> Result<usize> {
        if let Some(index) = self.checks.iter().position(|check| check.worktree.repo.root() == repo.root()) {
            return Ok(index);
        }
        let start = paths::real(&self.caller.shell.directory);
        let is_home = start.starts_with(repo.root())
            || self.scope.find(&start)?.is_some_and(|home| home.common_dir() == repo.common_dir());
        let mut worktree = Worktree::new(repo, is_home);
        self.line.clone_into(&mut worktree.line);
        self.checks.push(WorktreeCheck::new(worktree));
        Ok(self.checks.len() - 1)
    }

    fn plain(&mut self, kind: Kind, directory: &Directory, label: String) -> Result<()> {
        let Some(index) = self.check_of(&paths::real(&directory.path))? else { return Ok(()) };
        self.act(index, Action { kind, touches: Vec::new(), label, plain_form: None }, true)
    }

    fn act(&mut self, index: usize, action: Action, certain: bool) -> Result<()> {
        let check = &mut self.checks[index];
        self.plan.add_action(&check.worktree, &action)?;
        check.worktree.is_before_pop = self.is_before_pop;
        if self.purpose == Purpose::Judging { check.judge(self.caller, action, certain) } else { Ok(()) }
    }

    fn files(&mut self, touches: &[Touch], label: &str, certain: bool) -> Result<()> {
        let is_cut_off = |touch: &&Touch| self.removed_links.iter().any(|link| touch.target.path().starts_with(link));
        let touches: Vec<_> = touches.iter().filter(|touch| !is_cut_off(touch)).cloned().collect();
        for touch in &touches {
            let path = touch.real_path();
            self.plan.add_touch(touch, &path, &self.spelling);
            let removes_link =
                certain && matches!(touch.effect, Effect::Delete | Effect::DeleteTree) && path.is_symlink();
            self.removed_links.extend(removes_link.then(|| touch.target.path().to_owned()));
        }
        self.judge_files(&touches, label, certain)
    }

    fn judge_files(&mut self, touches: &[Touch], label: &str, certain: bool) -> Result<()> {
        let mut placed: BTreeMap<usize, Vec<Placed>> = BTreeMap::new();
        for touch in touches {
            let path = touch.real_path();
            if let Some(index) = self.check_of(&path)? {
                placed.entry(index).or_default().extend(touch.place_at(&self.checks[index].worktree.repo, &path));
            }
            if let Some((index, touch)) = self.in_superproject(touch, &path)? {
                placed.entry(index).or_default().push(touch);
            }
            if touch.effect == Effect::DeleteTree && !matches!(touch.target, Location::Anywhere(_)) && path.is_dir() {
                let exact = matches!(touch.target, Location::Exactly(_));
                for index in self.worktrees_below(&path)? {
                    let whole = Placed { path: RepoPath::default(), exact, as_given: None, effect: Effect::DeleteTree };
                    placed.entry(index).or_default().push(whole);
                }
            }
        }
        for (index, touches) in placed {
            let action = Action { kind: Kind::Files, touches, label: label.to_owned(), plain_form: self.plain_form };
            self.act(index, action, certain)?;
        }
        Ok(())
    }

    /// A submodule's directory is the root of one worktree and a path in another.
    fn in_superproject(&mut self, touch: &Touch, path: &Path) -> Result<Option<(usize, Placed)>> {
        let parent = path.parent().filter(|_| touch.effect.removes() && path.join(".git").exists());
        let Some(index) = parent.map(|parent| self.check_of(parent)).transpose()?.flatten() else { return Ok(None) };
        let repo = &self.checks[index].worktree.repo;
        let Some((touch, head)) = touch.place_at(repo, path).zip(repo.head()?) else { return Ok(None) };
        Ok((touch.exact && repo.entry_at(&head, &touch.path)?.is_some()).then_some((index, touch)))
    }

    /// The worktrees of the caller's repository that lie inside a directory.
    fn worktrees_below(&mut self, directory: &Path) -> Result<Vec<usize>> {
        let Some(home) = self.check_of(&paths::real(&self.caller.shell.directory))? else { return Ok(Vec::new()) };
        let is_inside = |root: &&PathBuf| root.starts_with(directory) && *root != directory && !root.is_symlink();
        let roots: Vec<_> = self.checks[home].worktree.worktree_roots()?.iter().filter(is_inside).cloned().collect();
        roots.iter().filter_map(|root| self.check_of(root).transpose()).collect()
    }
}

fn pops_stash(instruction: &Instruction) -> bool {
    let Instruction::Run(command) = instruction else { return false };
    let git = (command.program == "git").then(|| GitCommand::parse(&command.arguments())).flatten();
    git.is_some_and(|git| git.name == "stash" && git.options().operands == [b"pop"])
}

fn exactly(directory: &Directory, word: &[u8]) -> Option<PathBuf> {
    if let Location::Exactly(path) = directory.locate(word) { Some(paths::real_parent(&path)) } else { None }
}
