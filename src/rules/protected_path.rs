//! A protected path changes, or the policy that protects it is loosened. Naming the path does not lift this.
//!
//! Before a command, it catches `rm -r legal`, `mv legal/a x`, `echo x > legal/new`, `sed -i s/a/b/ legal/a`,
//! `git rm legal/a` and `rm guard.toml`. It allows `cat legal/a`, `cp legal/a x`, `git checkout -- legal`, removing a
//! stray untracked file there, and adding a file where `allow = ["add"]`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::command_check::{CommandEvidence, HarmEvidence};
use crate::commit_check::{CommitEvidence, NEEDS_A_PERSON, Origin};
use crate::git::Repo;
use crate::model::{Change, ChangeKind, Entry, Finding, Mode, ObjectId, RepoPath, text};
use crate::platform::input;
use crate::policy::{self, FILE_NAME, PathChange, Policy, Protection};
use crate::tool_call::content;
use crate::tool_call::touch::{Effect, Placed};

rule!("protected-path", rank: 30; commit: commit, command: command, harm: harm);

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let is_judged = |change: &&Change| evidence.carried.origin_of(&change.path) != Some(Origin::Carried);
    let changes = || evidence.changes.iter().filter(is_judged);
    let mut findings = Vec::new();
    for protection in &evidence.policy.protections {
        let forbidden = protection.forbidden(evidence.repo, changes().map(PathChange::from))?;
        if forbidden.is_empty() {
            continue;
        }
        let kinds: BTreeSet<_> = forbidden.iter().map(|(_, kind)| kind.past_tense()).collect();
        let message = format!(
            "{} would be {}{}",
            text::count(forbidden.len(), "protected file"),
            Vec::from_iter(kinds).join(" or "),
            protection.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default()
        );
        let paths = forbidden.into_iter().map(|(path, _)| path.clone()).collect();
        findings.push(Finding::new(RULE, paths, message));
    }
    if let Some(change) = changes().find(|change| change.path.as_bytes() == FILE_NAME.as_bytes())
        && evidence.check.from_repository
        && let Some(deed) = loosening(evidence, change)?
    {
        let message = |_: &str| format!("{FILE_NAME} may only gain protection; {deed} {NEEDS_A_PERSON}");
        findings.extend(Finding::of(RULE, [change], message));
    }
    Ok(findings)
}

/// A policy that does not parse is an error even where it is new: once committed, it would stop every commit.
fn loosening(evidence: &CommitEvidence, change: &Change) -> Result<Option<String>> {
    let read = |entry, age: &str| policy::from_entry(evidence.repo, entry, &format!("the {age} {FILE_NAME}"));
    let new = change.new.as_ref().map(|entry| read(entry, "new")).transpose()?;
    let old = change.old.as_ref().map(|entry| read(entry, "committed")).transpose()?;
    Ok(old.and_then(|old| match new.map(|new| new.looser_keys(&old)) {
        None => Some("deleting it".to_owned()),
        Some(keys) => (!keys.is_empty()).then(|| format!("loosening `{}`", keys.join("`, `"))),
    }))
}

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let CommandEvidence { action, worktree, .. } = evidence;
    // Removing a whole worktree changes nothing in the repository.
    let is_relevant = |touch: &&Placed| !touch.path.is_root() && worktree.in_git_directory(&touch.path).is_none();
    let touches: Vec<_> = action.touches.iter().filter(is_relevant).collect();
    if touches.is_empty() {
        return Ok(Vec::new());
    }
    let protections: Vec<_> = worktree.policies()?.iter().flat_map(|policy| &policy.protections).collect();
    let head = worktree.repo.head()?;
    let changes = if protections.is_empty() {
        BTreeMap::new()
    } else {
        changes(&worktree.repo, head.as_ref(), &touches, &protections)?
    };
    let submodules = head.as_ref().map(|head| worktree.repo.entries_at(head, changes.keys())).transpose()?;
    let is_submodule =
        |path| submodules.iter().filter_map(|entries| entries.get(path)).any(|entry| entry.mode == Mode::Gitlink);
    let finding = |paths, deed: &str| evidence.finding(RULE, paths, deed).with_hint("ask a person to make the change");
    let foreseen = |(path, kind): (_, &ChangeKind)| PathChange { path, kind: *kind, is_submodule: is_submodule(path) };
    let mut findings = Vec::new();
    for protection in protections {
        let forbidden = protection.forbidden(&worktree.repo, changes.iter().map(foreseen))?;
        let Some((_, kind)) = forbidden.first() else { continue };
        let reason = protection.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        let verb = match kind {
            ChangeKind::Add => "add",
            ChangeKind::Modify => "modify",
            ChangeKind::Delete => "delete",
        };
        let deed = format!("would {verb} {}{reason}", text::count(forbidden.len(), "protected file"));
        findings.push(finding(forbidden.iter().map(|(path, _)| (*path).clone()).collect(), &deed));
    }
    let policy_file = RepoPath::new(FILE_NAME);
    if let Some((touch, head)) = touches.iter().find(|touch| touch.path == policy_file).zip(head)
        && worktree.repo.entry_at(&head, &policy_file)?.is_some()
        && may_loosen(&worktree.repo, &head, &touch.effect)?
    {
        findings.push(finding(vec![policy_file], "could loosen the policy; an agent may only add protection to it"));
    }
    Ok(findings)
}

fn harm(evidence: &HarmEvidence) -> Result<Vec<Finding>> {
    let protections: Vec<_> = evidence.policies.iter().flat_map(|policy| &policy.protections).collect();
    if protections.is_empty() {
        return Ok(Vec::new());
    }
    evidence.judge_each(|unjudged| {
        let mut forbidden = Vec::new();
        for protection in &protections {
            forbidden.extend(protection.forbidden(evidence.history.repo, unjudged.changes.iter().copied())?);
        }
        let verb = if forbidden.iter().all(|(_, kind)| *kind == ChangeKind::Delete) { "deleted" } else { "changed" };
        let paths = forbidden.into_iter().map(|(path, _)| path.clone()).collect();
        Ok(Vec::from_iter(
            evidence.finding_in(unjudged, RULE, paths, |files| format!("{verb} {files} that {FILE_NAME} protects")),
        ))
    })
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
    let entries = repo.entries_at(head, touches.iter().map(|touch| &touch.path))?;
    let mut changes = BTreeMap::new();
    let mut emptied = Vec::new();
    for Placed { path, exact, effect, .. } in touches {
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
    let after = effect.content_after(&content::on_disk(&repo.root().join(FILE_NAME))?);
    let parsed = after
        .and_then(|text| Policy::parse(&input::decode(&text[..], FILE_NAME).ok()?, FILE_NAME, committed.case).ok());
    Ok(parsed.is_none_or(|policy| !policy.only_tightens(&committed)))
}
