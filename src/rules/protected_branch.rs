//! `protected-branch`: an agent commits on, pushes to, resets or deletes a branch in `[branches] protect`.
//!
//! With `main` protected, it catches `git commit` and `git cherry-pick x` there, `git push origin HEAD:main`, `git reset
//! HEAD~`, `git branch -f main x` and `git branch -d main`. It allows people, `git merge work`, `git pull`, the commit
//! that concludes a merge, and `git switch -c work && git commit`.

use anyhow::Result;
use jiff::Timestamp;

use crate::command_check::CommandEvidence;
use crate::command_check::fixes::{free_branch, git_in, new_worktree};
use crate::command_check::git::{GitCall, Head, Target, short_name};
use crate::commit_check::CommitEvidence;
use crate::git::argv::Commits;
use crate::git::{Repo, Unfinished};
use crate::model::{AgentName, Finding, text};
use crate::ownership::AtWork;
use crate::policy::Policy;
use crate::shell::{self, UNKNOWN};

rule!("protected-branch", rank: 25; commit: commit, command: command);

const HINT: &str = "work on a branch of your own, and ask a person to make this change";

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let Some(agent) = evidence.agent().filter(|_| !evidence.is_range() && evidence.policy.protects_any_branch()) else {
        return Ok(Vec::new());
    };
    let repo = evidence.repo;
    let Some(branch) = repo.branch()?.filter(|branch| evidence.policy.protects_branch(branch)) else {
        return Ok(Vec::new());
    };
    if concludes_merge(repo)? {
        return Ok(Vec::new());
    }
    let message = format!("{agent} is an agent, and may not commit on the protected branch {}", short_name(&branch));
    Ok(vec![
        Finding::new(RULE, Vec::new(), message).with_fix(own_branch(repo, agent, evidence.check.now)?).with_hint(HINT),
    ])
}

fn concludes_merge(repo: &Repo) -> Result<bool> {
    Ok(repo.unfinished()? == Some(Unfinished::Merge) || repo.commit_being_squashed()?.is_some())
}

/// Leaves the protected branch with the uncommitted work, unless that would switch branch under other agents.
fn own_branch(repo: &Repo, agent: &AgentName, now: Timestamp) -> Result<String> {
    if AtWork::load(repo, now).may_have_company(agent) {
        return new_worktree(repo, &format!("{agent}-work"));
    }
    // `git switch` refuses in the middle of a pick.
    let verb = if repo.unfinished()?.is_some() { "checkout -b" } else { "switch -c" };
    Ok(git_in(repo, &format!("{verb} {}", free_branch(repo, &format!("{agent}-work"))?)))
}

fn command(evidence: &CommandEvidence) -> Result<Vec<Finding>> {
    let CommandEvidence { action, worktree, caller } = evidence;
    let concerns_branches = |call: &GitCall| {
        call.command.commits() != Commits::Never || !call.refs.changes.is_empty() || call.refs.push.is_some()
    };
    let Some(agent) = caller
        .agent
        .as_ref()
        .filter(|_| action.is_commit() || action.undo().is_some() || action.git().is_some_and(concerns_branches))
    else {
        return Ok(Vec::new());
    };
    let policies = worktree.policies()?;
    if !policies.iter().any(Policy::protects_any_branch) {
        return Ok(Vec::new());
    }
    let is_protected = |name: &str| policies.iter().any(|policy| policy.protects_branch(name));
    let head = worktree.head()?;
    let Some((verb, name)) = first_forbidden(evidence, &head, &is_protected)? else { return Ok(Vec::new()) };
    let repo = &worktree.repo;
    let new = free_branch(repo, &format!("{agent}-work"))?;
    let fix = match action.git().and_then(|call| call.refs.push.as_ref()) {
        _ if repo.branch()?.is_some_and(|branch| is_protected(&branch)) => own_branch(repo, agent, caller.now)?,
        Some(push) if verb == "push to" && shell::is_known(push.remote.as_bytes()) => {
            let own = repo.branch()?.unwrap_or_else(|| format!("refs/heads/{new}"));
            evidence.git(&format!("push -u {}", text::shell_words([&push.remote, &format!("HEAD:{own}")])))
        }
        _ => evidence.git(&format!("branch {new}")),
    };
    let deed = format!(
        "would {verb} the protected branch {}, which an agent may not do",
        short_name(&name).replace(UNKNOWN, "…")
    );
    Ok(vec![evidence.finding(RULE, Vec::new(), &deed).with_fix(fix).with_hint(HINT)])
}

