//! Paths were swept in, or too many were named by nobody. In a shared worktree such paths are often others' work.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Evidence, Violation};
use crate::git::command_line::Method;
use crate::model::Change;

const HINT: &str = "after the fix, `git add` each file of yours; or declare a directory with `guard expect DIR`";
const COMMANDS_QUOTED: usize = 3;

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn find(evidence: &Evidence) -> Result<Vec<Violation>> {
    if evidence.is_range() || evidence.base.is_none() {
        return Ok(Vec::new());
    }
    let unnamed: Vec<_> = evidence.own_changes().filter(|change| !evidence.is_named(change)).collect();
    let limit = evidence.policy.staging.max_unnamed;
    let is_source_of_rename = |change: &Change| change.removes_path() && !change.is_deletion();
    let too_many = unnamed.iter().filter(|change| !is_source_of_rename(change)).count() > limit;
    let (swept, unknown): (Vec<_>, Vec<_>) =
        unnamed.into_iter().partition(|change| evidence.method(change) == Method::Swept);
    let commands: BTreeSet<_> = swept.iter().filter_map(|change| Some(&evidence.record(change)?.command)).collect();
    let quoted: Vec<_> = commands.iter().take(COMMANDS_QUOTED).map(|command| format!("`{command}`")).collect();
    let violations = [
        Violation::of(swept, |files| format!("{} swept in {files}", quoted.join(" and "))),
        Violation::of(unknown.into_iter().filter(|_| too_many), |files| {
            format!("nobody named {files}, and a commit may hold at most {limit} such")
        }),
    ];
    Ok(violations.into_iter().flatten().map(|found| found.with_hint(HINT)).collect())
}
