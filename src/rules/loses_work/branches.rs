//! Branches and tags, here and on a remote, that would lose commits which are nowhere else.

use anyhow::Result;
use bstr::ByteSlice;

use super::RULE;
use crate::command_check::CommandEvidence;
use crate::command_check::action::Action;
use crate::command_check::fixes::LONGEST_FIX;
use crate::command_check::git::{Force, GitCall, Push, RefChange, Target, Update, short_name};
use crate::git::Unfinished;
use crate::git::argv::Word;
use crate::model::{Finding, ObjectId, Severity, text};
use crate::shell::{self, UNKNOWN};

/// An unknown name stands for every branch, and each takes a search.
const REPORTED_BRANCHES: usize = 5;

pub fn check(evidence: &CommandEvidence, call: &GitCall) -> Result<Vec<Finding>> {
    let mut findings = Vec::from_iter(forgotten_merge(evidence, call)?);
    // Moving the branch that is checked out is a reset, which its reflog undoes and `foreign-change` judges.
    let is_judged =
        |change: &&RefChange| change.is_forced && (change.to == Target::Deleted || change.name != call.head.name());
    for change in call.refs.changes.iter().filter(is_judged) {
        findings.extend(local(evidence, call, change)?);
    }
    if let Some(push) = &call.refs.push {
        findings.extend(forced_push(evidence, call, push)?);
        for update in push
            .updates
            .iter()
            .filter(|update| update.source.is_none() && update.destination.starts_with("refs/heads/"))
        {
            findings.extend(remote_deletion(evidence, call, push, update)?);
        }
    }
    Ok(findings)
}

fn forgotten_merge(evidence: &CommandEvidence, call: &GitCall) -> Result<Option<Finding>> {
    if !call.forgets_merge() || evidence.unfinished()? != Some(Unfinished::Merge) {
        return Ok(None);
    }
    let deed = "would make git forget the half-done merge, so that its commit would lack the merged branch as a parent";
    let hint = "first conclude the merge with `git commit`, or give it up with `git merge --abort`; `git merge --quit` \
        forgets it on purpose";
    Ok(Some(evidence.finding(RULE, Vec::new(), deed).with_hint(hint)))
}

/// Whether a name that may be partly unknown could be this one.
fn may_be(given: &str, name: &str) -> bool {
    given.split_once(UNKNOWN).map_or(given == name, |(start, _)| name.starts_with(start))
}

fn local(evidence: &CommandEvidence, call: &GitCall, change: &RefChange) -> Result<Vec<Finding>> {
    let before = evidence.tips()?;
    let mut branches: Vec<_> = before
        .named
        .iter()
        .filter(|(name, _)| !name.starts_with("refs/remotes/") && may_be(&change.name, name))
        .collect();
    if !shell::is_known(change.name.as_bytes()) {
        let checked_out: Vec<_> =
            evidence.worktree.repo.worktrees()?.into_iter().filter_map(|one| one.branch).collect();
        branches.retain(|(name, _)| !checked_out.contains(name));
    }
    let mut after = before.clone();
    after.change(&call.refs);
    let mut findings = Vec::new();
    for (name, tip) in branches {
        if findings.len() == REPORTED_BRANCHES {
            break;
        }
        let kept: Vec<_> = after.all_but(name).into_iter().chain(change.to.commit().cloned()).collect();
        let verb = if change.to == Target::Deleted { "delete" } else { "move" };
        let (kind, name) = name.strip_prefix("refs/tags/").map_or(("branch", short_name(name)), |tag| ("tag", tag));
        findings.extend(lost_commits(evidence, &format!("{verb} the {kind} {name}"), name, tip, &kept)?);
    }
    Ok(findings)
}

fn lost_commits(
    evidence: &CommandEvidence,
    deed: &str,
    branch: &str,
    tip: &ObjectId,
    kept: &[ObjectId],
) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    let lost = if kept.contains(tip) { Vec::new() } else { repo.commits_only_in([tip], kept)? };
    if lost.is_empty() || repo.has_changes_of(tip, kept)? {
        return Ok(None);
    }
    let deed = format!("would {deed}, and so drop {} found nowhere else", text::count(lost.len(), "commit"));
    let tag = text::shell_word(format!("archive/{branch}-{}", tip.short()));
    let found = evidence.finding(RULE, Vec::new(), &deed).with_fix(evidence.git(&format!("tag {tag} {}", tip.short())));
    Ok(Some(found.with_hint("run the fix, which keeps those commits under a tag, and try again")))
}