/// What the action would do to a protected branch, and that branch's full name.
fn first_forbidden(
    evidence: &CommandEvidence,
    head: &Head,
    is_protected: &dyn Fn(&str) -> bool,
) -> Result<Option<(&'static str, String)>> {
    let (action, repo) = (evidence.action, &evidence.worktree.repo);
    if action.is_commit() {
        let amends = action.git().is_some_and(|call| call.options.has("amend"));
        let is_merge = !amends && (evidence.follows_merge() || concludes_merge(repo)?);
        return Ok((is_protected(head.name()) && !is_merge).then(|| ("commit on", head.name().to_owned())));
    }
    if is_protected(head.name()) && evidence.undone()?.is_some_and(|undone| undone.moves_branch) {
        return Ok(Some(("reset", head.name().to_owned())));
    }
    let Some(call) = action.git() else { return Ok(None) };
    let may_be_any = action.plain_form.is_some() && call.command.args.iter().any(|word| !shell::is_known(word));
    if may_be_any && let Some((name, _)) = repo.lasting_refs()?.into_iter().find(|(name, _)| is_protected(name)) {
        return Ok(Some((if call.refs.push.is_some() { "push to" } else { "change" }, name)));
    }
    for change in call.refs.changes.iter().filter(|change| is_protected(&change.name)) {
        let Some(tip) = repo.reference(&change.name)?.filter(|tip| change.to.commit() != Some(tip)) else { continue };
        let verb = match call.command.name.as_str() {
            _ if change.to == Target::Deleted => "delete",
            "push" => "push to",
            // A fetch that only brings the branch up to date is a merge.
            "fetch" | "pull" if repo.commits_only_in([&tip], change.to.commit())?.is_empty() => continue,
            _ => "reset",
        };
        return Ok(Some((verb, change.name.clone())));
    }
    for update in call.refs.push.iter().flat_map(|push| &push.updates) {
        // A name that only running would tell is nearly always that of the branch that is checked out.
        let name = if short_name(&update.destination) == UNKNOWN && update.source.is_some() {
            head.name()
        } else {
            &update.destination
        };
        if is_protected(name) {
            return Ok(Some((if update.source.is_some() { "push to" } else { "delete" }, name.to_owned())));
        }
    }
    let name = call.refs.switch.as_ref().unwrap_or(head).name().to_owned();
    let verb = match call.command.name.as_str() {
        _ if !is_protected(&name) || call.options.has_any(&["abort", "quit", "no-commit"]) => None,
        "cherry-pick" | "revert" | "am" => Some("commit on"),
        "history" | "filter-branch" => Some("rewrite"),
        "rebase" => rewrites(repo, call, &name)?.then_some("rewrite"),
        _ => None,
    };
    Ok(verb.map(|verb| (verb, name)))
}

/// A rebase of a branch with no commits of its own only brings it up to date.
fn rewrites(repo: &Repo, call: &GitCall, branch: &str) -> Result<bool> {
    let upstream =
        call.refs.kept.first().cloned().map_or_else(|| repo.find_object("@{upstream}"), |id| Ok(Some(id)))?;
    Ok(call.options.has_any(&["onto", "root"])
        || !repo.commits_only_in(&repo.reference(branch)?, &upstream)?.is_empty())
}
