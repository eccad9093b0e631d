//! Finds a removal of a whole tree that nobody could mean, before its files are listed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Judge, WorktreeCheck};
use crate::command_check::action::{Kind, Wipe};
use crate::platform::paths;
use crate::shell::{self, Command, Directory, Instruction};
use crate::tool_call::programs;

/// Each takes another reading of the line.
const VARIABLES_TRIED: usize = 8;

fn commands(steps: &[Instruction]) -> impl Iterator<Item = &Command> {
    steps.iter().filter_map(|step| if let Instruction::Run(command) = step { Some(command) } else { None })
}

impl Judge<'_> {
    /// Judges the command if it is such a removal, and says whether that has settled the matter.
    pub(super) fn refuses_wipe(&mut self, command: &Command) -> Result<bool> {
        let Some(directory) = self.wiped_by(command, false)? else { return Ok(false) };
        self.judge_wipe(Wipe { directory, if_empty: Vec::new() })
    }

    /// Judges the line again as it would run if the variables that it does not set were empty.
    pub(super) fn judge_empty_variables(&mut self, steps: &[Instruction]) -> Result<()> {
        let line = self.line;
        let mut removals = commands(steps).filter(|command| programs::removes_trees(command));
        // Guard has a value for `TMPDIR` even where the shell has none.
        if !line.contains('$') || removals.all(|command| command.is_known() && !line.contains("TMPDIR")) {
            return Ok(());
        }
        let start = &self.caller.shell;
        let (steps, variables) = shell::read_with_empty_variables(line, start, None)?;
        let Some(directory) = self.first_wiped_by(&steps)?.filter(|_| !variables.is_empty()) else { return Ok(()) };
        let mut if_empty = Vec::new();
        for name in variables.iter().take(VARIABLES_TRIED) {
            let (steps, _) = shell::read_with_empty_variables(line, start, Some(name))?;
            if_empty.extend(self.first_wiped_by(&steps)?.is_none().then(|| name.clone()));
        }
        let if_empty = if if_empty.is_empty() { variables.into_iter().collect() } else { if_empty };
        self.judge_wipe(Wipe { directory, if_empty }).map(drop)
    }

    fn judge_wipe(&mut self, wipe: Wipe) -> Result<bool> {
        self.plain(Kind::Wipe(wipe), &Directory::at(&self.caller.shell.directory), "this command".to_owned())?;
        Ok(self.checks.iter().any(WorktreeCheck::is_denied))
    }

    fn first_wiped_by(&mut self, steps: &[Instruction]) -> Result<Option<PathBuf>> {
        commands(steps).find_map(|command| self.wiped_by(command, true).transpose()).transpose()
    }

    /// The root, the home directory, or a directory above the caller's repository or, if asked, at it.
    fn wiped_by(&mut self, command: &Command, or_at: bool) -> Result<Option<PathBuf>> {
        let trees = programs::trees_removed(command);
        if trees.is_empty() {
            return Ok(None);
        }
        let Some(own) = self.check_of(&paths::real(&self.caller.shell.directory))? else { return Ok(None) };
        let repo = &self.checks[own].worktree.repo;
        let home = self.caller.shell.home.as_deref().map(paths::real);
        let roots = [
            repo.root(),
            repo.common_dir().parent().filter(|_| repo.common_dir().ends_with(".git")).unwrap_or(repo.common_dir()),
        ];
        let is_vital = |tree: &programs::Tree| {
            let holds = |root: &&Path| root.starts_with(&tree.path) && (*root != tree.path || or_at && tree.is_whole);
            // A linked worktree may lie inside the main one, whose own removal is judged by what it holds.
            let is_main = tree.path == roots[1] && !or_at;
            home.as_ref().is_some_and(|home| home.starts_with(&tree.path)) || !is_main && roots.iter().any(holds)
        };
        Ok(trees.into_iter().find(is_vital).map(|tree| tree.path))
    }
}
