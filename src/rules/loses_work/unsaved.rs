//! Nothing may be destroyed on the strength of a copy that does not hold it, unless that was declared.

use anyhow::Result;

use super::RULE;
use crate::command_check::UnsavedEvidence;
use crate::model::{Finding, RepoPath};
use crate::ownership::Declaration;

#[expect(clippy::unnecessary_wraps, reason = "every rule has this signature")]
pub fn check(evidence: &UnsavedEvidence) -> Result<Vec<Finding>> {
    // A declaration that cannot be read excuses nothing, and the cause of the failure matters more.
    let declared = Declaration::load(evidence.repo, evidence.agent).ok();
    let files: Vec<_> =
        evidence.files.iter().filter(|(path, _)| !declared.iter().any(|it| it.covers_deletion(path))).collect();
    let Some((first, why)) = files.first() else { return Ok(Vec::new()) };
    let place =
        first.containers().map(RepoPath::new).filter(|place| files.iter().all(|(path, _)| place.contains(path))).last();
    let place = place.filter(|place| !place.is_root()).map_or("PATH".to_owned(), |place| place.shell_word());
    let guard = evidence.repo.guard_command();
    let finding = Finding::of(RULE, files.iter().map(|(path, _)| path), |files| {
        format!("this would destroy {files} that guard cannot save first: it is {why}")
    });
    let hint = format!("if nobody needs it, declare that with `{guard} expect --delete {place}`, and try again");
    Ok(Vec::from_iter(finding.map(|finding| finding.with_hint(hint))))
}
