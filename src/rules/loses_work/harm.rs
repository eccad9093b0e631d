//! After a call: someone else's uncommitted work is gone or left in a stash, or commits that others made are dropped.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use super::RULE;
use crate::command_check::HarmEvidence;
use crate::command_check::fixes::git_in;
use crate::git::HeadMove;
use crate::history::{Authors, Calls, Expected, Query, StepChange, Version, Versions};
use crate::model::{Finding, ObjectId, RepoPath, text};
use crate::ownership::{AtWork, Journal};

/// A call that makes more stashes or commits than this is not hiding work in the last of them.
const COMMITS_READ: usize = 3;
/// How many of the agent's steps are searched for those that made some commits.
const STEPS_SEARCHED: usize = 500;

pub fn check(evidence: &HarmEvidence) -> Result<Vec<Finding>> {
    Ok(lost_work(evidence)?
        .into_iter()
        .chain(super::unnoticed::check(evidence)?)
        .chain(dropped_commits(evidence)?)
        .collect())
}

fn lost_work(evidence: &HarmEvidence) -> Result<Vec<Finding>> {
    let HarmEvidence { history, call, changes, .. } = *evidence;
    let held_work = |change: &&StepChange| !change.record.earlier.is_empty() && !change.record.is_passing;
    if !changes.iter().any(|change| held_work(&change)) {
        return Ok(Vec::new());
    }
    let (at_work, calls) = (AtWork::of(history, jiff::Timestamp::now())?, history.calls(None)?);
    let arrived: HashSet<_> = changes.iter().filter_map(|change| Some(&change.record.after.as_ref()?.id)).collect();
    let mut lost = Vec::new();
    for change in changes.iter().filter(held_work) {
        let Some(before) = change.record.before.as_ref().filter(|before| !arrived.contains(&before.id)) else {
            continue;
        };
        let expected = call.plan.expected(&change.path);
        // An edit quotes what it replaces, so its agent has seen that.
        let overwrites = change.record.after.is_some() && !matches!(expected, Some(Expected::Change(_)));
        let matters = |authors: &Authors| {
            let others = || authors.agents.iter().filter(|agent| **agent != call.agent);
            let will_miss_it = |agent| at_work.may_include(agent) || overwrites && at_work.may_return(agent);
            !at_work.is_own(Some(&call.agent), authors) && (!change.record.is_named || others().any(will_miss_it))
        };
        let authors = change.record.earlier.clone().resolved(&calls)?;
        let gone = if matters(&authors) { gone_from(evidence, change, &authors, &calls)? } else { Vec::new() };
        let gone: Authors = gone.iter().filter(|authors| matters(authors)).collect();
        lost.extend((!gone.is_empty()).then_some((&change.path, before, gone)));
    }
    let paths: Vec<_> = lost.iter().map(|(path, ..)| *path).collect();
    let [stashed, elsewhere] = kept_by_git(evidence, &paths)?;
    let (mut by_owner, mut left_stashed) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (path, before, authors) in lost {
        let is_in = |kept: &[(RepoPath, Version)]| {
            let text = |version| anyhow::Ok(history.text(path, version)?.map(|text| text.replace("\r\n", "\n")));
            for (_, version) in kept.iter().filter(|(held, _)| held == path) {
                if version.id == before.id
                    || text(version)?.is_some_and(|kept| text(before).is_ok_and(|it| it == Some(kept)))
                {
                    return Ok(true);
                }
            }
            anyhow::Ok(false)
        };
        if is_in(&stashed)? {
            left_stashed.extend(call.plan.borrows_work.then(|| path.clone()));
        } else if !is_in(&elsewhere)? {
            by_owner.entry(authors.possessive(None)).or_default().push(path.clone());
        }
    }
    let destroyed = |(whose, paths)| {
        evidence.finding(RULE, paths, |files| format!("destroyed {whose} uncommitted work in {files}"))
    };
    let stashed =
        Finding::of(RULE, left_stashed, |files| format!("it left someone else's work in {files} in the stash"));
    let stashed =
        stashed.map(|found| found.with_fix(format!("cd {} && git stash pop", text::path_word(history.repo.root()))));
    let stashed = stashed.map(|found| found.with_hint("Once no rebase or merge is half done, put it back with"));
    Ok(by_owner.into_iter().filter_map(destroyed).chain(stashed).collect())
}

