//! `protected-path`: a change that the commit check would refuse is stopped before it is made.
//!
//! Catches `rm -r legal`, `mv legal/a x`, `echo x > legal/new`, `sed -i s/a/b/ legal/a`, `git rm legal/a` and
//! `rm guard.toml`. Allows `cat legal/a`, `cp legal/a x`, `git checkout -- legal`, removing a stray untracked file
//! there, and adding a file where `allow = ["add"]`.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;

use super::{Case, Objection, Rescue};
use crate::agent::touch::{Effect, Placed};
use crate::git::Repo;
use crate::input;
use crate::model::{ChangeKind, Entry, Mode, ObjectId, RepoPath, text};
use crate::policy::{self, FILE_NAME, Policy, Protection};

const HINT: &str = "ask a person to make the change";

pub fn check(case: &Case, _: &mut Rescue) -> Result<Vec<Objection>> {
    let Case { action, site, .. } = case;
    // Removing a whole worktree changes nothing in the repository.
    let is_relevant = |touch: &&Placed| !touch.path.is_root() && site.in_git_directory(&touch.path).is_none();
    let touches: Vec<_> = action.touches.iter().filter(is_relevant).collect();
    if touches.is_empty() {
        return Ok(Vec::new());
    }
    let protections: Vec<_> = site.policies()?.iter().flat_map(|policy| &policy.protections).collect();
    let head = site.repo.head()?;
    let changes = if protections.is_empty() {
        BTreeMap::new()
    } else {
        changes(&site.repo, head.as_ref(), &touches, &protections)?
    };
    let mut objections = Vec::new();
    for protection in protections {
        let forbidden = protection.forbidden(&site.repo, changes.iter().map(|(path, kind)| (path, *kind)))?;
        let Some((_, kind)) = forbidden.first() else { continue };
        let reason = protection.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        let verb = match kind {
            ChangeKind::Add => "add",
            ChangeKind::Modify => "modify",
            ChangeKind::Delete => "delete",
        };
        let message =
            format!("{} would {verb} {}{reason}", action.label, text::count(forbidden.len(), "protected file"));
        objections.push(objection(case, forbidden.iter().map(|(path, _)| (*path).clone()).collect(), message));
    }
    let policy_file = RepoPath::new(FILE_NAME);
    if let Some((touch, head)) = touches.iter().find(|touch| touch.path == policy_file).zip(head)
        && site.repo.entry_at(&head, &policy_file)?.is_some()
        && may_loosen(&site.repo, &head, &touch.effect)?
    {
        let message =
            format!("{} could loosen the policy; an agent may only add to its [[protect]] entries", action.label);
        objections.push(objection(case, vec![policy_file], message));
    }
    Ok(objections)
}

fn objection(case: &Case, paths: Vec<RepoPath>, message: String) -> Objection {
    Objection { paths, message, fix: case.status(), hint: Some(HINT.to_owned()) }
}

/// How the touches would make the working tree differ from HEAD.
fn changes(
    repo: &Repo,
    head: Option<&ObjectId>,
    touches: &[&Placed],
    protections: &[&Protection],
) -> Result<BTreeMap<RepoPath, ChangeKind>> {
    let is_protected =
        |path: &RepoPath, is_directory| protections.iter().any(|entry| entry.paths.matches_as(path, is_directory));
    let entries = head
        .map(|head| repo.entries_at(head, touches.iter().map(|touch| &touch.path)))
        .transpose()?
        .unwrap_or_default();
    let mut changes = BTreeMap::new();
    let mut emptied = Vec::new();
    for Placed { path, exact, effect } in touches {
        let kind = match (entries.get(path), effect) {
            // An unknown argument counts only where it must lie in a protected directory.
            _ if !exact && !is_protected(path, true) => continue,
            (Some(Entry { mode: Mode::Directory, .. }), effect) if effect.removes() => {
                emptied.push(path.clone());
                continue;
            }
            (Some(Entry { mode: Mode::Directory, .. }), Effect::Overwrite(_) | Effect::Edit(_) | Effect::Create)
                if !exact =>
            {
                changes.extend(path.join("…".as_bytes()).map(|unknown| (unknown, ChangeKind::Add)));
                continue;
            }
            (Some(Entry { mode: Mode::Directory, .. }), _) => continue,
            (Some(_), effect) if effect.removes() => ChangeKind::Delete,
            (Some(entry), Effect::SetMode { executable })
                if executable.is_none_or(|bit| bit == (entry.mode == Mode::Executable)) =>
            {
                continue;
            }
            (Some(_), Effect::Create) if repo.exists_on_disk(path) => continue,
            (Some(_), _) => ChangeKind::Modify,
            (None, Effect::Overwrite(_) | Effect::Edit(_) | Effect::Create)
                if is_protected(path, false) && !repo.is_ignored(path)? =>
            {
                ChangeKind::Add
            }
            (None, _) => continue,
        };
        changes.insert(path.clone(), kind);
    }
    if !emptied.is_empty() {
        let files = repo.files_in("HEAD", &emptied)?.into_keys();
        changes.extend(
            files.filter(|file| emptied.iter().any(|top| top.contains(file))).map(|file| (file, ChangeKind::Delete)),
        );
    }
    Ok(changes)
}

fn may_loosen(repo: &Repo, head: &ObjectId, effect: &Effect) -> Result<bool> {
    let committed = policy::at_commit(repo, head)?;
    let after = effect.content_after(&fs::read(repo.root().join(FILE_NAME)).unwrap_or_default());
    let parsed = after
        .and_then(|text| Policy::parse(&input::decode(&text[..], FILE_NAME).ok()?, FILE_NAME, committed.case).ok());
    Ok(parsed.is_none_or(|policy| !policy.only_tightens(&committed)))
}
