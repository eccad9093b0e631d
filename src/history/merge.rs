//! A three-way merge of lines. Unlike git's, it lets two changes touch, as when two agents each append a line.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Hunk, hunks};

/// `None` where both sides changed the same lines, or added lines at the same place. Only at the end of the text
/// is the order of those clear: the `earlier` side's come first, unless the two have a line in common.
pub fn merge(base: &[u8], earlier: &[u8], later: &[u8]) -> Result<Option<Vec<u8>>> {
    if [base, earlier, later].iter().any(|text| text.contains(&0)) {
        return Ok(None);
    }
    let mut edits = Vec::new();
    for side in [earlier, later] {
        let lines: Vec<_> = side.lines_with_terminator().collect();
        edits.extend(hunks(base, side)?.into_iter().map(|Hunk { old, new }| (old, lines[new].concat())));
    }
    edits.sort_by_key(|(old, _)| (old.start, old.end));
    edits.dedup();
    let lines: Vec<_> = base.lines_with_terminator().collect();
    let clash = |[(first, one), (second, other)]: &[(Range<usize>, Vec<u8>); 2]| {
        let one: HashSet<_> = one.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect();
        let are_appended = || first.start == lines.len() && !other.lines().any(|line| one.contains(line.trim_ascii()));
        second.start < first.end || first == second && !are_appended()
    };
    if edits.array_windows().any(clash) {
        return Ok(None);
    }
    let (mut parts, mut next) = (Vec::new(), 0);
    for (old, new) in &edits {
        parts.extend(&lines[next..old.start]);
        parts.extend((!new.is_empty()).then_some(new.as_slice()));
        next = old.end;
    }
    parts.extend(&lines[next..]);
    // A last line with no end must not run into what the other side put after it.
    let is_whole = parts.iter().rev().skip(1).all(|part: &&[u8]| part.ends_with(b"\n"));
    Ok(is_whole.then(|| parts.concat()))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, one: &str, other: &str) -> Option<String> {
        let lines = |text: &str| text.replace(' ', "\n");
        let merged = merge(lines(base).as_bytes(), lines(one).as_bytes(), lines(other).as_bytes()).unwrap();
        merged.map(|text| text.to_str_lossy().replace('\n', " "))
    }

    #[test]
    fn changes_may_touch_and_may_not_overlap() {
        assert_eq!(merged("a x ", "a x y ", "a ").as_deref(), Some("a y "));
        assert_eq!(merged("gone ", "gone more ", "a b ").as_deref(), Some("a b more "));
        assert_eq!(merged("a b c ", "A b c ", "a B c ").as_deref(), Some("A B c "));
        assert_eq!(merged("a b ", "a c ", "a c ").as_deref(), Some("a c "));
        assert_eq!(merged("a b c ", "a x c ", "a y c "), None);
        assert_eq!(merged("a b c ", "a b x c ", "a "), None);
        assert_eq!(merged("a ", "a x ", "a y ").as_deref(), Some("a x y "));
        assert_eq!(merged("a ", "a x z ", "a y z "), None);
        assert_eq!(merged("a b ", "a x b ", "a y b "), None);
        assert_eq!(merged("a x ", "a x y ", "a end"), None);
    }
}
