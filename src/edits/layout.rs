//! Tells the parts of a hunk that only lay lines out anew, as a formatter does, from those that change something.

use anyhow::Result;
use bstr::ByteSlice;

use super::align::{diff, indentation, pairs, shifted};
use super::change::Manner;
use super::placing::{Piece, Role};
use super::{EditId, Line};
use crate::git::Hunk;

/// What formatters add, drop and exchange, beside white space. Anyone may change the first four as layout.
pub const PUNCTUATION: &[u8] = b",;'\"()\\";

/// `old` are the lines on disk. Only lines that one edit added can be laid out anew, and they stay that edit's.
pub fn split(hunk: &Hunk, old: &[&Line], new: &[&[u8]], manner: Manner) -> Result<Vec<Piece>> {
    let whole = |role| Ok(vec![Piece { hunk: hunk.clone(), role }]);
    if manner == Manner::Literal {
        return whole(Role::Written);
    } else if hunk.old.is_empty() {
        let is_spacing =
            manner == Manner::Generated && new[hunk.new.clone()].iter().all(|it| indentation(it).is_none());
        return whole(neighbour(old, hunk.old.start).filter(|_| is_spacing).map_or(Role::Written, Role::Layout));
    } else if old[hunk.old.clone()].iter().all(|line| line.added.is_none()) {
        return whole(Role::Written);
    }
    let before: Vec<_> = old[hunk.old.clone()].iter().map(|line| squeezed(&line.text, manner)).collect();
    let after: Vec<_> = new[hunk.new.clone()].iter().map(|line| squeezed(line, manner)).collect();
    let parts = equal_parts_among(&before, &after)?;
    let [matched_old, matched_new] =
        parts.iter().fold([0, 0], |[old, new], part| [old + part.old.len(), new + part.new.len()]);
    let has_new_lines = after.len() - matched_new > before.len() - matched_old;

    let (mut pieces, mut next) = (Vec::new(), (hunk.old.start, hunk.new.start));
    for part in parts.iter().map(|part| shifted(part, (hunk.old.start, hunk.new.start))) {
        let (lines, laid_out) = (&old[part.old.clone()], &new[part.new.clone()]);
        let Some(edit) = lines.first().and_then(|line| line.added) else { continue };
        if lines.iter().all(|line| line.added == Some(edit)) && !is_more_than_layout(lines, laid_out, has_new_lines) {
            let between = Hunk { old: next.0..part.old.start, new: next.1..part.new.start };
            next = (part.old.end, part.new.end);
            pieces
                .extend([Piece { hunk: between, role: Role::Written }, Piece { hunk: part, role: Role::Layout(edit) }]);
        }
    }
    pieces.push(Piece { hunk: Hunk { old: next.0..hunk.old.end, new: next.1..hunk.new.end }, role: Role::Written });
    pieces.retain(|piece| !piece.hunk.old.is_empty() || !piece.hunk.new.is_empty());
    Ok(pieces)
}

/// A comma or an indent that comes with new lines is there for their sake. Line ends must stay those of the base.
fn is_more_than_layout(old: &[&Line], new: &[&[u8]], has_new_lines: bool) -> bool {
    let (Some(first), Some(last)) = (new.first(), new.last()) else { return false };
    let (old_first, old_last) = (&old[0].text, &old[old.len() - 1].text);
    let has_comma = |line: &[u8]| line.trim_ascii_end().ends_with(b",");
    let makes_room = indentation(first) != indentation(old_first) || has_comma(last) != has_comma(old_last);
    has_new_lines && makes_room || last.ends_with(b"\r\n") != old_last.ends_with(b"\r\n")
}

/// What a line says.
fn squeezed(line: &[u8], manner: Manner) -> Vec<u8> {
    let punctuation = if manner == Manner::Generated { PUNCTUATION } else { &PUNCTUATION[..4] };
    line.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != 0 && !punctuation.contains(byte)).collect()
}

/// The later of the edits whose lines are beside this position.
fn neighbour(old: &[&Line], at: usize) -> Option<EditId> {
    old[at.saturating_sub(1)..old.len().min(at + 1)].iter().filter_map(|line| line.added).max()
}

/// The stretches that say the same in both lists.
fn equal_parts_among(before: &[Vec<u8>], after: &[Vec<u8>]) -> Result<Vec<Hunk>> {
    let mut parts = equal_parts(before, after);
    if !parts.is_empty() {
        return Ok(parts);
    }
    let [old, new] = [before, after].map(|lines| lines.iter().map(|it| [it, &b"\n"[..]].concat()).collect::<Vec<_>>());
    let [old, new] = [&old, &new].map(|lines| lines.iter().map(Vec::as_slice).collect::<Vec<_>>());
    // A blank line says nothing about which line it was.
    let same = pairs(&diff(&old, &new)?, before.len()).into_iter().filter(|(at, _)| !before[*at].is_empty());
    let mut next = (0, 0);
    for (one, other) in same.chain([(before.len(), after.len())]) {
        let between = equal_parts(&before[next.0..one], &after[next.1..other]);
        parts.extend(between.iter().map(|part| shifted(part, next)));
        parts.extend((one < before.len()).then(|| Hunk { old: one..one + 1, new: other..other + 1 }));
        next = (one + 1, other + 1);
    }
    Ok(parts)
}

/// Cuts two lists that spell the same text, in different lines, wherever both have a line's end. Empty if they differ.
fn equal_parts(before: &[Vec<u8>], after: &[Vec<u8>]) -> Vec<Hunk> {
    let mut parts = Vec::new();
    if before.concat() != after.concat() {
        return parts;
    }
    let (mut start, mut at, mut lead) = ((0, 0), (0, 0), 0);
    while at.0 < before.len() || at.1 < after.len() {
        if at.0 < before.len() && (lead <= 0 || at.1 == after.len()) {
            (lead, at.0) = (lead + before[at.0].len().cast_signed(), at.0 + 1);
        } else {
            (lead, at.1) = (lead - after[at.1].len().cast_signed(), at.1 + 1);
        }
        let is_whole = |lines: &[Vec<u8>], at: usize| lines.get(at).is_none_or(|next| !next.is_empty());
        if lead == 0 && is_whole(before, at.0) {
            // What is left of no substance, such as a closing bracket, goes with the lines before it.
            while !is_whole(after, at.1) {
                at.1 += 1;
            }
            parts.push(Hunk { old: start.0..at.0, new: start.1..at.1 });
            start = at;
        }
    }
    parts
}
