//! The first `guard.toml`.

use anyhow::Result;

use super::account::Account;
use super::written;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::policy::FILE_NAME;

const TEXT: &str = r#"# Guard's policy for this repository. Everything is optional: as it stands, guard
# refuses commits that hold deletions or files which nobody staged by name.

# Paths that no commit may change. Patterns mean what they mean in .gitignore.
# [[protect]]
# paths = ["legal/", "/LICENSE"]
# reason = "signed contracts"

# Paths that may only gain files.
# [[protect]]
# paths = ["db/migrations/"]
# allow = ["add"]

# Let people use `git add -A` and `git commit -a` in every clone, and hold only agents
# to naming files. For your own clone alone, run `guard init --people warn`.
# [staging]
# agents_only = true

[history]
# Snapshots at each start and stop of an agent would fill `git log --all`.
routine_snapshots = false
"#;

pub fn write_if_missing(repo: &Repo, account: &mut Account) -> Result<()> {
    if repo.is_bare() || is_under_policy(repo)? {
        return Ok(());
    }
    let saved = written::save(repo, &repo.root().join(FILE_NAME), TEXT.as_bytes(), account)?;
    account.did(format!("wrote {FILE_NAME}"));
    account.note(format!("list the paths to protect in {FILE_NAME}"));
    account.to_commit.extend(saved);
    Ok(())
}

/// A linked worktree without a policy is under the main worktree's.
pub fn is_under_policy(repo: &Repo) -> Result<bool> {
    Ok(has_policy(repo)? || repo.main_worktree()?.map_or(Ok(false), |main| has_policy(&main))?)
}

fn has_policy(repo: &Repo) -> Result<bool> {
    let path = RepoPath::new(FILE_NAME);
    Ok(repo.exists_on_disk(&path) || repo.head()?.map_or(Ok(None), |head| repo.entry_at(&head, &path))?.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{Case, Policy};

    #[test]
    fn the_examples_are_valid_once_uncommented() {
        let examples = TEXT.lines().filter(|line| line.contains('[') || line.contains(" = "));
        let text = examples.map(|line| line.trim_start_matches("# ")).collect::<Vec<_>>().join("\n");
        let policy = Policy::parse(&text, FILE_NAME, Case::Sensitive).unwrap();
        assert!(policy.protections.len() == 2 && policy.staging.agents_only);
    }

    #[test]
    fn only_routine_snapshots_are_turned_off() {
        let switches = |text| {
            let policy = Policy::parse(text, FILE_NAME, Case::Sensitive).unwrap();
            [policy.notices, policy.history.prompts, policy.history.routine_snapshots]
        };
        assert_eq!(switches(""), [true, true, true]);
        assert_eq!(switches(TEXT), [true, true, false]);
    }
}
