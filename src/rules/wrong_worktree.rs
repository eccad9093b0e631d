//! `wrong-worktree`: an agent that works in a linked worktree changes another worktree of the same repository,
//! or git falls through from a former worktree to the checkout around it.
//!
//! From a linked worktree, it catches `echo x > ../main/a`, `rm ../main/a`, `git -C ../main add a`, `git -C ../main
//! commit` and `git -C ../main switch x`. It allows `cat ../main/a`, `git -C ../main merge work`, `git -C ../main
//! worktree add ../x`, anything in a worktree that the agent made, and what `guard -C ../main expect` has declared.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::arguments::Judged;
use crate::command_check::action::{Action, Kind};
use crate::command_check::git::{GitCall, Operation};
use crate::command_check::{CommandEvidence, makers};
use crate::git::argv::{Commits, Subcommand};
use crate::git::{Repo, Unfinished};
use crate::model::text::path_word;
use crate::model::{Finding, ObjectId, RepoPath, text};
use crate::platform::paths;
use crate::tool_call::touch::Placed;

rule!("wrong-worktree", rank: 15; command: command);

const DECLARED_IN_HINT: usize = 10;

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    fall_through(evidence)?.map_or_else(|| other_worktree(evidence), |found| Ok(vec![found]))
}

/// In a nested worktree that has been removed or has lost its `.git`, git goes on upwards to the checkout around it.
fn fall_through(evidence: &CommandEvidence) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    let start = match &evidence.action.kind {
        Kind::Git(call) if !call.command.is(&["worktree", "init", "clone"]) => &call.launch.directory.path,
        Kind::Guard(call) if !matches!(call.line.subcommand, Judged::Check(_)) => &call.directory.path,
        _ => return Ok(None),
    };
    let place = repo.relative(&paths::real(start)).filter(|place| !place.is_root());
    let Some((place, head)) = place.zip(repo.head()?) else { return Ok(None) };
    for directory in place.containers().skip(1).map(RepoPath::new) {
        if repo.entry_at(&head, &directory)?.is_none() && is_former_worktree(repo, &head, &directory)? {
            let deed = format!(
                "would change the checkout {}, because {directory} is not a worktree of its own, or is no longer",
                shown(repo.root())
            );
            let hint = "make a new worktree with `git worktree add`, and copy your files there; or run it from the \
                checkout's root";
            return Ok(Some(evidence.finding(RULE, Vec::new(), &deed).with_hint(hint)));
        }
    }
    Ok(None)
}

/// Git keeps no record of one. It lies where hosts put their worktrees, or holds a copy of the checkout.
fn is_former_worktree(repo: &Repo, head: &ObjectId, directory: &RepoPath) -> Result<bool> {
    let parent = directory.parent();
    if parent.as_bytes().ends_with(b"worktrees") && parent.as_bytes().starts_with(b".") {
        return Ok(true);
    }
    let names = repo.top_names(head)?;
    let root = repo.on_disk(directory);
    Ok(names.len() > 2 && names.iter().all(|name| root.join(name.as_path()).symlink_metadata().is_ok()))
}

fn shown(path: &Path) -> String {
    text::printable(path.as_os_str().as_encoded_bytes())
}

fn other_worktree(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let (repo, caller) = (&evidence.worktree.repo, evidence.caller);
    let Some(agent) = caller.agent.as_ref().filter(|_| !repo.is_bare() && repo.common_dir().join("worktrees").exists())
    else {
        return Ok(Vec::new());
    };
    let is_elsewhere = |own: &Repo| {
        own.common_dir() == repo.common_dir() && own.git_dir() != own.common_dir() && own.root() != repo.root()
    };
    // One that git will not open is no worktree of this repository, which it has opened.
    let Some(own) = Repo::containing(&paths::real(&caller.shell.directory)).ok().flatten().filter(is_elsewhere) else {
        return Ok(Vec::new());
    };
    let Some(mut paths) = changed(evidence)? else { return Ok(Vec::new()) };
    let declaration = evidence.declaration()?;
    paths.retain(|path| !declaration.covers_edit(path) && !declaration.covers_deletion(path));
    if paths.is_empty() || makers::maker_of(repo)?.is_some_and(|maker| agent.includes(&maker)) {
        return Ok(Vec::new());
    }
    paths.retain(|path| !path.is_root());
    let (way, fix) = match (link_from(&own, evidence.action), paths.first()) {
        (Some((link, touch)), _) => {
            let is_removed = touch.effect.removes() && repo.on_disk(&touch.path) == paths::real(&link);
            (format!("; {} there is a symlink that leads out", shown(&link)), unlink(&link, is_removed))
        }
        (None, Some(path)) => (format!("; there, the same path is {}", shown(&own.on_disk(path))), String::new()),
        (None, None) => Default::default(),
    };
    let deed = format!("would change the worktree {}, but you work in {}{way}", shown(repo.root()), shown(own.root()));
    let words: Vec<_> = paths.iter().map(RepoPath::shell_word).collect();
    let hint = match words.len() {
        0 => "ask a person, or whoever works there, to do it".to_owned(),
        1..=DECLARED_IN_HINT => {
            format!("declare it first with `{}`", evidence.guard(&format!("expect {}", words.join(" "))))
        }
        _ => format!("declare it first with `{}`", evidence.guard("expect PATH...")),
    };
    Ok(vec![evidence.finding(RULE, paths, &deed).with_fix(fix).with_hint(hint)])
}

