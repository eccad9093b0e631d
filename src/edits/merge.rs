//! Two changes that were made apart, from one base.

use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;

use super::align::{cheapest_diff, indentation};
use super::{terminated, text_of};
use crate::git::{Hunk, hunks};

/// Both sides' edits, as two agents in one file would have left them. Unlike in git's merge, edits may touch, and
/// two that add at the same place are both kept, ours first. `None` where both have changed the same lines, or one has
/// added to a block that the other has removed or ended.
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
    for at in 1..edits.len() {
        if let [.., first, second] = &mut edits[..=at]
            && second.0 == (first.0.end..first.0.end)
            && !fit_together(&base, first, second)
        {
            return Ok(None);
        }
    }
    let (mut merged, mut next) = (Vec::new(), 0);
    for (old, new) in edits {
        let Some(between) = base.get(next..old.start) else { return Ok(None) };
        merged.extend(between.iter().chain(new));
        next = old.end;
    }
    merged.extend(&base[next..]);
    Ok(Some(text_of(merged)))
}

/// Lines of the base, and those that take their place.
type Edit<'a> = (Range<usize>, &'a [&'a [u8]]);

/// For new lines that directly follow the other side's edit. False if they would be in another block than their
/// author put them in.
fn fit_together<'a>(base: &[&[u8]], first: &mut Edit<'a>, second: &mut Edit<'a>) -> bool {
    let end_block_of = |lines: &[&[u8]], later: &[&[u8]]| {
        let depth = later.iter().find_map(|line| indentation(line));
        lines.iter().filter_map(|line| indentation(line)).any(|own| Some(own) < depth)
    };
    // Only in a flat list, as of imports, does the same line mean the same thing.
    let holds = |all: &[&[u8]], part: &[&[u8]]| {
        let is_flat = all.iter().all(|line| indentation(line) == indentation(all[0]));
        part.is_empty() || is_flat && all.windows(part.len()).any(|run| run == part)
    };
    // Between two paragraphs, lines such as a decorator belong to the next, unless they are a paragraph themselves.
    let ends_blank = |lines: &[&[u8]]| lines.last().is_none_or(|line| indentation(line).is_none());
    let leads_on = ends_blank(&base[..first.0.start]) && !ends_blank(first.1) && ends_blank(second.1);
    if !first.0.is_empty() {
        return end_block_of(&base[first.0.clone()], second.1) == end_block_of(first.1, second.1);
    } else if holds(first.1, second.1) {
        second.1 = &[];
    } else if holds(second.1, first.1) {
        first.1 = &[];
    } else if (leads_on || end_block_of(first.1, second.1)) && !end_block_of(second.1, first.1) {
        std::mem::swap(first, second);
    }
    true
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
