//! Turns a request's steps into actions on worktrees, and puts each before the rules.

mod aliases;
mod git_commands;
mod wipes;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::action::{Action, GuardCall, Kind};
use super::evidence::Caller;
use super::git::{Head, Setting};
use super::worktree::Worktree;
use super::worktree_check::{Judgement, WorktreeCheck};
use crate::git::Repo;
use crate::git::argv::{GitCommand, Word};
use crate::model::{RepoPath, text};
use crate::platform::paths;
use crate::shell::{self, Command, Directory, Instruction, Location};
use crate::tool_call::touch::{Edit, Effect, Placed, Touch};
use crate::tool_call::{Request, programs};

/// A judgement for each worktree that the request could change. A harmless request opens none.
pub fn judge(request: &Request, caller: &Caller) -> Result<Vec<Judgement>> {
    let mut judge = Judge {
        caller,
        line: if let Request::Shell(line) = request { line } else { "" },
        checks: Vec::new(),
        known: HashMap::new(),
        made: Vec::new(),
        fresh: Vec::new(),
        linked: Vec::new(),
        settings: Vec::new(),
    };
    match request {
        Request::Shell(line) => {
            let steps = shell::read(line, &caller.shell)?;
            judge.judge_empty_variables(&steps)?;
            judge.steps(steps)?;
        }
        Request::Opaque(_) => {
            judge.steps(vec![Instruction::Unread(String::new(), Directory::at(&caller.shell.directory))])?;
        }
        Request::Files(touches) => judge.files(touches, "this edit", true)?,
        Request::Program(_) | Request::RemoveWorktree => {}
    }
    judge.checks.into_iter().map(WorktreeCheck::judgement).collect()
}

struct Judge<'a> {
    caller: &'a Caller,
    line: &'a str,
    checks: Vec<WorktreeCheck>,
    /// The check for each directory that has been looked up.
    known: HashMap<PathBuf, Option<usize>>,
    /// The directories that the line makes.
    made: Vec<PathBuf>,
    /// The repositories that the line makes, in which nothing is at stake yet.
    fresh: Vec<PathBuf>,
    /// The linked worktrees among those, each with the check of its repository and where its HEAD will be.
    linked: Vec<(PathBuf, usize, Head)>,
    /// What the line's `git config` commands set.
    settings: Vec<Setting>,
}

impl Judge<'_> {
    fn steps(&mut self, steps: Vec<Instruction>) -> Result<()> {
        for step in steps {
            match step {
                Instruction::Run(command) => self.command(command)?,
                Instruction::Redirect(shell::Redirection { target, appends, content }) => {
                    let effect =
                        if appends { Effect::Edit(content.map(Edit::Append)) } else { Effect::Overwrite(content) };
                    self.files(&[Touch { target, effect }], "this redirection", true)?;
                }
                Instruction::Assign(name, directory) if name == "GUARD_OVERRIDE" => {
                    self.plain(Kind::Override, &directory, name)?;
                }
                Instruction::Assign(..) => {}
                Instruction::Unread(text, directory) => {
                    self.plain(Kind::Unread(text), &directory, "this command".to_owned())?;
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, command: Command) -> Result<()> {
        let arguments =
            || std::iter::once(command.program.clone().into_bytes()).chain(command.arguments()).collect::<Vec<_>>();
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
            name => self.files(&programs::touches(&command)?, &format!("`{}`", text::printable(name)), command.certain),
        }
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
        let found = (self.caller.find_repository)(directory)?.map(|repo| self.open(repo)).transpose()?;
        self.known.insert(directory.to_owned(), found);
        Ok(found)
    }

    fn open(&mut self, repo: Repo) -> Result<usize> {
        if let Some(index) = self.checks.iter().position(|check| check.worktree.repo.root() == repo.root()) {
            return Ok(index);
        }
        let start = paths::real(&self.caller.shell.directory);
        let is_home = start.starts_with(repo.root())
            || (self.caller.find_repository)(&start)?.is_some_and(|home| home.common_dir() == repo.common_dir());
        let mut worktree = Worktree::new(repo, is_home);
        self.line.clone_into(&mut worktree.line);
        self.checks.push(WorktreeCheck::new(worktree));
        Ok(self.checks.len() - 1)
    }

    fn plain(&mut self, kind: Kind, directory: &Directory, label: String) -> Result<()> {
        let Some(index) = self.check_of(&paths::real(&directory.path))? else { return Ok(()) };
        self.checks[index].judge(self.caller, Action { kind, touches: Vec::new(), label }, true)
    }

    fn files(&mut self, touches: &[Touch], label: &str, certain: bool) -> Result<()> {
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
                    let whole = Placed { path: RepoPath::default(), exact, effect: Effect::DeleteTree };
                    placed.entry(index).or_default().push(whole);
                }
            }
        }
        for (index, touches) in placed {
            let action = Action { kind: Kind::Files, touches, label: label.to_owned() };
            self.checks[index].judge(self.caller, action, certain)?;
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

    fn guard(&mut self, command: &Command) -> Result<()> {
        let Some(line) = (self.caller.read_guard_line)(&command.arguments()) else { return Ok(()) };
        let directory = command.directory.enter(line.values("directory").last().map_or(b".", Vec::as_slice));
        let names_steps = line.is_partly_read || ["steps", "by"].iter().any(|name| line.given.contains_key(*name));
        let undoes = line.subcommand == "undo" && names_steps && !line.given.contains_key("dry_run");
        if !undoes
            && !["check", "commit", "expect", "restore", "unstage", "uninstall"].contains(&line.subcommand.as_str())
        {
            return Ok(());
        }
        let Some(index) = self.check_of(&paths::real(&directory.path))? else { return Ok(()) };
        let place = |word: &Word| self.checks[index].worktree.repo.relative(&exactly(&directory, word)?);
        let named = [line.values("paths"), line.values("files")].concat();
        let everything = (line.subcommand == "restore" && named.is_empty()).then(RepoPath::default);
        let (paths, label) =
            (named.iter().filter_map(place).chain(everything).collect(), format!("`guard {}`", line.subcommand));
        let call = GuardCall { paths, deletions: line.values("delete").iter().filter_map(place).collect(), line };
        let action = Action { kind: Kind::Guard(call), touches: Vec::new(), label };
        self.checks[index].judge(self.caller, action, command.certain)
    }
}

fn exactly(directory: &Directory, word: &[u8]) -> Option<PathBuf> {
    if let Location::Exactly(path) = directory.locate(word) { Some(paths::real_parent(&path)) } else { None }
}
