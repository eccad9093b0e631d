//! `blanket-staging`: a sweep takes whatever anyone has left in the tree.
//!
//! Catches `git add -A`, `git add .`, `git add src`, `git add '*.rs'`, `git add *` and `git commit -am x`.
//! Allows `git add a.rs`, `git add -A -- a.rs`, `git add -n .`, and a sweep that takes nothing, takes only what is
//! declared or conflicted, or makes the first commit.

use anyhow::Result;

use super::{Case, Objection, Rescue};
use crate::agent::git::{GitCall, Operation};
use crate::git::command_line::{Method, Staging};
use crate::model::{ChangeKind, RepoPath, text};
use crate::policy::Policy;

pub fn check(case: &Case, _: &mut Rescue) -> Result<Vec<Objection>> {
    let Case { action, site, caller } = case;
    let Some(GitCall { operation: Operation::Stage { staging: Some(staging), selection, commits }, launch, .. }) =
        action.git()
    else {
        return Ok(Vec::new());
    };
    let names_files = !launch.has_star() && selection.scopes.iter().all(|path| site.repo.on_disk(path).is_file());
    let has_own_index = launch.environment.contains_key("GIT_INDEX_FILE");
    if names_files || has_own_index || !matches!(staging, Staging::Add { .. }) || site.repo.head()?.is_none() {
        return Ok(Vec::new());
    }
    let (forecast, declaration) = (site.forecast(&selection.scopes)?, case.declaration()?);
    let is_swept =
        |path, kind| staging.method(path, kind).is_some_and(|method| method == Method::Swept || launch.has_star());
    let is_declared = |path, kind| {
        if kind == ChangeKind::Delete { declaration.covers_deletion(path) } else { declaration.covers_edit(path) }
    };
    let changes = forecast.files.iter().filter(|(_, file)| !file.conflicted && !file.is_as_in_head());
    let changes = changes.filter_map(|(path, file)| Some((path, file.unstaged_change()?)));
    let mut swept: Vec<_> = changes.filter(|&(path, kind)| is_swept(path, kind) && !is_declared(path, kind)).collect();
    if swept.is_empty() {
        return Ok(Vec::new());
    }
    let policies = site.policies()?;
    swept.retain(|(path, kind)| {
        *kind != ChangeKind::Delete || !policies.iter().all(|policy| policy.deletions.always_expected.matches(path))
    });
    let is_excused = |policy: &Policy| policy.staging.agents_only && swept.len() <= policy.staging.max_unnamed;
    if swept.is_empty() || caller.agent.is_none() && !caller.in_host && policies.iter().all(is_excused) {
        return Ok(Vec::new());
    }
    let paths: Vec<RepoPath> = swept.into_iter().map(|(path, _)| path.clone()).collect();
    Ok(vec![Objection {
        message: format!(
            "{} would sweep in {} that nobody named; name only those that you changed",
            action.label,
            text::count(paths.len(), "file")
        ),
        fix: if *commits { case.commit(&paths) } else { case.git_on("add", &paths) },
        hint: Some("declare them first with `guard expect PATH... [--delete PATH]`".to_owned()),
        paths,
    }])
}