/// The symlink in the caller's own worktree through which an action reaches another.
fn link_from<'a>(own: &Repo, action: &'a Action) -> Option<(PathBuf, &'a Placed)> {
    let is_own_link = |path: &PathBuf| path.is_symlink() && paths::real_parent(path).starts_with(own.root());
    action.touches.iter().find_map(|touch| {
        // With a slash at its end, a link's path means its target.
        let mut above = touch.as_given.as_ref()?.ancestors().map(|path| path.components().collect::<PathBuf>());
        Some((paths::real_parent(&above.find(is_own_link)?), touch))
    })
}

/// Removes a link, and puts a copy of its target in its place unless all of that was to go.
fn unlink(link: &Path, is_removed: bool) -> String {
    let (target, link) = (path_word(paths::real(link)), path_word(link));
    if is_removed { format!("rm {link}") } else { format!("rm {link} && cp -Rp {target} {link}") }
}

/// The paths that the action writes, deletes, stages, commits or discards. The root stands for the whole worktree.
fn changed(evidence: &CommandEvidence) -> Result<Option<Vec<RepoPath>>> {
    let CommandEvidence { action, worktree, .. } = evidence;
    let touched = action.touches.iter().map(|touch| touch.path.clone());
    let touched: Vec<_> = touched.filter(|path| worktree.in_git_directory(path).is_none()).collect();
    Ok(
        match (
            &action.kind,
            action.guard_if(|it| {
                matches!(it, Judged::Commit(_) | Judged::Restore(_) | Judged::Unstage | Judged::Undo(_))
            }),
        ) {
            (Kind::Files, _) => Some(touched),
            (Kind::Git(call), _) => changed_by_git(evidence, call, touched)?,
            (_, Some(call)) => Some(or_everything([&call.paths[..], &call.deletions].concat())),
            _ => None,
        },
    )
}

fn or_everything(paths: Vec<RepoPath>) -> Vec<RepoPath> {
    if paths.is_empty() { vec![RepoPath::default()] } else { paths }
}

fn changed_by_git(evidence: &CommandEvidence, call: &GitCall, touched: Vec<RepoPath>) -> Result<Option<Vec<RepoPath>>> {
    let moves_head =
        call.refs.switch.is_some() || call.refs.changes.iter().any(|change| change.name == call.head.name());
    Ok(Some(match &call.operation {
        _ if call.command.is(&["merge", "pull", "worktree"]) => return Ok(None),
        _ if moves_head && !call.command.is(&["push", "fetch"]) => vec![RepoPath::default()],
        Operation::Stage { staging, selection, commits } => {
            let concludes_merge =
                evidence.worktree.repo.unfinished()? == Some(Unfinished::Merge) || evidence.follows_merge();
            if *commits && staging.is_none() && concludes_merge {
                return Ok(None);
            }
            let forecast = evidence.worktree.forecast(&[RepoPath::default()])?;
            let staged = forecast.selected(selection).filter(|(_, file)| *commits && file.is_staged());
            let paths: Vec<_> =
                staged.map(|(path, _)| path.clone()).chain(forecast.staged_by(staging.as_ref())).collect();
            if paths.is_empty() {
                selection.scopes.clone()
            } else {
                Vec::from_iter(std::collections::BTreeSet::from_iter(paths))
            }
        }
        operation if let Some(selection) = operation.selection() => selection.scopes.clone(),
        Operation::Edit { .. } => or_everything(touched),
        _ if Subcommand::named(&call.command.name).is_none() => return Ok(None),
        Operation::Unforeseeable { .. } | Operation::StashTake { applies: true, .. } => vec![RepoPath::default()],
        _ if call.command.commits() != Commits::Never || call.command.name == "update-index" => {
            vec![RepoPath::default()]
        }
        _ => return Ok(None),
    }))
}
