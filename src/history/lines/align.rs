//! Diffs between lists of lines. Where repeated lines leave a choice, they keep each author's block whole.

use anyhow::Result;

use crate::git::{Hunk, hunks};

pub fn diff(old: &[impl AsRef<[u8]>], new: &[impl AsRef<[u8]>]) -> Result<Vec<Hunk>> {
    hunks(&as_text(old), &as_text(new))
}

/// A line with no end must neither run into the next nor equal the same line with one.
fn as_text(lines: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut text = Vec::new();
    for line in lines.iter().map(AsRef::as_ref) {
        text.extend(line);
        text.extend(if line.ends_with(b"\n") { &b""[..] } else { b"\0\n" });
    }
    text
}

/// Like [`diff`], with each hunk that only adds or only removes moved to the equivalent place of the lowest cost.
pub fn cheapest_diff(old: &[&[u8]], new: &[&[u8]], cost: impl Fn(&Hunk) -> u8) -> Result<Vec<Hunk>> {
    let mut all = diff(old, new)?;
    for at in 0..all.len() {
        let first = if at == 0 { 0 } else { all[at - 1].old.end };
        let last = all.get(at + 1).map_or(old.len(), |next| next.old.start);
        let side = |hunk: &Hunk| match (hunk.old.is_empty(), hunk.new.is_empty()) {
            (true, false) => Some((new, hunk.new.clone())),
            (false, true) => Some((old, hunk.old.clone())),
            _ => None,
        };
        let up = |hunk: &Hunk| {
            let (lines, range) = side(hunk).filter(|_| hunk.old.start > first)?;
            (lines[range.start - 1] == lines[range.end - 1])
                .then(|| Hunk { old: hunk.old.start - 1..hunk.old.end - 1, new: hunk.new.start - 1..hunk.new.end - 1 })
        };
        let down = |hunk: &Hunk| {
            let (lines, range) = side(hunk).filter(|_| hunk.old.end < last)?;
            (lines[range.start] == lines[range.end])
                .then(|| Hunk { old: hunk.old.start + 1..hunk.old.end + 1, new: hunk.new.start + 1..hunk.new.end + 1 })
        };
        let own = Some(all[at].clone());
        let places = std::iter::successors(own.clone(), up).chain(std::iter::successors(own, down));
        if let Some(best) = places.min_by_key(&cost) {
            all[at] = best;
        }
    }
    Ok(all)
}

/// The positions of the lines that a diff leaves alone, in the old list and in the new.
pub fn pairs(hunks: &[Hunk], old_length: usize) -> Vec<(usize, usize)> {
    let (mut pairs, mut next) = (Vec::new(), (0, 0));
    for hunk in hunks {
        pairs.extend((next.0..hunk.old.start).zip(next.1..));
        next = (hunk.old.end, hunk.new.end);
    }
    pairs.extend((next.0..old_length).zip(next.1..));
    pairs
}
