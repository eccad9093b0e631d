//! Branches, here and on a remote, that would lose commits which are nowhere else.

use anyhow::Result;

use super::RULE;
use crate::command_check::action::Action;
use crate::command_check::fixes::LONGEST_FIX;
use crate::command_check::git::{GitCall, Push, RefChange, Target, Update, short_name};
use crate::command_check::{CommandEvidence, ToSave};
use crate::model::{Finding, ObjectId, RepoPath, Severity, text};
use crate::shell::{self, UNKNOWN};

/// An unknown name stands for every branch, and each takes a search.
const REPORTED_BRANCHES: usize = 5;

pub fn check(evidence: &CommandEvidence, call: &GitCall, to_save: &mut ToSave) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    // Moving the branch that is checked out is a reset, which its reflog undoes and `foreign-change` judges.
    let is_judged =
        |change: &&RefChange| change.is_forced && (change.to == Target::Deleted || change.name != call.head.name());
    for change in call.refs.changes.iter().filter(is_judged) {
        // The branch may be one that the line itself has committed work to.
        if evidence.worktree.earlier.iter().any(Action::is_commit) {
            to_save.tracked_at_risk.insert(RepoPath::default());
            to_save.at_risk.extend(evidence.worktree.forecast(&[RepoPath::default()])?.moved_by_line.iter().cloned());
        }
        findings.extend(local(evidence, call, change)?);
    }
    if let Some(push) = &call.refs.push {
        findings.extend(forced_push(evidence, call, push));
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

/// Whether a name that may be partly unknown could be this one.
fn may_be(given: &str, name: &str) -> bool {
    given.split_once(UNKNOWN).map_or(given == name, |(start, _)| name.starts_with(start))
}

fn local(evidence: &CommandEvidence, call: &GitCall, change: &RefChange) -> Result<Vec<Finding>> {
    let before = evidence.tips()?;
    let mut branches: Vec<_> =
        before.named.iter().filter(|(name, _)| name.starts_with("refs/heads/") && may_be(&change.name, name)).collect();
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
        findings.extend(lost_commits(
            evidence,
            &format!("{verb} the branch {}", short_name(name)),
            short_name(name),
            tip,
            &kept,
        )?);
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

fn forced_push(evidence: &CommandEvidence, call: &GitCall, push: &Push) -> Option<Finding> {
    let forced: Vec<_> = push.updates.iter().filter(|update| update.is_forced).collect();
    let name = &forced.first()?.destination;
    let more = if forced.len() > 1 { format!(" and {} more", forced.len() - 1) } else { String::new() };
    let remote = &push.remote;
    let deed = format!("would replace {}{more} on {remote}, even if someone else has pushed to it", short_name(name));
    let found = evidence.finding(RULE, Vec::new(), &deed.replace(UNKNOWN, "…"));
    if forced.iter().all(|update| update.destination.starts_with("refs/tags/")) && shell::is_known(remote.as_bytes()) {
        let fix = evidence.git(&format!("ls-remote --tags {}", text::shell_word(remote)));
        return Some(
            found.with_fix(fix).with_hint("name the id that you mean to replace, with `--force-with-lease=TAG:ID`"),
        );
    }
    let mut replaced = vec!["force", "force-with-lease", "force-if-includes"];
    replaced.extend(["mirror", "all", "branches", "tags"].into_iter().filter(|_| push.lists_refs));
    let words = [call.options.spelt_without(&replaced), push.unforced.clone()].concat();
    let setting = if push.lists_refs {
        format!("-c {} ", text::shell_word(format!("remote.{remote}.mirror=false")))
    } else {
        String::new()
    };
    let fix = format!("{setting}push --force-with-lease --force-if-includes {}", text::shell_words(&words));
    // The fix runs before the line has switched branch, and could then push another.
    let can_repeat =
        words.iter().all(|word| shell::is_known(word)) && fix.len() < LONGEST_FIX && !call.head.is_switched;
    Some(if can_repeat {
        found
            .with_fix(evidence.git(fix.trim_end()))
            .with_hint("push with the fix instead, which replaces only commits that you have had here")
    } else {
        found
            .with_fix(evidence.git("branch -vv"))
            .with_hint("push with `--force-with-lease --force-if-includes` in place of force")
    })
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
