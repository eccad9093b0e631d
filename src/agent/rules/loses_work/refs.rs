//! Stashes and branches that hold the only copy of something.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::agent::forecast::Content;
use crate::agent::forecast::stashes::{self, Shelf};
use crate::agent::git::{Operation, Which};
use crate::agent::rules::{Case, Objection, Rescue};
use crate::git::Repo;
use crate::model::{ObjectId, RepoPath, text};
use crate::shell::UNKNOWN;

pub fn drop_stashes(case: &Case, which: Which, applies: bool) -> Result<Vec<Objection>> {
    let repo = &case.site.repo;
    let uses_stash = |action| matches!(action, Some(&Operation::Shelve(_) | &Operation::Unshelve { .. }));
    let shelves = if case.site.history.iter().any(|action| uses_stash(action.operation())) {
        case.site.forecast(&[RepoPath::default()])?.shelves(repo)?
    } else {
        stashes::list(repo)?
    };
    let mut objections = Vec::new();
    for (number, shelf) in stashes::chosen(&shelves, which) {
        let name = format!("stash@{{{number}}}");
        objections.extend(if applies { foreign_pop(case, shelf, &name)? } else { lost_stash(case, shelf, &name)? });
    }
    Ok(objections)
}

/// All worktrees share one stash list, so the newest stash is often another agent's.
fn foreign_pop(case: &Case, shelf: &Shelf, name: &str) -> Result<Option<Objection>> {
    let repo = &case.site.repo;
    let Some(branch) = shelf.branch.as_ref() else { return Ok(None) };
    let full_name = Some(format!("refs/heads/{branch}"));
    let Some(owner) =
        repo.worktrees()?.into_iter().find(|other| other.branch == full_name && other.root != repo.root())
    else {
        return Ok(None);
    };
    let owner = text::printable(owner.root.as_os_str().as_bytes());
    Ok(Some(Objection {
        paths: shelf.files(repo)?.into_iter().map(|(path, _)| path).collect(),
        message: format!("{} would take {name}, which was made on {branch}, checked out in {owner}", case.action.label),
        fix: case.git("stash list"),
        hint: Some(format!("use `git stash apply {name}`, which leaves it for its owner")),
    }))
}

fn lost_stash(case: &Case, shelf: &Shelf, name: &str) -> Result<Option<Objection>> {
    let repo = &case.site.repo;
    let is_kept = |id| anyhow::Ok(repo.count_only_in([id], &kept_commits(case, &[])?)? == 0);
    if shelf.is_applied || shelf.id.as_ref().map(is_kept).transpose()? == Some(true) {
        return Ok(None);
    }
    let paths = only_in(repo, shelf)?;
    let fix = match &shelf.id {
        Some(id) => case.git(&format!("branch stash-{0} {0}", id.short())),
        None => case.discard("HEAD", &paths, &[]),
    };
    Ok((!paths.is_empty()).then(|| Objection {
        message: format!(
            "{} would drop {name}, the only copy of the work in {}",
            case.action.label,
            text::count(paths.len(), "file")
        ),
        paths,
        fix,
        hint: Some("run the fix, which keeps that work, and try again".to_owned()),
    }))
}

/// The files of a stash that are neither on disk nor in HEAD.
fn only_in(repo: &Repo, shelf: &Shelf) -> Result<Vec<RepoPath>> {
    let files = shelf.files(repo)?;
    let paths = || files.iter().map(|(path, _)| path).filter(|_| shelf.id.is_some());
    let on_disk = repo.hash_on_disk(paths())?;
    let in_head = repo.head()?.map(|head| repo.entries_at(&head, paths())).transpose()?.unwrap_or_default();
    let lost = files.iter().filter(|(path, file)| match &file.disk {
        Some(Content::Work { stored: Some(entry), .. }) => {
            on_disk.get(path) != Some(&entry.id) && in_head.get(path) != Some(entry)
        }
        _ => file.work_on_disk().is_some(),
    });
    Ok(lost.map(|(path, _)| path.clone()).collect())
}

fn is_named(names: &[String], name: &str) -> bool {
    names.iter().any(|given| given.split_once(UNKNOWN).map_or(given == name, |(start, _)| name.starts_with(start)))
}

/// The tips that would remain after the line so far, and after deleting `doomed`.
fn kept_commits(case: &Case, doomed: &[String]) -> Result<Vec<ObjectId>> {
    let repo = &case.site.repo;
    let mut doomed = doomed.to_vec();
    let mut kept = Vec::new();
    for action in &case.site.history {
        match action.operation() {
            Some(Operation::DeleteRefs(names)) => doomed.extend(names.iter().cloned()),
            Some(Operation::Keep(revisions)) => {
                for revision in revisions {
                    // A refspec pushes its left side.
                    let source = revision.trim_start_matches('+').split(':').next().unwrap_or_default();
                    kept.extend(repo.find_object(source));
                }
            }
            _ => {}
        }
    }
    // An unknown name stands for each branch in turn, and not for all at once.
    doomed.retain(|name| !name.contains(UNKNOWN));
    kept.extend(repo.lasting_refs()?.into_iter().filter(|(name, _)| !doomed.contains(name)).map(|(_, id)| id));
    Ok(kept)
}

pub fn delete(case: &Case, names: &[String], rescue: &mut Rescue) -> Result<Vec<Objection>> {
    let repo = &case.site.repo;
    // The branch may be one that the line itself has committed work to.
    if case.site.history.iter().any(|action| matches!(action.operation(), Some(Operation::Stage { commits: true, .. })))
    {
        rescue.at_risk.insert(RepoPath::default());
    }
    let checked_out: Vec<_> = repo.worktrees()?.into_iter().filter_map(|worktree| worktree.branch).collect();
    let mut objections = Vec::new();
    for (name, tip) in repo.lasting_refs()?.into_iter().filter(|(name, _)| is_named(names, name)) {
        let is_guess = !names.contains(&name);
        let Some(branch) = name.strip_prefix("refs/heads/").filter(|_| !(is_guess && checked_out.contains(&name)))
        else {
            continue;
        };
        let lost = repo.count_only_in([&tip], &kept_commits(case, &[names, std::slice::from_ref(&name)].concat())?)?;
        if lost > 0 {
            let (tag, word) = (text::shell_word(format!("archive/{branch}")), text::shell_word(&name));
            objections.push(Objection {
                paths: Vec::new(),
                message: format!(
                    "{} would delete {branch}, and with it {} found nowhere else",
                    case.action.label,
                    text::count(lost, "commit")
                ),
                fix: case.git(&format!("tag {tag} {word}")),
                hint: Some("run the fix, which tags those commits, and try again".to_owned()),
            });
        }
    }
    Ok(objections)
}
