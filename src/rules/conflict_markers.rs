//! A file is committed with the markers that git put around a conflict. Neither naming nor declaring it lifts this.

use std::collections::HashSet;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::commit_check::{CommitEvidence, Origin, Subject};
use crate::model::{Change, Entry, Finding, Severity};

rule!("conflict-markers", rank: 50; commit: commit);

/// A `conflict-marker-size` attribute makes them longer.
const MARKER_LENGTH: usize = 7;
/// Larger files are data, and larger changes are imports. Of those, only what is known to have conflicted is read.
const LARGEST_READ: usize = 1 << 20;
const MOST_READ: usize = 1000;

fn commit(evidence: &CommitEvidence) -> Result<Vec<Finding>> {
    let repo = evidence.repo;
    let files = evidence.own_changes().filter(|change| change.new.as_ref().is_some_and(|new| new.mode.is_file()));
    let files: Vec<_> = files.collect();
    let content = |entry: &Entry| if entry.mode.is_file() { repo.blob(&entry.id) } else { Ok(Vec::new()) };
    let (mut conflicts, mut left, mut doubtful) = (None, Vec::new(), Vec::new());
    for &change in &files {
        let Some(new) = &change.new else { continue };
        let is_small = || Ok(files.len() <= MOST_READ && repo.blob_size(&new.id)? <= LARGEST_READ);
        let holder = if evidence.is_range() { "the branch" } else { "the index" };
        let is_small = repo
            .unless_unfetched(is_small())
            .with_context(|| format!("cannot read what {holder} holds for {}", change.path))?;
        let Some(is_small) = is_small else { continue };
        if is_small && markers(&content(new)?).next().is_none() {
            continue;
        }
        // Asking costs a git process, which a commit with no marker need not pay.
        let conflicts = match &mut conflicts {
            Some(known) => known,
            unknown => unknown.insert(if evidence.is_range() { [].into() } else { repo.recent_conflicts()? }),
        };
        let sides = conflicts.get(&change.path).filter(|sides| sides.ours == change.old);
        let was_conflicted = sides.is_some() || is_known_to_have_conflicted(evidence, change);
        if !is_small && !was_conflicted {
            continue;
        }
        let source = change.rename.as_ref().and_then(|source| Change::find(evidence.changes, source)).unwrap_or(change);
        let earlier = source.old.iter().chain(sides.and_then(|sides| sides.theirs.as_ref())).map(content);
        let earlier = earlier.collect::<Result<Vec<_>>>()?;
        let known: HashSet<_> = earlier.iter().flat_map(|text| markers(text)).map(|(_, line)| line).collect();
        let new = content(new)?;
        let fresh: Vec<_> = markers(&new).filter(|(_, line)| !known.contains(line)).collect();
        let has = |sign: u8| fresh.iter().any(|(_, line)| line[0] == sign);
        match fresh.first() {
            Some((number, _)) if was_conflicted => left.push((change, *number)),
            Some((number, _)) if has(b'<') && has(b'>') => doubtful.push((change, *number)),
            _ => {}
        }
    }
    let finding = |found: &[(&Change, usize)], what: &str| {
        let (first, number) = found.first()?;
        let message = |files: &str| format!("{files} would be committed with {what}, as at {}:{number}", first.path);
        Finding::of(RULE, found.iter().map(|(change, _)| change), message)
    };
    let left = finding(&left, "a conflict still unresolved");
    let left =
        left.map(|found| Finding { message: found.message + "; resolve it, and `git add` the file again", ..found });
    let doubtful = finding(&doubtful, "what look like conflict markers");
    Ok(left.into_iter().chain(doubtful.map(|found| Finding { severity: Severity::Warn, ..found })).collect())
}

fn is_known_to_have_conflicted(evidence: &CommitEvidence, change: &Change) -> bool {
    evidence.carried.origin_of(&change.path) == Some(Origin::Conflicted)
        || matches!((evidence.subject, evidence.base), (Subject::Commit { journal, .. }, Some(head)) if journal.has_conflicted(head, &change.path))
}

/// Each marker with its line number. A row of `=` as long as the line above it underlines a heading.
fn markers(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let text = if text.contains(&0) { &[] } else { text };
    let above = std::iter::once(&text[..0]).chain(text.lines());
    (1..).zip(text.lines()).zip(above).filter_map(|((number, line), above)| {
        let sign = *line.first().filter(|sign| b"<=>|".contains(sign))?;
        let rest = line.trim_start_with(|letter| letter == char::from(sign));
        let is_marker = match sign {
            b'=' => line.len() == MARKER_LENGTH && rest.is_empty() && above.len() != MARKER_LENGTH,
            _ => line.len() - rest.len() >= MARKER_LENGTH && matches!(rest, [] | [b' ', ..]),
        };
        is_marker.then_some((number, line))
    })
}
