//! A file loses most of itself, as when a model writes back only the part that it changed.

use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::commit_check::CommitEvidence;
use crate::git::Repo;
use crate::model::{Finding, ObjectId};

rule!("gutted-file", rank: 110, severity: Warn; commit: commit);

const MINIMUM_LINES: usize = 50;
/// Larger files are data, and reading them would make the check slow.
const LARGEST_READ: usize = 8 << 20;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix-u)
        \b(rest|remainder|remaining|existing|previous|original|other|everything\ else)\b [^\n]{0,60}
            \b(unchanged|the\ same|as\ before|as\ is|omitted|goes?\ here|not\ shown|for\ brevity)\b
      | (\.\.\.|\xE2\x80\xA6) [\ (]* (the\ |keep\ )? (rest\ of|remaining|existing|unchanged)\b
      | \b(rest\ of|existing\ code)\b [^\n]{0,40} (\.\.\.|\xE2\x80\xA6)";
    Regex::new(pattern).expect("the pattern is valid")
});

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let mut gutted = Vec::new();
    let mut example = String::new();
    for change in evidence.own_changes() {
        if let Some((old, new)) = change.edit()
            && let Some(loss) = evidence.repo.unless_unfetched(loss(evidence.repo, old, new))?.flatten()
        {
            gutted.push(change);
            example = loss;
        }
    }
    let message = |files: &str| match gutted.len() {
        1 => format!("a file would shrink {example}"),
        _ => format!("{files} would lose most of their lines"),
    };
    Ok(Vec::from_iter(Finding::of(RULE, gutted.iter().copied(), message)))
}

fn loss(repo: &Repo, old: &ObjectId, new: &ObjectId) -> Result<Option<String>> {
    // Sizes are cheap to read, and fewer lines with nearly all the bytes are only a new layout.
    let old_size = repo.blob_size(old)?;
    if old_size > LARGEST_READ || repo.blob_size(new)? * 10 > old_size * 9 {
        return Ok(None);
    }
    let (old, new) = (repo.blob(old)?, repo.blob(new)?);
    let (before, after) = (old.lines().count(), new.lines().count());
    if before < MINIMUM_LINES || after * 2 > before || old.contains(&0) || new.starts_with(b"version https://git-lfs") {
        return Ok(None);
    }
    let placeholders = |content: &[u8]| PLACEHOLDER.find_iter(content).count();
    Ok(if placeholders(&new) > placeholders(&old) {
        Some(format!("from {before} lines to {after}, with a placeholder where the rest was"))
    } else {
        (after * 10 <= before).then(|| format!("from {before} lines to {after}"))
    })
}
