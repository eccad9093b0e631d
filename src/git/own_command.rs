//! How a printed command starts guard in a worktree, from any directory.

use std::collections::BTreeSet;

use super::Repo;
use crate::model::{RepoPath, text};
use crate::platform::paths::guard_program;

const PATHS_NAMED: usize = 12;

impl Repo {
    /// `guard -C /path/to/root`. It searches `PATH`, which a check that passes need not.
    pub fn guard_command(&self) -> String {
        format!("{} -C {}", guard_program(), text::path_word(self.root()))
    }

    /// A subcommand on these paths. Many paths give way to the directories around them, as far as that helps.
    pub fn guard_on(&self, subcommand: &str, paths: &[RepoPath]) -> String {
        let mut places: BTreeSet<_> = paths.iter().cloned().collect();
        while places.len() > PATHS_NAMED
            && let Some(depth @ 1..) = places.iter().map(|place| place.directories().count()).max()
        {
            places = places
                .into_iter()
                .map(|place| if place.directories().count() == depth { place.parent() } else { place })
                .collect();
        }
        let words: Vec<_> = places.iter().map(RepoPath::shell_word).collect();
        format!("{} {subcommand} -C {} -- {}", guard_program(), text::path_word(self.root()), words.join(" "))
    }
}
