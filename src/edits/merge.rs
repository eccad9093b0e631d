//! Two changes that were made apart, from one base.

use anyhow::Result;
use bstr::ByteSlice;

use super::align::cheapest_diff;
use super::{terminated, text_of};
use crate::git::{Hunk, hunks};

/// Both sides' edits, as two agents in one file would have left them. Unlike in git's merge, edits may touch, and
/// two that add at the same place are both kept, ours first. `None` where both have changed the same lines.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
    if [base, ours, theirs].iter().any(|text| text.contains(&0)) {
        return Ok(None);
    }
    let texts = [base, ours, theirs].map(terminated);
    let [base, ours, theirs] = texts.each_ref().map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let mut edits = Vec::new();
    for side in [&ours, &theirs] {
        edits.extend(cheapest_diff(&base, side, |_| 0)?.into_iter().map(|Hunk { old, new }| (old, &side[new])));
    }
    edits.sort_by_key(|(old, _)| (old.start, old.end));
    edits.dedup();
    let (mut merged, mut next) = (Vec::new(), 0);
    for (old, new) in edits {
        let Some(between) = base.get(next..old.start) else { return Ok(None) };
        merged.extend(between.iter().chain(new));
        next = old.end;
    }
    merged.extend(&base[next..]);
    Ok(Some(text_of(merged)))
}

/// Whether getting from one text to the other takes every change that `between` makes to the first.
pub fn is_on_the_way(between: &[u8], [from, to]: [&[u8]; 2]) -> Result<bool> {
    let distance = |one: &[u8], other: &[u8]| {
        anyhow::Ok(hunks(one, other)?.iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum::<usize>())
    };
    Ok(distance(from, between)? + distance(between, to)? == distance(from, to)?)
}

/// Whether git's own merge would stop, as it does for changes that only touch.
pub fn would_conflict(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<bool> {
    let ([ours, theirs], texts) = ([hunks(base, ours)?, hunks(base, theirs)?], [ours, theirs]);
    let [own_lines, other_lines] = texts.map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let clash = |one: &Hunk, other: &Hunk| {
        let are_same = one.old == other.old && own_lines[one.new.clone()] == other_lines[other.new.clone()];
        one.old.start <= other.old.end && other.old.start <= one.old.end && !are_same
    };
    Ok(ours.iter().any(|one| theirs.iter().any(|other| clash(one, other))))
}
