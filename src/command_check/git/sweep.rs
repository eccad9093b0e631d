//! What a git command stages that its line does not name. Git cannot tell a list that the shell made from names.

use std::collections::HashSet;

use super::call::GitCall;
use super::operation::Operation;
use super::selection::Selection;
use crate::git::Repo;
use crate::git::argv::{Method, Staging};
use crate::model::{ChangeKind, RepoPath};
use crate::shell::{self, Location};

pub struct Sweep<'a> {
    pub selection: &'a Selection,
    call: &'a GitCall,
    /// `None` where only running would tell its paths.
    staging: Option<&'a Staging>,
    /// Where the shell comes up with some of its paths: those that the line spells out.
    spelt: Option<HashSet<RepoPath>>,
}

impl<'a> Sweep<'a> {
    /// `None` for a command that surely sweeps nothing into the index.
    pub fn of(repo: &Repo, call: &'a GitCall) -> Option<Self> {
        let GitCall { operation, options, launch, .. } = call;
        let is_hidden = |selection: &Selection| {
            !selection.is_known
                && launch.directory.known
                && !options.has_any(&["patch", "interactive", "intent-to-add"])
        };
        let (selection, staging) = match operation {
            Operation::Stage { selection, staging: Some(staging @ Staging::Add { .. }), .. } => {
                (selection, Some(staging))
            }
            Operation::Stage { selection, .. } | Operation::Remove { selection, .. } if is_hidden(selection) => {
                (selection, None)
            }
            _ => return None,
        };
        let placed = |word| {
            if let Location::Exactly(path) = launch.directory.locate(word) { repo.relative(&path) } else { None }
        };
        let is_listed = staging.is_none() || launch.has_matches();
        let spelt = is_listed.then(|| launch.plain_arguments().filter_map(placed).collect());
        let names_files = !is_listed && selection.scopes.iter().all(|path| repo.on_disk(path).is_file());
        (!names_files && !launch.environment.contains_key("GIT_INDEX_FILE")).then_some(Self {
            selection,
            call,
            staging,
            spelt,
        })
    }

    /// `kind` is how the file differs from the index.
    pub fn takes(&self, path: &RepoPath, kind: ChangeKind) -> bool {
        let is_named = self.spelt.as_ref().is_none_or(|spelt| spelt.contains(path));
        match self.staging {
            Some(staging) => staging.method(path, kind).is_some_and(|method| method == Method::Swept || !is_named),
            None => !is_named && self.selection.matches(path) && self.may_stage(kind),
        }
    }

    fn may_stage(&self, kind: ChangeKind) -> bool {
        let GitCall { command, options, .. } = self.call;
        let mut unknown = options.operands.iter().filter(|word| !shell::is_known(word)).peekable();
        let lists_tracked = unknown.peek().is_some() && unknown.all(|word| word == shell::TRACKED_PATHS.as_bytes());
        match kind {
            ChangeKind::Add => command.is(&["add", "stage"]) && !options.has("update") && !lists_tracked,
            ChangeKind::Modify => command.is(&["add", "stage", "commit"]),
            ChangeKind::Delete => true,
        }
    }
}
