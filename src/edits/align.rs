//! Diffs between lists of lines. Where repeated lines leave a choice, they keep each block whole.

use anyhow::Result;

use crate::git::{Hunk, hunks};

/// A hunk is tried at so many other places in each direction, which keeps a file of equal lines cheap.
const FARTHEST_SLIDE: usize = 32;

/// For lines that have their ends.
pub fn diff(old: &[&[u8]], new: &[&[u8]]) -> Result<Vec<Hunk>> {
    hunks(&old.concat(), &new.concat())
}

/// Like [`diff`], with each hunk that only adds or only removes moved to the best of the places that are equivalent.
/// That is one where it closes no bracket that it has not opened, and then the one of the lowest cost.
pub fn cheapest_diff(old: &[&[u8]], new: &[&[u8]], cost: impl Fn(&Hunk) -> u8) -> Result<Vec<Hunk>> {
    let mut all = diff(old, new)?;
    for at in 0..all.len() {
        let (lines, side): (_, fn(&Hunk) -> &std::ops::Range<usize>) = match &all[at] {
            hunk if hunk.old.is_empty() => (new, |hunk| &hunk.new),
            hunk if hunk.new.is_empty() => (old, |hunk| &hunk.old),
            _ => continue,
        };
        let first = if at == 0 { 0 } else { all[at - 1].old.end };
        let last = all.get(at + 1).map_or(old.len(), |next| next.old.start);
        let up = |hunk: &Hunk| {
            let can_slide = hunk.old.start > first && lines[side(hunk).start - 1] == lines[side(hunk).end - 1];
            can_slide
                .then(|| Hunk { old: hunk.old.start - 1..hunk.old.end - 1, new: hunk.new.start - 1..hunk.new.end - 1 })
        };
        let down = |hunk: &Hunk| {
            let can_slide = hunk.old.end < last && lines[side(hunk).start] == lines[side(hunk).end];
            can_slide.then(|| shifted(hunk, (1, 1)))
        };
        let above = std::iter::successors(Some(all[at].clone()), up).take(FARTHEST_SLIDE);
        let below = std::iter::successors(down(&all[at]), down).take(FARTHEST_SLIDE);
        let places: Vec<_> = above.chain(below).collect();
        if places.len() > 1 {
            let rank = |hunk: &&Hunk| (closes_what_it_did_not_open(&lines[side(hunk).clone()]), cost(hunk));
            all[at] = places.iter().min_by_key(rank).unwrap_or(&all[at]).clone();
        }
    }
    Ok(all)
}

pub fn shifted(hunk: &Hunk, (old, new): (usize, usize)) -> Hunk {
    Hunk { old: hunk.old.start + old..hunk.old.end + old, new: hunk.new.start + new..hunk.new.end + new }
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

/// How many more brackets a line opens than it closes.
pub fn opened_by(line: &[u8]) -> isize {
    line.iter().map(|byte| isize::from(b"([{".contains(byte)) - isize::from(b")]}".contains(byte))).sum()
}

fn closes_what_it_did_not_open(lines: &[&[u8]]) -> bool {
    let mut open = 0;
    lines.iter().any(|line| {
        open += opened_by(line);
        open < 0
    })
}

/// Whether a line says enough to be told from others, as a blank line or a closing brace does not.
pub fn has_words(line: &[u8]) -> bool {
    line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// `None` for a blank line.
pub fn indentation(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace() && *byte != 0)
}