fn forced_push(evidence: &CommandEvidence, call: &GitCall, push: &Push) -> Result<Option<Finding>> {
    let is_fetched_first =
        |update| evidence.worktree.earlier.iter().filter_map(Action::git).any(|it| fetches(it, update));
    for update in push.updates.iter().filter(|update| update.source.is_some()) {
        let risk = match update.force {
            Force::Blind => "even if someone else has pushed to it",
            Force::Lease if is_fetched_first(update) => {
                "with whatever others have pushed, since a fetch renews the lease"
            }
            Force::Lease if has_unseen_commits(evidence, call, update)? => {
                "and drop commits that were fetched, but have never been on your branch"
            }
            _ => continue,
        };
        let branch = Some(short_name(&update.destination)).filter(|name| *name != UNKNOWN).unwrap_or("any branch");
        let remote = if push.remote == UNKNOWN { "the remote" } else { &push.remote };
        let deed = format!("would replace {branch} on {remote}, {risk}");
        let found = evidence.finding(RULE, Vec::new(), &deed.replace(UNKNOWN, "…"));
        return Ok(Some(match safe_push(evidence, call, push) {
            _ if update.destination.starts_with("refs/tags/") => {
                found.with_hint("name the id that you mean to replace, with `--force-with-lease=TAG:ID`")
            }
            _ if update.force == Force::Lease && !is_fetched_first(update) => found.with_hint(
                "bring them in with `git pull --rebase`; to drop them, name the last in `--force-with-lease=BRANCH:ID`",
            ),
            Some(fix) => found
                .with_fix(fix)
                .with_hint("push with the fix instead, which replaces only commits that you have had here"),
            None => found.with_hint("push with `--force-with-lease --force-if-includes`, and no other force"),
        }));
    }
    Ok(None)
}

/// Whether a command fetches the ref that a push is to update.
fn fetches(call: &GitCall, update: &Update) -> bool {
    let refspecs = call.options.operands.get(1..).unwrap_or_default();
    let is_named = |refspec: &Word| refspec.contains_str(short_name(&update.destination)) || refspec.contains(&b'*');
    call.command.name == "fetch" && (refspecs.is_empty() || refspecs.iter().any(is_named))
}

/// Whether the remote's branch, as last fetched, has commits that the pushed one never had.
fn has_unseen_commits(evidence: &CommandEvidence, call: &GitCall, update: &Update) -> Result<bool> {
    let repo = &evidence.worktree.repo;
    let (Some(source), Some(tracking)) = (&update.source, &update.tracking) else { return Ok(false) };
    // A name that only running would tell is nearly always that of the branch that is checked out.
    let is_head = matches!(source.as_str(), "HEAD" | "@") || !shell::is_known(source.as_bytes());
    let source = if is_head { call.head.name() } else { source };
    let tracking = tracking.replace(UNKNOWN, short_name(call.head.name()));
    let (Some(fetched), Some(tip)) = (repo.find_object(&tracking)?, repo.find_object(source)?) else {
        return Ok(false);
    };
    // A pull, merge or rebase of the line's own may bring them in.
    let is_pulled = evidence.worktree.earlier.iter().filter_map(Action::git).any(|earlier| {
        earlier.refs.kept.contains(&fetched) || earlier.command.name == "pull" && earlier.options.operands.len() < 2
    });
    Ok(!is_pulled && !repo.commits_only_in([&fetched], repo.past_tips(source)?.iter().chain([&tip]))?.is_empty())
}

/// The same push, made so that it replaces only what the caller has had.
fn safe_push(evidence: &CommandEvidence, call: &GitCall, push: &Push) -> Option<String> {
    let mut words = call.options.spelt_without(&["force", "force-with-lease", "force-if-includes", "repo"]);
    words.push(push.remote.clone().into());
    for Update { source, destination, .. } in &push.updates {
        words.push(format!("{}:{destination}", source.as_deref().unwrap_or_default()).into());
    }
    let fix = evidence.git(&format!("push --force-with-lease --force-if-includes {}", text::shell_words(&words)));
    // The fix runs before the rest of the line, which may switch branch or make what is to be pushed.
    let stands_alone = !call.head.is_switched && evidence.worktree.earlier.iter().all(|it| it.git().is_none());
    (stands_alone && words.iter().all(|word| shell::is_known(word)) && fix.len() < LONGEST_FIX).then_some(fix)
}

fn remote_deletion(evidence: &CommandEvidence, call: &GitCall, push: &Push, update: &Update) -> Result<Vec<Finding>> {
    let before = evidence.tips()?;
    let mut after = before.clone();
    after.change(&call.refs);
    let (remote, branch) = (push.remote.replace(UNKNOWN, "…"), short_name(&update.destination).replace(UNKNOWN, "…"));
    let is_meant = |name: &&String| update.tracking.as_ref().is_some_and(|tracking| may_be(tracking, name));
    let known: Vec<_> = before.named.iter().filter(|(name, _)| is_meant(name)).collect();
    let was_pushed = |earlier: &GitCall| {
        earlier.refs.push.iter().flat_map(|push| &push.updates).any(|one| one.destination == update.destination)
    };
    let is_local = before.named.contains_key(&update.destination)
        || evidence.worktree.earlier.iter().filter_map(Action::git).any(was_pushed);
    if known.is_empty() && !is_local {
        let deed = format!(
            "would delete {branch} on {remote}, which has not been fetched, so guard cannot tell what is on it"
        );
        let found = evidence.finding(RULE, Vec::new(), &deed);
        return Ok(vec![match update.tracking {
            Some(_) => found
                .with_fix(evidence.git(&format!("fetch {}", text::shell_word(&remote))))
                .with_hint("run the fix and try again; a branch that it does not bring is gone already"),
            // No fetch would record this branch, so a denial could never be lifted.
            None => Finding { severity: Severity::Warn, ..found },
        }]);
    }
    let lost = known.into_iter().map(|(name, tip)| {
        let name_there = name.trim_start_matches("refs/remotes/");
        let deed = format!("delete {name_there} on the remote (going by the last fetch)");
        lost_commits(evidence, &deed, name_there, tip, &after.all_but(name))
    });
    lost.filter_map(Result::transpose).collect()
}
