//! What `doctor` has to say about the policy, and about speed.

use anyhow::Result;

use super::diagnosis::{Diagnosis, Issue};
use crate::git::Repo;
use crate::history::{History, snapshot};
use crate::install::account::shown;
use crate::install::starter;
use crate::model::{Rule, Severity};
use crate::policy::{self, FILE_NAME, Patterns, Policy};

/// In files. From here on, a scan takes long enough to be felt.
const SLOW_TO_SCAN: usize = 20_000;

/// `init` is the command that repairs most things.
pub fn advise(repo: &Repo, worktrees: &[Repo], init: &str, diagnosis: &mut Diagnosis) -> Result<()> {
    for worktree in worktrees.iter().filter(|worktree| !worktree.is_bare()) {
        match policy::in_force(worktree) {
            Ok(policies) if worktree.root() == repo.root() => advise_on_policy(repo, &policies, init, diagnosis)?,
            Ok(_) => {}
            Err(error) => diagnosis.fail(Issue::new(
                format!("no commit in {} can be checked: {error:#}", shown(repo, worktree.root())),
                format!("correct {FILE_NAME} at the line shown"),
            )),
        }
    }
    if repo.config_text(starter::RETIRED_SETTING)?.is_some() {
        let message = format!("git's setting {} no longer does anything", starter::RETIRED_SETTING);
        diagnosis.warn(Issue::new(message, format!("{init} --people warn")));
    }
    if !snapshot::old_refs(repo)?.is_empty() {
        let message =
            "an earlier release's snapshots are under refs/guard/, where a mirror or a bundle would take them";
        diagnosis.warn(Issue::new(message, format!("{init} && git gc --prune=now")));
    }
    advise_on_speed(repo, diagnosis)
}

fn advise_on_speed(repo: &Repo, diagnosis: &mut Diagnosis) -> Result<()> {
    if repo.is_bare() || History::directories(repo)?.is_empty() || !repo.path_settings("core.fsmonitor")?.is_empty() {
        return Ok(());
    }
    let files = repo.tracked_paths()?.len();
    if files >= SLOW_TO_SCAN {
        diagnosis.warn(Issue::new(
            format!(
                "each of an agent's calls has git look at all {files} files twice, which a file monitor would spare it"
            ),
            if repo.has_file_monitor()? {
                "git config core.fsmonitor true"
            } else {
                "set core.fsmonitor to Watchman's hook, as `git help githooks` describes"
            },
        ));
    }
    Ok(())
}

fn advise_on_policy(repo: &Repo, policies: &[Policy], init: &str, diagnosis: &mut Diagnosis) -> Result<()> {
    if let Some(rule) = Rule::named("protected-path")
        && policies.iter().all(|policy| policy.severity(rule) != Some(Severity::Error))
    {
        let message = format!("the rule {rule} refuses nothing");
        diagnosis.warn(Issue::new(message, format!("remove it from [rules] in {FILE_NAME}")));
    }
    // The working tree's policy comes first, and is the one that can be mended.
    let policy = &policies[0];
    for key in policy.retired_keys() {
        diagnosis.warn(Issue::new(format!("`{key}` in {FILE_NAME} no longer does anything"), init));
    }
    let protected = policy.protections.iter().map(|protection| &protection.paths);
    let lists = protected.chain([&policy.deletions.always_expected, &policy.review.paths]);
    let patterns: Vec<_> = lists.flat_map(Patterns::written).filter(|pattern| !pattern.starts_with('!')).collect();
    let tracked = if patterns.is_empty() { Vec::new() } else { repo.tracked_paths()? };
    for pattern in patterns {
        if Patterns::new(vec![pattern.clone()], policy.case)
            .is_ok_and(|alone| !tracked.iter().any(|path| alone.matches(path)))
        {
            let message = format!("the pattern `{pattern}` matches no tracked file");
            diagnosis.warn(Issue::new(message, format!("check its spelling in {FILE_NAME}")));
        }
    }
    Ok(())
}