/// Whose work was deleted, put back to HEAD or overwritten, rather than edited.
fn gone_from(evidence: &HarmEvidence, change: &StepChange, all: &Authors, calls: &Calls) -> Result<Vec<Authors>> {
    let (history, path, record) = (evidence.history, &change.path, &change.record);
    let whole = |is_gone: bool| Ok(Vec::from_iter(is_gone.then(|| all.clone())));
    let (head, Some(before)) = (record.head.as_ref(), &record.before) else { return whole(false) };
    let earlier = Versions { path, now: Some(before), head };
    let portions = history.attributor().work_then(earlier, calls)?.map(|work| work.portions());
    let Some(after) = record.after.as_ref().filter(|after| head.is_none_or(|head| head.id != after.id)) else {
        return Ok(portions.map_or(vec![all.clone()], |portions| portions.into_iter().map(|it| it.authors).collect()));
    };
    let text = |version| anyhow::Ok(history.text(path, version)?.filter(|text| !text.contains(&0)));
    let (Some(old), Some(new)) = (text(before)?, text(after)?) else {
        return whole(before.stored().zip(after.stored()).is_some_and(|((_, old), (_, new))| new < old / 2));
    };
    // A formatter moves words about, and leaves them there.
    let words =
        |text: &'_ [u8]| text.fields_with(|it| !it.is_alphanumeric()).map(<[u8]>::to_vec).collect::<HashSet<_>>();
    let committed = head.map(text).transpose()?.flatten().unwrap_or_default();
    let (common, surviving) = (words(&committed), words(&new));
    let is_gone = |work: &[u8]| {
        let own: Vec<_> = words(work).into_iter().filter(|word| !common.contains(word)).collect();
        new.len() < old.len() / 10
            || !own.is_empty() && own.iter().filter(|it| surviving.contains(*it)).count() * 4 <= own.len()
    };
    let Some(portions) = portions.filter(|portions| portions.iter().any(|it| it.added + it.removed > 0)) else {
        return whole(is_gone(&old));
    };
    let on_disk: HashSet<_> = old.lines().collect();
    let standing = |text: &[u8]| bstr::join("\n", text.lines().filter(|line| on_disk.contains(line)));
    Ok(portions.into_iter().filter(|portion| is_gone(&standing(&portion.text))).map(|it| it.authors).collect())
}

/// What the latest stashes hold at these paths, and what the index, an autostash and the latest commits do.
fn kept_by_git(evidence: &HarmEvidence, paths: &[&RepoPath]) -> Result<[Vec<(RepoPath, Version)>; 2]> {
    let repo = evidence.history.repo;
    if paths.is_empty() {
        return Ok(Default::default());
    }
    let held_by = |commits: Vec<ObjectId>| {
        let mut held = Vec::new();
        for commit in commits {
            let entries = repo.entries_at(&commit, paths.iter().copied())?.into_iter();
            held.extend(entries.filter_map(|(path, entry)| Some((path.clone(), Version::committed(&entry)?))));
        }
        anyhow::Ok(held)
    };
    let mut stashes = Vec::new();
    for stash in repo.stashes()?.into_iter().take(COMMITS_READ) {
        stashes.extend(repo.commit(&stash.id)?.parents.into_iter().skip(2).chain([stash.id]));
    }
    let head = repo.head()?;
    let moves = head.as_ref().map(|_| repo.head_moves_since(None)).transpose()?.into_iter().flatten();
    let commits = moves.filter(HeadMove::is_commit).take(COMMITS_READ).map(|it| it.to);
    let mut elsewhere = held_by(commits.chain(repo.autostash()?).collect())?;
    let staged = repo.staged_without_renames(head.as_ref())?.into_iter();
    elsewhere.extend(staged.filter_map(|change| Some((change.path, Version::committed(&change.new?)?))));
    Ok([held_by(stashes)?, elsewhere])
}

fn dropped_commits(evidence: &HarmEvidence) -> Result<Option<Finding>> {
    let HarmEvidence { history, call, step, policies, .. } = *evidence;
    let Some(moved) = step.branch.as_ref().filter(|moved| !moved.dropped.is_empty()) else { return Ok(None) };
    let (repo, family) = (history.repo, call.agent.root());
    let steps = history.steps(&Query { by: Some(&family), all_worktrees: true, ..Query::default() }, STEPS_SEARCHED)?;
    let (journal, mut others) = (Journal::load(repo, &[], step.time)?, Vec::new());
    for id in &moved.dropped {
        let commit = repo.commit(id)?;
        let is_own = journal.maker_of(repo, &commit)?.is_some_and(|maker| call.agent.is_kin(maker))
            || steps.iter().any(|step| step.made().contains(id) && step.is_only_by(&family));
        others.extend((!is_own).then_some(commit));
    }
    let Some(latest) = others.first() else { return Ok(None) };
    let message =
        format!("it dropped {} that you did not make, now on no branch: {latest}", text::count(others.len(), "commit"));
    let undo = format!("{} undo --commits {}", repo.guard_command(), step.id);
    let found = evidence.with_undo(Finding::new(RULE, Vec::new(), message), undo);
    Ok(Some(if policies.iter().any(|policy| policy.protects_branch(&moved.name)) {
        found.with_hint("The branch is protected, so ask a person to run")
    } else if step.ends_rebase() || repo.unfinished()?.is_some() {
        found
            .with_fix(git_in(repo, &format!("branch kept-{0} {0}", moved.dropped[0].short())))
            .with_hint("Keep them with")
    } else {
        found
    }))
}
