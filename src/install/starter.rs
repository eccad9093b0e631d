//! Writes the first `guard.toml`, and takes retired keys out of a later one.

use anyhow::Result;
use toml_edit::{DocumentMut, Item};

use super::account::Account;
use super::written;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform::input;
use crate::policy::{FILE_NAME, RETIRED_KEYS};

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
"#;

/// `guard.people` has replaced it.
pub const RETIRED_SETTING: &str = "guard.agentsonly";

pub fn write_if_missing(repo: &Repo, account: &mut Account) -> Result<()> {
    if repo.is_bare() || is_under_policy(repo)? {
        return Ok(());
    }
    let saved = written::save(repo, &repo.root().join(FILE_NAME), TEXT.as_bytes(), account)?;
    account.did(format!("wrote {FILE_NAME}, where you can list paths to protect"));
    account.to_commit.extend(saved);
    Ok(())
}

pub fn remove_retired_keys(repo: &Repo, account: &mut Account) -> Result<()> {
    if repo.local_setting(RETIRED_SETTING)?.is_some() {
        repo.set_local_setting(RETIRED_SETTING, None)?;
        account.did(format!("removed git's setting {RETIRED_SETTING}, which `guard init --people warn` has replaced"));
    }
    let file = repo.root().join(FILE_NAME);
    // The diagnosis that follows `init` reports a policy that cannot be read.
    let Ok(before) = input::read_text(&file) else { return Ok(()) };
    let Ok(mut policy) = before.parse() else { return Ok(()) };
    let removed: Vec<_> = RETIRED_KEYS.into_iter().filter(|key| remove_key(&mut policy, key)).collect();
    if !removed.is_empty() {
        let line_end = if before.contains("\r\n") { "\r\n" } else { "\n" };
        let after = policy.to_string().replace("\r\n", "\n").replace('\n', line_end);
        let saved = written::save(repo, &file, after.as_bytes(), account)?;
        account.did(format!("removed from {FILE_NAME} what no longer does anything: {}", removed.join(", ")));
        account.to_commit.extend(saved);
    }
    Ok(())
}

/// Says whether the policy had it. The table's heading stays, since comments that are still true may stand above it.
fn remove_key(policy: &mut DocumentMut, dotted: &str) -> bool {
    let Some((table, key)) = dotted.split_once('.') else { return false };
    let table = policy.get_mut(table).and_then(Item::as_table_like_mut);
    table.is_some_and(|table| table.remove(key).is_some())
}

/// A linked worktree without a policy is under the main worktree's.
pub fn is_under_policy(repo: &Repo) -> Result<bool> {
    Ok(has_policy(repo)? || repo.main_worktree()?.map_or(Ok(false), |main| has_policy(&main))?)
}

fn has_policy(repo: &Repo) -> Result<bool> {
    let path = RepoPath::new(FILE_NAME);
    Ok(repo.exists_on_disk(&path) || repo.entry_in_head(&path)?.is_some())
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
        assert_eq!(policy.protections.len(), 2);
    }
}
