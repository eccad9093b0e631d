//! A worktree that a request reaches, with what has been learnt of it. Nothing is read before a rule asks.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::action::Action;
use super::forecast::Forecast;
use super::git::{GitCall, Head, Operation};
use crate::git::Repo;
use crate::install::project_hooks;
use crate::model::RepoPath;
use crate::ownership::Owners;
use crate::platform::paths;
use crate::policy::{self, Policy};
use crate::shell::Location;

pub struct Worktree {
    pub repo: Repo,
    /// Whether the caller works in this repository, in whichever worktree.
    pub is_home: bool,
    /// The request's shell line, if it is one.
    pub line: String,
    /// Whether a later command of the line is `git stash pop`.
    pub is_before_pop: bool,
    /// The request's earlier actions that are sure to run.
    pub earlier: Vec<Action>,
    /// What they move within the worktree: from where, and to where.
    moves: Vec<(RepoPath, RepoPath)>,
    /// Where they leave HEAD, once one of them is git's.
    head: Option<Head>,
    /// How things stand before the request, and the paths that this was read for.
    present: RefCell<Option<(Rc<Forecast>, HashSet<RepoPath>)>>,
    policies: OnceCell<Result<Vec<Policy>, String>>,
    roots: OnceCell<Vec<PathBuf>>,
    owners: OnceCell<Owners>,
    stashing_tools: OnceCell<Vec<&'static str>>,
    /// Of the whole tree, and how much of the earlier actions it has followed.
    forecast: RefCell<Option<(Rc<Forecast>, usize)>>,
}

impl Worktree {
    pub fn new(repo: Repo, is_home: bool) -> Self {
        Self {
            repo,
            is_home,
            line: String::new(),
            is_before_pop: false,
            earlier: Vec::new(),
            moves: Vec::new(),
            head: None,
            present: RefCell::default(),
            policies: OnceCell::new(),
            roots: OnceCell::new(),
            owners: OnceCell::new(),
            stashing_tools: OnceCell::new(),
            forecast: RefCell::default(),
        }
    }

    pub fn policies(&self) -> Result<&[Policy]> {
        let policies = self.policies.get_or_init(|| policy::in_force(&self.repo).map_err(|error| format!("{error:#}")));
        policies
            .as_deref()
            .map_err(|cause| anyhow!("{cause}\nUntil {} is mended, only it can be changed.", policy::FILE_NAME))
    }

    /// Whose the work is before the request. Finding out takes as long as `git status`.
    pub fn owners(&self) -> &Owners {
        self.owners.get_or_init(|| Owners::load(&self.repo, None))
    }

    /// The tools that a commit starts, and that take unstaged edits off the disk while they run.
    pub fn stashing_tools(&self) -> Result<&[&'static str]> {
        if let Some(tools) = self.stashing_tools.get() {
            return Ok(tools);
        }
        let tools = project_hooks::stashing_tools(&self.repo)?;
        Ok(self.stashing_tools.get_or_init(|| tools))
    }

    /// Whether the file's name stands in the line, so that no pattern or loop came up with it.
    pub fn spells(&self, path: &RepoPath) -> bool {
        path.as_path().file_name().is_some_and(|name| self.line.replace('\\', "").contains(&*name.to_string_lossy()))
    }

    /// Where HEAD would be after the earlier actions.
    pub fn head(&self) -> Result<Head> {
        let now = || Ok(Head { branch: self.repo.branch()?, commit: self.repo.head()?, is_switched: false });
        self.head.clone().map_or_else(now, Ok)
    }

    pub fn add_earlier(&mut self, action: Action) -> Result<()> {
        if let Some(call) = action.git() {
            self.head = Some(call.head_afterwards());
        } else if action.is_commit() {
            self.head = Some(Head { commit: None, ..self.head()? });
        }
        for touch in &action.touches {
            self.moves.extend(touch.destination(&self.repo).map(|to| (touch.path.clone(), to)));
        }
        self.earlier.push(action);
        Ok(())
    }

    /// The places from which the earlier actions have moved something to this path, or below it.
    pub fn moved_into(&self, path: &RepoPath) -> Vec<RepoPath> {
        let mut sources = Vec::new();
        for (from, to) in self.moves.iter().rev() {
            if sources.iter().chain([path]).any(|place| place.contains(to) || to.contains(place)) {
                sources.push(from.clone());
            }
        }
        sources
    }

    /// How things stand before the request, at least at and below `scopes`.
    pub fn present(&self, scopes: &[RepoPath]) -> Result<Rc<Forecast>> {
        let mut slot = self.present.borrow_mut();
        if let Some((forecast, read)) = &*slot
            && scopes.iter().all(|scope| scope.containers().any(|top| read.contains(top)))
        {
            return Ok(Rc::clone(forecast));
        }
        let forecast = Rc::new(Forecast::now(&self.repo, scopes)?);
        *slot = Some((Rc::clone(&forecast), scopes.iter().cloned().collect()));
        Ok(forecast)
    }

    /// How things would stand after the earlier actions, at least at and below `scopes`.
    pub fn forecast(&self, scopes: &[RepoPath]) -> Result<Rc<Forecast>> {
        if self.earlier.is_empty() {
            return self.present(scopes);
        }
        let mut slot = self.forecast.borrow_mut();
        let (mut forecast, followed) = match slot.take() {
            Some(kept) => kept,
            None => (self.present(&[RepoPath::default()])?, 0),
        };
        for action in &self.earlier[followed..] {
            Rc::make_mut(&mut forecast).follow(&self.repo, action)?;
        }
        *slot = Some((Rc::clone(&forecast), self.earlier.len()));
        Ok(forecast)
    }

    pub fn worktree_roots(&self) -> Result<&[PathBuf]> {
        if let Some(roots) = self.roots.get() {
            return Ok(roots);
        }
        let roots = if self.repo.common_dir().join("worktrees").exists() {
            self.repo.worktrees()?.into_iter().map(|worktree| worktree.root).collect()
        } else {
            vec![self.repo.root().to_owned()]
        };
        Ok(self.roots.get_or_init(|| roots))
    }

    /// The linked worktrees that a `git worktree remove` may mean. It also takes the end of a path for a name.
    pub fn removed_by(&self, call: &GitCall) -> Result<Vec<Repo>> {
        let Operation::RemoveWorktree { location, .. } = &call.operation else { return Ok(Vec::new()) };
        let name = RepoPath::new(call.options.operands[1].clone());
        let is_meant = |root: &&PathBuf| match location {
            Location::Exactly(path) => **root == paths::real(path) || root.ends_with(name.as_path()),
            Location::Below(directory) => root.starts_with(paths::real(directory)),
            Location::Anywhere(_) => true,
        };
        let mut removed = Vec::new();
        for root in self.worktree_roots()?.iter().filter(is_meant).filter(|root| root.exists()) {
            removed.extend(Repo::containing(root)?.filter(|repo| repo.git_dir() != repo.common_dir()));
        }
        Ok(removed)
    }

    /// Where a path lies in the git directory, if it does.
    pub fn in_git_directory(&self, path: &RepoPath) -> Option<PathBuf> {
        self.repo.on_disk(path).strip_prefix(self.repo.common_dir()).ok().map(Into::into)
    }
}
